//! Compares the deploy works with what the template gives.

use std::sync::Arc;

use fleetwright_runtime::links::digest;

use super::{
    manifest::Identity,
    names::{Role, Side},
    pack::{Existing, Item, pack},
    plan::Pass,
    render::{Bundle, Part, Rendered, render},
    status::Prospect,
    step::{Step, Wanted},
    work::Work,
};
use crate::subject::Sources;

/// What a plan needs from a render, besides the works.
#[derive(Clone)]
pub(super) struct Outline {
    pub(super) namespace: Box<str>,
    pub(super) has_hooks: [bool; 2],
}

impl<'a> Pass<'a> {
    /// Plans the writes to the deploy works of `sides`, and replaces their prospects.
    pub(super) fn deploy(&mut self, sources: Sources<'_>, sides: &[Side]) -> Result<Outline, String> {
        let inputs = self.inputs(sources, sides);
        if let Some((_, outline)) = self.memory.settled.as_ref().filter(|settled| settled.0 == inputs) {
            return Ok(outline.clone());
        }
        let earlier_steps = self.steps.len();
        let mut rendered = None;
        // Works that another manager made from these very configs change only with a rollout.
        let hashes = digest(self.installation.hashes);
        if self.works.iter().any(|work| work.is_foreign)
            && self.works.iter().all(|work| work.hashes == hashes)
        {
            rendered = Some(self.compare(sources, sides, Part::AsTakenOver)?);
        }
        let rendered = match rendered.filter(|_| self.steps.len() == earlier_steps) {
            Some(unchanged) => unchanged,
            None => {
                self.steps.truncate(earlier_steps);
                self.compare(sources, sides, Part::All)?
            }
        };
        let outline = Outline {
            namespace: rendered.namespace.as_str().into(),
            has_hooks: Side::BOTH.map(|side| !rendered.hooks(side).manifests.is_empty()),
        };
        let is_settled =
            self.steps.len() == earlier_steps && self.works.iter().all(|work| !work.is_terminating);
        self.memory.settled = is_settled.then(|| (inputs, outline.clone()));
        Ok(outline)
    }

    fn compare(&mut self, sources: Sources<'_>, sides: &[Side], part: Part) -> Result<Rendered, String> {
        let rendered = render(self.installation, sources, part)?;
        for &side in sides {
            self.prospects[side as usize] = self.deploy_side(side, rendered.deploy(side));
        }
        Ok(rendered)
    }

    /// Everything that the steps depend on. The status of works is not part of it.
    fn inputs(&self, sources: Sources<'_>, sides: &[Side]) -> u64 {
        let it = self.installation;
        let registries = it.cluster.map(|cluster| &cluster.registries);
        let works = self
            .works
            .iter()
            .map(|work| digest((&work.key, work.owner, work.is_terminating, work.hashes, work.meaning)));
        let works = works.fold(0, u64::wrapping_add);
        digest((sources.template, sources.config, it.uid, it.hashes, it.hosting, registries, sides, works))
    }

    /// The deploy works of one side that are where they belong, with their indexes.
    pub(super) fn deployed(&self, side: Side) -> impl Iterator<Item = (u32, &'a Arc<Work>)> + use<'a> {
        let namespace = self.namespace(side);
        self.works.iter().filter_map(move |work| match work.role {
            Role::Deploy(of, index) if of == side && Some(work.key.namespace()) == namespace => {
                Some((index, work))
            }
            _ => None,
        })
    }

    fn deploy_side(&mut self, side: Side, bundle: &Bundle) -> Vec<Prospect<'a>> {
        let Some(namespace) = self.namespace(side) else { return Vec::new() };
        let items: Vec<Item> = bundle
            .manifests
            .iter()
            .map(|manifest| Item {
                identity: Identity::of(manifest).digest(),
                size: manifest.to_string().len(),
            })
            .collect();
        let existing = self.deployed(side).map(|(index, work)| Existing {
            index,
            identities: &work.objects,
            is_terminating: work.is_terminating,
        });
        let mut prospects = Vec::new();
        for bin in pack(&items, existing.collect()) {
            let live = self.deployed(side).find(|(index, _)| *index == bin.index).map(|(_, work)| work);
            if bin.items.is_empty() {
                live.into_iter().for_each(|work| self.delete(work));
                continue;
            }
            let manifests = bin.items.iter().map(|&position| bundle.manifests[position].clone()).collect();
            let role = Role::Deploy(side, bin.index);
            let wanted = Wanted::new(self.installation, namespace, role, &bundle.options, manifests);
            let mut prospect = Prospect { work: None, hashes: wanted.hashes, is_changing: true };
            match live {
                None => self.steps.push(Step::Create(wanted)),
                Some(work) if work.is_terminating => {}
                Some(work) => {
                    prospect.work = Some(work);
                    prospect.is_changing = !self.memory.has_spec(&wanted, work);
                    if prospect.is_changing || wanted.hashes != work.hashes || !wanted.is_owner_of(work) {
                        self.steps.push(Step::Update(wanted, work.clone()));
                    }
                }
            }
            prospects.push(prospect);
        }
        prospects
    }
}
