use std::sync::Arc;

use fleetwright_apply::json::{annotation, entries};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    controller::{Context, Controller, Definition},
    runner::{Failure, Next, Queue, Reconciler},
    watch::{Aside, Cache},
};
use futures::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};

pub const KEY_COUNTER: Definition = Definition::opt_in(
    "key-counter",
    |no_flags| no_flags,
    |_, _| async { Ok(Box::new(KeyCounter) as _) }.boxed(),
);

struct KeyCounter;

impl Controller for KeyCounter {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (kind, queue) = (Resource::config_maps(), Queue::new(KEY_COUNTER.name));
            let source = context.hub.source(&kind, Query::all().labels("example.com/count=true"));
            let waker = queue.clone();
            let cache = Cache::new(&source, Slim::of, move |it| waker.add(it.key, it.cause.into()));
            context.start(&[cache.progress()]).await;
            context.run(Arc::new(Counting { cache }), queue, 4).await;
        }
        .boxed()
    }
}

/// All that stays in memory of a ConfigMap. An edit that leaves it equal starts no pass.
#[derive(PartialEq)]
struct Slim {
    version: Aside<String>,
    keys: usize,
    noted: Option<usize>,
}

impl Slim {
    fn of(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        Some(Self {
            version: Aside(raw.version().to_owned()),
            keys: entries(&object["data"]).count(),
            noted: annotation(&object, "example.com/keys").parse().ok(),
        })
    }
}

struct Counting {
    cache: Cache<Slim>,
}

impl Reconciler for Counting {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        if let Some(slim) = self.cache.get(key).filter(|slim| slim.noted != Some(slim.keys)) {
            let patch = json!({"metadata": {"annotations": {"example.com/keys": slim.keys.to_string()}}});
            self.cache.patch(key, &slim.version.0, patch).await?;
        }
        Ok(Next::OnChange)
    }
}
