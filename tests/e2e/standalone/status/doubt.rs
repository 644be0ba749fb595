//! When a part of the hub, or all of it, cannot be read.

use super::*;

#[test]
fn a_forbidden_kind_affects_only_its_section() {
    let stage = Stage::take();
    stage.put(&[cluster("oslo", true), bundle("shop/web", Some("no"))]);
    let viewer = viewer_without("managedresources");
    let screen = finish(&mut status(&viewer, &[]));
    assert_eq!(screen.code, 4, "{screen:?}");
    let parts = ["cannot read managedresources.", "is forbidden", "Bundles         cannot be read", "✓ oslo"];
    assert_mentions(&screen.stdout, &parts);

    let document = finish(&mut status(&viewer, &["-o", "json"])).document();
    assert_eq!((&document["complete"], &document["state"]), (&json!(false), &json!("unknown")));
    for (name, section) in document["sections"].as_object().unwrap() {
        let resources: Vec<_> = items(&section["errors"]).iter().map(|error| &error["resource"]).collect();
        let expected = (name == "bundles").then_some("managedresources.resources.gardener.cloud");
        assert_eq!(resources, expected.as_slice(), "{name}");
    }
}

#[test]
fn an_absent_crd_hides_its_section_until_it_is_installed() {
    let stage = Stage::take();
    stage.put(&[cluster("oslo", true)]);
    let crd = cluster_object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "capiproviders.turtles-capi.cattle.io",
    );
    Live::new(stage.hub.client(), &crd).delete();
    let screen =
        eventually("the section goes", || Some(stage.run(&[])).filter(|it| !it.stdout.contains("Providers")));
    assert_eq!(screen.code, 0, "{screen:?}");
    assert_mentions(&screen.stdout, &["all healthy", "✓ oslo"]);

    let watch = Running::start(status(&stage.viewer, &["--watch", "-o", "json"]));
    let first = watch.until("the hub is read", |latest| latest["complete"] == true);
    assert_eq!(first["sections"].get("providers"), None);
    stage.hub.install_crds(&repository(PROVIDER_CRD)).unwrap();
    stage.put(&[provider("capi-system/cluster-api", "core", "v1.11.2")]);
    watch.until_verdict("providers", "cluster-api", "healthy/");
}

#[test]
fn an_undecodable_object_affects_only_itself() {
    let stage = Stage::take();
    let odd = bundle("shop/odd", None).with(json!({"status": {"observedGeneration": "first"}}));
    stage.put(&[odd, bundle("shop/web", None)]);
    let finished = stage.run(&["-o", "json"]);
    assert_eq!(finished.code, 3);
    let verdicts = ["odd", "web"].map(|name| verdict(&finished.document(), "bundles", name));
    assert_eq!(verdicts, ["unreadable/Undecodable", "healthy/"]);
}

#[test]
fn a_hub_that_cannot_be_read_is_one_line_that_names_the_cause() {
    let stage = Stage::take();
    let [closed, silent] = [(); 2].map(|()| Proxy::start(stage.viewer.server).unwrap());
    closed.cut();
    silent.freeze();
    for (access, flag, cause) in [
        (stage.viewer.via(closed.address()), "--all", "cannot reach the API server"),
        (stage.viewer.via(silent.address()), "--request-timeout=200ms", "did not answer in time"),
        (stage.viewer.with_token("expired"), "--all", "credentials are wrong or expired"),
        (stage.viewer.with_token("expired\n"), "--all", "credentials are wrong or expired"),
        (stage.viewer.with_token("in\ntwo"), "--all", "its token holds a space, a line break"),
        (stage.viewer.clone(), "--context=elsewhere", "no context \"elsewhere\""),
    ] {
        let Finished { code, stdout, stderr } = finish(&mut status(&access, &[flag]));
        assert_eq!((code, &*stdout, stderr.lines().count()), (1, "", 1), "{stderr}");
        assert_mentions(&stderr, &[cause]);
    }
}
