//! `rke2-bootstrap` by itself: the tests play Cluster API and the control plane, and nothing boots.

mod data;
mod first_server;
mod flow;
mod references;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::parse_yaml;

use super::harness::*;

const READY: State = State("Ready", "True", "Ready");
const NO_DATA: State = State("DataSecretAvailable", "False", "NotAvailable");
const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";
const TLS: &str = "/var/lib/rancher/rke2/server/tls/";

/// Cluster `demo`. Its control plane is paused, so that controller leaves the status to the test.
struct Stage {
    tenant: Tenant,
    cluster: Live,
    control_plane: Live,
}

struct Node {
    owner: Live,
    config: Live,
    secret: Live,
}

/// The plain text of a bootstrap Secret, in either format.
struct Data(String);

impl Stage {
    fn unprovisioned(tenant: Tenant) -> Self {
        let cluster = tenant.create(&tenant.cluster("demo"));
        let control_plane =
            tenant.create(&tenant.control_plane("demo").annotated("cluster.x-k8s.io/paused", ""));
        Self { tenant, cluster, control_plane }
    }

    /// Ready for its first server.
    fn empty(tenant: Tenant) -> Self {
        let stage = Self::unprovisioned(tenant);
        stage.tenant.provision(&stage.cluster);
        stage.tenant.supply_authorities("demo");
        stage
    }

    /// Ready for others to join.
    fn running(tenant: Tenant) -> Self {
        let stage = Self::unprovisioned(tenant);
        stage.tenant.provision(&stage.cluster);
        stage.supply("demo-token", json!({"value": "t0ken"}));
        stage.tenant.initialize(&stage.cluster);
        stage.offer("127.0.0.9");
        stage
    }

    fn offer(&self, address: &str) {
        self.control_plane.report(json!({"availableServerIPs": [address, "127.0.0.10"]}));
    }

    fn supply(&self, name: &str, texts: Value) -> Live {
        self.tenant.create(&self.tenant.secret(name, texts))
    }

    fn secret(&self, name: &str) -> Live {
        self.tenant.object("v1", "Secret", name)
    }

    fn lock(&self) -> Live {
        self.tenant.object("v1", "ConfigMap", "demo-lock")
    }

    fn machine(&self, name: &str) -> Value {
        self.tenant.machine("demo", name)
    }

    fn server_machine(&self, name: &str) -> Value {
        controlled_by(&self.machine(name), &self.control_plane.get())
    }

    fn server(&self, name: &str, spec: Value) -> Node {
        self.node(&self.server_machine(name), spec)
    }

    fn worker(&self, name: &str, spec: Value) -> Node {
        self.node(&self.machine(name), spec)
    }

    fn node(&self, owner: &Value, spec: Value) -> Node {
        self.node_from(owner, &self.tenant.config("demo", owner.name()).with_spec(spec))
    }

    fn node_from(&self, owner: &Value, config: &Value) -> Node {
        let owner = self.tenant.create(owner);
        let secret = self.secret(config.name());
        Node { config: self.tenant.create(&controlled_by(config, &owner.get())), owner, secret }
    }
}

impl Node {
    #[track_caller]
    fn bytes(&self) -> Vec<u8> {
        self.config.until_state(READY);
        secret_bytes(&self.secret.get(), "value")
    }

    #[track_caller]
    fn data(&self) -> Data {
        Data(String::from_utf8(self.bytes()).unwrap())
    }

    /// Waits until it says `why` it has no data, and returns all that it says.
    #[track_caller]
    fn waits(&self, why: &str) -> String {
        let config = self.config.until_message(NO_DATA, why);
        assert!(shows(&config, State("Ready", "False", "NotReady")));
        assert!(!self.secret.exists(), "it has data");
        message(&config, NO_DATA).to_owned()
    }

    /// The condition as the older versions show it.
    fn old_condition(&self, kind: &str) -> Value {
        let config = self.config.get();
        let conditions = items(&config["status"]["deprecated"]["v1beta1"]["conditions"]);
        conditions.iter().find(|it| it["type"] == kind).cloned().unwrap_or_default()
    }
}

impl Data {
    fn document(&self) -> Value {
        parse_yaml(&self.0).unwrap().remove(0)
    }

    /// Each path and its content.
    fn files(&self) -> Vec<(String, String)> {
        let (document, text) = (self.document(), |value: &Value| value.as_str().unwrap().to_owned());
        let plain =
            items(&document["write_files"]).iter().map(|it| (text(&it["path"]), text(&it["content"])));
        let inlined = items(&document["storage"]["files"]).iter().map(|it| {
            let content = from_data_url(&it["contents"]["source"]);
            (text(&it["path"]), String::from_utf8(content).unwrap())
        });
        plain.chain(inlined).collect()
    }

    #[track_caller]
    fn file(&self, path: &str) -> String {
        self.files().into_iter().find(|(found, _)| found == path).expect(path).1
    }

    fn paths_under(&self, folder: &str) -> Vec<String> {
        self.files().iter().filter_map(|(path, _)| path.strip_prefix(folder).map(str::to_owned)).collect()
    }

    #[track_caller]
    fn yaml(&self, name: &str) -> Value {
        parse_yaml(&self.file(&format!("/etc/rancher/rke2/{name}"))).unwrap().remove(0)
    }

    #[track_caller]
    fn settings(&self) -> Value {
        self.yaml("config.yaml")
    }

    fn commands(&self) -> String {
        match self.document()["runcmd"].as_array() {
            Some(commands) => commands.iter().map(|it| format!("{}\n", it.as_str().unwrap())).collect(),
            None => self.file("/etc/rke2-install.sh"),
        }
    }
}

fn from_data_url(url: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(url.as_str().unwrap().split_once(";base64,").unwrap().1).unwrap()
}
