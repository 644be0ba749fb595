//! Agreement with kubectl itself is tested in `tests/e2e/yaml_parity.rs`.

mod errors;
mod limits;
mod properties;
mod reading;

use serde_json::Value;

/// Three lines that start an object.
const HEAD: &str = "apiVersion: v1\nkind: Example\nmetadata: {name: a}\n";
/// The same as JSON members.
const JSON: &str = r#""apiVersion":"v1","kind":"Example","metadata":{"name":"a"}"#;

fn decode_bytes(text: &[u8]) -> Vec<Result<Value, String>> {
    let mut results = Vec::new();
    super::objects(text, |result| results.push(result.map_err(|error| error.to_string())));
    results
}

/// Fills in `HEAD` and `JSON`.
fn decode(text: &str) -> Vec<Result<Value, String>> {
    decode_bytes(text.replace("HEAD", HEAD).replace("JSON", JSON).as_bytes())
}

#[track_caller]
fn only(text: &str) -> Result<Value, String> {
    let mut results = decode(text);
    assert_eq!(results.len(), 1, "{results:?}");
    results.remove(0)
}

/// Each object's name, or the place of each error.
fn outline(text: &str) -> Vec<String> {
    let describe = |result: Result<Value, String>| match result {
        Ok(object) => object["metadata"]["name"].as_str().unwrap().to_owned(),
        Err(error) => error.split(':').next().unwrap().to_owned(),
    };
    decode(text).into_iter().map(describe).collect()
}

fn compress(text: &[u8]) -> Vec<u8> {
    compress_with(text, brotli::enc::BrotliEncoderParams { quality: 1, ..Default::default() })
}

fn compress_with(mut text: &[u8], settings: brotli::enc::BrotliEncoderParams) -> Vec<u8> {
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut text, &mut compressed, &settings).unwrap();
    compressed
}
