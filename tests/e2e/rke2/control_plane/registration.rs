//! Where joining Nodes find a server, and what is written to a Node once it is there.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

fn host(addresses: &[(&str, &str)]) -> HostPlan {
    let addresses = addresses.iter().map(|&(kind, address)| (kind.into(), address.into())).collect();
    HostPlan { addresses, ..HostPlan::default() }
}

#[track_caller]
fn until_offering(servers: &Servers, addresses: &[&str]) {
    servers.until(&format!("offers {addresses:?}"), |it| {
        items(&it["status"]["availableServerIPs"]) == addresses
    });
}

#[test]
fn each_method_offers_its_own_kind_of_address_once_a_server_is_ready() {
    let tenant = Tenant::new();
    let all = [("Hostname", "server"), ("ExternalIP", "192.0.2.1"), ("InternalIP", "198.51.100.1")];
    let cases = [
        (None, &all[..], "127.0.0.1"),
        (Some("control-plane-endpoint"), &all, "127.0.0.1"),
        (Some("address"), &all, "join.example.com"),
        (Some("internal-only-ips"), &all, "198.51.100.1"),
        (Some("external-only-ips"), &all, "192.0.2.1"),
        (Some("internal-first"), &all, "198.51.100.1"),
        (Some("internal-first"), &all[..2], "192.0.2.1"),
    ];
    let start = |(index, (method, addresses, _)): (usize, &(Option<&str>, &[_], &str))| {
        let servers = tenant.imagine(&format!("{NAME}-{index}"));
        servers.sim.set_boot(Boot::Held);
        servers.sim.plan_hosts([host(addresses)]);
        servers.create(json!({"registrationMethod": method, "registrationAddress": "join.example.com"}))
    };
    let started: Vec<_> = cases.iter().enumerate().map(start).collect();
    for (servers, (.., offered)) in started.iter().zip(cases) {
        let waiting = servers.until("has a Machine", |it| it["status"]["replicas"] == 1);
        assert_eq!(items(&waiting["status"]["availableServerIPs"]), [""; 0]);
        servers.sim.release_boots();
        until_offering(servers, &[offered]);
    }
}

#[test]
fn the_oldest_server_is_offered_first_and_a_deleting_one_not_at_all() {
    const ADDRESSES: [&str; 2] = ["198.51.100.9", "198.51.100.1"];
    let tenant = Tenant::new();
    let servers = tenant.hosts();
    servers.sim.plan_hosts(ADDRESSES.map(|address| host(&[("InternalIP", address)])));
    let (servers, [oldest]) = servers.settle(json!({"registrationMethod": "internal-only-ips"}));

    // Ages are told in whole seconds.
    let second = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let began = second();
    eventually("the next Machine would be younger", || second() > began);
    servers.change(json!({"replicas": 2}));
    servers.until_settled(2);
    until_offering(&servers, &ADDRESSES);
    let data = secret_text(&tenant.object("v1", "Secret", &servers.until_made(2)).get(), "value");
    assert_mentions(&data, &["https://198.51.100.9:9345"]);

    servers.sim.hold_drain(true);
    servers.machine(&oldest).delete();
    until_offering(&servers, &ADDRESSES[1..]);
}

#[test]
fn node_annotations_are_added_beside_those_of_others_and_put_back() {
    let tenant = Tenant::new();
    let spec = json!({"agentConfig": {"nodeAnnotations": {"example.com/rack": "7"}}});
    let (servers, [name]) = tenant.servers(spec);
    servers.machine(&name).until_state(State("NodeMetadataUpToDate", "True", "UpToDate"));
    let node = servers.node(&name);
    assert_eq!(node.get().annotation("example.com/rack"), Some("7"));

    node.edit(json!({"metadata": {"annotations": {"example.com/rack": "8", "example.com/owner": "ops"}}}));
    let restored = node.until("is restored", |it| it.annotation("example.com/rack") == Some("7"));
    assert_eq!(restored.annotation("example.com/owner"), Some("ops"));
}
