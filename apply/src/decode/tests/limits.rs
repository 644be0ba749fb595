use brotli::enc::BrotliEncoderParams;
use serde_json::{Value, json};

use super::{compress, compress_with, decode, decode_bytes, only, outline};
use crate::decode::*;

fn brackets(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let error = only(text).map(drop).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn nesting_is_refused_one_level_past_the_limit() {
    let forms: [fn(usize) -> String; 4] = [
        |inner| format!("HEADv: {}", brackets(inner)),
        |inner| format!("HEADv:\n{}x", "- ".repeat(inner)),
        |inner| format!("{{JSON,\"v\":{}}}", brackets(inner)),
        |inner| format!("HEADa: &a {}\nv: [*a]", brackets(inner - 1)),
    ];
    for form in forms {
        let deepest = only(&form(MAX_DEPTH - 1)).unwrap();
        let watched = json!({"object": {"items": [deepest]}}).to_string();
        assert!(serde_json::from_str::<Value>(&watched).is_ok());
        assert_refused(&form(MAX_DEPTH), "nested more than 100 deep");
        assert_refused(&form(200_000), "nested more than 100 deep");
    }
}

#[test]
fn a_chain_of_merges_cannot_overflow_the_stack() {
    let links: String = (1..5000).map(|n| format!("- &a{n} {{<<: *a{}}}\n", n - 1)).collect();
    assert_refused(&format!("HEADv:\n- &a0 {{}}\n{links}"), "nested more than");
}

#[test]
fn a_billion_laughs_are_refused() {
    for (first, open, close) in [("[]", "[", "]"), ("{}", "{<<: [", "]}")] {
        let levels: String = (1..30)
            .map(|n| format!("a{n}: &a{n} {open}{}{close}\n", format!("*a{},", n - 1).repeat(9)))
            .collect();
        let error = only(&format!("HEADa0: &a0 {first}\n{levels}")).map(drop).unwrap_err();
        assert!(error.contains("aliases expand") || error.contains("MiB of memory"), "{error}");
    }
}

#[test]
fn the_alias_limits_hold_for_the_whole_text() {
    let many_nodes = format!("[{}]", "x,".repeat(MAX_ALIAS_NODES / 1000 - 1));
    let many_bytes = "x".repeat(MAX_ALIAS_BYTES / 1000);
    for anchored in [many_nodes, many_bytes] {
        let half = format!("HEADa: &a {anchored}\nv: [{}]\n---\n", "*a,".repeat(500));
        let text = format!("{half}{half}{half}HEAD");
        assert_eq!(outline(&text), ["a", "a", "document 3, line 17", "a"]);
    }
}

#[test]
fn one_document_cannot_take_unbounded_memory() {
    let mappings = vec!["{}"; MAX_TREE_BYTES / 640].join(",");
    assert_refused(&format!("{{JSON,\"v\":[{mappings}]}}"), "more than 128 MiB of memory");
    assert_refused(&format!("HEADv: [{mappings}]"), "more than 128 MiB of memory");
}

#[test]
fn a_list_cannot_copy_a_huge_type_into_its_items() {
    let text = format!("apiVersion: v1\nkind: {}List\nitems: [metadata: {{name: a}}]", "X".repeat(1000));
    assert_refused(&text, "too long");
}

#[test]
fn reading_stops_after_too_many_documents_or_failures() {
    assert_eq!(decode(&"x\n---\n".repeat(1000)).len(), MAX_FAILED_DOCUMENTS);
    assert_eq!(outline(&format!("{{JSON}}{}", " null".repeat(MAX_DOCUMENTS - 1))), ["a"]);
    let results = decode(&format!("{{JSON}}{}", " null".repeat(MAX_DOCUMENTS + 5)));
    assert!(matches!(&results[..], [Ok(_), Err(error)] if error.contains("more than 100000 documents")));
}

#[test]
fn a_text_past_the_size_limit_is_not_parsed() {
    let error = "the text is larger than 64 MiB; split it over several keys";
    assert_eq!(decode_bytes(&vec![0; MAX_TEXT_BYTES + 1]), [Err(error.into())]);
}

#[test]
fn ten_megabytes_of_schema_fit_in_one_document() {
    let description = "What this field is for, and what happens without it. ".repeat(2);
    let field = |n| format!("  field{n}:\n    description: {description}\n    type: string\n");
    let text = format!("HEADproperties:\n{}", (0..70_000).map(field).collect::<String>());
    assert!(text.len() > 10_000_000);
    assert_eq!(only(&text).unwrap()["properties"].as_object().unwrap().len(), 70_000);
}

/// A stream of `length` zeros, written by hand because the encoder is slow in a debug build.
fn zeros(length: usize) -> Vec<u8> {
    let mut bits = vec![false]; // a window of 64 KiB
    let mut put = |value: usize, width: usize| bits.extend((0..width).map(|bit| value >> bit & 1 == 1));
    for start in (0..length).step_by(1 << 16) {
        let block = (length - start).min(1 << 16);
        put(0, 3); // not the last block; four nibbles of length
        put(block - 1, 16);
        put(0, 14); // compressed, with one block type and one prefix code of each kind
        // Each code has one symbol, which then takes no bits: literal 0, "insert 22594 or more", distance 0.
        for (symbol, width) in [(0, 8), (504, 10), (0, 6)] {
            put(1, 4);
            put(symbol, width);
        }
        put(block - 22594, 24);
    }
    put(0b11, 2); // an empty last block
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, &bit| sum << 1 | u8::from(bit))).collect()
}

#[test]
fn brotli_output_ends_at_the_size_limit() {
    assert_eq!(decompress(&zeros(MAX_TEXT_BYTES)).map(|text| text.len()), Ok(MAX_TEXT_BYTES));
    let error = decompress(&zeros(MAX_TEXT_BYTES * 16)).map(drop).unwrap_err();
    assert!(error.to_string().contains("larger than 64 MiB"), "{error}");
}

#[test]
fn anything_but_exactly_one_brotli_stream_is_refused() {
    let text = "kind: ConfigMap\n".repeat(1000).into_bytes();
    let good = compress(&text);
    let huge_window =
        BrotliEncoderParams { large_window: true, lgwin: 30, quality: 3, size_hint: 1, ..Default::default() };
    for (bytes, cause) in [
        (Vec::new(), "cut short"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        ([&good[..], b"\n"].concat(), "more bytes follow"),
        (good.repeat(2), "more bytes follow"),
        (compress_with(b"a", huge_window), "not valid brotli"),
        (b"apiVersion: v1\nkind: ConfigMap\n".to_vec(), "brotli"),
    ] {
        let error = decompress(&bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
