//! Finds a provider's release: in ConfigMaps, or downloaded once and then kept in one.

mod cache;
mod files;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod github;
mod headers;
mod metadata;
mod oci;
mod proxy;
mod registry;
mod reply;
mod selector;
mod source;
mod url;
mod web;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fleetwright_apply::json::text;
use fleetwright_runtime::{Key, client::RawObject};
use semver::Version;
use serde_json::Value;
use tracing::{info, warn};

use self::{
    cache::Cache, files::Files, github::GitHub, metadata::Metadata, oci::Artifact, source::Source, web::Web,
};
use crate::{
    config::Configured,
    flags::Flags,
    inputs::Scope,
    provider::{FETCH_ERROR, Fault, Provider, Retry},
    version,
};

pub(crate) struct Releases {
    web: Arc<Web>,
    github: Arc<GitHub>,
}

/// A release that is on the hub.
#[derive(Hash)]
pub(crate) struct Located {
    /// With its `v`.
    pub(crate) version: String,
    /// Changes whenever [`Releases::load`] could give something else.
    pub(crate) revision: u64,
    number: Version,
    config_map: Key,
    is_download: bool,
}

pub(crate) struct Release {
    pub(crate) components: String,
    /// `v1beta1` or `v1beta2`.
    pub(crate) contract: String,
}

impl Located {
    fn new(number: Version, config_map: &RawObject, is_download: bool) -> Self {
        let mut revision = DefaultHasher::new();
        (config_map.uid(), config_map.version()).hash(&mut revision);
        let (version, config_map) = (format!("v{number}"), config_map.key());
        Self { version, revision: revision.finish(), number, config_map, is_download }
    }
}

impl Releases {
    /// The error names the flag that is wrong.
    pub(crate) fn new(flags: &Flags) -> Result<Self, String> {
        Ok(Self { web: Arc::new(Web::new(flags)?), github: Arc::new(GitHub::new(flags)?) })
    }

    /// Settles the version, and downloads it unless that was done before. Then it makes no request at all.
    /// The reason of a fault is `ComponentsFetchError`, `InvalidGithubTokenError`, `FetchConfigValidationError`
    /// or, since a download with bad metadata is not kept, `CAPIVersionIncompatibility`.
    pub(crate) async fn locate(
        &self,
        scope: &Scope<'_>,
        provider: &Provider,
        configured: &Configured,
    ) -> Result<Located, Fault> {
        let parse = |text| version::parse(text).ok_or_else(|| invalid("the version must be like v1.2.3"));
        let wanted = configured.version.as_deref().map(parse).transpose()?;
        let fetch = &provider.spec()["fetchConfig"];
        if fetch["selector"].is_object() {
            let matches = cache::list(scope, provider, selector::query(&fetch["selector"])?).await?;
            let (version, config_map) = selector::choose(&matches, wanted.as_ref())?;
            return Ok(Located::new(version, &cache::identify(config_map), false));
        }
        let source = Arc::new(source_of(provider, configured)?);
        let cache = Cache::open(scope, provider).await?;
        let wanted = match (wanted, version::parse(text(&provider.status()["installedVersion"]))) {
            // Older Turtles left `spec.version` unset, and a takeover must not upgrade.
            (None, Some(running)) if cache.predecessor(&running).await?.is_some() => Some(running),
            (wanted, _) => wanted.or_else(|| source.version()),
        };
        if let Some(version) = &wanted
            && let Some(download) = cache.find(&source, version).await?
        {
            return Ok(Located::new(version.clone(), &download, true));
        }
        let (version, download) = self.obtain(scope, configured, &cache, source, wanted).await?;
        Ok(Located::new(version, &download, true))
    }

    /// Fills the cache: from what Turtles downloaded if that will do, else from the source.
    async fn obtain(
        &self,
        scope: &Scope<'_>,
        configured: &Configured,
        cache: &Cache<'_>,
        source: Arc<Source>,
        wanted: Option<Version>,
    ) -> Result<(Version, RawObject), Fault> {
        let mut superseded = None;
        if let Some(version) = wanted.clone()
            && let Some(theirs) = cache.predecessor(&version).await?
        {
            // If we have that version from another source, the source has changed since theirs was made.
            if !cache.has_version(&version)
                && let Some(packed) = repack(scope, &theirs, version.clone()).await?
            {
                let stored = cache.store(&source, &version, packed).await?;
                return Ok((version, stored));
            }
            superseded = cache.owns(&theirs).then(|| cache::identify(&theirs));
        }
        let (web, github, from) = (self.web.clone(), self.github.clone(), source.clone());
        let variables = configured.variables.clone();
        let (version, packed) = off_thread(move || {
            let (version, files) = from.download(&web.session()?, &github, &variables, wanted)?;
            pack(&files, &version).map(|packed| (version, packed))
        })
        .await?;
        if let Some(superseded) = superseded {
            cache::delete(scope, &superseded).await?;
        }
        let stored = cache.store(&source, &version, packed).await?;
        info!("downloaded v{version} into ConfigMap {}", stored.key());
        Ok((version, stored))
    }

