//! What a request is about, and whether a server would store anything for it.

use http::{Method, Request};
use hyper::body::Body;
use percent_encoding::percent_decode_str;

use crate::{Key, client::split_api_version};

pub(super) const DRY_RUN: &str = "dryRun=All";

/// Those whose dry run every server honours. Some issue a token, for one, whatever the request says.
const REHEARSED_SUBRESOURCES: [&str; 4] = ["", "status", "approval", "finalize"];

/// An object, whatever the version in which it is read: `deployments.apps` and a key.
pub(super) type Id = (String, Key);

/// The parts of a path. Those that it lacks are empty.
#[derive(Debug)]
pub(super) struct Address {
    pub(super) api_version: String,
    pub(super) plural: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) subresource: String,
    /// The path up to the plural.
    pub(super) collection: String,
    /// The path up to the name.
    pub(super) object: String,
}

impl Address {
    /// `None` unless the path is in a version of an API group.
    pub(super) fn parse(path: &str) -> Option<Self> {
        let parts: Vec<&str> = path.split('/').collect();
        let (api_version, rest) = match parts.as_slice() {
            ["", "api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["", "apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !matches!(rest, [] | ["status" | "finalize"]) => {
                (*namespace, rest)
            }
            _ => ("", rest),
        };
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let part = |index: usize| rest.get(index).copied().map(decode).unwrap_or_default();
        let up_to = |count: usize| parts[..parts.len() - rest.len().saturating_sub(count)].join("/");
        (rest.len() <= 3).then(|| Self {
            api_version,
            plural: part(0),
            namespace: decode(namespace),
            name: part(1),
            subresource: part(2),
            collection: up_to(1),
            object: up_to(2),
        })
    }

    pub(super) fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    /// As RBAC names it.
    pub(super) fn kind(&self) -> String {
        match self.group() {
            "" => self.plural.clone(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub(super) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub(super) fn id(&self) -> Id {
        (self.kind(), self.key())
    }
}

pub(super) fn is_dry_run(query: &str) -> bool {
    query.split('&').any(|pair| pair == DRY_RUN)
}

/// Whether it is a read, or a write that is certain to be a dry run.
pub(crate) fn is_harmless(request: &Request<impl Body>) -> bool {
    let is_rehearsed = is_dry_run(request.uri().query().unwrap_or(""))
        && Address::parse(request.uri().path())
            .is_some_and(|address| REHEARSED_SUBRESOURCES.contains(&address.subresource.as_str()));
    match *request.method() {
        Method::GET => true,
        Method::POST | Method::PUT | Method::PATCH => is_rehearsed,
        // The server ignores the query of a delete that has a body.
        Method::DELETE => is_rehearsed && request.body().size_hint().exact() == Some(0),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_the_server_reads_it() {
        for (path, expected) in [
            ("/api/v1/namespaces/n/secrets/a%3Ab", "secrets n/a:b "),
            ("/api/v1/namespaces/n", "namespaces n "),
            ("/api/v1/namespaces/n/finalize", "namespaces n finalize"),
            ("/apis/apps/v1/namespaces/n/deployments/a/status", "deployments.apps n/a status"),
            ("/apis/example.com/v1/widgets/a", "widgets.example.com a "),
        ] {
            let address = Address::parse(path).unwrap();
            assert_eq!(format!("{} {} {}", address.kind(), address.key(), address.subresource), expected);
            assert!(path.starts_with(&address.object) && address.collection.ends_with(&address.plural));
        }
        assert!(Address::parse("/apis/apps/v1").unwrap().plural.is_empty());
        assert!(Address::parse("/version").is_none());
    }

    #[test]
    fn only_reads_and_certain_dry_runs_are_harmless() {
        for (method, rest, body, expected) in [
            ("GET", "pods/a", "", true),
            ("POST", "pods?&dryRun=All&fieldManager=x", "{}", true),
            ("PATCH", "pods/a/status?dryRun=All", "{}", true),
            ("DELETE", "pods/a?dryRun=All", "", true),
            ("DELETE", "pods/a?dryRun=All", "{}", false),
            ("DELETE", "pods/a", "", false),
            ("PUT", "pods/a?fieldManager=dryRun=All", "{}", false),
            ("POST", "pods/a/eviction?dryRun=All", "{}", false),
            ("POST", "pods/a/proxy/b?dryRun=All", "{}", false),
            ("POST", "serviceaccounts/a/token?dryRun=All", "{}", false),
        ] {
            let request = Request::builder().method(method).uri(format!("/api/v1/namespaces/n/{rest}"));
            let request = request.body(kube::client::Body::from(body.as_bytes().to_vec())).unwrap();
            assert_eq!(is_harmless(&request), expected, "{method} {rest} {body}");
        }
    }
}
