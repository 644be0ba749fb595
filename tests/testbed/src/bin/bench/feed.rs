//! A watch that can be waited on with a time limit.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fleetwright_testbed::{Client, Resource, Watch};
use serde_json::Value;

type Arrival = Result<(Instant, Value)>;

/// The objects of a kind as they are created and changed. Its thread ends at the first event after a drop.
pub struct Feed(Receiver<Arrival>);

impl Feed {
    /// Begins now. `fields` is a field selector, or empty.
    pub fn open(client: &Client, kind: &Resource, fields: &str) -> Result<Self> {
        let path = kind.path()?;
        let now = version_of(&client.get(&format!("{path}?limit=1"))?)?;
        let (client, query) = (client.clone(), format!("{path}?watch=true&fieldSelector={fields}"));
        let watch_from =
            move |version: &str| Ok(client.watch(&format!("{query}&resourceVersion={version}"))?);
        let watch = watch_from(&now)?;
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            if let Err(error) = forward(watch, now, watch_from, &sender) {
                let _ = sender.send(Err(error));
            }
        });
        Ok(Self(receiver))
    }

    /// When the first object that `is_done` accepts arrived. Fails early when `check` does.
    pub fn until(
        &self,
        timeout: Duration,
        check: impl Fn() -> Result<()>,
        mut is_done: impl FnMut(&Value) -> bool,
    ) -> Result<Instant> {
        let start = Instant::now();
        while start.elapsed() < timeout {
            match self.0.recv_timeout(Duration::from_secs(1)) {
                Ok(arrival) => {
                    let (time, object) = arrival?;
                    if is_done(&object) {
                        return Ok(time);
                    }
                }
                Err(RecvTimeoutError::Timeout) => check()?,
                Err(RecvTimeoutError::Disconnected) => bail!("the watch has ended"),
            }
        }
        bail!("gave up after {timeout:?}; see --timeout")
    }

    /// When each of the changes that nobody has waited for arrived.
    pub fn arrivals(&self) -> Vec<Instant> {
        self.0.try_iter().flatten().map(|(time, _)| time).collect()
    }

    /// When `is_done` accepted `count` objects at once.
    pub fn until_all(
        &self,
        count: usize,
        timeout: Duration,
        check: impl Fn() -> Result<()>,
        is_done: impl Fn(&Value) -> bool,
    ) -> Result<Instant> {
        let mut done = HashSet::new();
        let all_done = |object: &Value| {
            let uid = object["metadata"]["uid"].to_string();
            if is_done(object) {
                done.insert(uid);
            } else {
                done.remove(&uid);
            }
            done.len() == count
        };
        self.until(timeout, check, all_done).with_context(|| format!("{} of {count} are done", done.len()))
    }
}

pub fn has_condition(object: &Value, kind: &str, status: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == status)
}

fn forward(
    mut watch: Watch,
    mut version: String,
    watch_from: impl Fn(&str) -> Result<Watch>,
    sender: &Sender<Arrival>,
) -> Result<()> {
    loop {
        for event in watch {
            let (time, mut event) = (Instant::now(), event?);
            let object = event["object"].take();
            ensure!(event["type"] != "ERROR", "the watch failed: {}", object["message"]);
            version = version_of(&object)?;
            if event["type"] != "DELETED" && sender.send(Ok((time, object))).is_err() {
                return Ok(());
            }
        }
        // The server closes a watch that falls behind.
        watch = watch_from(&version)?;
    }
}

fn version_of(object: &Value) -> Result<String> {
    Ok(object["metadata"]["resourceVersion"].as_str().context("an answer has no resourceVersion")?.into())
}
