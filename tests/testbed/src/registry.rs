//! A real OCI registry on loopback.

use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::client::agent_config;
use crate::pki::Authority;
use crate::port::Port;
use crate::process::{Process, Scratch};
use crate::tools::{isolated_command, optional_tool};
use crate::wait::{PATIENCE, wait_until};

const PROGRAM: &str = "docker-registry";
/// [`Registry::USER`], and the bcrypt hash of [`Registry::PASSWORD`].
const HTPASSWD: &str = "puller:$2b$04$abcdefghijklmnopqrstuuHcwoXjGEAAN45HUgKSJqHtrV5HPyOkO\n";

/// Open to all, over plain HTTP. The same content can also be served behind a login.
pub struct Registry {
    servers: Vec<(Process, Port)>,
    program: PathBuf,
    scratch: Scratch,
}

impl Registry {
    pub const USER: &str = "puller";
    pub const PASSWORD: &str = "pull-password";
    /// Its name to a token service.
    pub const SERVICE: &str = "testbed";

    /// `None` if the program is neither among the tools nor on the `PATH`.
    pub fn start() -> Result<Option<Self>> {
        let Some(program) = optional_tool(PROGRAM) else { return Ok(None) };
        let mut registry = Self { servers: Vec::new(), program, scratch: Scratch::new()? };
        registry.serve(None)?;
        Ok(Some(registry))
    }

    pub fn address(&self) -> SocketAddr {
        self.servers[0].1.address()
    }

    /// Also serves HTTPS, to those who send the user and password.
    pub fn behind_password(&mut self, authority: &Authority) -> Result<SocketAddr> {
        let path = self.scratch.write("htpasswd", HTPASSWD)?;
        self.serve(Some((authority, json!({"htpasswd": {"realm": Self::SERVICE, "path": path}}))))
    }

    /// Also serves HTTPS, to those who send a [`Self::token`]. It tells others to get one at `realm`.
    pub fn behind_tokens(&mut self, authority: &Authority, realm: &str) -> Result<SocketAddr> {
        let (name, roots) = (Self::SERVICE, self.scratch.write("roots.pem", authority.pem())?);
        let token = json!({"realm": realm, "service": name, "issuer": name, "rootcertbundle": roots});
        self.serve(Some((authority, json!({"token": token}))))
    }

    /// Lets its bearer pull from `repository`.
    pub fn token(authority: &Authority, repository: &str) -> Result<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        let signer = CertificateDer::from_pem_slice(authority.pem().as_bytes())?;
        let header = json!({"typ": "JWT", "alg": "ES384", "x5c": [BASE64_STANDARD.encode(signer)]});
        let claims = json!({
            "iss": Self::SERVICE, "aud": Self::SERVICE, "sub": Self::USER, "nbf": now, "exp": now + 3600,
            "access": [{"type": "repository", "name": repository, "actions": ["pull"]}],
        });
        let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let key = PrivateKeyDer::from_pem_slice(authority.key_pem().as_bytes())?;
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, key.secret_der())?;
        let signature = key.sign(&SystemRandom::new(), signed.as_bytes())?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }

    fn serve(&mut self, guard: Option<(&Authority, Value)>) -> Result<SocketAddr> {
        let port = Port::claim()?;
        let address = port.address();
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": self.scratch.path()}},
            "http": {"addr": address.to_string()},
        });
        if let Some((authority, auth)) = guard {
            let serving = authority.issue_server()?;
            let certificate = self.scratch.write("tls.crt", serving.certificate)?;
            config["http"]["tls"] =
                json!({"certificate": certificate, "key": self.scratch.write("tls.key", serving.key)?});
            config["auth"] = auth;
        }
        let mut command = isolated_command(&self.program);
        command.arg("serve").arg(self.scratch.write("config.yaml", config.to_string())?);
        command.env_clear().env("OTEL_TRACES_EXPORTER", "none");
        let mut process = self.scratch.spawn(command)?;
        wait_until("the registry listens", PATIENCE, || {
            process.exit_status().is_some() || TcpStream::connect(address).is_ok()
        })?;
        ensure!(process.exit_status().is_none(), "the registry ended:\n{}", process.log_tail());
        self.servers.push((process, port));
        Ok(address)
    }

    /// Pushes titles and texts as `oras push` does, and returns the manifest's descriptor.
    pub fn push(&self, repository: &str, tag: &str, files: &[(&str, String)]) -> Result<Value> {
        let mut layers = Vec::new();
        for (title, text) in files {
            let mut layer = self.push_blob(repository, "application/vnd.oci.image.layer.v1.tar", text)?;
            layer["annotations"] = json!({"org.opencontainers.image.title": title});
            layers.push(layer);
        }
        let config = self.push_blob(repository, "application/vnd.oci.empty.v1+json", "{}")?;
        self.push_manifest(repository, tag, "manifest", json!({"config": config, "layers": layers}))
    }

    pub fn push_index(&self, repository: &str, tag: &str, manifests: &[Value]) -> Result<Value> {
        self.push_manifest(repository, tag, "index", json!({"manifests": manifests}))
    }

    /// Changes what is stored for the blob that held `text`, as a failing disk would.
    pub fn damage(&self, text: &str) -> Result<()> {
        let hash = sha256(text);
        let path =
            self.scratch.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hash}/data", &hash[..2]));
        Ok(std::fs::write(path, text.to_uppercase())?)
    }

    fn push_blob(&self, repository: &str, media_type: &str, text: &str) -> Result<Value> {
        let uploads = format!("http://{}/v2/{repository}/blobs/uploads/", self.address());
        let started = agent_config().build().new_agent().post(uploads).send_empty()?;
        let location = started.headers().get("location").context("no upload was started")?.to_str()?;
        put(&format!("{location}&digest=sha256:{}", sha256(text)), media_type, text)
    }

    fn push_manifest(&self, repository: &str, tag: &str, kind: &str, mut manifest: Value) -> Result<Value> {
        let media_type = format!("application/vnd.oci.image.{kind}.v1+json");
        manifest["schemaVersion"] = 2.into();
        manifest["mediaType"] = media_type.as_str().into();
        put(
            &format!("http://{}/v2/{repository}/manifests/{tag}", self.address()),
            &media_type,
            &manifest.to_string(),
        )
    }
}

/// Returns the descriptor of `text`.
fn put(url: &str, media_type: &str, text: &str) -> Result<Value> {
    let mut response = agent_config().build().new_agent().put(url).content_type(media_type).send(text)?;
    ensure!(response.status() == 201, "{url}: {}", response.body_mut().read_to_string()?);
    Ok(json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256(text)), "size": text.len()}))
}

fn sha256(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
