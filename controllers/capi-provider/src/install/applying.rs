//! Applies a provider's manifests, or asks the server whether it could.

use std::{sync::Arc, time::Duration};

use fleetwright_apply::{
    Equivalences, ObjectRef,
    merge::{KeyRules, Rules},
    target::{Applied, ApplyError, Policy, Replacement},
};
use fleetwright_runtime::{Key, client::Resource};
use serde_json::Value;

use super::{
    INSTALL_FAILED, Installed,
    bundle::{Bundle, Wanted},
    record::{Entry, Record},
};
use crate::{
    pass::Pass,
    provider::{self, Fault, Retry},
};

/// A new CRD is served within moments, but no event says when. Past these, the retry takes over.
const WAITS: [Duration; 4] = [
    Duration::from_millis(50),
    Duration::from_millis(200),
    Duration::from_millis(750),
    Duration::from_secs(2),
];
/// These hold what a new object would not have.
const IRREPLACEABLE: [&str; 5] =
    ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret"];

pub(super) struct Job<'a> {
    pub(super) pass: &'a Pass<'a>,
    pub(super) installed: &'a mut Installed,
    pub(super) before: &'a Record,
    pub(super) bundle: &'a Bundle,
}

impl Job<'_> {
    /// The manifests are not the ones that were last applied.
    fn is_change(&self) -> bool {
        self.before.checksum != self.bundle.checksum
    }

    /// Objects of the release's own kinds are left out, since they would be judged by the old schemas.
    pub(super) async fn rehearse(self) -> Result<(), Fault> {
        let (target, owner, equivalences) =
            (&self.pass.providers.target, self.pass.key.to_string(), Equivalences::default());
        for Wanted { entry, manifest } in &self.bundle.wanted {
            if self.bundle.defined.contains(&(entry.reference().group().to_owned(), entry.kind.clone())) {
                continue;
            }
            let (resource, policy) =
                (self.served(entry).await?, policy(entry, self.before, &owner, &equivalences, self.bundle));
            // Not among those that we keep, since it may never be applied.
            let mut object = target.manage(&resource, entry.reference().key(), true);
            target.rehearse(&mut object, manifest, &policy).await.map_err(|error| {
                let message =
                    format!("{} would be refused, so nothing is changed: {error}", entry.reference());
                Fault::new(INSTALL_FAILED, message).retry(Retry::WithBackOff)
            })?;
        }
        Ok(())
    }

    /// A change stops at its first failure, so that no pod starts without what it needs. A repair goes on.
    pub(super) async fn apply(mut self) -> Result<(), Fault> {
        let mut outcome = Ok(());
        for wanted in &self.bundle.wanted {
            outcome = outcome.and(self.apply_one(wanted).await);
            if outcome.is_err() && self.is_change() {
                break;
            }
        }
        outcome
    }

    async fn apply_one(&mut self, Wanted { entry, manifest }: &Wanted) -> Result<(), Fault> {
        let (target, owner, equivalences) =
            (&self.pass.providers.target, self.pass.key.to_string(), Equivalences::default());
        let (resource, name) = (self.served(entry).await?, entry.reference());
        let policy = policy(entry, self.before, &owner, &equivalences, self.bundle);
        let mut result =
            target.apply(self.installed.object(target, &resource, entry), manifest, &policy).await;
        if let Err(ApplyError::OwnedBy(holder)) = &result {
            if self.is_held(holder, &name).await? {
                if self.installed.shared.insert(name.topic()) {
                    self.pass.tell(
                        false,
                        "Shared",
                        &format!("{name} is also part of CAPIProvider {holder:?}, which keeps it"),
                    );
                }
                return Ok(());
            }
            let policy = Policy { adopt_from: Some(holder), applied_before: false, ..policy };
            result = target.apply(self.installed.object(target, &resource, entry), manifest, &policy).await;
        }
        let was_shared = self.installed.shared.remove(&name.topic());
        match result {
            Ok(Applied::Repaired(what)) if !was_shared => {
                tracing::info!("{name} {what}, and is restored");
                self.pass.tell(false, "DriftRepaired", &format!("{name} {what}, and is restored."));
            }
            Ok(_) => {}
            Err(error) => {
                let retry = match error {
                    ApplyError::Replacing(_) => Retry::Quietly,
                    ApplyError::Contested { pause, .. } => Retry::After(pause),
                    _ => Retry::WithBackOff,
                };
                return Err(Fault::new(INSTALL_FAILED, format!("cannot apply {name}: {error}")).retry(retry));
            }
        }
        Ok(())
    }

    /// Whether the provider that an object names as its owner still has it.
    async fn is_held(&self, holder: &str, object: &ObjectRef<'_>) -> Result<bool, Fault> {
        let Some((namespace, name)) = holder.split_once('/') else { return Ok(false) };
        // Read afresh: it may be outside the watched namespaces.
        let found = self
            .pass
            .providers
            .hub
            .cluster
            .rest()
            .get(&provider::resource(), &Key::new(namespace, name))
            .await;
        let found = found.and_then(|found| found.map(|raw| raw.parse::<Value>()).transpose());
        let found = found.map_err(|error| {
            Fault::of_request(
                INSTALL_FAILED,
                &format!("read CAPIProvider {holder:?}, which has {object}"),
                &error,
            )
        })?;
        Ok(found.is_some_and(|provider| Record::of(&provider).find(object).is_some()))
    }

    async fn served(&self, Entry { api_version, kind, .. }: &Entry) -> Result<Arc<Resource>, Fault> {
        let mut waits = WAITS.into_iter();
        loop {
            let served = self.pass.providers.hub.cluster.discovery().resolve(api_version, kind).await;
            match (served, waits.next()) {
                (Ok(Some(resource)), _) => return Ok(resource),
                (Ok(None), Some(wait)) => tokio::time::sleep(wait).await,
                (Ok(None), None) => {
                    let message = format!(
                        "the hub does not serve {kind} in {api_version:?}; see the status of its CRD"
                    );
                    return Err(Fault::new(INSTALL_FAILED, message).retry(Retry::WithBackOff));
                }
                (Err(error), _) => {
                    return Err(Fault::of_request(
                        INSTALL_FAILED,
                        &format!("discover {api_version:?}"),
                        &error,
                    ));
                }
            }
        }
    }
}

