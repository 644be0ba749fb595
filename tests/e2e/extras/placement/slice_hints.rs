use super::*;

fn hints(zones: &[&str]) -> Value {
    json!({"forZones": Value::from_iter(zones.iter().map(|zone| json!({"name": zone})))})
}

/// With the labels of the example's Service, as Kubernetes would make it.
fn slice(endpoints: &[Value]) -> Value {
    let labels = example("endpoint-slice-hints/service.yaml")[0]["metadata"]["labels"].take();
    let endpoints = Value::from_iter(endpoints.iter().map(|it| it.with(json!({"addresses": ["192.0.2.1"]}))));
    let slice = shared().object("discovery.k8s.io/v1", "EndpointSlice", &unique_name());
    slice.with(json!({"metadata": {"labels": labels}, "addressType": "IPv4", "endpoints": endpoints}))
}

fn hints_of(slice: &Value) -> Vec<Value> {
    items(&slice["endpoints"]).iter().map(|endpoint| endpoint["hints"].clone()).collect()
}

#[test]
fn an_endpoint_is_hinted_to_its_own_zone_and_one_without_a_zone_keeps_its_hints() {
    let for_node = json!({"forNodes": [{"name": "n"}]});
    let admitted = shared().admit(&slice(&[
        json!({"zone": "a"}),
        json!({"zone": "b", "hints": hints(&["a", "b"]).with(for_node.clone())}),
        json!({"hints": hints(&["c"])}),
        json!({"zone": ""}),
    ]));

    assert_eq!(
        hints_of(&admitted),
        [hints(&["a"]), hints(&["b"]).with(for_node), hints(&["c"]), Value::Null]
    );
    assert_final(&admitted);
}

#[test]
fn a_slice_is_hinted_only_once_an_update_gives_it_the_label() {
    let live = shared().create(&slice(&[json!({"zone": "a"})]).labelled(&key(HINTS, "consider"), "false"));

    assert_eq!(hints_of(&live.get()), [Value::Null]);
    assert_eq!(hints_of(&live.label(&key(HINTS, "consider"), "true")), [hints(&["a"])]);
}
