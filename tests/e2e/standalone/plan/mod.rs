//! `fleetwright plan` writes nothing, and says what a manager then does.

mod bundles;
mod families;
mod fleet;
mod incomplete;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fleetwright_testbed::rke2::{self, Contract};
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Launch, Options, Port, parse_yaml};

use super::harness::*;
use crate::support::release::{Release, only_controllers};
use crate::support::{BINARY, Plan, RESOURCES_API, fresh_namespace, stream};

/// With all of our CRDs, and no manager but those of the tests.
fn hub() -> &'static ControlPlane {
    static HUB: LazyLock<ControlPlane> = LazyLock::new(|| {
        let hub = ControlPlane::start(&Options::default()).unwrap();
        hub.install_crds(&repository("crds")).unwrap();
        rke2::install_crds(&hub, Contract::V1Beta2, None).unwrap();
        hub
    });
    &HUB
}

/// Some controllers with the chart's arguments and roles, which have not run yet.
struct Trial {
    namespace: String,
    /// The manager's own namespace, and the name of its release.
    home: String,
    user: String,
    launch: Launch,
    _webhook: Port,
}

impl Trial {
    /// They serve only the trial's namespace.
    fn confined(controllers: &[&str]) -> Self {
        let trial = Self::new(controllers);
        let flag = format!("--watch-namespaces={}", trial.namespace);
        trial.flag(&flag)
    }

    fn new(controllers: &[&str]) -> Self {
        let (namespace, home, webhook) =
            (fresh_namespace(hub()), fresh_namespace(hub()), Port::claim().unwrap());
        let values = json!({
            "crds": {"install": false},
            "webhook": {"shutdownDelay": "0s"},
            "controllers": only_controllers(controllers),
        });
        let Release { user, launch } = Release::install(hub(), &home, &home, &values, |_| ());
        let launch = launch.args([
            format!("--webhook-bind-address={}", webhook.address()),
            format!("--webhook-url=https://{}", webhook.address()),
        ]);
        Self { namespace, home, user, launch, _webhook: webhook }
    }

    fn flag(mut self, flag: &str) -> Self {
        self.launch = self.launch.args([flag]);
        self
    }

    fn object(&self, api_version: &str, kind: &str, name: &str) -> Value {
        cluster_object(api_version, kind, name).in_namespace(&self.namespace)
    }

    fn config_map(&self, name: &str, value: &str) -> Value {
        self.object("v1", "ConfigMap", name).holding(value)
    }

    fn secret(&self, name: &str, texts: Value) -> Value {
        self.object("v1", "Secret", name).with(json!({"stringData": texts}))
    }

    /// Creates or updates the ManagedResource `app`.
    #[track_caller]
    fn bundle(&self, manifests: &[&Value]) -> Live {
        hub().client().apply(&self.secret("app", json!({"objects.yaml": stream(manifests)}))).unwrap();
        let spec = json!({"secretRefs": [{"name": "app"}]});
        let bundle = self.object(RESOURCES_API, "ManagedResource", "app").with_spec(spec);
        hub().client().apply(&bundle).unwrap();
        live(&bundle)
    }

    fn heading(&self, verb_and_kind: &str, name: &str) -> String {
        format!("{verb_and_kind} {}/{name}", self.namespace)
    }

    /// Fails if it writes to the hub.
    #[track_caller]
    fn plan(&self) -> Plan {
        Plan::audited(&self.launch, hub(), &self.user)
    }

    /// Runs the manager, which must write just what `plan` shows and leave nothing to do.
    #[track_caller]
    fn carry_out(&self, plan: &Plan) {
        let planned: BTreeSet<String> = plan.headings().iter().map(|heading| as_audited(heading)).collect();
        let mark = hub().audit().mark();
        let mut manager = self.launch.start().unwrap();
        eventually("the manager has written what was planned", || {
            let written = self.written_since(mark);
            if written.is_superset(&planned) { Ok(()) } else { Err(format!("{written:?}, not {planned:?}")) }
        });
        eventually("there is nothing to do", || match Plan::of(&self.launch) {
            Plan { code: 0, text } if text == "Nothing to do.\n" => Ok(()),
            other => Err(other.text),
        });
        manager.stop().unwrap();
        assert_eq!(self.written_since(mark), planned, "{}", plan.text);
        for heading in plan.headings().iter().filter(|heading| heading.starts_with("create ")) {
            let lines = plan.section(heading).lines().filter_map(|line| line.strip_prefix("+ "));
            let shown =
                parse_yaml(&lines.map(|line| format!("{line}\n")).collect::<String>()).unwrap().remove(0);
            assert_came_true(&shown, &live(&shown).get(), heading);
        }
    }

    /// Without the manager's own certificates and webhooks.
    fn written_since(&self, mark: AuditMark) -> BTreeSet<String> {
        let is_wiring = |it: &AuditedRequest| {
            it.namespace == self.home
                || (it.resource.ends_with("webhookconfigurations") && it.name.contains(&self.home))
                || (it.resource == "customresourcedefinitions" && it.verb != "create")
        };
        (hub().audit().requests(&self.user, mark).unwrap().iter())
            .filter(|it| it.is_write() && matches!(it.code, Some(200..300)) && !is_wiring(it))
            .map(|it| match it.namespace.as_str() {
                namespace if namespace.is_empty() || it.resource == "namespaces" => {
                    format!("{} {}", it.resource, it.name)
                }
                namespace => format!("{} {namespace}/{}", it.resource, it.name),
            })
            .collect()
    }
}

/// Apart from what is hidden, or differs in each run.
#[track_caller]
fn assert_came_true(shown: &Value, stored: &Value, place: &str) {
    match shown {
        Value::Object(fields) => (fields.iter())
            .filter(|(key, _)| !["status", "uid", "clusterIP", "clusterIPs"].contains(&key.as_str()))
            .for_each(|(key, field)| assert_came_true(field, &stored[key], &format!("{place} .{key}"))),
        Value::Array(list) if list.len() == items(stored).len() => {
            list.iter().zip(items(stored)).for_each(|(shown, stored)| assert_came_true(shown, stored, place));
        }
        Value::String(text) if text.contains("(hidden)") => assert!(stored.is_string(), "{place}"),
        _ => assert_eq!(shown, stored, "{place}"),
    }
}

/// `create Secret a/b` gives `secrets a/b`.
fn as_audited(heading: &str) -> String {
    let [_, kind, name] = heading.split(' ').collect::<Vec<_>>()[..] else { panic!("{heading}") };
    let kind = kind.to_lowercase();
    format!("{} {name}", kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies")))
}

fn live(manifest: &Value) -> Live {
    Live::new(hub().client(), manifest)
}

#[track_caller]
fn create(manifest: &Value) -> Live {
    hub().client().create(manifest).unwrap();
    live(manifest)
}

#[track_caller]
fn apply_example(path: &str) {
    hub().kubectl().run(["apply", "--filename", repository(path).to_str().unwrap()]).unwrap();
}

#[track_caller]
fn assert_hides(plan: &Plan, values: &[&str]) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    for value in values {
        let is_shown = plan.text.contains(value) || plan.text.contains(&BASE64_STANDARD.encode(value));
        assert!(!is_shown, "{value} is in:\n{}", plan.text);
    }
}
