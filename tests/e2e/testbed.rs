//! The other tests trust the testbed's counts and faults, so those are checked too.

use std::sync::atomic::{AtomicUsize, Ordering};

use fleetwright_testbed::{Answer, Authority, Cost, Proxy, Verdict, WebServer, Webhook, eventually};
use serde_json::json;

use crate::support::{fresh_namespace, hub};

#[test]
fn the_audit_log_counts_a_users_reads_and_writes_as_soon_as_they_are_answered() {
    let namespace = fresh_namespace(hub());
    let client = hub().user(&namespace, Some("system:masters")).unwrap().client().unwrap();
    let maps = client.resource("v1", "ConfigMap").within(&namespace);
    let path = maps.path().unwrap();
    let mark = hub().audit().mark();

    let map = json!({"metadata": {"name": "a"}});
    client.request("POST", &format!("{path}?dryRun=All"), "application/json", &map).unwrap();
    maps.create(&map).unwrap();
    assert_eq!(maps.create(&map).unwrap_err().code, 409);
    // A watch from the newest version times out if the last write was of another kind.
    assert_eq!(maps.watch("0").unwrap().next().unwrap().unwrap()["type"], "ADDED");
    maps.list().unwrap();

    let costs: Vec<_> = hub().audit().requests(&namespace, mark).unwrap().iter().map(|r| r.cost()).collect();
    assert_eq!(costs, [Cost::Read, Cost::Write, Cost::Write, Cost::Uncounted, Cost::Read]);
}

#[test]
fn a_service_account_has_no_rights_of_its_own() {
    let namespace = fresh_namespace(hub());
    let accounts = hub().client().resource("v1", "ServiceAccount").within(&namespace);
    accounts.create(&json!({"metadata": {"name": "nobody"}})).unwrap();

    let client = hub().service_account(&namespace, "nobody").unwrap().client().unwrap();

    assert_eq!(client.resource("v1", "Secret").list().unwrap_err().code, 403);
}

#[test]
fn the_client_waits_for_a_cache_that_is_rebuilt_and_reports_any_other_429() {
    let authority = Authority::new().unwrap();
    let server = WebServer::start(&authority).unwrap();
    let refusal = |message| Answer::json(429, &json!({"message": message}));
    let attempts = AtomicUsize::new(0);
    server.route("/rebuilt", move |_| match attempts.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => refusal("storage is (re)initializing"),
        attempt => Answer::json(200, &json!(attempt)),
    });
    server.put("/busy", refusal("too many requests"));
    let client =
        hub().admin().with_token("any").via(server.address()).trusting(authority.pem()).client().unwrap();

    assert_eq!(client.get("/rebuilt").unwrap(), 2);
    assert_eq!(client.get("/busy").unwrap_err().code, 429);
    assert_eq!(server.visits().len(), 4);
}

#[test]
fn a_cut_proxy_fails_requests_until_it_is_restored() {
    let proxy = Proxy::start(hub().admin().server).unwrap();
    let client = hub().admin().via(proxy.address()).client().unwrap();
    client.get("/version").unwrap();

    proxy.cut();
    assert_eq!(client.get("/version").unwrap_err().code, 0);

    proxy.restore();
    client.get("/version").unwrap();
}

#[test]
fn the_api_server_calls_the_mock_webhook() {
    let namespace = fresh_namespace(hub());
    let webhook =
        Webhook::start(|_| Verdict::Patch(json!([{"op": "add", "path": "/data", "value": {"a": "b"}}])));
    let webhook = webhook.unwrap();
    hub().client().create(&webhook.configuration(&namespace, &["CREATE"], &["configmaps"])).unwrap();

    let maps = hub().client().resource("v1", "ConfigMap").within(&namespace);
    eventually("a new ConfigMap is mutated", || {
        maps.create(&json!({"metadata": {"generateName": "a-"}})).unwrap()["data"]["a"] == "b"
    });
}
