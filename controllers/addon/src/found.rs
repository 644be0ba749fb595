//! Finds the configs that an install's status names, and how far they can be trusted.

use std::sync::Arc;

use crate::{
    caches::{Config, config_topic},
    configs::Wanted,
    configure::Pass,
    kinds::{DEPLOYMENT_CONFIGS, TEMPLATES},
};

/// The first template and deployment config that a status names.
pub(crate) struct Found {
    pub(crate) template: Option<Arc<Config>>,
    pub(crate) config: Option<Arc<Config>>,
    pub(crate) missing: Option<String>,
    /// Both are exactly what the status says.
    pub(crate) are_as_admitted: bool,
    /// The cluster can write the status. Each is offered, a template of this add-on, or a config whose
    /// content the status proves to know.
    pub(crate) are_its_own: bool,
}

impl Pass<'_> {
    pub(crate) fn find(&self, admitted: &[Wanted]) -> Found {
        let mut found =
            Found { template: None, config: None, missing: None, are_as_admitted: true, are_its_own: true };
        for (resource, slot) in [(TEMPLATES, &mut found.template), (DEPLOYMENT_CONFIGS, &mut found.config)] {
            let Some(Wanted { id, hash }) = admitted.iter().find(|it| it.id.is(resource)) else { continue };
            self.shared.caches.wiring.installs.interests.add(self.key, [config_topic(id)]);
            *slot = self.shared.caches.config(id);
            let is_as_admitted = slot.as_ref().map(|config| &config.hash) == hash.as_ref();
            let is_proven = is_as_admitted
                || match slot {
                    Some(template) if resource == TEMPLATES => template.spec["addonName"] == self.key.name(),
                    _ => self.addon.is_none(),
                };
            found.are_as_admitted &= is_as_admitted;
            found.are_its_own &= is_proven || self.addon.is_some_and(|addon| addon.offers(id, &self.install));
            found.missing = found.missing.or(slot.is_none().then(|| id.missing()));
        }
        // Only the first of a kind is rendered, but the cluster cannot complete without the hashes of the rest.
        let lacks = |it: &&Wanted| {
            it.id.is_built_in()
                && it.hash.as_deref() == Some("")
                && self.shared.caches.config(&it.id).is_none()
        };
        let unhashed = admitted.iter().find(lacks).filter(|_| !self.install.is_deleted());
        found.missing = found.missing.or(unhashed.map(|it| it.id.missing()));
        if found.template.is_none() && found.missing.is_none() {
            found.missing = Some(
                "no AddOnTemplate is named; add one to the defaults, a placement or spec.configs".to_owned(),
            );
        }
        found
    }
}
