//! Kubernetes Events, written in the background and within limits.
//!
//! kube's recorder writes inline and without limit. An Event is a courtesy: no pass waits for one,
//! and none fails because of one.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use crate::{
    FIELD_MANAGER, Key,
    client::{ApiError, Resource, Rest, Write},
    links::digest,
    rate::{Allowance, Rate},
    text::one_line,
};

const BACKLOG: usize = 4096;
/// The server refuses a longer message.
const MESSAGE_LIMIT: usize = 1000;
const PER_OBJECT: Rate = Rate { burst: 25, interval: Duration::from_secs(30) };
const OVERALL: Rate = Rate { burst: 100, interval: Duration::from_millis(20) };
/// After this long an object's allowance is full again, so it need not be remembered.
const FORGET_AFTER: Duration = Duration::from_secs(15 * 60);

/// The object that an Event is about.
pub struct Subject<'a> {
    /// Its kind.
    pub resource: &'a Resource,
    /// Its name.
    pub key: &'a Key,
    /// `kubectl describe` finds Events by UID.
    pub uid: &'a str,
}

/// Takes Events. Cheap to clone.
#[derive(Clone)]
pub struct Recorder(mpsc::Sender<Job>);

enum Job {
    Write(Box<Event>),
    Flush(oneshot::Sender<()>),
}

struct Event {
    api_version: String,
    kind: String,
    key: Key,
    uid: String,
    severity: &'static str,
    reason: String,
    message: String,
}

impl Recorder {
    pub(crate) fn start(rest: Rest, identity: String) -> Self {
        let (jobs, queue) = mpsc::channel(BACKLOG);
        // A plan drops its Events.
        if rest.overlay.is_none() {
            tokio::spawn(Writer { rest, identity, objects: HashMap::new(), warned: false }.run(queue));
        }
        Self(jobs)
    }

    /// Records something that needs attention.
    pub fn warning(&self, subject: &Subject<'_>, reason: &str, message: &str) {
        self.record(subject, "Warning", reason, message);
    }

    /// Records something that is only good to know.
    pub fn normal(&self, subject: &Subject<'_>, reason: &str, message: &str) {
        self.record(subject, "Normal", reason, message);
    }

    fn record(&self, subject: &Subject<'_>, severity: &'static str, reason: &str, message: &str) {
        // With a full backlog the Event is dropped; the condition still tells.
        let _ = self.0.try_send(Job::Write(Box::new(Event {
            api_version: subject.resource.api_version().to_owned(),
            kind: subject.resource.kind().to_owned(),
            key: subject.key.clone(),
            uid: subject.uid.to_owned(),
            severity,
            reason: one_line(reason, 120),
            message: one_line(message, MESSAGE_LIMIT),
        })));
    }

    /// Completes when what was recorded before has been written.
    pub(crate) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        let _ = self.0.send(Job::Flush(done)).await;
        let _ = flushed.await;
    }
}

struct History {
    allowance: Allowance,
    /// The latest Events, to count repeats instead of listing them.
    recent: Vec<Repeat>,
}

struct Repeat {
    content: u64,
    suffix: i128,
    count: u32,
}

struct Writer {
    rest: Rest,
    identity: String,
    objects: HashMap<u64, History>,
    warned: bool,
}

impl Writer {
    async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let (mut overall, mut swept) = (Allowance(Instant::now()), Instant::now());
        while let Some(job) = queue.recv().await {
            let event = match job {
                Job::Write(event) => event,
                Job::Flush(done) => {
                    let _ = done.send(());
                    continue;
                }
            };
            let now = Instant::now();
            if now - swept > FORGET_AFTER {
                self.objects.retain(|_, history| history.allowance.0 + FORGET_AFTER > now);
                swept = now;
            }
            let object = digest((&event.uid, &event.key));
            let mut history = self
                .objects
                .remove(&object)
                .unwrap_or(History { allowance: Allowance(now), recent: Vec::new() });
            if history.allowance.take(PER_OBJECT, now).is_ok() {
                while let Err(wait) = overall.take(OVERALL, Instant::now()) {
                    tokio::time::sleep(wait).await;
                }
                match self.write(&event, &mut history.recent).await {
                    Err(error) if !self.warned && is_missing_permission(&error) => {
                        tracing::warn!("cannot write Events: {error}");
                        self.warned = true;
                    }
                    Err(error) => tracing::debug!("cannot write an Event: {error}"),
                    Ok(()) => {}
                }
            }
            self.objects.insert(object, history);
        }
    }

    async fn write(&self, event: &Event, recent: &mut Vec<Repeat>) -> Result<(), ApiError> {
        let (now, content) = (Timestamp::now(), digest((&event.reason, &event.message)));
        let time = format!("{now:.0}");
        if let Some(repeat) = recent.iter_mut().find(|repeat| repeat.content == content) {
            repeat.count = repeat.count.saturating_add(1);
            let patch = json!({"count": repeat.count, "lastTimestamp": time});
            match self.rest.patch(&Resource::events(), &event.name(repeat.suffix), &patch).await {
                // It has expired.
                Err(error) if error.is_not_found() => recent.retain(|repeat| repeat.content != content),
                result => return result.map(drop),
            }
        }
        let suffix = now.as_nanosecond();
        let name = event.name(suffix);
        let body = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": name.namespace(), "name": name.name()},
            "involvedObject": {
                "apiVersion": event.api_version,
                "kind": event.kind,
                "namespace": event.key.namespace(),
                "name": event.key.name(),
                "uid": event.uid,
            },
            "type": event.severity,
            "reason": event.reason,
            "message": event.message,
            "count": 1,
            "firstTimestamp": time,
            "lastTimestamp": time,
            "source": {"component": FIELD_MANAGER},
            "reportingComponent": FIELD_MANAGER,
            "reportingInstance": self.identity,
        });
        self.rest.create(&Resource::events(), &name, &body, Write::Store).await?;
        recent.truncate(4);
        recent.insert(0, Repeat { content, suffix, count: 1 });
        Ok(())
    }
}

/// A terminating namespace also refuses Events with a 403.
fn is_missing_permission(error: &ApiError) -> bool {
    error.status().is_some_and(|status| status.code == 403 && !status.message.contains("being terminated"))
}

impl Event {
    fn name(&self, suffix: i128) -> Key {
        let (name, namespace) = (self.key.name(), self.key.namespace());
        let stem = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        Key::new(if namespace.is_empty() { "default" } else { namespace }, &format!("{stem}.{suffix:x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_gets_a_burst_of_events_and_then_a_trickle() {
        let now = Instant::now();
        let mut allowance = Allowance(now);
        let mut granted = |at| (0..100).filter(|_| allowance.take(PER_OBJECT, at).is_ok()).count();
        assert_eq!(granted(now), 25);
        assert_eq!(granted(now + Duration::from_secs(65)), 2);
        assert_eq!(granted(now + Duration::from_secs(65) + FORGET_AFTER), 25);
    }
}
