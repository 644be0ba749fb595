//! The `token-requestor` controller: keeps a fresh ServiceAccount token in the Secrets that ask for one.
//!
//! ```text
//! source Secret (hub) ─order─▶ ServiceAccount (target) ─TokenRequest─▶ destination:
//!                                                                      the source, or a Secret in the target
//! ```

mod destination;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod kubeconfig;
mod order;
mod pass;
mod problem;
mod secret;
mod token;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_apis::resources::names;
use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    controller::{Built, Context, Controller, Definition, Hub},
    links::{Links, Topic},
    options::concurrency,
    pem,
    runner::Queue,
    watch::{Cache, Cause, Source, Tracker},
};
use futures::{FutureExt, future::BoxFuture};

use self::{pass::Requestor, secret::Secret};
use crate::{
    read_flags,
    target_cluster::{TargetCluster, TargetFlags},
};

/// Also the purpose of the Secrets that it serves.
const NAME: &str = "token-requestor";

/// Issues and renews ServiceAccount tokens into Secrets and kubeconfigs.
pub const TOKEN_REQUESTOR: Definition =
    Definition::opt_in(NAME, Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = "token-requestor")]
struct Flags {
    /// How many Secrets are worked on at once
    #[arg(long, value_name = "N", default_value = "5", value_parser = concurrency)]
    token_requestor_concurrency: usize,

    /// Who the tokens are for [default: the target's API server]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    token_requestor_audiences: Vec<String>,

    /// Serve only Secrets whose label resources.gardener.cloud/class has this value [default: all]
    #[arg(long, value_name = "NAME", value_parser = class)]
    token_requestor_class: Option<String>,
}

fn class(text: &str) -> Result<String, String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.len() <= 63 && text.chars().all(is_allowed) && text.trim_matches(['-', '_', '.']) == text {
        return Ok(text.to_owned());
    }
    Err("expected a label's value, such as shoot".to_owned())
}

struct Settings {
    concurrency: usize,
    /// Empty for the API server's own.
    audiences: Vec<String>,
    selector: String,
    target: TargetCluster,
    /// The target's CA as PEM, if its kubeconfig has one.
    authority: Option<String>,
}

struct Configured(Arc<Settings>);

async fn build(matches: &ArgMatches, hub: &Hub) -> Built {
    let flags: Flags = read_flags(matches)?;
    let target = read_flags::<TargetFlags>(matches)?.connect(hub).await?;
    let mut selector = format!("{}={}", names::PURPOSE, NAME);
    if let Some(class) = flags.token_requestor_class.filter(|class| !class.is_empty()) {
        selector += &format!(",{}={class}", names::CLASS);
    }
    let audiences = flags.token_requestor_audiences.iter().map(|audience| audience.trim().to_owned());
    Ok(Box::new(Configured(Arc::new(Settings {
        concurrency: flags.token_requestor_concurrency,
        audiences: audiences.filter(|audience| !audience.is_empty()).collect(),
        selector,
        authority: Some(pem::bundle(target.cluster.authorities())).filter(|bundle| !bundle.is_empty()),
        target,
    }))))
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (settings, hub) = (self.0.clone(), context.hub.clone());
            let (queue, links) = (Queue::new(NAME), Arc::<Links>::default());
            let sources = watch_sources(&hub, &settings.selector, queue.clone());
            let track = |resource| track(&settings.target, &resource, queue.clone(), links.clone());
            let (accounts, targets) = (track(Resource::service_accounts()), track(Resource::secrets()));
            context.start(&[sources.progress(), accounts.progress(), targets.progress()]).await;
            let requestor =
                Requestor { settings, hub, sources, accounts, targets, links, memory: Default::default() };
            context.run(Arc::new(requestor), queue, self.0.concurrency).await;
        }
        .boxed()
    }
}

fn watch_sources(hub: &Hub, selector: &str, queue: Queue) -> Cache<Secret> {
    let (resource, query) = (&Resource::secrets(), Query::all().labels(selector));
    let source = hub.source(resource, query);
    Cache::new(
        &source,
        |object| Secret::read(object).ok(),
        move |update| {
            if update.cause != Cause::Written {
                queue.add(update.key, update.cause.into());
            }
        },
    )
}

/// Wakes the sources that name an object when it changes. No selector picks those objects out.
fn track(target: &TargetCluster, resource: &Resource, queue: Queue, links: Arc<Links>) -> Tracker {
    let (cluster, namespaces, kind) = (&target.cluster, &target.namespaces, resource.clone());
    let source = Source { cluster, resource, namespaces, query: Query::all().metadata_only() };
    Tracker::new(&source, move |key, cause| {
        links.get(topic(&kind, key)).iter().for_each(|source| queue.add(source, cause.into()));
    })
}

fn topic(resource: &Resource, key: &Key) -> Topic {
    Topic::of((resource.kind(), key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_cannot_add_terms_to_the_selector() {
        assert_eq!(class("shoot").as_deref(), Ok("shoot"));
        for text in ["a,b=c", "a b", "*", "-a", &"a".repeat(64)] {
            assert!(class(text).is_err(), "{text}");
        }
    }
}
