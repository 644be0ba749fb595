//! The health of an applied object, with what only other objects can tell: its pods and its Events.
//!
//! Each of those two kinds is watched from the first time that it is needed.

use std::{collections::BTreeMap, sync::OnceLock};

use fleetwright_runtime::{
    client::{ApiError, Query, RawObject, Resource},
    links::Topic,
    text::one_line,
    watch::Cache,
};
use kube::core::SelectorExt;
use serde_json::Value;

use super::{Managed, Target, managed::Known};
use crate::{
    ObjectRef,
    health::{self, ExpectedPods},
    json,
};

const MOST_EVENTS: usize = 5;

#[derive(Default)]
pub(super) struct Related {
    /// The labels of each pod that counts.
    pods: OnceLock<Cache<BTreeMap<String, String>>>,
    service_warnings: OnceLock<Cache<Warning>>,
}

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
struct Warning {
    service: String,
    /// When it was first seen, so that a repeat changes nothing.
    created: String,
    text: String,
}

/// The state of one object.
#[derive(Debug, PartialEq)]
pub enum Checked {
    /// It does not exist.
    Missing,
    /// It does.
    Present(Findings),
}

/// What there is to say about an object. Each text is only the cause.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// Why it does not work.
    pub unhealthy: Option<String>,
    /// Why its rollout is not complete.
    pub progressing: Option<String>,
}

impl Target {
    /// `link` is told what else the verdict depends on, before that is read.
    pub async fn check(
        &self,
        object: &mut Managed,
        link: &(impl Fn(Topic) + Sync),
    ) -> Result<Checked, ApiError> {
        let live = match object.known() {
            Known::Present(live) => live,
            Known::Unseen | Known::Nothing => match self.read(object).await? {
                Some(current) => current.live,
                None => return Ok(Checked::Missing),
            },
        };
        let Some(health) = &live.health else { return Ok(Checked::Present(Findings::default())) };
        let (object, mut findings) = (
            object.reference(),
            Findings { unhealthy: health.unhealthy.clone(), progressing: health.progressing.clone() },
        );
        if let Some(expected) = &health.pods {
            let found = self.count_pods(object.namespace, expected, link).await?;
            if found != expected.replicas {
                findings.progressing =
                    Some(format!("it has {found} pods, and should have {}", expected.replicas));
            }
        }
        if let Some(cause) = &mut findings.unhealthy {
            cause.push_str(&self.warnings(&object, link).await);
        }
        Ok(Checked::Present(findings))
    }

    async fn count_pods(
        &self,
        namespace: &str,
        expected: &ExpectedPods,
        link: &impl Fn(Topic),
    ) -> Result<usize, ApiError> {
        let pods = self.related.pods.get_or_init(|| {
            let announce = self.announce.clone();
            let labels = |pod: &RawObject| {
                let pod = pod.parse::<Value>().ok().filter(health::pod_counts)?;
                Some(
                    json::entries(&pod["metadata"]["labels"])
                        .map(|(key, value)| (key.clone(), json::text(value).to_owned()))
                        .collect(),
                )
            };
            let resource = Resource::pods();
            Cache::<BTreeMap<String, String>>::new(
                &self.source(&resource, Query::all()),
                labels,
                move |update| {
                    let labels = update.before.into_iter().chain(update.after).flatten().map(Some);
                    labels.chain([None]).for_each(|label| {
                        announce(pods_topic(update.key.namespace(), label), update.cause.into())
                    });
                },
            )
        });
        link(pods_topic(namespace, expected.label.as_ref().map(|(key, value)| (key, value))));
        pods.progress().settled(namespace).await?;
        let mut count = 0;
        pods.for_each(namespace, |_, labels| count += usize::from(expected.selector.matches(labels)));
        Ok(count)
    }

    /// For a Service, its latest Warning Events as a text to append: only they say why a load balancer
    /// is not coming or going. Empty for other kinds, or if Events cannot be read.
    pub async fn warnings(&self, object: &ObjectRef<'_>, link: &impl Fn(Topic)) -> String {
        if (object.group(), object.kind) != ("", "Service") {
            return String::new();
        }
        let events = self.related.service_warnings.get_or_init(|| {
            let announce = self.announce.clone();
            let query = Query::all().fields("involvedObject.kind=Service,type=Warning");
            Cache::new(&self.source(&Resource::events(), query), Warning::of, move |update| {
                for warning in update.before.into_iter().chain(update.after) {
                    announce(warnings_topic(update.key.namespace(), &warning.service), update.cause.into());
                }
            })
        });
        link(warnings_topic(object.namespace, object.name));
        let _ = events.progress().settled(object.namespace).await;
        let mut found = Vec::new();
        events.for_each(object.namespace, |_, warning| {
            found.extend((warning.service == object.name).then(|| warning.clone()))
        });
        found.sort();
        found.iter().rev().take(MOST_EVENTS).map(|warning| format!("; Event {}", warning.text)).collect()
    }
}

impl Warning {
    fn of(event: &RawObject) -> Option<Self> {
        let event: Value = event.parse().ok()?;
        Some(Self {
            service: json::text(&event["involvedObject"]["name"]).to_owned(),
            created: json::text(&event["metadata"]["creationTimestamp"]).to_owned(),
            text: one_line(
                &format!("{}: {}", json::text(&event["reason"]), json::text(&event["message"])),
                300,
            ),
        })
    }
}

/// The pods of a namespace that have one label, or all of them.
fn pods_topic(namespace: &str, label: Option<(&String, &String)>) -> Topic {
    Topic::of(("pods", namespace, label))
}

fn warnings_topic(namespace: &str, service: &str) -> Topic {
    Topic::of(("warnings", namespace, service))
}
