//! Configures, registers and delivers one install, with one write of its status.
//!
//! The status is written before any work, so that an admission is on record, and counts against the
//! window, before the cluster can receive anything.

use fleetwright_apis::addon::{
    names::{GROUP, HOSTING_CLUSTER},
    v1beta1::{ConfigKind, HealthCheck, ManagedClusterAddOnStatus},
};
use fleetwright_runtime::{
    Key,
    client::Resource,
    events::Subject,
    links::digest,
    runner::{Failure, Next},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::{Value, json};

use crate::{
    caches::{cluster_topic, config_topic},
    configs::{self, ConfigId},
    delivery::{Failed, Works},
    kinds::{DEPLOYMENT_CONFIGS, TEMPLATES},
    objects::{Addon, Install},
    plan::Assignment,
    progressing::{self, COMPLETED, Facts, PROGRESSING, WAITING_FOR_CANARY},
    rollout::Turn,
    shared::Shared,
    subject::{Cluster, Content, Installation, Sources},
    verdict::{self, Verdict},
};

const CONFIGURED: &str = "Configured";
/// The reasons of False conditions that call for somebody's attention.
const FAILURES: [&str; 8] = [
    "AddonManifestAppliedFailed",
    "ConfigurationUnsupported",
    "Failed",
    "HostingClusterInvalid",
    "ManifestWorkApplyFailed",
    "SetPermissionFailed",
    "TokenInfrastructureApplyFailed",
    "WorkNotApplied",
];

fn is_failure(condition: &Condition) -> bool {
    // The message of a hook says more only when something is wrong.
    let is_stuck_hook =
        condition.reason == "HookManifestIsNotCompleted" && !condition.message.ends_with("is not completed.");
    condition.status == "False" && (is_stuck_hook || FAILURES.contains(&condition.reason.as_str()))
}

pub(crate) struct Pass<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) key: &'a Key,
    /// As stored. Our own writes keep it so.
    pub(crate) install: Install,
    pub(crate) addon: Option<&'a Addon>,
    pub(crate) cluster: Option<&'a Cluster>,
    pub(crate) assignment: Option<Assignment>,
}

/// Where the install stands in its rollout.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// It has what it should have, or there is no saying otherwise.
    Current,
    JustAdmitted,
    Held,
    BehindCanary,
    /// The next plan will tell.
    Undecided,
}

