use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{HEAD, compress, decode_bytes};
use crate::decode::decompress;

/// Characters that mean something to a parser. None is one that JSON may hold raw and YAML may not.
const TEXT: &str = "[a-c0-9 \t\n\r'\"\\\\:,?!#&*<>|%{}\\[\\]é😀\u{fdd0}-]{0,12}";

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|whole| json!(f64::from(whole) + 0.1)),
        TEXT.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((TEXT, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn noise() -> impl Strategy<Value = String> {
    let tokens = [
        HEAD, "a", "a: ", ":", " ", "\n", "\n  ", "\r", "\t", "- ", ",", "[", "]", "{", "}", "\"", "'", "\\",
        "#", "&r ", "*r", "!", "!<", "!!", ">", "|", "%", "%TAG ", "%41", "?", "...", "---", "<<: ",
        "\u{feff}", "\u{85}", "\u{2028}", "\0", "é",
    ];
    prop::collection::vec(prop::sample::select(tokens.to_vec()), 0..16).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn objects_survive_a_trip_through_json_and_through_yaml(values in prop::collection::vec(values(), 1..4)) {
        let object = |v| json!({"apiVersion": "v1", "kind": "Example", "metadata": {"name": "a"}, "v": v});
        let objects: Vec<_> = values.into_iter().map(object).collect();
        let expected: Vec<_> = objects.iter().cloned().map(Ok).collect();
        let json: String = objects.iter().map(Value::to_string).collect();
        let yaml: String = objects.iter().map(|object| format!("---\n{object:#}\n")).collect();
        let windows = format!("\u{feff}# note\n---\n{yaml}---\n").replace('\n', "\r\n");
        for text in [json, yaml, windows] {
            prop_assert_eq!(&decode_bytes(text.as_bytes()), &expected, "{}", text);
        }
    }

    #[test]
    fn a_broken_document_never_hides_the_next(noise in noise()) {
        let text = format!("# yaml\n{noise}\n---\n{HEAD}last: true\n");
        let last = decode_bytes(text.as_bytes()).pop().unwrap();
        prop_assert_eq!(last.map(|object| object["last"].clone()), Ok(json!(true)));
    }

    #[test]
    fn every_error_points_at_a_line_of_the_text(noise in noise()) {
        for error in decode_bytes(noise.as_bytes()).into_iter().filter_map(Result::err) {
            let line: usize = error.split([' ', ':']).nth(3).unwrap().parse().unwrap();
            let lines = noise.split(['\n', '\r', '\u{85}', '\u{2028}']).count();
            prop_assert!((1..=lines).contains(&line), "{}", error);
        }
    }

    #[test]
    fn brotli_gives_back_the_text_and_refuses_every_prefix(text in TEXT, copies in 0..1000_usize, cut: prop::sample::Index) {
        let text = text.repeat(copies).into_bytes();
        let compressed = compress(&text);
        prop_assert_eq!(decompress(&compressed), Ok(text));
        prop_assert!(decompress(&compressed[..cut.index(compressed.len())]).is_err());
    }
}
