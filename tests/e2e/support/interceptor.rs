//! Admission webhooks in one namespace: to mutate, refuse or observe what the manager sends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fleetwright_testbed::{Client, Verdict, Webhook, eventually};
use serde_json::{Value, json};

use super::{Live, Manifest, Site, cluster_object};

/// In effect from its creation until it is lifted or dropped.
pub struct Interceptor {
    configuration: Live,
    lifted: Arc<AtomicBool>,
    seen: Arc<Mutex<Vec<Value>>>,
    _webhook: Webhook,
}

impl Interceptor {
    /// `judge` gets each admission request for these operations on these resources.
    pub fn start(
        client: &Client,
        namespace: &str,
        operations: &[&str],
        resources: &[&str],
        judge: impl Fn(&Value) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let (lifted, seen) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
        let webhook = Webhook::start({
            let (lifted, seen) = (lifted.clone(), seen.clone());
            move |request| {
                if request["kind"]["kind"] == "LimitRange" {
                    return Verdict::Deny("the interceptor is in effect".into());
                }
                seen.lock().unwrap().push(request.clone());
                if lifted.load(Ordering::SeqCst) { Verdict::Allow } else { judge(request) }
            }
        })
        .unwrap();

        // A refused LimitRange shows that the API server has begun to call.
        let mut configuration = webhook.configuration(namespace, operations, resources);
        let probe = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["limitranges"]});
        configuration["webhooks"][0]["rules"].as_array_mut().unwrap().push(probe);
        let configuration = Live::new(client, &client.create(&configuration).unwrap());
        let path = format!("/api/v1/namespaces/{namespace}/limitranges?dryRun=All");
        eventually("the interceptor is in effect", || {
            let probe = cluster_object("v1", "LimitRange", "probe").in_namespace(namespace);
            client.request("POST", &path, "application/json", &probe).is_err_and(|error| error.code == 403)
        });
        Self { configuration, lifted, seen, _webhook: webhook }
    }

    /// Allows everything from now on.
    pub fn lift(&self) {
        self.lifted.store(true, Ordering::SeqCst);
    }

    /// Waits for that many more requests.
    #[track_caller]
    pub fn until_asked_again(&self, times: usize) {
        let count = || self.seen.lock().unwrap().len();
        let goal = count() + times;
        eventually("the webhook is asked again", || count() >= goal);
    }

    /// Waits for a request about `name` that is not a dry run, and returns the first.
    #[track_caller]
    pub fn first_request_for(&self, name: &str) -> Value {
        eventually(&format!("the webhook is asked about {name}"), || {
            let seen = self.seen.lock().unwrap();
            seen.iter().find(|request| request["name"] == name && request["dryRun"] != true).cloned()
        })
    }
}

/// A judge that refuses with all that it was shown.
pub fn quote_and_refuse(request: &Value) -> Verdict {
    Verdict::Deny(format!("it holds {} and held {}", request["object"]["data"], request["oldObject"]["data"]))
}

/// In words that are never the same twice.
pub fn dated_refusal(request: &Value, cause: &str) -> Verdict {
    Verdict::Deny(format!("request {} met {cause} at {}", request["uid"], jiff::Timestamp::now()))
}

impl Drop for Interceptor {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.configuration.delete();
        }
    }
}

impl Site {
    pub fn intercept(
        &self,
        operations: &[&str],
        resources: &[&str],
        judge: impl Fn(&Value) -> Verdict + Send + Sync + 'static,
    ) -> Interceptor {
        Interceptor::start(self.target.client(), &self.namespace, operations, resources, judge)
    }

    /// Refuses an operation on one object, with the message `refused by policy`.
    pub fn refuse(&self, operation: &str, resource: &str, name: &'static str) -> Interceptor {
        self.intercept(&[operation], &[resource], move |request| {
            if request["name"] == name { Verdict::Deny("refused by policy".into()) } else { Verdict::Allow }
        })
    }

    pub fn observe(&self, operation: &str, resources: &[&str]) -> Interceptor {
        self.intercept(&[operation], resources, |_| Verdict::Allow)
    }
}
