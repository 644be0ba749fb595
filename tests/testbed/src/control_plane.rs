//! etcd, kube-apiserver and, if wanted, kube-controller-manager.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::access::{Access, Credential};
use crate::audit::{self, AuditLog};
use crate::client::{Client, JSON, agent_config, http_get};
use crate::pki::Authority;
use crate::port::Port;
use crate::process::{Process, Scratch};
use crate::tools::{Tool, isolated_command, parse_yaml, tool_path};
use crate::wait::{Outcome, PATIENCE, wait_until};

#[derive(Clone, Default)]
pub struct Options {
    /// kube-controller-manager's controllers, such as `garbagecollector`. With none, it is not started.
    pub controllers: Vec<String>,
    /// Added after our own, so they win.
    pub api_server_flags: Vec<String>,
}

impl Options {
    pub fn with_controllers(controllers: &[&str]) -> Self {
        Self { controllers: controllers.iter().map(ToString::to_string).collect(), ..Self::default() }
    }
}

/// A cluster without nodes. Dropping it stops it and removes its files.
pub struct ControlPlane {
    api_server: Process,
    controller_manager: Option<Process>,
    etcd: Process,
    etcd_port: Port,
    _other_ports: [Port; 2],
    authority: Authority,
    /// The key that signs tokens.
    token_key: rcgen::KeyPair,
    admin: Access,
    client: Client,
    kubeconfig: PathBuf,
    audit: AuditLog,
}

impl ControlPlane {
    /// Returns once the API server is ready.
    pub fn start(options: &Options) -> Result<Self> {
        Self::start_as(options, Authority::new()?, Port::claim()?)
    }

    pub(crate) fn start_as(options: &Options, authority: Authority, api_port: Port) -> Result<Self> {
        let scratch = Arc::new(Scratch::new()?);
        let [etcd_port, peer_port] = [Port::claim()?, Port::claim()?];
        let admin = Access {
            user: "admin".into(),
            server: api_port.address(),
            namespace: "default".into(),
            authority: authority.pem(),
            credential: Credential::Token(random_token()?),
            scratch: scratch.clone(),
        };
        let client = admin.client()?;
        let audit = AuditLog::new(scratch.path().join("audit.log"))?;
        let token_key = rcgen::KeyPair::generate()?;

        let etcd = start_etcd(&scratch, &etcd_port, &peer_port)?;
        let mut api_server = start_api_server(&admin, &authority, &token_key, &etcd_port, &audit, options)?;
        await_ready("kube-apiserver", &mut api_server, || {
            client.get_text("/readyz")?;
            client.get("/api/v1/namespaces/default")?;
            client.get("/api/v1/namespaces/kube-system")
        })?;
        let controller_manager = match options.controllers.as_slice() {
            [] => None,
            controllers => Some(start_controller_manager(&admin, &authority, &token_key, controllers)?),
        };
        Ok(Self {
            api_server,
            controller_manager,
            etcd,
            etcd_port,
            _other_ports: [peer_port, api_port],
            kubeconfig: admin.kubeconfig()?,
            authority,
            token_key,
            admin,
            client,
            audit,
        })
    }

    /// Starts kube-controller-manager anew. Its garbage collector knows at once the CRDs that exist by
    /// now, and takes half a minute to find later ones.
    pub fn start_controllers(&mut self, controllers: &[&str]) -> Result<()> {
        self.controller_manager = Some(self.spawn_controllers(controllers)?);
        Ok(())
    }

    /// The same, for as long as the caller keeps the process.
    pub fn spawn_controllers(&self, controllers: &[&str]) -> Result<Process> {
        let Options { controllers, .. } = Options::with_controllers(controllers);
        start_controller_manager(&self.admin, &self.authority, &self.token_key, &controllers)
    }

    /// Kills the API server, stops etcd, and starts both again with their data and addresses.
    pub fn restart(&self) -> Result<()> {
        self.api_server.end(Signal::SIGKILL)?;
        // It runs without fsync, and so needs the chance to flush.
        self.etcd.end(Signal::SIGTERM)?;
        self.etcd.start_again()?;
        self.api_server.start_again()?;
        wait_until("kube-apiserver is ready again", PATIENCE, || self.client.get_text("/readyz")).map(drop)
    }

