//! Reads one cluster over one connection. Each fact fails by itself.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleetwright_apply::json::text;
use fleetwright_runtime::{
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    text::one_line,
    watch::{Cache, Source},
};
use serde_json::Value;
use tokio::sync::Notify;

use super::{
    Facts,
    nodes::{Node, Nodes},
    traits::{self, Lookup, Traits},
};
use crate::{job::in_time, plan::claims};

const CLAIM_GROUP: &str = "cluster.open-cluster-management.io";
const CLAIM_API: &str = "cluster.open-cluster-management.io/v1alpha1";

pub(super) struct Reader {
    cluster: Cluster,
    timeout: Duration,
    changed: Arc<Notify>,
    nodes: Cache<Node>,
    /// `Ok(None)` where ClusterClaims are not served.
    claims: Result<Option<Cache<Box<str>>>, ApiError>,
    traits: Result<Traits, ApiError>,
    /// Those of OpenShift that were served when the traits were read.
    groups: Vec<String>,
    /// What the last probe found wrong with a server that answers.
    ailment: Option<Arc<str>>,
}

impl Reader {
    pub(super) fn new(cluster: Cluster, timeout: Duration) -> Self {
        let changed = Arc::new(Notify::new());
        Self {
            nodes: watch(&cluster, &Resource::nodes(), Node::of, &changed),
            claims: Err(ApiError::Timeout),
            traits: Err(ApiError::Timeout),
            groups: Vec::new(),
            ailment: None,
            cluster,
            timeout,
            changed,
        }
    }

    pub(super) fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub(super) fn is_ailing(&self) -> bool {
        self.ailment.is_some()
    }

    /// Fails if the server says that it is not healthy. Also says whether a failed read may be the fault of
    /// the connection.
    pub(super) async fn read(&mut self, version: &str, is_probed: bool) -> Result<(Facts, bool), Arc<str>> {
        if is_probed {
            self.ailment = self.find_ailment().await;
        }
        if let Some(ailment) = &self.ailment {
            return Err(ailment.clone());
        }
        // Which kinds are served cannot be watched, so each probe is the occasion to ask.
        if is_probed {
            self.discover().await;
        }
        let (nodes, claims) = tokio::join!(self.nodes(), self.claims());
        let failures = [
            ("its nodes", nodes.as_ref().err()),
            ("its ClusterClaims", claims.as_ref().err()),
            ("its ID and product", self.traits.as_ref().err()),
        ];
        let failures: Vec<_> = failures.into_iter().filter_map(|(what, it)| Some((what, it?))).collect();
        let is_in_doubt = failures.iter().any(|(_, error)| error.code().is_none_or(|code| code == 401));
        let (traits, nodes) = (self.traits.as_ref().ok(), nodes.as_ref().ok());
        let facts = Facts {
            errors: failures.iter().map(|(what, error)| format!("cannot read {what}: {error}")).collect(),
            is_forbidden: failures.iter().any(|(_, error)| error.code() == Some(403)),
            version: version.to_owned(),
            resources: nodes.map(Nodes::resources),
            id: traits.map(|traits| traits.id.clone()),
            detected: traits::detect(version, traits, nodes.map(Nodes::signs)),
            claims: claims.ok(),
        };
        Ok((facts, is_in_doubt))
    }

    /// A server that has lost etcd still gives its version. One that hides `/livez` is taken at that word.
    async fn find_ailment(&self) -> Option<Arc<str>> {
        let error = in_time(self.timeout, self.cluster.rest().check_path("/livez")).await.err()?;
        let status = error.status().filter(|status| status.code >= 500)?;
        let failed = Vec::from_iter(status.message.lines().filter_map(|line| line.strip_prefix("[-]")));
        let why = if failed.is_empty() { error.to_string() } else { one_line(&failed.join(", "), 1000) };
        Some(format!("Its API server fails its own check /livez: {why}").into())
    }

    /// Completes when another read may find something else.
    pub(super) async fn changed(&self) {
        tokio::select! {
            () = self.changed.notified() => {}
            () = self.nodes.progress().changed() => {}
        }
    }

    /// What was found out before stays if this fails.
    async fn discover(&mut self) {
        let (cluster, timeout) = (&self.cluster, self.timeout);
        let mut groups = match in_time(timeout, cluster.discovery().groups()).await {
            Ok(groups) => groups,
            Err(error) => {
                for earlier in [self.traits.as_mut().err(), self.claims.as_mut().err()].into_iter().flatten()
                {
                    *earlier = error.clone();
                }
                return;
            }
        };
        let watched = self.claims.as_ref().ok().and_then(Option::as_ref);
        if watched.is_none_or(|claims| is_gone(claims.progress().now(""))) {
            cluster.discovery().forget(CLAIM_GROUP);
            let lookup = Lookup { cluster, groups: &groups };
            let served = in_time(timeout, lookup.kind(CLAIM_API, "ClusterClaim")).await;
            self.claims = served.map(|it| it.map(|kind| watch(cluster, &kind, claim_of, &self.changed)));
        }
        groups.retain(|group| group.ends_with(".openshift.io"));
        if self.traits.is_err() || self.groups != groups {
            self.traits = in_time(timeout, Traits::read(cluster, &groups)).await;
            self.groups = groups;
        }
    }

    async fn nodes(&self) -> Result<Nodes, ApiError> {
        in_time(self.timeout, self.nodes.progress().settled("")).await?;
        let mut nodes = Nodes::default();
        self.nodes.for_each("", |_, node| nodes.add(node));
        Ok(nodes)
    }

    async fn claims(&self) -> Result<BTreeMap<String, String>, ApiError> {
        let mut found = BTreeMap::new();
        let Some(cache) = self.claims.as_ref().map_err(Clone::clone)? else { return Ok(found) };
        match in_time(self.timeout, cache.progress().settled("")).await {
            Err(error) if error.is_not_found() => return Ok(found),
            settled => settled?,
        }
        cache.for_each("", |key, value| {
            if claims::FIRST.contains(&key.name()) || found.len() < claims::FIRST.len() + claims::MAX_OTHERS {
                found.insert(key.name().to_owned(), value.to_string());
            }
        });
        Ok(found)
    }
}

fn is_gone(progress: Option<Result<(), ApiError>>) -> bool {
    matches!(progress, Some(Err(error)) if error.is_not_found())
}

fn watch<T: PartialEq + Send + Sync + 'static>(
    cluster: &Cluster,
    resource: &Resource,
    project: fn(&RawObject) -> Option<T>,
    changed: &Arc<Notify>,
) -> Cache<T> {
    let source = Source { cluster, resource, namespaces: &Namespaces::all(), query: Query::all() };
    let changed = changed.clone();
    Cache::new(&source, project, move |_| changed.notify_one())
}

fn claim_of(raw: &RawObject) -> Option<Box<str>> {
    let claim: Value = raw.parse().ok()?;
    let is_private = !claim["metadata"]["labels"]["open-cluster-management.io/spoke-only"].is_null();
    let value = text(&claim["spec"]["value"]);
    (!is_private && claims::fits(raw.key().name(), value)).then(|| value.into())
}