    /// Reads it from the hub, and keeps nothing. Bad metadata is `CAPIVersionIncompatibility`.
    pub(crate) async fn load(&self, scope: &Scope<'_>, located: &Located) -> Result<Release, Fault> {
        let (key, version, is_download) =
            (located.config_map.clone(), located.number.clone(), located.is_download);
        let gone = Fault::new(FETCH_ERROR, format!("ConfigMap {key} is gone")).retry(Retry::Quietly);
        let Some(config_map) = cache::read(scope, &key).await? else { return Err(gone) };
        let read = RawObject::identified(&key, config_map.uid(), config_map.version());
        let release = off_thread(move || {
            let config_map: Value = config_map.parse().unwrap_or_default();
            let files = if is_download {
                let Some(files) = Files::unpack_intact(&config_map) else { return Ok(None) };
                files
            } else {
                Files::unpack(&config_map).map_err(|cause| {
                    Fault::new(FETCH_ERROR, format!("cannot use ConfigMap {}: {cause}", key.name()))
                })?
            };
            let contract = Metadata::parse(&files.metadata)?.contract(&version)?.to_owned();
            Ok(Some(Release { components: files.components, contract }))
        });
        if let Some(release) = release.await? {
            return Ok(release);
        }
        warn!("the download in ConfigMap {} is damaged, and will be made again", read.key());
        cache::delete(scope, &read).await?;
        Err(gone)
    }

    /// Deletes the provider's other downloads, once `installed` runs. No request if there are none.
    pub(crate) async fn tidy(
        &self,
        scope: &Scope<'_>,
        provider: &Provider,
        installed: &Located,
    ) -> Result<(), Fault> {
        for download in Cache::open(scope, provider).await?.downloads.iter().map(cache::identify) {
            if download.key() != installed.config_map {
                cache::delete(scope, &download).await?;
            }
        }
        Ok(())
    }
}

fn source_of(provider: &Provider, configured: &Configured) -> Result<Source, Fault> {
    let fetch = &provider.spec()["fetchConfig"];
    match (text(&fetch["oci"]), text(&fetch["url"]), &configured.url) {
        ("", "", None) => Err(invalid(format!(
            "no source is known for {} provider {:?}; set spec.fetchConfig, or add it to the ClusterctlConfig",
            provider.r#type.name,
            provider.name()
        ))),
        ("", "", Some(url)) => Source::of_url(url),
        ("", url, _) => Source::of_url(url),
        (oci, ..) => Artifact::parse(oci, provider.r#type, provider.name()).map(Source::Oci),
    }
}

/// A release that cannot be installed is not kept, so that its publisher can still mend it.
fn pack(files: &Files, version: &Version) -> Result<Value, Fault> {
    let contract = Metadata::parse(&files.metadata).and_then(|metadata| metadata.contract(version).map(drop));
    contract.map_err(|fault| fault.retry(Retry::WithBackOff))?;
    files.pack().map_err(|cause| failure(format!("cannot keep the download of v{version}: {cause}")))
}

/// The release in somebody else's ConfigMap, unless it is damaged.
async fn repack(scope: &Scope<'_>, theirs: &Value, version: Version) -> Result<Option<Value>, Fault> {
    let Some(whole) = cache::read(scope, &cache::identify(theirs).key()).await? else { return Ok(None) };
    let repack = move || pack(&Files::unpack(&whole.parse().ok()?).ok()?, &version).ok();
    off_thread(move || Ok(repack())).await
}

/// All controllers share one thread.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| failure("reading the release failed unexpectedly; see the manager's log"))?
}

/// Something outside the hub is wrong, so no watch will tell of its cure.
fn failure(message: impl Into<String>) -> Fault {
    Fault::new(FETCH_ERROR, message).retry(Retry::WithBackOff)
}

fn invalid(message: impl Into<String>) -> Fault {
    Fault::new("FetchConfigValidationError", message)
}
