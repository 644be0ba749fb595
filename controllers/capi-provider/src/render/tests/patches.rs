use super::*;

fn render(spec: Value) -> Result<Vec<Value>, String> {
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", "spec: {scope: Cluster}");
    let documents = [DEPLOYMENT, &object("v1", "Service", "a", ""), &object("v1", "Service", "b", ""), &crd];
    Case::new(spec).render(&documents).map(|rendered| rendered.objects).map_err(|fault| {
        assert_eq!(fault.reason, "ComponentsPatchError");
        fault.message
    })
}

/// The positions of the objects that gained the field `hit`.
fn hits(spec: Value) -> Result<Vec<usize>, String> {
    Ok(render(spec)?.iter().enumerate().filter(|(_, it)| it["hit"] == true).map(|(at, _)| at).collect())
}

fn targeted(kind: &str, patch: &str) -> Value {
    json!({"patches": [{"patch": patch, "target": {"kind": kind}}]})
}

#[test]
fn a_manifest_patch_is_filtered_by_all_that_it_gives() {
    let hits =
        |filters| hits(json!({"manifestPatches": ["kind: Deployment", format!("hit: yes\n{filters}")]}));
    assert_eq!(hits("kind: Service"), Ok(vec![1, 2]));
    assert_eq!(hits("kind: Service\napiVersion: v1\nmetadata: {name: b, namespace: new}"), Ok(vec![2]));
    for filters in ["kind: Pod", "kind: Service\napiVersion: v2", "kind: Service\nmetadata: {namespace: old}"]
    {
        assert!(
            hits(filters).unwrap_err().starts_with("spec.manifestPatches[1] matches nothing"),
            "{filters}"
        );
    }
}

#[test]
fn a_patch_is_filtered_by_every_part_of_its_target() {
    let hits = |target| hits(json!({"patches": [{"patch": "hit: true", "target": target}]}));
    for (target, expected) in [
        (json!(null), vec![0, 1, 2, 3]),
        (json!({"group": "apps", "version": "v1"}), vec![0]),
        (json!({"kind": "Service", "name": "a"}), vec![1]),
        (json!({"namespace": "new"}), vec![0, 1, 2]),
        (json!({"labelSelector": "!tier,cluster.x-k8s.io/provider=infrastructure-x"}), vec![1, 2, 3]),
    ] {
        assert_eq!(hits(target), Ok(expected));
    }
    assert!(hits(json!({"version": "v2"})).unwrap_err().starts_with("spec.patches[0] matches nothing"));
    assert!(hits(json!({"labelSelector": "a b"})).unwrap_err().contains("invalid target.labelSelector"));
}

#[test]
fn operations_run_in_order_and_a_merge_replaces_lists() {
    let operations = "---
- {op: add, path: /spec/template/spec/containers/1/args/-, value: --last}
- {op: add, path: /spec/template/spec/containers/1/resources/limits, value: {cpu: 1}}
- {op: copy, from: /spec/template/spec/containers/1/args/3, path: /spec/copied}";
    let merge = "spec: {template: {spec: {tolerations: [key: mine], initContainers: null}}}";
    let patches = [operations, merge].map(|patch| json!({"patch": patch, "target": {"kind": "Deployment"}}));
    let deployment = render(json!({"patches": patches})).unwrap().remove(0);
    assert_eq!(deployment["spec"]["copied"], "--last");
    assert_eq!(pod(&deployment)["containers"][1]["resources"], json!({"limits": {"cpu": 1}}));
    assert_eq!(pod(&deployment)["tolerations"], json!([{"key": "mine"}]));
    assert_eq!(pod(&deployment).get("initContainers"), None);
}

#[test]
fn a_patch_cannot_take_the_marks_off_or_put_a_cluster_wide_object_in_a_namespace() {
    let unpatched = render(json!({})).unwrap();
    assert_eq!(
        render(targeted("Service", "metadata: {labels: null, ownerReferences: 1}")).unwrap(),
        unpatched
    );
    assert_eq!(render(targeted("", "metadata: {namespace: new}")).unwrap(), unpatched);
}

#[test]
fn a_patch_that_is_malformed_or_breaks_an_object_is_refused() {
    let copies = |to: fn(usize) -> String| {
        (0..120).map(|n| format!("- {{op: copy, from: /spec, path: /spec/{}}}\n", to(n))).collect::<String>()
    };
    for (kind, patch, part) in [
        ("Service", "a: [", "cannot be read"),
        ("Service", "", "exactly one"),
        ("Service", "a: 1\n---\nb: 2", "exactly one"),
        ("Service", "text", "must be a mapping"),
        ("Service", "[op: jump]", "invalid operation 0"),
        ("Service", "[{op: remove, path: /absent}]", "object 2 (Service): operation 0, at \"/absent\""),
        ("Service", "[{op: replace, path: '', value: 1}]", "cannot change"),
        ("Service", "kind: Namespace", "cannot change"),
        ("Service", "metadata: {namespace: other}", "cannot change"),
        ("Service", "metadata: {namespace: null}", "cannot change"),
        ("CustomResourceDefinition", "spec: {scope: Namespaced}", "cannot change"),
        ("Service", "metadata: {name: null}", "metadata.name"),
        ("Service", "metadata: {name: same}", "the same name"),
        ("Service", "metadata: {annotations: {a: 1}}", "quote the values"),
        ("Service", "[{op: add, path: '/$serde_json::private::RawValue', value: '1'}]", "is reserved"),
        ("Deployment", &copies(|n| n.to_string()), "more than 32 MiB"),
        ("CustomResourceDefinition", &copies(|_| "inner".into()), "nested more than"),
    ] {
        let message = render(targeted(kind, patch)).unwrap_err();
        assert!(message.contains(part), "{patch:.60}: {message}");
    }
}
