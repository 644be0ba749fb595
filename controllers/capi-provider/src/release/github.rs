//! GitHub's releases. Public files come from the site, which has no quota; the rest from the API.

use semver::Version;
use serde::Deserialize;

use super::{
    failure,
    files::{self, MAX_COMPONENTS_BYTES, MAX_METADATA_BYTES},
    metadata::{self, Metadata},
    reply::{Reply, pages},
    source::{Download, secret},
    url::{Url, encode},
    version,
    web::{Credential, Request, Session},
};
use crate::{
    config::Variables,
    flags::Flags,
    provider::{Fault, Retry},
};

const CREDENTIALS: &str = "github-token in the config Secret";
const REFUSED_TOKEN: &str = "InvalidGithubTokenError";
const JSON: &str = "application/vnd.github+json";
const MAX_RELEASE_BYTES: usize = 4 << 20;
/// A release is published before its files are, so the newest few may be incomplete.
const CANDIDATES: usize = 5;

pub(super) struct GitHub {
    site: Url,
    api: Url,
}

pub(super) struct Repository {
    /// `owner/name`.
    pub(super) path: String,
    pub(super) file: String,
    /// `None` for `latest`.
    pub(super) version: Option<Version>,
}

#[derive(Deserialize)]
struct Release {
    tag_name: String,
    #[serde(default)]
    draft: bool,
    #[serde(default)]
    prerelease: bool,
    #[serde(default)]
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    id: u64,
    name: String,
    size: usize,
}

struct Visit<'a> {
    github: &'a GitHub,
    session: &'a Session<'a>,
    repository: &'a Repository,
    token: Option<Credential>,
}

impl GitHub {
    pub(super) fn new(flags: &Flags) -> Result<Self, String> {
        let parse = |flag: &str, url: &http::Uri| {
            Url::parse(&url.to_string()).ok_or_else(|| format!("{flag}: expected https://HOST[:PORT]"))
        };
        Ok(Self {
            site: parse("--capi-provider-github-url", &flags.github_url)?,
            api: parse("--capi-provider-github-api-url", &flags.github_api_url)?,
        })
    }

    pub(super) fn download(
        &self,
        session: &Session<'_>,
        repository: &Repository,
        variables: &Variables,
        version: Option<Version>,
    ) -> Result<Download, Fault> {
        let token = secret(variables, "github-token").map(|token| Credential::bearer(&self.api, token));
        let visit = Visit { github: self, session, repository, token };
        let (version, tag) = match version {
            Some(version) => {
                visit.check_token()?;
                (version.clone(), format!("v{version}"))
            }
            None => visit.latest()?,
        };
        let metadata = visit.file(&tag, metadata::FILE, MAX_METADATA_BYTES)?;
        Ok(Download {
            version,
            metadata,
            components: visit.file(&tag, &repository.file, MAX_COMPONENTS_BYTES)?,
        })
    }
}

