//! A release as an OCI artifact, whose layers are its files.

use std::collections::{BTreeMap, VecDeque};

use aws_lc_rs::digest::{self, SHA256, SHA512};
use fleetwright_runtime::text::hex;
use semver::Version;
use serde::Deserialize;

use super::{
    failure,
    files::{MAX_COMPONENTS_BYTES, MAX_METADATA_BYTES},
    headers, invalid,
    registry::Registry,
    reply::{Reply, pages},
    source::Download,
    url::Url,
    version,
    web::Session,
};
use crate::{
    config::Variables,
    provider::{Fault, Type},
};

const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const TITLE: &str = "org.opencontainers.image.title";
/// What registries must accept.
const MAX_MANIFEST_BYTES: usize = 4 << 20;
const MAX_MANIFESTS: usize = 32;

pub(super) struct Artifact {
    root: Url,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
    r#type: Type,
    name: String,
}

/// An image manifest, or an index of others.
#[derive(Deserialize)]
struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

impl Artifact {
    /// `type` and `name` are the provider's. No fault quotes `text`, in case it has a password.
    pub(super) fn parse(text: &str, r#type: Type, name: &str) -> Result<Self, Fault> {
        let parse = || {
            let (scheme, rest) = match text.trim().split_once("://") {
                Some(("oci", rest)) => ("https", rest),
                parts => parts.unwrap_or(("https", text.trim())),
            };
            let (host, rest) = rest.split_once('/').filter(|(host, _)| !host.contains(['@', '?', '#']))?;
            let (rest, digest) = rest.split_once('@').map_or((rest, None), |it| (it.0, Some(it.1)));
            let (repository, tag) = rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
            let is_word = |word: &str| {
                let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
                !word.is_empty() && !word.starts_with('.') && word.bytes().all(is_allowed)
            };
            let is_valid = repository.split('/').chain(tag).all(is_word)
                && digest.is_none_or(|digest| algorithm(digest).is_some());
            let host = if host == "docker.io" { "registry-1.docker.io" } else { host };
            Some(Self {
                root: Url::parse(&format!("{scheme}://{host}")).filter(|_| is_valid)?,
                repository: repository.to_owned(),
                tag: tag.map(str::to_owned),
                digest: digest.map(str::to_owned),
                r#type,
                name: name.to_owned(),
            })
        };
        parse().ok_or_else(|| {
            invalid("fetchConfig.oci must have the form [http://]HOST[:PORT]/PATH[:TAG][@DIGEST]")
        })
    }

    pub(super) fn version(&self) -> Option<Version> {
        version_of(self.tag.as_deref()?)
    }

