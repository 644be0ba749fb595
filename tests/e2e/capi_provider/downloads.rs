//! Downloads: how they are kept, and what becomes of bad ones.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Answer, Delivery};

use super::harness::*;
use super::publishing::*;

#[test]
fn a_download_is_kept_for_its_source_and_made_again_only_if_it_is_damaged() {
    let internet = Internet::new();
    let (server, mut hub) = (internet.server(), internet.hub().run());
    let [first, second] = ["first", "second"]
        .map(|it| server.url(&publish(&server, &format!("/{it}"), &marked(&hub, FIRST_VERSION, it))));
    let core = hub.core().fetching(json!({"url": first})).create();
    core.until_running("first");
    hub.assert_silent_after_restart();
    assert_eq!(server.visits().len(), 2);

    core.reconfigure(json!({"fetchConfig": {"url": second}}));
    core.until_running("second");
    let kept = eventually("one download is left", || <[Value; 1]>::try_from(downloads(&hub)).ok())[0].clone();
    assert_eq!(kept["metadata"]["ownerReferences"][0]["uid"], core.get().uid());

    let origin = core.object("v1", "ConfigMap", "origin");
    let before = origin.get();
    hub.live(&hub.object("v1", "ConfigMap", kept.name()))
        .edit(compressed(marked(&hub, FIRST_VERSION, "edited").components().as_bytes()));
    eventually("the download is replaced", || downloads(&hub).iter().any(|it| it.uid() != kept.uid()));
    hub.settle();
    assert_eq!((server.visits().len(), origin.get()), (6, before));

    core.reconfigure(json!({"fetchConfig": {"url": null, "selector": {"matchExpressions": [
        {"key": "fleetwright.dev/download-of", "operator": "Exists"},
    ]}}}));
    core.until_told(FETCH_ERROR, "matches no ConfigMap");
}

#[test]
fn what_turtles_downloaded_needs_no_network_until_the_source_changes() {
    let internet = Internet::new();
    let (server, hub) = (internet.server(), internet.hub());
    let sample = marked(&hub, FIRST_VERSION, "inherited");
    let core = hub.core().fetching(json!({"url": server.url("/gone/latest/components.yaml")}));
    let core = core.spec(json!({"version": null})).create();
    core.report(json!({"installedVersion": FIRST_VERSION}));
    let theirs = (hub.object("v1", "ConfigMap", "core-cluster-api-v1.0.0"))
        .labelled("managed-by.operator.cluster.x-k8s.io", "true")
        .labelled("provider.cluster.x-k8s.io/type", "core")
        .labelled("provider.cluster.x-k8s.io/name", "cluster-api")
        .labelled(VERSION_LABEL, FIRST_VERSION)
        .with(json!({"data": {"metadata": sample.metadata()}}))
        .with(compressed(sample.components().as_bytes()));
    let theirs = hub.create(&theirs);
    let (before, hub) = (theirs.get(), hub.run());
    core.until_running("inherited");
    assert!(server.visits().is_empty());

    let url = server.url(&publish(&server, "/fork", &marked(&hub, FIRST_VERSION, "fork")));
    core.reconfigure(json!({"fetchConfig": {"url": url}}));
    core.until_running("fork");
    assert_eq!(theirs.get(), before);

    // Only one that the provider owns is deleted, when a download replaces it.
    theirs.edit(json!({"metadata": {"ownerReferences": downloads(&hub)[0]["metadata"]["ownerReferences"]}}));
    let url = server.url(&publish(&server, "/other", &marked(&hub, FIRST_VERSION, "other")));
    hub.settle();
    core.reconfigure(json!({"fetchConfig": {"url": url}}));
    core.until_running("other");
    assert!(!theirs.exists());
}

#[test]
fn a_bad_download_is_named_and_not_kept_and_the_installed_version_stays() {
    let internet = Internet::new();
    let (server, hub) = (internet.server(), internet.hub().run());
    let url = server.url(&publish(&server, "", &marked(&hub, FIRST_VERSION, "first")));
    let core = hub.core().fetching(json!({"url": url})).create();
    core.until_running("first");

    let comment = format!("#{}\n", " ".repeat(1 << 16));
    let noise = encoded(std::iter::repeat_with(|| fastrand::u8(..)).take(1100 << 10).collect::<Vec<_>>());
    let cases = [
        (Answer::ok(comment.as_str()).delivered(Delivery::Truncated), "truncated"),
        (Answer::ok(comment.repeat(257)), "limit of 16 MiB"),
        (Answer::ok(comment.as_str()).delivered(Delivery::Endless), "limit of 16 MiB"),
        (Answer::ok(noise), "1 MiB that a ConfigMap holds"),
        (Answer::ok("<html>Sign in</html>"), "web page"),
        (Answer::redirect("components.yaml"), "redirects more than"),
        (Answer::empty(404), "check the version"),
    ];
    for (number, (answer, cause)) in cases.into_iter().enumerate() {
        let version = format!("v1.1.{number}");
        server.put(&publish(&server, "", &marked(&hub, &version, "bad")), answer);
        core.reconfigure(json!({"version": version}));
        core.until_told(FETCH_ERROR, &version);
        core.until_told(FETCH_ERROR, cause);
    }
    let next = marked(&hub, "v1.2.0", "mended");
    publish(&server, "", &next.of_contract("v1alpha4"));
    core.reconfigure(json!({"version": next.version}));
    core.until_told(not_installed("CAPIVersionIncompatibility"), "v1alpha4");
    assert_eq!(core.status()["installedVersion"], FIRST_VERSION);
    assert_eq!(core.object("v1", "ConfigMap", "origin").value(), "first");
    assert_eq!(downloads(&hub).len(), 1);

    publish(&server, "", &next);
    core.until_running("mended");
}

#[test]
fn a_stalled_download_holds_up_no_other_provider_and_is_given_up() {
    let internet = Internet::new();
    let (server, mut hub) = (
        internet.server(),
        internet.hub().flags(["--capi-provider-download-timeout=9m", "--shutdown-timeout=100ms"]).run(),
    );
    hub.ready_core();
    server.put("/", Answer::ok("half of this").delivered(Delivery::Stalled));
    let url = format!("http://{}/v1.0.0/components.yaml", server.address());
    let stalled = hub.provider("addon", "stalled").fetching(json!({"url": url})).create();
    eventually("the download begins", || !server.visits().is_empty());
    hub.provider("addon", "other").install(&hub.sample("other"));

    hub.restart_with(&["--capi-provider-download-timeout=300ms"]);
    stalled.until_told(FETCH_ERROR, "longer than 300ms (--capi-provider-download-timeout)");
}

#[test]
fn a_gzip_bomb_is_refused() {
    let hub = Hub::start();
    let (core, sample) = (hub.core(), hub.sample("core"));
    // Gzip streams may follow each other, so this unpacks to hundreds of megabytes.
    let mut bomb = compressed(&vec![b' '; 1 << 20]);
    let piece = BASE64_STANDARD.decode(bomb["binaryData"]["components"].as_str().unwrap()).unwrap();
    bomb["binaryData"]["components"] = encoded(piece.repeat((900 << 10) / piece.len())).into();
    hub.create(&core.config_map(FIRST_VERSION, "", &sample.metadata()).with(bomb));
    assert_mentions(
        &core.create().until_failure(FETCH_ERROR),
        &["offer-cluster-api-v1.0.0", "limit of 16 MiB"],
    );
}