impl Visit<'_> {
    /// Only a refusal counts, since a public release can be had without the API. This request uses no quota.
    fn check_token(&self) -> Result<(), Fault> {
        let ask = |_| self.ask(&self.github.api.child("rate_limit"), JSON, MAX_RELEASE_BYTES).err();
        self.token.as_ref().and_then(ask).filter(|fault| fault.reason == REFUSED_TOKEN).map_or(Ok(()), Err)
    }

    /// Its version and tag.
    fn latest(&self) -> Result<(Version, String), Fault> {
        let first = self.releases_url().with(&[("per_page", "100")]);
        let listed: Vec<Vec<Release>> =
            pages(first, |url, limit| self.ask(url, JSON, limit)?.ok(CREDENTIALS))?;
        let releases = best_first(listed.into_iter().flatten());
        let newest = first_complete(releases.iter()).ok_or_else(|| {
            let (path, file) = (&self.repository.path, metadata::FILE);
            failure(format!(
                "none of the {CANDIDATES} newest releases of {path} has a {file}; set spec.version"
            ))
        })?;
        let text =
            files::text("metadata", self.file(&newest.1.tag_name, metadata::FILE, MAX_METADATA_BYTES)?);
        let series = text.ok().and_then(|text| Metadata::parse(&text).ok()?.current_series());
        let in_series = releases.iter().filter(|(version, _)| Some((version.major, version.minor)) == series);
        let (version, release) = first_complete(in_series).unwrap_or(newest);
        Ok((version.clone(), release.tag_name.clone()))
    }

    fn file(&self, tag: &str, name: &str, limit: usize) -> Result<Vec<u8>, Fault> {
        let path = format!("{}/releases/download/{}/{}", self.repository.path, encode(tag), encode(name));
        let url = &self.github.site.child(&path);
        match self.session.get(&Request { url, credential: None, accept: "*/*", limit }) {
            // A private repository looks like this too.
            Ok(reply) if reply.status == 404 => self.asset(tag, name, limit),
            reply => match reply.and_then(|reply| reply.ok(CREDENTIALS)) {
                Ok(reply) => Ok(reply.body),
                Err(fault) => self.asset(tag, name, limit).or(Err(fault)),
            },
        }
    }

    fn asset(&self, tag: &str, name: &str, limit: usize) -> Result<Vec<u8>, Fault> {
        let (releases, path) = (self.releases_url(), &self.repository.path);
        let by_tag =
            |tag| self.ask(&releases.child(&format!("tags/{}", encode(tag))), JSON, MAX_RELEASE_BYTES);
        let mut reply = by_tag(tag)?;
        if let Some(bare) = tag.strip_prefix('v').filter(|_| reply.status == 404) {
            reply = by_tag(bare)?;
        }
        if reply.status == 404 {
            return Err(failure(format!(
                "GitHub has no release {tag} of {path}; check the version and, if it is private, {CREDENTIALS}"
            )));
        }
        let release: Release = reply.ok(CREDENTIALS)?.json()?;
        let asset = release.asset(name);
        let asset = asset.ok_or_else(|| failure(format!("release {tag} of {path} has no file {name:?}")))?;
        let url = releases.child(&format!("assets/{}", asset.id));
        let reply = self.ask(&url, "application/octet-stream", limit)?.ok(CREDENTIALS)?;
        if reply.body.len() != asset.size {
            return Err(reply.fault("the reply is truncated, or is not the file that the release lists"));
        }
        Ok(reply.body)
    }

    fn releases_url(&self) -> Url {
        self.github.api.child(&format!("repos/{}/releases", self.repository.path))
    }

    fn ask(&self, url: &Url, accept: &str, limit: usize) -> Result<Reply, Fault> {
        let reply = self.session.get(&Request { url, credential: self.token.as_ref(), accept, limit })?;
        if reply.status == 401 && self.token.is_some() && reply.from.origin == self.github.api.origin {
            // Not retried: GitHub locks out an address that keeps sending a bad token.
            let message = format!("GitHub refuses {CREDENTIALS}; renew or remove it");
            return Err(Fault { reason: REFUSED_TOKEN, message, retry: Retry::OnChange });
        }
        Ok(reply)
    }
}

impl Release {
    fn asset(&self, name: &str) -> Option<&Asset> {
        self.assets.iter().find(|asset| asset.name == name)
    }
}

/// The published releases whose tags are versions.
fn best_first(releases: impl Iterator<Item = Release>) -> Vec<(Version, Release)> {
    let mut releases: Vec<_> =
        releases.filter(|it| !it.draft).filter_map(|it| Some((version::parse(&it.tag_name)?, it))).collect();
    releases.sort_by_cached_key(|(version, release)| {
        std::cmp::Reverse((version.pre.is_empty() && !release.prerelease, version.clone()))
    });
    releases
}

fn first_complete<'a>(
    releases: impl Iterator<Item = &'a (Version, Release)>,
) -> Option<&'a (Version, Release)> {
    releases.take(CANDIDATES).find(|(_, release)| release.asset(metadata::FILE).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tag may be followed by `:draft`, `:prerelease` or `:empty`.
    fn newest(tags: &str) -> Option<String> {
        let releases = best_first(tags.split(' ').map(|entry| {
            let (tag, mark) = entry.split_once(':').unwrap_or((entry, ""));
            let asset = (mark != "empty").then(|| Asset { id: 1, name: metadata::FILE.into(), size: 1 });
            let (draft, prerelease) = (mark == "draft", mark == "prerelease");
            Release { tag_name: tag.into(), draft, prerelease, assets: Vec::from_iter(asset) }
        }));
        first_complete(releases.iter()).map(|(_, release)| release.tag_name.clone())
    }

    #[test]
    fn the_newest_is_the_highest_stable_release_that_has_metadata() {
        for (tags, expected) in [
            ("v1.9.0 v1.10.0 1.2.0 nightly api/v2.0.0", Some("v1.10.0")),
            ("v2.0.0-rc.1 v1.0.0 v3.0.0:draft v4.0.0:prerelease", Some("v1.0.0")),
            ("v2.0.0-rc.2 v2.0.0-rc.10", Some("v2.0.0-rc.10")),
            ("v1.0.1:empty v1.0.0", Some("v1.0.0")),
            ("v1.0.5:empty v1.0.4:empty v1.0.3:empty v1.0.2:empty v1.0.1:empty v1.0.0", None),
        ] {
            assert_eq!(newest(tags).as_deref(), expected, "{tags}");
        }
    }
}
