//! One pass over one provider. Whatever way it ends, the status is written once.

use std::time::Duration;

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    links::digest,
    runner::{Failure, Next},
    verdict::Verdict,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    config::{self, Configured},
    controller::{Memory, Providers},
    flags::{Issuer, Mode},
    inputs::{Inputs, Scope},
    install::{self, INSTALL_FAILED, Order, Record},
    limits, mirror,
    preflight::{self, NO_SOURCE, UPGRADE_ERROR},
    provider::{Fault, Provider, Retry, Type},
    release::Located,
    status::{self, INSTALLED, PREFLIGHT, RANCHER_CERTIFICATES, READY, Status, UPGRADED},
};

const FINALIZER: &str = "provider.cluster.x-k8s.io";

pub(crate) struct Pass<'a> {
    pub(crate) providers: &'a Providers,
    pub(crate) key: &'a Key,
    /// As stored. Our own writes keep it so.
    pub(crate) object: Value,
    pub(crate) status: Status,
}

/// A fault, and the condition that it turns False.
type Stop = (&'static str, Fault);

impl<'a> Pass<'a> {
    pub(crate) fn new(providers: &'a Providers, key: &'a Key, object: Value) -> Self {
        Self { providers, key, status: Status::of(&object), object }
    }

    pub(crate) async fn run(mut self, memory: &mut Memory) -> Result<Next, Failure> {
        let is_deleted = !self.object["metadata"]["deletionTimestamp"].is_null();
        let result = if !self.providers.triggers.honoured.contains(self.key.namespace()) {
            if is_deleted && !self.finalizers().contains(&FINALIZER) {
                return Ok(Next::OnChange);
            }
            // Not even its record of what is installed is read, since its writer could have made that up.
            Err((PREFLIGHT, limits::not_honoured(self.key.namespace(), is_deleted)))
        } else if !is_deleted {
            memory.installed.was_kept = false;
            let result = self.converge(memory).await;
            if self.providers.flags.mode == Mode::Install
                && !matches!(&result, Err((_, fault)) if fault.retry == Retry::Quietly)
            {
                self.maintain(memory).await;
            }
            self.observe(&memory.inputs).await?;
            result
        } else {
            match self.release(memory).await {
                Ok(()) => return Ok(Next::OnChange),
                Err(fault) => Err((READY, fault)),
            }
        };
        match &result {
            Err((_, fault)) if fault.retry == Retry::Quietly => return Err(Failure::Stale),
            Err((kind, fault)) => self.status.say(&Verdict::new(kind, "False", fault.reason, &fault.message)),
            Ok(_) => {}
        }
        self.write_status().await?;
        result.or_else(|(_, fault)| fault.into_outcome())
    }

    async fn converge(&mut self, memory: &mut Memory) -> Result<Next, Stop> {
        let Providers { hub, flags, .. } = self.providers;
        let Some(provider) = Provider::new(self.object.clone()) else {
            let (given, known) = (&self.object["spec"]["type"], Type::ALL.map(|it| it.name).join(", "));
            return Err((
                PREFLIGHT,
                Fault::new("UnknownProvider", format!("spec.type is {given}; write one of {known}")),
            ));
        };
        self.status.set("name", provider.name());
        limits::check_references(&hub.guards, &provider).map_err(|fault| (PREFLIGHT, fault))?;
        // In mirror mode no later check would replace an earlier refusal.
        if limits::was_refused(&self.object) {
            self.status.say(&Verdict::remove(PREFLIGHT));
        }
        if flags.mode == Mode::Install && !self.finalizers().contains(&FINALIZER) {
            let patch = json!({"metadata": {"finalizers": ([self.finalizers(), vec![FINALIZER]].concat())}});
            self.patch(patch).await.map_err(|fault| (INSTALLED, fault))?;
        }
        let scope = Scope { hub, flags, inputs: &memory.inputs };
        let mut configured =
            config::configure(&scope, &provider).await.map_err(|fault| (INSTALLED, fault))?;
        self.status.set_variables(&configured.public_variables);
        configured.verdicts.iter().for_each(|verdict| self.status.say(verdict));

        let result = match flags.mode {
            Mode::Install => self.install(&provider, &mut configured, memory).await,
            Mode::Mirror if configured.is_blocked => Ok(Next::OnChange),
            Mode::Mirror => mirror::keep(&scope, &provider, &configured)
                .await
                .map_err(|fault| (INSTALLED, fault))
                .map(|mirrored| {
                    self.status.say(&Verdict::remove(INSTALLED));
                    self.status.copy(&mirrored);
                    Next::OnChange
                }),
        };
        result.map_err(|(kind, fault)| {
            let message =
                status::without_secrets(&fault.message, &configured.variables, &configured.public_variables);
            (kind, Fault { message, ..fault })
        })
    }

    async fn install(
        &mut self,
        provider: &Provider,
        configured: &mut Configured,
        memory: &mut Memory,
    ) -> Result<Next, Stop> {
        let (Providers { hub, flags, releases, triggers, .. }, installed) =
            (self.providers, provider.installed_version());
        // What runs is not upgraded just because nobody has named a version.
        configured.version =
            configured.version.take().or_else(|| (!installed.is_empty()).then(|| installed.to_owned()));
        let has_source =
            configured.url.is_some() || json::entries(&provider.spec()["fetchConfig"]).next().is_some();
        preflight::check(provider, configured.version.as_deref(), has_source, &triggers.peers_of(self.key))
            .map_err(|fault| (PREFLIGHT, fault))?;
        self.status.say(&Verdict::new(
            PREFLIGHT,
            "True",
            "PreflightChecksPassed",
            "The preflight checks have passed",
        ));
        if configured.is_blocked {
            return Ok(Next::OnChange);
        }
        let is_upgrade = !installed.is_empty() && configured.version.as_deref() != Some(installed);
        if !is_upgrade && status::of_condition(&self.object, UPGRADED) == "False" {
            self.status.say(&Verdict::remove(UPGRADED));
        }
        let result = async {
            let located = self.locate(provider, configured, memory).await?;
            self.pin(&located.version, memory).await?;
            let scope = Scope { hub, flags, inputs: &memory.inputs };
            let order = Order::read(&scope, provider, configured, &located).await?;
            let outcome = install::keep(self, &scope, &order, &mut memory.installed).await?;

            let version = &*located.version;
            self.status.set("installedVersion", version);
            self.status.set("contract", outcome.contract);
            self.status.say(&Verdict::new(
                INSTALLED,
                "True",
                INSTALLED,
                format!("Version {version} is installed"),
            ));
            if is_upgrade {
                self.status.say(&Verdict::new(
                    UPGRADED,
                    "True",
                    UPGRADED,
                    format!("Went from {installed} to {version}"),
                ));
            }
            self.status.say(&match order.issuer {
                Issuer::Rancher => Verdict::new(
                    RANCHER_CERTIFICATES,
                    "True",
                    "CertificatesManaged",
                    "Rancher issues the certificates",
                ),
                _ => Verdict::remove(RANCHER_CERTIFICATES),
            });
            // Only once the status says that this version runs, and a failure here changes nothing for it.
            if !is_upgrade && let Err(fault) = releases.tidy(&scope, provider, &located).await {
                tracing::warn!("{}", fault.message);
            }
            let next = if is_upgrade { Some(Duration::ZERO) } else { outcome.come_back_in };
            outcome.leftover.map_or(Ok(next.map_or(Next::OnChange, Next::After)), Err)
        };
        let result: Result<Next, Fault> = result.await;
        result.map_err(|fault| match fault.reason {
            NO_SOURCE | "InvalidGithubTokenError" | "MoreThanOneExists" => (PREFLIGHT, fault),
            UPGRADE_ERROR => (UPGRADED, fault),
            INSTALL_FAILED if is_upgrade => {
                let message = status::without_secrets(
                    &fault.message,
                    &configured.variables,
                    &configured.public_variables,
                );
                self.status.say(&Verdict::new(UPGRADED, "False", UPGRADE_ERROR, message));
                (INSTALLED, fault)
            }
            _ => (INSTALLED, fault),
        })
    }

    /// Asks no source again that has told us to wait, whatever else wakes the provider.
    async fn locate(
        &self,
        provider: &Provider,
        configured: &Configured,
        memory: &mut Memory,
    ) -> Result<Located, Fault> {
        let Providers { hub, flags, releases, .. } = self.providers;
        let request = digest((
            &provider.spec()["fetchConfig"],
            &configured.version,
            &configured.url,
            &configured.variables,
        ));
        if let Some((fault, _, until)) =
            memory.throttled.as_ref().filter(|(_, asked, until)| *asked == request && *until > Instant::now())
        {
            return Err(fault.clone().retry(Retry::After(*until - Instant::now())));
        }
        let located =
            releases.locate(&Scope { hub, flags, inputs: &memory.inputs }, provider, configured).await;
        memory.throttled = match &located {
            Err(fault @ Fault { retry: Retry::After(wait), .. }) => {
                Instant::now().checked_add(*wait).map(|until| (fault.clone(), request, until))
            }
            _ => None,
        };
        located
    }

    /// Writes the version to the spec, unless something such as a GitOps tool keeps undoing that.
    async fn pin(&mut self, version: &str, memory: &mut Memory) -> Result<(), Fault> {
        let now = Instant::now();
        if self.object["spec"]["version"] == version {
            return Ok(());
        }
        if memory.version_writes.pause(now).is_some() {
            self.tell(true, "Contested", &format!("Something keeps changing spec.version; set it to {version} there, or turn off automatic update"));
            return Ok(());
        }
        self.patch(json!({"spec": {"version": version}})).await?;
        memory.version_writes.record(now);
        Ok(())
    }

    /// A fault of the spec is what the status shows, so one here is only an Event.
    async fn maintain(&mut self, memory: &mut Memory) {
        let wait = install::maintain(self, &mut memory.installed).await.unwrap_or_else(|fault| {
            if fault.retry != Retry::Quietly {
                self.tell(
                    true,
                    "NotMaintained",
                    &format!("What is installed is not kept in order: {}", fault.message),
                );
            }
            match fault.retry {
                Retry::OnChange => None,
                Retry::Quietly => Some(Duration::from_secs(1)),
                Retry::WithBackOff => Some(Duration::from_secs(30)),
                Retry::After(wait) => Some(wait),
            }
        });
        wait.into_iter().for_each(|wait| self.providers.triggers.queue.add_after(self.key, wait));
    }

    /// Follows what runs, even while the spec cannot be installed.
    async fn observe(&mut self, inputs: &Inputs) -> Result<(), ApiError> {
        if self.providers.flags.mode == Mode::Mirror {
            return Ok(());
        }
        self.status.set("observedGeneration", self.object["metadata"]["generation"].clone());
        let (record, resource) = (Record::of(&self.object), Resource::deployments());
        if record.checksum.is_empty() && text(&self.object["status"]["installedVersion"]).is_empty()
            || record.objects.is_empty()
        {
            return Ok(());
        }
        let mut deployments = Vec::new();
        for entry in record.objects.iter().filter(|it| it.is(&resource)) {
            deployments.push((
                entry.name.clone(),
                inputs.object(&resource, &entry.reference().key()).await?.unwrap_or_default(),
            ));
        }
        self.status.set_readiness(&deployments);
        Ok(())
    }

    async fn release(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        if !self.finalizers().contains(&FINALIZER) {
            return Ok(());
        }
        if self.providers.flags.mode == Mode::Install {
            install::remove(self, &mut memory.installed).await?;
        }
        let others =
            Vec::from_iter(self.finalizers().into_iter().filter(|finalizer| *finalizer != FINALIZER));
        self.patch(json!({"metadata": {"finalizers": others}})).await
    }

    fn finalizers(&self) -> Vec<&str> {
        json::finalizers(&self.object)
    }

    pub(crate) async fn patch(&mut self, patch: Value) -> Result<(), Fault> {
        let written = self
            .providers
            .cache
            .patch(self.key, text(&self.object["metadata"]["resourceVersion"]), patch)
            .await;
        self.object = written.and_then(|written| written.parse()).map_err(|error| {
            let fault = Fault::of_request(INSTALL_FAILED, "update the CAPIProvider", &error);
            if error.is_not_found() { fault.retry(Retry::Quietly) } else { fault }
        })?;
        Ok(())
    }

    async fn write_status(&self) -> Result<(), Failure> {
        let Some(patch) = self.status.patch(&self.object["status"]) else { return Ok(()) };
        let written = self
            .providers
            .cache
            .patch_status(self.key, text(&self.object["metadata"]["resourceVersion"]), patch)
            .await;
        if let Err(failure) = written.map_err(Failure::from) {
            if let Failure::Transient(cause) = &failure {
                self.tell(true, "CannotUpdate", &format!("Its status cannot be written: {cause}"));
            }
            return Err(failure);
        }
        self.status.news().for_each(|(it, is_warning)| self.tell(is_warning, &it.reason, &it.message));
        Ok(())
    }

    /// As an Event.
    pub(crate) fn tell(&self, is_warning: bool, reason: &str, message: &str) {
        self.providers.tell(self.key, text(&self.object["metadata"]["uid"]), is_warning, reason, message);
    }
}
