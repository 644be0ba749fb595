//! Where add-ons reach the hub, and which CA they trust there.

use std::{path::Path, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    options::https_url,
    pem,
    watch::{Cache, Source},
};
use serde_json::Value;

use super::flags::AddonFlags;

const PUBLIC_NAMESPACE: &str = "kube-public";
const CLUSTER_INFO: &str = "cluster-info";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    pub(super) url: String,
    /// PEM in base64, or empty for the system's.
    pub(super) authority: String,
}

pub(super) enum HubAddress {
    Given(Arc<Address>),
    /// As kubeadm publishes it.
    Published(Box<Cache<Address>>),
}

impl HubAddress {
    /// `authority` is the content of `--work-hub-ca-file`.
    pub(super) fn new(
        hub: &Cluster,
        flags: &AddonFlags,
        authority: Option<&str>,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let given = authority.map(|pem| BASE64_STANDARD.encode(pem));
        if let Some(url) = &flags.hub_url {
            let authority = given.unwrap_or_else(|| BASE64_STANDARD.encode(pem::bundle(hub.authorities())));
            let url = url.to_string().trim_end_matches('/').to_owned();
            return Self::Given(Arc::new(Address { url, authority }));
        }
        let source = Source {
            cluster: hub,
            resource: &Resource::config_maps(),
            namespaces: &Namespaces::only([PUBLIC_NAMESPACE.to_owned()]),
            query: Query::all().named(CLUSTER_INFO),
        };
        let read = move |raw: &RawObject| {
            let Address { url, authority } =
                published(text(&raw.parse::<Value>().ok()?["data"]["kubeconfig"]))?;
            Some(Address { url, authority: given.clone().unwrap_or(authority) })
        };
        Self::Published(Box::new(Cache::new(&source, read, move |_| changed())))
    }

    /// The error has the cause and the fix.
    pub(super) async fn get(&self) -> Result<Arc<Address>, String> {
        let cache = match self {
            Self::Given(address) => return Ok(address.clone()),
            Self::Published(cache) => cache,
        };
        let why = match (
            cache.progress().settled("").await,
            cache.get(&Key::new(PUBLIC_NAMESPACE, CLUSTER_INFO)),
        ) {
            (_, Some(address)) => return Ok(address),
            (Ok(()), None) => "names no https server".to_owned(),
            (Err(error), None) => format!("cannot be read ({error})"),
        };
        Err(format!(
            "the hub's address is unknown, since ConfigMap {PUBLIC_NAMESPACE}/{CLUSTER_INFO} {why}; \
             set --work-hub-url"
        ))
    }
}

fn published(kubeconfig: &str) -> Option<Address> {
    let kubeconfig = json::from_yaml(kubeconfig).ok()?;
    let cluster = &kubeconfig["clusters"][0]["cluster"];
    let (url, authority) = (text(&cluster["server"]), text(&cluster["certificate-authority-data"]));
    https_url(url).ok().map(|_| Address { url: url.to_owned(), authority: authority.to_owned() })
}

/// Only the certificates in that file, so that a key beside them reaches no cluster.
pub(super) fn read_authority(file: &Path) -> Result<String, String> {
    let refusal = |why: &dyn std::fmt::Display| format!("--work-hub-ca-file {}: {why}", file.display());
    let content = std::fs::read(file).map_err(|error| refusal(&error))?;
    let found = pem::certificates(&content);
    match String::from_utf8_lossy(&content).matches("-BEGIN CERTIFICATE-").count() {
        0 => Err(refusal(&"holds no PEM certificate; save it as PEM, in UTF-8")),
        // The one that is left out may be the hub's next.
        begun if found.len() < begun => Err(refusal(&format_args!(
            "only {} of its {begun} certificates can be read; see that each is whole, and on lines of its own",
            found.len()
        ))),
        _ => Ok(pem::bundle(&found)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ca_file_is_taken_whole_or_not_at_all() {
        let one = rcgen::generate_simple_self_signed(["hub".to_owned()]).unwrap().cert.pem();
        let read = |content: String| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, content).unwrap();
            read_authority(file.path())
        };
        assert_eq!(read(format!("{one}# next\n{one}").replace('\n', "\r\n")), Ok(one.repeat(2)));
        for damaged in [format!("{one}{}", &one[..100]), format!("{}{one}", one.trim_end())] {
            assert!(read(damaged).unwrap_err().contains("of its 2 certificates"));
        }
        assert!(read(String::new()).unwrap_err().contains("no PEM certificate"));
    }

    #[test]
    fn a_published_address_counts_only_if_it_is_https() {
        let with = |server: &str| {
            published(&format!(
                "clusters:\r\n- cluster:\r\n    server: {server}\r\n    certificate-authority-data: Y2E=\r\n"
            ))
        };
        let expected = Address { url: "https://hub:6443".to_owned(), authority: "Y2E=".to_owned() };
        assert_eq!(with("https://hub:6443"), Some(expected));
        assert_eq!([with("http://hub"), with("''"), published(""), published("[")], [None, None, None, None]);
    }
}