fn policy<'a>(
    entry: &Entry,
    before: &'a Record,
    owner: &'a str,
    equivalences: &'a Equivalences<'a>,
    bundle: &Bundle,
) -> Policy<'a> {
    let earlier = before.find(&entry.reference());
    // Whoever set these, they would bring in a second issuer of certificates.
    let issuers_mark =
        if entry.kind == "Service" { "need-a-cert.cattle.io/" } else { "cert-manager.io/inject-ca-from" };
    Policy {
        owner,
        adopt_from: None,
        create_only: None,
        rules: Rules {
            labels: KeyRules { applied: earlier.map(|it| &it.labels), ..KeyRules::default() },
            annotations: KeyRules {
                applied: earlier.map(|it| &it.annotations),
                exclusive_prefix: Some(issuers_mark),
                force: false,
            },
            ..Rules::default()
        },
        equivalences,
        applied_before: before.checksum == bundle.checksum,
        is_confidential: bundle.is_confidential,
        always_update: false,
        on_invalid: |object| {
            let (kind, api_version) = (&object["kind"], object["apiVersion"].as_str().unwrap_or(""));
            // So does any custom resource, for all we know.
            let group = fleetwright_runtime::client::split_api_version(api_version).0;
            let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
            Ok(Replacement {
                allowed: is_built_in && !IRREPLACEABLE.iter().any(|it| kind == it),
                propagation: None,
            })
        },
    }
}
