use serde_json::json;

use super::{decode, only, outline};

#[test]
fn bare_values_are_yaml_1_1() {
    for (text, expected) in [
        ("yes", json!(true)),
        ("Off", json!(false)),
        ("n", json!(false)),
        ("'yes'", json!("yes")),
        ("~", json!(null)),
        ("0644", json!(420)),
        ("0o644", json!(420)),
        ("089", json!(89)),
        ("-0x1F", json!(-31)),
        ("1_000", json!(1000)),
        ("1.0", json!(1)),
        ("1e3", json!(1000)),
        ("1.10", json!(1.1)),
        ("9223372036854775808", json!(9_223_372_036_854_775_808.0)),
        ("22:22", json!("22:22")),
        ("2001-12-14", json!("2001-12-14")),
        ("!!str 1", json!("1")),
        ("!!binary aGk=", json!("hi")),
        ("{on: 1, 0x10: 2, 1e6: 3}", json!({"true": 1, "16": 2, "1e+06": 3})),
        ("{a: 1, a: 2}", json!({"a": 2})),
        ("{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}], c: 4}", json!({"a": 2, "b": 2, "c": 4})),
        ("[-f, -, s3:, \"it\\'s\", 'hi!', a!,]", json!(["-f", "-", "s3:", "it's", "hi!", "a!"])),
    ] {
        assert_eq!(only(&format!("HEADv: {text}")).unwrap()["v"], expected, "{text}");
    }
}

#[test]
fn json_numbers_take_the_form_that_the_server_returns() {
    let object = only(r#"{JSON,"v":[1.0,1e3,-0.0,0.5]}"#).unwrap();
    assert_eq!(object["v"], json!([1, 1000, 0, 0.5]));
}

#[test]
fn json_has_no_merge_key() {
    let object = only(r#"{JSON,"<<":{"a":1}}"#).unwrap();
    assert_eq!(object["<<"], json!({"a": 1}));
}

#[test]
fn a_text_without_objects_gives_no_calls() {
    for text in
        ["", " \n", "\u{feff}", "# note", "---", "---\n---\n# note\n---\nnull\n", "kind: List\nitems: []"]
    {
        assert_eq!(decode(text), [], "{text:?}");
    }
}

#[test]
fn objects_come_in_the_order_of_the_text() {
    let text = "{JSON}\n---\napiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: c}\n- metadata: {name: b}\n---\nHEAD";
    assert_eq!(outline(text), ["a", "c", "b", "a"]);
    let item = decode(text).remove(1);
    assert_eq!(item, Ok(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "c"}})));
}

#[test]
fn only_a_list_kind_is_expanded() {
    assert_eq!(only("HEADitems: [1]").unwrap()["items"], json!([1]));
    assert_eq!(outline("apiVersion: a/v1\nkind: AllowList\nmetadata: {name: b}"), ["b"]);
}

#[test]
fn null_metadata_fields_are_absent_and_null_labels_are_empty() {
    let text =
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  namespace:\n  annotations:\n  labels:\n    b:\n";
    assert_eq!(only(text).unwrap()["metadata"], json!({"name": "a", "labels": {"b": ""}}));
}
