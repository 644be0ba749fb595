//! Runs one kube watcher for any number of readers.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::StreamExt;
use kube::{
    Api,
    runtime::watcher::{self, Event},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::{PAGE_SIZE, Source};
use crate::{
    client::{ApiError, Fetched, Query, RawObject, Resource, Rest},
    plan::Overlay,
};

const PAGE_DEADLINE: Duration = Duration::from_secs(70);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What a reader is told, in order.
pub(super) enum Change<'a> {
    ListStarted,
    Present(&'a RawObject),
    ListDone,
    Deleted(&'a RawObject),
    Failed(&'a ApiError),
}

pub(super) trait Reader: Send + Sync {
    /// `scope` is the watched namespace, or empty for all.
    fn read(&self, scope: &str, change: &Change<'_>);
}

#[derive(Clone, Eq, Hash, PartialEq)]
struct Id {
    resource: Resource,
    scope: String,
    query: Query,
}

/// The running watches of one cluster.
pub(crate) struct Streams {
    running: Mutex<HashMap<Id, Weak<Subscription>>>,
    span: Span,
}

impl Streams {
    pub(crate) fn new(span: Span) -> Self {
        Self { running: Mutex::default(), span }
    }
}

/// Keeps one watch running.
pub(super) struct Subscription {
    joining: Arc<Joining>,
    _task: AbortOnDropHandle<()>,
}

/// New readers. They join at the start of a list, which is how they learn the past.
#[derive(Default)]
struct Joining {
    readers: Mutex<Vec<Weak<dyn Reader>>>,
    arrived: Notify,
}

pub(super) fn subscribe(source: &Source<'_>, reader: Weak<dyn Reader>) -> Vec<Arc<Subscription>> {
    let Streams { running, span } = source.cluster.streams();
    let mut streams = running.lock();
    streams.retain(|_, stream| stream.strong_count() > 0);
    let subscribe_to = |scope| {
        let id = Id { resource: source.resource.clone(), scope, query: source.query.clone() };
        let subscription = streams.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let joining = Arc::<Joining>::default();
            let stream = Stream::new(source.cluster.rest().clone(), id.clone());
            let task =
                AbortOnDropHandle::new(tokio::spawn(stream.run(joining.clone()).instrument(span.clone())));
            Arc::new(Subscription { joining, _task: task })
        });
        streams.insert(id, Arc::downgrade(&subscription));
        subscription.joining.readers.lock().push(reader.clone());
        subscription.joining.arrived.notify_one();
        subscription
    };
    source.scopes().into_iter().map(subscribe_to).collect()
}

struct Stream {
    rest: Rest,
    id: Id,
    readers: Vec<Weak<dyn Reader>>,
    /// The last failure: when, and how long we then waited.
    failed: Option<(Instant, Duration)>,
    logged: String,
}

impl Stream {
    fn new(rest: Rest, id: Id) -> Self {
        Self { rest, id, readers: Vec::new(), failed: None, logged: String::new() }
    }

    async fn run(mut self, joining: Arc<Joining>) {
        joining.arrived.notified().await;
        loop {
            self.readers.retain(|reader| reader.strong_count() > 0);
            self.readers.append(&mut joining.readers.lock());
            let follow = async {
                let error = if let Some(overlay) = self.rest.overlay.clone() {
                    Box::pin(self.follow_plan(&overlay)).await
                } else if self.id.query.metadata_only {
                    self.follow::<true>().await
                } else {
                    self.follow::<false>().await
                };
                self.tell(&Change::Failed(&error));
                self.back_off(&error).await;
            };
            tokio::select! {
                () = joining.arrived.notified() => {}
                () = follow => {}
            }
        }
    }

    /// Lists, then watches, until that fails.
    async fn follow<const METADATA_ONLY: bool>(&mut self) -> ApiError {
        let Id { resource, scope, query } = &self.id;
        let api: Api<Fetched<METADATA_ONLY>> = match scope.as_str() {
            "" => Api::all_with(self.rest.client.clone(), &resource.api),
            namespace => Api::namespaced_with(self.rest.client.clone(), namespace, &resource.api),
        };
        // CRDs are a hundred times the size of other objects.
        let page_size = if *resource == Resource::crds() { PAGE_SIZE / 10 } else { PAGE_SIZE };
        let mut config = watcher::Config::default().page_size(page_size);
        (config.label_selector, config.field_selector) = (query.labels.clone(), query.fields.clone());

        let mut events = watcher::watcher(api, config).boxed();
        let (mut listing, mut broke) = (true, None::<Instant>);
        loop {
            let event = if listing {
                let Ok(event) = tokio::time::timeout(PAGE_DEADLINE, events.next()).await else {
                    return ApiError::Timeout;
                };
                event
            } else {
                events.next().await
            };
            match event {
                Some(Ok(Event::Init)) => {
                    listing = true;
                    self.tell(&Change::ListStarted);
                }
                Some(Ok(Event::InitDone)) => {
                    listing = false;
                    self.tell(&Change::ListDone);
                }
                Some(Ok(Event::InitApply(object) | Event::Apply(object))) => {
                    self.tell(&Change::Present(&object.0))
                }
                Some(Ok(Event::Delete(object))) => self.tell(&Change::Deleted(&object.0)),
                // The watcher lists again by itself.
                Some(Err(watcher::Error::WatchError(status))) if status.code == 410 => {}
                // A broken connection: the watch resumes at once where it broke off. If it cannot, or
                // breaks again, its readers must learn that they are behind.
                Some(Err(watcher::Error::WatchFailed(_)))
                    if broke.is_none_or(|at| at.elapsed() > LONGEST_RETRY) =>
                {
                    broke = Some(Instant::now());
                }
                Some(Err(error)) => return api_error(error),
                None => return ApiError::Unreachable("the watch ended".to_owned()),
            }
        }
    }

    /// Lists, then tells of planned writes.
    async fn follow_plan(&self, overlay: &Overlay) -> ApiError {
        let Id { resource, scope, query } = &self.id;
        let mut changes = overlay.watch(resource, scope, query);
        self.tell(&Change::ListStarted);
        let each = |object: RawObject| {
            self.tell(&Change::Present(&object));
            Ok(())
        };
        if let Err(error) = self.rest.list(resource, scope, query, each).await {
            return error;
        }
        self.tell(&Change::ListDone);
        while let Some((object, is_present)) = changes.recv().await {
            self.tell(&if is_present { Change::Present(&object) } else { Change::Deleted(&object) });
        }
        ApiError::Unreachable("the plan has ended".to_owned())
    }

    fn tell(&self, change: &Change<'_>) {
        for reader in self.readers.iter().filter_map(Weak::upgrade) {
            // A reader that cannot cope with one object must not blind the others.
            let read = std::panic::AssertUnwindSafe(|| reader.read(&self.id.scope, change));
            let _ = std::panic::catch_unwind(read);
        }
    }

    /// kube's back-off restarts with every list, so a list that keeps failing would never slow down.
    async fn back_off(&mut self, error: &ApiError) {
        let recent = self.failed.filter(|(at, waited)| at.elapsed() < *waited + LONGEST_RETRY);
        // A server that is coming back should be noticed soon, and asking it costs nothing.
        let longest = if error.status().is_some() { LONGEST_RETRY } else { LONGEST_RETRY / 10 };
        let wait = recent.map_or(FIRST_RETRY, |(_, waited)| (waited * 2).min(longest));
        self.failed = Some((Instant::now(), wait));

        let message = error.to_string();
        if recent.is_none() {
            self.logged.clear();
        }
        // A single failure is routine: a connection was closed, or a new CRD is not served yet.
        if (recent.is_some() || error.code() == Some(403)) && self.logged != message {
            tracing::warn!(namespace = self.id.scope, "cannot watch {}: {message}", self.id.resource);
            self.logged = message;
        }
        tokio::time::sleep(wait.mul_f64(0.75 + fastrand::f64() / 4.0)).await;
    }
}

fn api_error(error: watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
        WatchError(status) => ApiError::Refused(status),
        NoResourceVersion => ApiError::Invalid("the server does not offer a watch on this kind".to_owned()),
    }
}
