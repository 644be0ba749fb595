//! A CAPIProvider, the releases that it is offered, and what it installs.

use std::ops::Deref;

use fleetwright_testbed::Client;

use super::*;

/// The label by which a provider selects its ConfigMaps, unless it is given another source.
const OFFERED_TO: &str = "example.com/offered-to";

/// Dereferences to the live CAPIProvider.
pub struct Provider {
    client: Client,
    manifest: Value,
    live: Live,
}

impl Hub {
    pub fn provider(&self, r#type: &str, name: &str) -> Provider {
        Provider::named(self.plane.client(), &self.namespace, r#type, name)
    }

    /// The core provider, which does not exist yet.
    pub fn core(&self) -> Provider {
        self.provider("core", "cluster-api")
    }

    /// Installs a core of one Deployment, and waits until it is Ready.
    #[track_caller]
    pub fn ready_core(&self) -> Provider {
        let core = self.core().install(&self.sample("core"));
        core.make_ready();
        core
    }
}

impl Deref for Provider {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.live
    }
}

/// Before it exists.
impl Provider {
    /// It asks for [`FIRST_VERSION`] among what [`Self::offer`] stores.
    pub fn named(client: &Client, namespace: &str, r#type: &str, name: &str) -> Self {
        let source = json!({"selector": {"matchLabels": {OFFERED_TO: name}}});
        let spec = json!({"type": r#type, "version": FIRST_VERSION, "fetchConfig": source});
        let manifest = cluster_object(TURTLES_API, "CAPIProvider", name).in_namespace(namespace);
        Self::new(client.as_field_manager("kubectl-edit"), manifest.with_spec(spec))
    }

    fn new(client: Client, manifest: Value) -> Self {
        Self { live: Live::new(&client, &manifest), client, manifest }
    }

    /// Merges into the spec. A null removes a field.
    pub fn spec(self, patch: Value) -> Self {
        Self::new(self.client, self.manifest.with_spec(patch))
    }

    /// Replaces `fetchConfig`. A null leaves it out.
    pub fn fetching(self, source: Value) -> Self {
        self.spec(json!({"fetchConfig": null})).spec(json!({"fetchConfig": source}))
    }

    pub fn metadata(self, patch: Value) -> Self {
        Self::new(self.client, self.manifest.with(json!({"metadata": patch})))
    }

    pub fn within(self, namespace: &str) -> Self {
        self.metadata(json!({"namespace": namespace}))
    }

    pub fn manifest(&self) -> &Value {
        &self.manifest
    }

    /// Waits for nothing.
    #[track_caller]
    pub fn create(self) -> Self {
        self.client.create(&self.manifest).unwrap();
        self
    }

    /// Offers `sample`, creates the provider with that version, and waits for nothing.
    #[track_caller]
    pub fn submit(self, sample: &Sample) -> Self {
        self.offer(sample);
        self.spec(json!({"version": sample.version})).create()
    }

    #[track_caller]
    pub fn install(self, sample: &Sample) -> Self {
        let provider = self.submit(sample);
        provider.until_installed();
        provider
    }
}

/// Changing it.
impl Provider {
    /// The manifest of a ConfigMap that the default source selects.
    pub fn config_map(&self, version: &str, components: &str, metadata: &str) -> Value {
        let name = self.manifest.name();
        cluster_object("v1", "ConfigMap", &format!("offer-{name}-{version}"))
            .in_namespace(self.namespace())
            .labelled(OFFERED_TO, name)
            .labelled(VERSION_LABEL, version)
            .with(json!({"data": {"components": components, "metadata": metadata}}))
    }

    /// Creates or replaces the ConfigMap of the sample's version.
    #[track_caller]
    pub fn offer(&self, sample: &Sample) -> Live {
        let map = self.config_map(&sample.version, &sample.components(), &sample.metadata());
        self.client.apply(&map).unwrap();
        Live::new(&self.client, &map)
    }

    /// Merges into the live spec, and waits for nothing.
    #[track_caller]
    pub fn reconfigure(&self, spec: Value) {
        self.edit(json!({"spec": spec}));
    }

    /// Offers `sample`, asks for its version, and waits for nothing.
    #[track_caller]
    pub fn move_to(&self, sample: &Sample) {
        self.offer(sample);
        self.reconfigure(json!({"version": sample.version}));
    }

    /// Reports all its Deployments as available, and waits until it is Ready.
    #[track_caller]
    pub fn make_ready(&self) {
        let deployments = self.client.resource("apps/v1", "Deployment").within(self.namespace());
        for deployment in deployments.list().unwrap() {
            if deployment.annotation(HOLDER) == Some(&self.key()) {
                report_available(&self.object("apps/v1", "Deployment", deployment.name()), true);
            }
        }
        self.until_ready(true);
    }
}

/// Observing it.
impl Provider {
    pub fn namespace(&self) -> &str {
        self.manifest["metadata"]["namespace"].as_str().unwrap()
    }

    /// `<namespace>/<name>`.
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace(), self.manifest.name())
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.get()["status"].take()
    }

