use super::{decode, only, outline};

#[test]
fn an_error_gives_the_line_and_the_cause() {
    for (text, line, cause) in [
        ("HEADv:\n\ta: 1\n", 5, "invalid YAML: a tab is used as indentation; use spaces"),
        ("HEADv: a\n\tb: 1\n", 5, "a tab is used as indentation"),
        ("HEADv: a: b\n", 4, "unexpected colon"),
        ("HEADv:\n    a: 1\n  b: 2\n", 6, "check the indentation"),
        ("HEADv\nw: 1\n", 4, "a key needs a colon"),
        ("HEADv: 'a\nw: 1\nx: 2\n", 4, "a quote is never closed"),
        ("HEADv: [a\nw: 1\n", 4, "a [ list lacks"),
        ("HEADv: {a: 1\nw: 1\n", 4, "a { mapping lacks"),
        ("HEADv: [", 4, "invalid YAML"),
        ("HEADv: \"c:\\d\"\n", 4, "double the backslash"),
        ("HEADv: @a\n", 4, "quote it"),
        ("HEADv: *.example.com\n", 4, "quote a value that starts with & or *"),
        ("HEADv: *a\n", 4, "an alias has no anchor"),
        ("HEADv: &a\n  w: *a\n", 5, "contains it"),
        ("HEADv: [!a, b]\n", 4, "invalid YAML"),
        ("HEAD\nv: a\0\n", 5, "control character"),
        ("HEADv: {{ .Values.a }}\n", 4, "render the template"),
        ("HEAD~: 1\n", 4, "a key is null"),
        ("HEADv: {$serde_json::private::RawValue: '1'}\n", 4, "is reserved"),
        ("{JSON,\n\"v\": {\"$serde_json::private::RawValue\": \"1\"}}", 2, "is reserved"),
        ("HEAD<<: 1\n", 4, "merge key"),
        ("HEADv: .inf\n", 4, "no infinity"),
        ("HEADv: !!int a\n", 4, "explicit tag"),
        ("HEAD--- v\n", 4, "only a comment may follow"),
        ("# note\n\n%YAML 1.1", 3, "directives are not supported"),
        ("a: 1\r---\rb: 1\r", 2, "LF or CRLF line ends"),
        ("{JSON,}\n{JSON}\n", 1, "invalid JSON"),
        ("{a: 1}\n{a: 2}\n", 2, "a second value follows"),
        ("\n{JSON,\n\"v\": [1\n\"a\": 2}}", 4, "invalid JSON: expected `,` or `]`"),
        ("{JSON,\n\"v\": ", 2, "invalid JSON: the text ends inside a value"),
        ("\n{JSON,\n\"v\": 1e999}", 3, "invalid JSON: number out of range"),
        ("# note\ntext", 2, "the document must be a mapping with apiVersion, kind and metadata"),
        ("# note\napiVersion: v1\n", 2, "kind is missing or empty"),
        ("kind: Pod\napiVersion: ''\n", 2, "apiVersion is missing or empty"),
        ("kind: Pod\napiVersion: 1\n", 2, "apiVersion must be a string"),
        ("kind: Pod\napiVersion: v1\n", 1, "metadata.name is missing or empty"),
        ("HEADmetadata: a\n", 4, "metadata must be a mapping"),
        ("HEADmetadata:\n  generateName: a\n", 4, "metadata.name is missing or empty"),
        ("HEADmetadata:\n  name: 123\n", 5, "metadata.name must be a string; quote it"),
        ("HEADmetadata:\n  name: a\n  namespace: no\n", 6, "metadata.namespace must be a string"),
        ("HEADmetadata:\n  name: a\n  labels: [a]\n", 6, "metadata.labels must be a mapping"),
        ("HEADmetadata:\n  name: a\n  labels:\n    a: b\n    c: 1\n", 8, "metadata.labels has a value that"),
        ("HEADmetadata:\n  name: a\n  annotations: {a: on}\n", 6, "metadata.annotations has a value that"),
        ("kind: List\nitem: []\n", 1, "items is missing"),
        ("kind: List\nitems: {}\n", 2, "items must be a list"),
        ("kind: List\nitems:\n- {JSON}\n- kind: Pod\n", 4, "items[1].apiVersion is missing"),
        ("\n\n{\"kind\":\"List\",\"items\":[\n{JSON},\n1]}", 3, "items[1] must be a mapping"),
    ] {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let error = only(&text).unwrap_err();
            let place = format!("document 1, line {line}: ");
            assert!(error.starts_with(&place) && error.contains(cause), "{text:?}: {error}");
        }
    }
}

#[test]
fn yaml_goes_on_after_a_broken_document_and_counts_lines_in_the_whole_text() {
    let text = "# header\n---\nHEAD---\n# empty\n---\nv: @\n---\nHEAD---\nHEADv: *a\n";
    assert_eq!(outline(text), ["a", "document 2, line 9", "a", "document 4, line 18"]);
}

#[test]
fn yaml_after_one_json_object_keeps_the_count() {
    assert_eq!(outline("{\nJSON\n}\n---\nv: @\n---\nHEAD"), ["a", "document 2, line 5", "a"]);
    assert_eq!(outline("{v: @}\n---\nHEAD"), ["document 1, line 1", "a"]);
}

#[test]
fn json_stops_at_broken_syntax_but_not_at_an_incomplete_object() {
    assert_eq!(outline("{JSON}\n{\"a\":]}\n{JSON}"), ["a", "document 2, line 2"]);
    assert_eq!(outline("{JSON}\n{JSON}\nx\n{JSON}"), ["a", "a", "document 3, line 3"]);
    assert_eq!(outline("{JSON},\n{JSON}"), ["a", "document 2, line 1"]);
    assert_eq!(outline("{JSON}\n{}\n{JSON}"), ["a", "document 2, line 2", "a"]);
}

#[test]
fn no_error_quotes_the_input() {
    for text in [
        "hunter2",
        "HEADhunter2: *hunter2",
        "HEADhunter2: &hunter2 [*hunter2]",
        "HEADhunter2: !hunter2!a b",
        "HEADhunter2: !!int hunter2",
        "HEADhunter2: !!binary hunter2",
        "HEAD[hunter2]: hunter2",
        "HEAD--- hunter2",
        "%hunter2",
        "HEADmetadata: {name: hunter2, labels: {hunter2: [hunter2]}}",
        "kind: hunter2List\nitems: [hunter2]",
        "{\"hunter2\": hunter2 \"",
        "{JSON}{JSON}hunter2",
        "{JSON}{JSON}\"hunter2\"",
    ] {
        let mut errors = Vec::new();
        let filled = text.replace("HEAD", super::HEAD).replace("JSON", super::JSON);
        crate::decode::objects(filled.as_bytes(), |result| errors.extend(result.err()));
        assert_eq!(errors.len(), 1, "{text}: {:?}", decode(text));
        assert!(!format!("{0} {0:?}", errors[0]).contains("hunter"), "{text}: {}", errors[0]);
    }
}