impl Pass<'_> {
    pub(crate) async fn run(mut self) -> Result<Next, Failure> {
        let (shared, now) = (self.shared, verdict::now());
        let hosting =
            self.install.annotation(HOSTING_CLUSTER).filter(|name| !name.is_empty()).map(str::to_owned);
        let own = ConfigId::layer(&self.install.spec.configs);
        let clusters = [self.key.namespace()].into_iter().chain(hosting.as_deref()).map(cluster_topic);
        shared.caches.wiring.installs.interests.set(self.key, clusters.chain(own.iter().map(config_topic)));

        let mut status = self.install.status.clone();
        let standing = self.configure(&mut status, &own, now);
        if standing == Standing::Undecided {
            return Ok(Next::OnChange);
        }
        let admitted = configs::stored(&status.config_references);
        let (found, hashes) = (self.find(&admitted), configs::hashes(&admitted));
        let is_template =
            self.addon.map_or_else(|| admitted.iter().any(|it| it.id.is(TEMPLATES)), Addon::is_template);
        let sources = found
            .template
            .as_ref()
            .map(|it| Sources { template: &it.spec, config: found.config.as_ref().map(|it| &*it.spec) });
        let is_configured = self.addon.is_some() && verdict::is_true(&status.conditions, CONFIGURED);
        // Without a plan nothing has corrected the status, and a template grants rights on the hub.
        let is_offered = admitted
            .iter()
            .filter(|it| it.id.is(TEMPLATES))
            .all(|it| self.addon.is_some_and(|addon| addon.offers(&it.id, &self.install)));
        let content = match (&found.missing, sources) {
            _ if !is_template => Content::Foreign,
            (Some(why), _) if is_configured && !self.install.is_deleted() => Content::Missing(why),
            (None, Some(sources)) if is_configured && is_offered && found.are_as_admitted => {
                Content::Admitted(sources)
            }
            // Not even a hook is rendered with defaults in place of a config, or from somebody else's objects.
            (missing, sources) => Content::Held(sources.filter(|_| missing.is_none() && found.are_its_own)),
        };
        let installation = Installation {
            key: self.key,
            uid: &self.install.metadata.uid,
            is_deleted: self.install.is_deleted(),
            finalizers: &self.install.metadata.finalizers,
            conditions: &self.install.status.conditions,
            cluster: self.cluster,
            hosting: hosting
                .as_deref()
                .map(|name| (name, shared.caches.clusters.get(&Key::new("", name)).is_some())),
            hashes: &hashes,
            content,
        };

        let mut delivery = shared.delivery.plan(&installation);
        let registered = shared.registration.reconcile(&installation, &json!(status.registrations)).await;
        if let Some(registrations) = registered.registrations {
            status.registrations = serde_json::from_value(registrations).unwrap_or_default();
        }
        if let Some(namespace) = delivery.namespace.take() {
            status.namespace = namespace;
        }
        if is_template && self.addon.is_some() {
            let supported = [DEPLOYMENT_CONFIGS, TEMPLATES]
                .map(|resource| ConfigKind { group: GROUP.to_owned(), resource: resource.to_owned() });
            status.supported_configs = supported.into();
            status.health_check = Some(HealthCheck { mode: "Customized".to_owned() });
        }
        for verdict in registered.verdicts.iter().chain(&delivery.verdicts) {
            verdict.set(&mut status.conditions, now);
        }
        self.judge(&mut status, &delivery.works, standing, now);
        self.write_status(status).await?;

        if delivery.finalizers != self.install.metadata.finalizers {
            self.patch_metadata(json!({"finalizers": delivery.finalizers})).await?;
        }
        let next = delivery.retry_in.map_or(Next::OnChange, Next::After);
        match shared.delivery.execute(delivery).await {
            Ok(()) => registered.retry.map_or(Ok(next), |cause| Err(Failure::Transient(cause))),
            Err(Failed::Stale) => Err(Failure::Stale),
            Err(Failed::Refused(refusal)) => {
                let mut status = self.install.status.clone();
                refusal.set(&mut status.conditions, now);
                self.judge(&mut status, &Works::Failed(refusal.message.clone()), standing, now);
                self.write_status(status).await?;
                Err(Failure::Transient(refusal.message))
            }
        }
    }

    /// Sets the references and Configured, as far as the plan allows.
    fn configure(
        &self,
        status: &mut ManagedClusterAddOnStatus,
        own: &[ConfigId],
        now: Timestamp,
    ) -> Standing {
        let Some(addon) = self.addon.filter(|addon| addon.is_managed() && !self.install.is_deleted()) else {
            return Standing::Current;
        };
        let (base, turn) = match &self.assignment {
            Some(Assignment::Configure { base, own: planned, turn, .. }) if *planned == digest(own) => {
                (base, *turn)
            }
            Some(Assignment::Configure { .. }) | None => return Standing::Undecided,
            Some(Assignment::Frozen | Assignment::Uninstall) => return Standing::Current,
        };
        let wanted = configs::with_own(&base.configs, own);
        let has = configs::marks(&configs::stored(&status.config_references));
        let standing = match turn {
            _ if configs::has_all(&has, &configs::marks(&wanted)) => Standing::Current,
            Turn::Admit => Standing::JustAdmitted,
            Turn::Wait => Standing::Held,
            Turn::WaitForCanary => Standing::BehindCanary,
            Turn::Current => return Standing::Undecided,
        };
        let verdict = if matches!(standing, Standing::Held | Standing::BehindCanary) {
            Verdict::new(
                CONFIGURED,
                "False",
                "ConfigurationsNotConfigured",
                "Configurations updated and not configured yet",
            )
        } else {
            let observe = |id: &ConfigId| {
                self.shared
                    .caches
                    .config(id)
                    .filter(|_| addon.is_template())
                    .map(|it| (it.hash.clone(), it.generation))
            };
            status.config_references = configs::references(&status.config_references, &wanted, observe);
            Verdict::new(CONFIGURED, "True", "ConfigurationsConfigured", "Configurations configured")
        };
        verdict.set(&mut status.conditions, now);
        standing
    }

    /// Sets Progressing, and what was last applied.
    fn judge(
        &self,
        status: &mut ManagedClusterAddOnStatus,
        works: &Works,
        standing: Standing,
        now: Timestamp,
    ) {
        if self.install.is_deleted() || !self.addon.is_some_and(Addon::is_managed) {
            return;
        }
        let is_hosted = self.install.annotation(HOSTING_CLUSTER).is_some_and(|name| !name.is_empty());
        let facts = Facts {
            own: &self.install.spec.configs,
            is_hosted,
            works,
            require_available: self.shared.flags.addon_require_available,
        };
        let mut verdict = progressing::judge(status, &facts);
        if verdict.reason == COMPLETED {
            status
                .config_references
                .iter_mut()
                .for_each(|it| it.last_applied_config = it.desired_config.clone());
        }
        let stored = verdict::find(&status.conditions, PROGRESSING).map_or("", |it| &it.reason);
        // It goes on saying so until its turn, which spares a write on every cluster when the canaries pass.
        let still_waits =
            standing == Standing::Held && stored == WAITING_FOR_CANARY && verdict.reason == COMPLETED;
        if standing == Standing::BehindCanary || still_waits {
            verdict = progressing::waiting_for_canary();
        }
        // Deadlines and soaks count from this time, so an admission or completion moves it whatever the status.
        let was_complete = stored == COMPLETED;
        let restarts_clock =
            standing == Standing::JustAdmitted || was_complete != (verdict.reason == COMPLETED);
        verdict.set(&mut status.conditions, now);
        if let Some(condition) =
            status.conditions.iter_mut().find(|it| restarts_clock && it.type_ == PROGRESSING)
        {
            condition.last_transition_time = Time(now);
        }
    }

    /// Sends only the fields that have changed, so that what others write stays as they wrote it.
    async fn write_status(&mut self, status: ManagedClusterAddOnStatus) -> Result<(), Failure> {
        let stored = &self.install.status;
        if status == *stored {
            return Ok(());
        }
        let (before, after) = (json!(stored), json!(status));
        let fields =
            [&before, &after].into_iter().flat_map(fleetwright_apply::json::entries).map(|(field, _)| field);
        let changes: Value = fields
            .filter(|field| before[field] != after[field])
            .map(|field| (field.clone(), after[field].clone()))
            .collect();
        let version = &self.install.metadata.resource_version;
        let written = self.shared.caches.installs.patch_status(self.key, version, changes).await?;

        let mut news = status.conditions.iter().filter(|it| !stored.conditions.contains(it));
        if let Some(failure) = news.find(|it| is_failure(it)) {
            let subject = Subject {
                resource: &Resource::managed_cluster_addons(),
                key: self.key,
                uid: &self.install.metadata.uid,
            };
            self.shared.hub.events.warning(&subject, &failure.reason, &failure.message);
        }
        self.install = written.parse()?;
        Ok(())
    }

    pub(crate) async fn patch_metadata(&mut self, metadata: Value) -> Result<(), Failure> {
        let (version, patch) = (&self.install.metadata.resource_version, json!({"metadata": metadata}));
        self.install = self.shared.caches.installs.patch(self.key, version, patch).await?.parse()?;
        Ok(())
    }
}