    pub(super) fn identity(&self) -> String {
        let Self { root, repository, r#type, name, .. } = self;
        format!("oci {root}{repository} {} {} {name}", self.reference().unwrap_or(""), r#type.name)
    }

    fn reference(&self) -> Option<&str> {
        self.digest.as_deref().or(self.tag.as_deref())
    }

    pub(super) fn download(
        &self,
        session: &Session<'_>,
        variables: &Variables,
        version: Option<Version>,
    ) -> Result<Download, Fault> {
        let mut registry = Registry::new(session, variables, &self.root, &self.repository);
        let version = match (version, self.reference()) {
            (Some(version), _) => version,
            (None, None) => self.newest(&mut registry)?,
            (None, Some(_)) => {
                return Err(invalid("fetchConfig.oci does not name a version; set spec.version"));
            }
        };
        let reference =
            self.reference().map_or_else(|| format!("v{version}").replace('+', "_"), str::to_owned);
        let layers = layers(&mut registry, &reference)?;
        let mut file = |titles: Vec<String>, limit| {
            let digest = titles.iter().find_map(|title| layers.get(title)).ok_or_else(|| {
                let (root, repository, titles) = (&self.root, &self.repository, titles.join(", "));
                failure(format!(
                    "{root}{repository}:{reference} has no layer with one of the titles {titles}"
                ))
            })?;
            let reply = registry.get(&registry.url(&format!("blobs/{digest}")), "*/*", limit)?;
            verify(&reply, digest).map(|()| reply.body)
        };
        let metadata = file(self.titles(&version, "metadata"), MAX_METADATA_BYTES)?;
        let components = file(self.titles(&version, "components"), MAX_COMPONENTS_BYTES)?;
        Ok(Download { version, metadata, components })
    }

    fn newest(&self, registry: &mut Registry<'_>) -> Result<Version, Fault> {
        let listed: Vec<Tags> =
            pages(registry.url("tags/list"), |url, limit| registry.get(url, "application/json", limit))?;
        let tags = listed.iter().flat_map(|page| page.tags.iter().flatten()).filter(|it| it.starts_with('v'));
        tags.filter_map(|tag| version_of(tag)).max_by_key(version::rank).ok_or_else(|| {
            failure(format!("{}{} has no tag such as v1.2.3; name the tag", self.root, self.repository))
        })
    }

    /// What a file may be called, most specific first.
    fn titles(&self, version: &Version, file: &str) -> Vec<String> {
        let mut types = vec![self.r#type.lower_case(), self.r#type.prefix.trim_end_matches('-').to_owned()];
        types.dedup();
        types.retain(|it| !it.is_empty());
        let full = types.iter().map(|it| format!("{it}-{}-v{version}-{file}.yaml", self.name));
        let typed = types.iter().filter(|_| file == "components").map(|it| format!("{it}-{file}.yaml"));
        full.chain(typed).chain([format!("{file}.yaml")]).collect()
    }
}

/// A tag cannot hold a `+`, so publishers write `_`.
fn version_of(tag: &str) -> Option<Version> {
    version::parse(&tag.replace('_', "+"))
}

/// The digest of each title, in the manifest or in those that it lists.
fn layers(registry: &mut Registry<'_>, reference: &str) -> Result<BTreeMap<String, String>, Fault> {
    let (mut layers, mut unread) = (BTreeMap::new(), VecDeque::from([reference.to_owned()]));
    for _ in 0..MAX_MANIFESTS {
        let Some(reference) = unread.pop_front() else { break };
        let reply =
            registry.get(&registry.url(&format!("manifests/{reference}")), MANIFESTS, MAX_MANIFEST_BYTES)?;
        let digests = [Some(reference.as_str()), headers::text(&reply.headers, "docker-content-digest")];
        if let Some(digest) = digests.into_iter().flatten().find(|digest| algorithm(digest).is_some()) {
            verify(&reply, digest)?;
        }
        let manifest: Manifest = reply.json()?;
        let (own, listed) = (manifest.layers.unwrap_or_default(), manifest.manifests.unwrap_or_default());
        if own.iter().chain(&listed).any(|descriptor| algorithm(&descriptor.digest).is_none()) {
            return Err(reply.fault("it has a digest that is neither SHA-256 nor SHA-512"));
        }
        unread.extend(listed.into_iter().map(|descriptor| descriptor.digest));
        for Descriptor { digest, annotations } in own {
            if let Some(title) = annotations.unwrap_or_default().remove(TITLE) {
                layers.entry(title).or_insert(digest);
            }
        }
    }
    if unread.is_empty() {
        return Ok(layers);
    }
    Err(failure(format!("the artifact's index lists more than the limit of {MAX_MANIFESTS} manifests")))
}

/// `None` unless all of `digest` is well-formed.
fn algorithm(digest: &str) -> Option<&'static digest::Algorithm> {
    let (algorithm, digits) = match digest.split_once(':')? {
        ("sha256", digits) => (&SHA256, digits),
        ("sha512", digits) => (&SHA512, digits),
        _ => return None,
    };
    let is_hex = digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (is_hex && digits.len() == algorithm.output_len() * 2).then_some(algorithm)
}

fn verify(reply: &Reply, expected: &str) -> Result<(), Fault> {
    match algorithm(expected) {
        Some(algorithm) if expected.ends_with(&hex(digest::digest(algorithm, &reply.body))) => Ok(()),
        _ => Err(reply.fault("the content does not match its digest; push the artifact again")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Artifact, Fault> {
        Artifact::parse(text, Type::CORE, "n")
    }

    #[test]
    fn a_reference_gives_the_registry_the_repository_and_the_version() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, place, reference, version) in [
            ("r.test/a/b", "https://r.test/a/b", None, None),
            ("http://r.test:5000/a:v1.2.3_k", "http://r.test:5000/a", Some("v1.2.3_k"), Some("1.2.3+k")),
            ("oci://[::1]:5000/a:stable", "https://[::1]:5000/a", Some("stable"), None),
            ("docker.io/a/b", "https://registry-1.docker.io/a/b", None, None),
            (&format!("r.test/a:v1.0.0@{digest}"), "https://r.test/a", Some(&*digest), Some("1.0.0")),
        ] {
            let artifact = parse(text).unwrap();
            assert_eq!(format!("{}{}", artifact.root, artifact.repository), place);
            assert_eq!(artifact.reference(), reference);
            assert_eq!(artifact.version(), version.map(|it| it.parse().unwrap()));
        }
        for text in [
            "r.test",
            "r.test/",
            "r.test/a/../b",
            "r.test/a?x",
            "r.test/a:",
            "r.test/a@md5:0",
            "u:p@r.test/a",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_most_specific_title_comes_first_in_both_spellings() {
        let artifact = Artifact::parse("r.test/a", Type::parse("controlPlane").unwrap(), "n").unwrap();
        let version = Version::new(1, 2, 3);
        assert_eq!(
            artifact.titles(&version, "components").join(" "),
            "controlplane-n-v1.2.3-components.yaml control-plane-n-v1.2.3-components.yaml \
             controlplane-components.yaml control-plane-components.yaml components.yaml"
        );
        assert_eq!(
            parse("r.test/a").unwrap().titles(&version, "metadata"),
            ["core-n-v1.2.3-metadata.yaml", "metadata.yaml"]
        );
    }
}
