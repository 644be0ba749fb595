//! The `token-invalidator` controller and webhook: void the static tokens of accounts that mount none.
//!
//! The controller only sets labels, and the webhook acts on them. So the token stays void whoever writes
//! the Secret later, and only in the namespaces that the webhook is called for.

mod admission;
mod labelling;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_apis::resources::names;
use fleetwright_runtime::{
    admission::Webhook,
    client::{Query, Resource},
    controller::{Built, Context, Controller, Definition, Hub},
    links::{Links, Topic},
    options::concurrency,
    runner::Queue,
    watch::{Cache, Cause, Source},
};
use futures::{FutureExt, future::BoxFuture};

use self::labelling::{Invalidator, StaticToken, wants_none};
use crate::{
    read_flags,
    target_cluster::{TargetCluster, TargetFlags},
};

/// On a Secret whose token is to be void.
const CONSIDER: &str = "token-invalidator.resources.gardener.cloud/consider";

/// Voids the static tokens of ServiceAccounts that turn automounting off.
pub const TOKEN_INVALIDATOR: Definition =
    Definition::opt_in("token-invalidator", Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = "token-invalidator")]
struct Flags {
    /// How many Secrets are worked on at once
    #[arg(long, value_name = "N", default_value = "5", value_parser = concurrency)]
    token_invalidator_concurrency: usize,
}

struct Configured {
    flags: Flags,
    target: TargetCluster,
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    Ok(Box::new(Configured { flags: read_flags(flags)?, target }))
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (queue, links) = (Queue::new(TOKEN_INVALIDATOR.name), Arc::<Links>::default());
            let secrets = self.watch_secrets(queue.clone());
            let accounts = self.watch_accounts(queue.clone(), links.clone());
            let out_of_step = self.watch_tokens(queue.clone());
            context.start(&[secrets.progress(), accounts.progress(), out_of_step.progress()]).await;
            let invalidator = Invalidator {
                cluster: self.target.cluster.clone(),
                events: (!self.target.is_separate()).then(|| context.hub.events.clone()),
                queue: queue.clone(),
                secrets,
                out_of_step,
                accounts,
                links,
                waits: Default::default(),
            };
            context.run(Arc::new(invalidator), queue, self.flags.token_invalidator_concurrency).await;
        }
        .boxed()
    }

    fn webhooks(&self) -> Vec<Webhook> {
        vec![admission::invalidating(&self.target)]
    }
}

impl Configured {
    fn watch_secrets(&self, queue: Queue) -> Cache<StaticToken> {
        let TargetCluster { cluster, namespaces, .. } = &self.target;
        let source = Source {
            cluster,
            resource: &Resource::secrets(),
            namespaces,
            query: Query::all().metadata_only(),
        };
        Cache::new(&source, StaticToken::read, move |update| {
            if update.cause != Cause::Written {
                queue.add(update.key, update.cause.into());
            }
        })
    }

    fn watch_tokens(&self, queue: Queue) -> Cache<()> {
        let TargetCluster { cluster, namespaces, .. } = &self.target;
        let query = Query::all().labels(format!("{}={}", names::PURPOSE, TOKEN_INVALIDATOR.name));
        Cache::new(
            &Source { cluster, resource: &Resource::secrets(), namespaces, query },
            |secret| admission::mutate(&mut secret.parse().ok()?).then_some(()),
            move |update| {
                if update.after.is_some() {
                    queue.add(update.key, update.cause.into());
                }
            },
        )
    }

    fn watch_accounts(&self, queue: Queue, links: Arc<Links>) -> Cache<bool> {
        let TargetCluster { cluster, namespaces, .. } = &self.target;
        let source =
            Source { cluster, resource: &Resource::service_accounts(), namespaces, query: Query::all() };
        Cache::new(
            &source,
            |account| Some(wants_none(&account.parse().ok()?)),
            move |update| {
                let secrets = links.get(Topic::of(update.key));
                secrets.iter().for_each(|secret| queue.add(secret, update.cause.into()));
            },
        )
    }
}
