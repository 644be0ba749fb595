use std::time::Duration;

use super::*;

const HOOKS: &str = "c1/addon-a-pre-delete";
const CREATE: [&str; 1] = ["create c1/addon-a-pre-delete"];

fn deleted(hook: Value) -> Hub {
    Hub { is_deleted: true, ..Hub::new([deployment("d"), hook]).installed() }
}

#[test]
fn a_hook_holds_the_add_on_until_it_completes() {
    let pod = patched(object("v1", "Pod", "tidy"), json!({"metadata": {"labels": {names::HOOK: ""}}}));
    for (hook, gate, done) in [
        (hook(), Gate::Admitted, json!({"JobComplete": "True"})),
        (pod, Gate::Held, json!({"PodPhase": "Succeeded"})),
    ] {
        let mut hub = Hub { gate, ..deleted(hook) };
        assert_eq!(hub.pass(), CREATE);
        assert_eq!([hub.names(DEPLOY), hub.names(HOOKS)], [["d"], ["tidy"]]);
        hub.report(HOOKS, "True", json!({"PodPhase": "Running"}));
        assert_eq!(hub.pass(), NO_WRITES);
        assert_eq!(hub.finalizers, [names::HOOK]);
        assert_eq!(
            hub.message("HookManifestCompleted"),
            "hook manifestWork addon-a-pre-delete is not completed."
        );

        hub.report(HOOKS, "True", done);
        assert_eq!(hub.pass(), NO_WRITES);
        assert!(hub.finalizers.is_empty());
        assert_eq!(hub.says("HookManifestCompleted"), "True HookManifestIsCompleted");
        hub.works.clear();
        assert_eq!(hub.pass(), NO_WRITES);
    }
}

#[test]
fn a_failed_hook_is_run_again_after_ever_longer_waits() {
    let mut hub = deleted(hook());
    for wait in [10, 20, 40].map(Duration::from_secs) {
        assert_eq!(hub.pass(), CREATE);
        hub.report(HOOKS, "True", json!({"JobFailed": "True"}));
        assert_eq!(hub.pass(), NO_WRITES);
        assert!(hub.message("HookManifestCompleted").contains("Job own/tidy failed"));
        assert_eq!(hub.plan().retry_in, Some(wait));
        hub.now += wait;
        assert_eq!(hub.pass(), ["delete c1/addon-a-pre-delete"]);
        assert_eq!(hub.finalizers, [names::HOOK]);
    }
}

#[test]
fn a_hook_that_cannot_be_rendered_says_how_to_go_on() {
    let mut hub = Hub { gate: Gate::Missing, ..deleted(hook()) };
    assert_eq!(hub.pass(), NO_WRITES);
    assert_eq!(hub.finalizers, [names::HOOK]);
    assert!(hub.message("HookManifestCompleted").contains("AddOnTemplate t does not exist; create it"));
}

#[test]
fn the_completed_hook_of_an_earlier_add_on_does_not_count() {
    let mut hub = deleted(hook());
    hub.pass();
    hub.report(HOOKS, "True", json!({"JobComplete": "True"}));
    hub.uid = "second";
    assert!(hub.pass().contains(&format!("delete {HOOKS}")));
    assert_eq!(hub.pass(), CREATE);
}

#[test]
fn the_old_spelling_of_the_finalizer_is_replaced_or_honoured() {
    let finalizers =
        vec!["other".to_owned(), "cluster.open-cluster-management.io/addon-pre-delete".to_owned()];
    let mut hub = Hub { finalizers: finalizers.clone(), ..Hub::new([hook()]) };
    assert_eq!(hub.plan().finalizers, ["other", names::HOOK]);
    hub.is_deleted = true;
    assert_eq!(hub.pass(), CREATE);
    assert_eq!(hub.finalizers, finalizers);
    hub.cluster = None;
    assert_eq!(hub.plan().finalizers, ["other"]);
}

#[test]
fn a_fault_in_another_manifest_does_not_block_the_hook() {
    let mut hub = deleted(hook());
    hub.edit([annotated(deployment("d"), "level", "{{UNDEFINED}}"), hook()]);
    assert_eq!(hub.pass(), CREATE);
}