    /// Where an object of a release ends up.
    pub fn installed(&self, manifest: &Value) -> Live {
        Live::new(&self.client, &manifest.in_namespace(self.namespace()))
    }

    /// An object in its namespace, or a cluster-scoped one.
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Live {
        self.installed(&cluster_object(api_version, kind, name))
    }

    /// The sample's lasting objects as they are now, without what their own controllers change.
    #[track_caller]
    pub fn snapshot(&self, sample: &Sample) -> Vec<Value> {
        let restless = json!({"metadata": {"resourceVersion": null, "managedFields": null}, "status": null});
        sample.lasting().map(|manifest| self.installed(manifest).get().with(restless.clone())).collect()
    }

    pub fn config_secret(&self) -> Live {
        let name = self.manifest["spec"]["configSecret"]["name"].as_str().unwrap_or(self.manifest.name());
        self.object("v1", "Secret", name)
    }

    /// Waits until the present spec is installed.
    #[track_caller]
    pub fn until_installed(&self) -> Value {
        self.until("is installed", |provider| {
            provider["status"]["observedGeneration"] == provider["metadata"]["generation"]
                && provider["status"]["installedVersion"] == provider["spec"]["version"]
                && shows(provider, INSTALLED)
        })
    }

    /// Returns the `Ready` condition.
    #[track_caller]
    pub fn until_ready(&self, ready: bool) -> Value {
        let state = State("Ready", if ready { "True" } else { "False" }, "");
        let provider = self.until(&format!("has Ready {}", state.1), |provider| {
            condition(provider, state)["status"] == state.1
        });
        condition(&provider, state).clone()
    }

    #[track_caller]
    pub fn until_phase(&self, phase: &str) -> Value {
        self.until(&format!("is in phase {phase}"), |provider| provider["status"]["phase"] == phase)
    }

    pub fn events(&self) -> Vec<Value> {
        let mut events = self.client.resource("v1", "Event").within(self.namespace()).list().unwrap();
        events.retain(|event| {
            event["involvedObject"]["kind"] == "CAPIProvider"
                && event["involvedObject"]["name"] == self.manifest.name()
        });
        events
    }

    #[track_caller]
    pub fn until_event(&self, reason: &str) -> Value {
        eventually(&format!("there is an Event {reason}"), || {
            let events = self.events();
            events.iter().find(|event| event["reason"] == reason).cloned().ok_or_else(|| Value::from(events))
        })
    }

    /// Waits for a False condition and the Warning that goes with it. Returns the condition's message.
    #[track_caller]
    pub fn until_failure(&self, state: State) -> String {
        let message = self.until_said(state);
        assert_eq!(self.until_event(state.2)["type"], "Warning");
        message
    }
}

/// Reports on a Deployment as its controller would.
#[track_caller]
pub fn report_available(deployment: &Live, available: bool) {
    deployment.report(availability(available));
}

/// The status of a Deployment with one replica.
pub fn availability(available: bool) -> Value {
    let (up, status, reason) = if available {
        (1, "True", "MinimumReplicasAvailable")
    } else {
        (0, "False", "MinimumReplicasUnavailable")
    };
    json!({
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": up,
        "availableReplicas": up,
        "conditions": [{"type": "Available", "status": status, "reason": reason}],
    })
}