    /// The administrator's client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn admin(&self) -> &Access {
        &self.admin
    }

    /// The CA that the API server trusts, and that controller `csrsigning` signs with.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// A user with no rights but those bound to `name` or `group`. Group `system:masters` has all.
    pub fn user(&self, name: &str, group: Option<&str>) -> Result<Access> {
        certified(&self.admin, &self.authority, name, group)
    }

    /// A day's token for an existing ServiceAccount, with the context in its namespace.
    pub fn service_account(&self, namespace: &str, name: &str) -> Result<Access> {
        let account = self.client.resource("v1", "ServiceAccount").within(namespace).path_of(name)?;
        let request = json!({"spec": {"expirationSeconds": 24 * 60 * 60}});
        let answer = self.client.request("POST", &format!("{account}/token"), JSON, &request)?;
        let token = answer["status"]["token"].as_str().context("the TokenRequest has no token")?;
        Ok(Access {
            user: format!("system:serviceaccount:{namespace}:{name}"),
            credential: Credential::Token(token.into()),
            ..self.admin.in_namespace(namespace)
        })
    }

    pub fn audit(&self) -> &AuditLog {
        &self.audit
    }

    pub fn api_server(&self) -> &Process {
        &self.api_server
    }

    pub fn etcd(&self) -> &Process {
        &self.etcd
    }

    /// A place for files and processes that need not outlive the control plane.
    pub fn scratch(&self) -> &Scratch {
        &self.admin.scratch
    }

    pub fn kubectl(&self) -> Tool {
        Tool::new("kubectl", self.scratch().path(), &self.kubeconfig)
    }

    pub fn helm(&self) -> Tool {
        Tool::new("helm", self.scratch().path(), &self.kubeconfig)
    }

    pub fn create_namespace(&self, name: &str) -> Result<()> {
        self.client.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))?;
        Ok(())
    }

    /// Stores `object` straight in etcd under a key such as `secrets/<namespace>/<name>`. This is the
    /// only way to an object with a past `creationTimestamp`.
    pub fn plant(&self, key: &str, object: &Value) -> Result<()> {
        self.plant_all(&[(key.to_owned(), object.clone())])
    }

    /// [`Self::plant`] for many keys and objects.
    pub fn plant_all(&self, objects: &[(String, Value)]) -> Result<()> {
        const PUTS_PER_TRANSACTION: usize = 128;
        let put = |(key, object): &(String, Value)| {
            let [key, value] =
                [format!("/registry/{key}"), object.to_string()].map(|text| BASE64_STANDARD.encode(text));
            json!({"request_put": {"key": key, "value": value}})
        };
        let etcd = agent_config().http_status_as_error(true).build().new_agent();
        let url = format!("http://{}/v3/kv/txn", self.etcd_port.address());
        for batch in objects.chunks(PUTS_PER_TRANSACTION) {
            etcd.post(&url).send(json!({"success": Value::from_iter(batch.iter().map(put))}).to_string())?;
        }
        Ok(())
    }

    /// Removes straight from etcd all objects in a folder of keys, such as `minions`.
    pub fn uproot(&self, folder: &str) -> Result<()> {
        let [key, end] = ['/', '0'].map(|last| BASE64_STANDARD.encode(format!("/registry/{folder}{last}")));
        let etcd = agent_config().http_status_as_error(true).build().new_agent();
        let url = format!("http://{}/v3/kv/deleterange", self.etcd_port.address());
        etcd.post(url).send(json!({"key": key, "range_end": end}).to_string())?;
        Ok(())
    }

    /// Removes one key straight from etcd, so that no finalizer runs.
    pub fn unplant(&self, key: &str) -> Result<()> {
        let etcd = agent_config().http_status_as_error(true).build().new_agent();
        let url = format!("http://{}/v3/kv/deleterange", self.etcd_port.address());
        etcd.post(url)
            .send(json!({"key": BASE64_STANDARD.encode(format!("/registry/{key}"))}).to_string())?;
        Ok(())
    }

    /// A custom resource as etcd holds it, under a key as for [`Self::plant`].
    pub fn stored(&self, key: &str) -> Result<Value> {
        let etcd = agent_config().http_status_as_error(true).build().new_agent();
        let url = format!("http://{}/v3/kv/range", self.etcd_port.address());
        let request = json!({"key": BASE64_STANDARD.encode(format!("/registry/{key}"))});
        let answer: Value =
            serde_json::from_str(&etcd.post(url).send(request.to_string())?.body_mut().read_to_string()?)?;
        let value = answer["kvs"][0]["value"].as_str().with_context(|| format!("etcd has no {key}"))?;
        Ok(serde_json::from_slice(&BASE64_STANDARD.decode(value)?)?)
    }

    /// Applies the CRDs in a YAML file, or in all of them under a folder, and waits until they are served.
    pub fn install_crds(&self, path: &Path) -> Result<()> {
        let unreadable = || format!("cannot read {}", path.display());
        if path.is_dir() {
            for entry in path.read_dir().with_context(unreadable)? {
                let path = entry?.path();
                if path.is_dir() || path.extension().is_some_and(|extension| extension == "yaml") {
                    self.install_crds(&path)?;
                }
            }
            return Ok(());
        }
        let text = std::fs::read_to_string(path).with_context(unreadable)?;
        parse_yaml(&text)?.iter().try_for_each(|crd| self.install_crd(crd))
    }

    pub fn install_crd(&self, crd: &Value) -> Result<()> {
        let spec = &self.client.apply(crd)?["spec"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let kind = text(&spec["names"]["kind"]);
        for version in
            spec["versions"].as_array().into_iter().flatten().filter(|version| version["storage"] == true)
        {
            let objects =
                self.client.resource(&format!("{}/{}", text(&spec["group"]), text(&version["name"])), &kind);
            wait_until(&format!("{kind} is served"), PATIENCE, || objects.list())?;
        }
        Ok(())
    }
}

fn start_etcd(scratch: &Scratch, client: &Port, peer: &Port) -> Result<Process> {
    let [client, peer] = [client, peer].map(|port| format!("http://{}", port.address()));
    let mut command = isolated_command(&tool_path("etcd")?);
    command.arg("--data-dir").arg(scratch.path().join("etcd")).args([
        format!("--listen-client-urls={client}"),
        format!("--advertise-client-urls={client}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
    ]);
    // A lone member elects itself after one election timeout.
    command.args(["--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=200"]);
    let mut etcd = scratch.spawn(command)?;
    await_ready("etcd", &mut etcd, || matches!(http_get(&format!("{client}/health")), Ok((200, _))))?;
    Ok(etcd)
}

fn start_api_server(
    admin: &Access,
    authority: &Authority,
    signing: &rcgen::KeyPair,
    etcd: &Port,
    audit: &AuditLog,
    options: &Options,
) -> Result<Process> {
    let Credential::Token(token) = &admin.credential else { bail!("the administrator has no token") };
    let serving = authority.issue_server()?;
    let mut command = isolated_command(&tool_path("kube-apiserver")?);
    for (flag, content) in [
        ("tls-cert-file", serving.certificate),
        ("tls-private-key-file", serving.key),
        ("client-ca-file", authority.pem()),
        ("token-auth-file", format!("{token},{0},{0},system:masters\n", admin.user)),
        ("service-account-key-file", signing.public_key_pem()),
        ("service-account-signing-key-file", signing.serialize_pem()),
        ("audit-policy-file", audit::policy()),
    ] {
        command.arg(format!("--{flag}")).arg(admin.scratch.write(flag, content)?);
    }
    command
        .arg(format!("--etcd-servers=http://{}", etcd.address()))
        .arg(format!("--secure-port={}", admin.server.port()))
        .arg("--audit-log-path")
        .arg(&audit.path)
        .args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            // The server dials the Services of webhooks, and no packet may leave the machine.
            "--service-cluster-ip-range=127.77.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--allow-privileged",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            // Nothing creates the `default` ServiceAccounts that this plugin demands of Pods.
            "--disable-admission-plugins=ServiceAccount",
            "--audit-log-mode=blocking",
            "--audit-log-maxsize=1000000",
        ])
        .args(&options.api_server_flags);
    admin.scratch.spawn(command)
}

fn start_controller_manager(
    admin: &Access,
    authority: &Authority,
    token_key: &rcgen::KeyPair,
    controllers: &[String],
) -> Result<Process> {
    let access = certified(admin, authority, "system:kube-controller-manager", Some("system:masters"))?;
    let mut command = isolated_command(&tool_path("kube-controller-manager")?);
    command
        .arg("--kubeconfig")
        .arg(access.kubeconfig()?)
        .arg("--cluster-signing-cert-file")
        .arg(admin.scratch.write("signing-cert", authority.pem())?)
        .arg("--cluster-signing-key-file")
        .arg(admin.scratch.write("signing-key", authority.key_pem())?)
        .arg("--service-account-private-key-file")
        .arg(admin.scratch.write("token-key", token_key.serialize_pem())?)
        .arg(format!("--controllers={}", controllers.join(",")))
        .args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000"]);
    admin.scratch.spawn(command)
}

fn certified(admin: &Access, authority: &Authority, user: &str, group: Option<&str>) -> Result<Access> {
    let credential = Credential::Certificate(authority.issue_client(user, group)?);
    Ok(Access { user: user.into(), credential, ..admin.clone() })
}

/// Gives up at once when the process exits.
pub(crate) fn await_ready<O: Outcome>(
    name: &str,
    process: &mut Process,
    mut probe: impl FnMut() -> O,
) -> Result<()> {
    let waited = wait_until(&format!("{name} is ready"), PATIENCE, || match process.exit_status() {
        Some(status) => Ok(Some(status)),
        None => probe().into_result().map(|_| None),
    });
    match waited {
        Ok(None) => Ok(()),
        Ok(Some(status)) => bail!("{name} ended with {status}:\n{}", process.log_tail()),
        Err(error) => bail!("{error}\n{}", process.log_tail()),
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    if rustls::crypto::aws_lc_rs::default_provider().secure_random.fill(&mut bytes).is_err() {
        bail!("the system has no source of randomness");
    }
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
