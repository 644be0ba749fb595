//! Turns the bytes of a manifest file into Kubernetes objects, as kubectl would.
//!
//! ```text
//! bytes ─ text ─┬─ json ─────────────────────────────┬─ object
//!               └─ dialect ─ syntax ─ yaml + scalar ─┘
//! ```

mod compressed;
mod dialect;
mod error;
mod json;
mod limits;
mod object;
mod scalar;
mod syntax;
mod text;
mod yaml;

#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use serde_json::Value;

pub use compressed::decompress;
pub use error::DecodeError;
use error::{Cause, Failure};
use limits::AliasBudget;
pub use limits::{
    MAX_ALIAS_BYTES, MAX_ALIAS_NODES, MAX_DEPTH, MAX_DOCUMENTS, MAX_FAILED_DOCUMENTS, MAX_TEXT_BYTES,
    MAX_TREE_BYTES,
};

/// Calls `each` once per object in `text`, in order, or once per document that fails.
///
/// Every object has a non-empty `apiVersion`, `kind` and `metadata.name`. Its `metadata.namespace`
/// is absent or a string, and its labels and annotations are absent or maps of strings. A List gives
/// all of its items or one error. Reading goes on after broken YAML and stops after broken JSON.
pub fn objects(text: &[u8], mut each: impl FnMut(Result<Value, DecodeError>)) {
    if text.len() > MAX_TEXT_BYTES {
        return each(Err(DecodeError::whole(Cause::TextTooLarge)));
    }
    let text = text::from_bytes(text);
    let mut reader =
        Reader { each: &mut each, aliases: AliasBudget::default(), seen: 0, numbered: 0, failed: 0 };
    let _ = if text.trim_start().starts_with('{') { reader.json(&text) } else { reader.yaml(&text, 1, None) };
}

/// The documents of a YAML text that holds something other than objects, such as a patch. Empty ones are left out.
pub fn values(text: &str) -> Result<Vec<Value>, DecodeError> {
    documents(text, None)
}

/// Decides what an unquoted value is, given its spelling and what kubectl would make of it.
pub type Bare = fn(&str, Value) -> Value;

/// Like [`values`], for a text that is meant for a reader other than kubectl. Keys stay as they are spelled.
pub fn values_with(text: &str, bare: Bare) -> Result<Vec<Value>, DecodeError> {
    documents(text, Some(bare))
}

fn documents(text: &str, bare: Option<Bare>) -> Result<Vec<Value>, DecodeError> {
    let mut aliases = AliasBudget::default();
    let mut values = Vec::new();
    for document in text::yaml_documents(text, 1) {
        let value = syntax::parse(&document)
            .and_then(|tree| yaml::value_with(&tree, &mut aliases, bare))
            .map_err(|failure| failure.in_document(values.len() + 1))?;
        if !value.is_null() {
            values.push(value);
        }
    }
    Ok(values)
}

/// What carries over from one document of a text to the next.
struct Reader<'a> {
    each: &'a mut dyn FnMut(Result<Value, DecodeError>),
    aliases: AliasBudget,
    seen: usize,
    /// Empty documents have no number, so that a header comment does not shift the count.
    numbered: usize,
    failed: usize,
}

impl Reader<'_> {
    fn json(&mut self, text: &str) -> ControlFlow<()> {
        for document in json::documents(text) {
            match document {
                Ok(document) => {
                    let objects = document
                        .value()
                        .and_then(|value| object::expand(value).map_err(|invalid| invalid.at(document.line)));
                    self.deliver(document.line, objects)?;
                }
                // Until two values have been read, kubectl allows that this is YAML after all.
                Err(broken) if self.seen < 2 => {
                    let failure = broken.looks_like_json().then_some(broken.failure);
                    return self.yaml(broken.rest, broken.rest_line, failure);
                }
                Err(broken) => return self.stop(broken.failure),
            }
        }
        ControlFlow::Continue(())
    }

    /// `as_json` is reported instead if the first document is not YAML either.
    fn yaml(&mut self, text: &str, first_line: usize, mut as_json: Option<Failure>) -> ControlFlow<()> {
        for document in text::yaml_documents(text, first_line) {
            let as_json = as_json.take();
            let tree = match (syntax::parse(&document), as_json) {
                (Err(failure), Some(as_json)) if !failure.cause.is_limit() => return self.stop(as_json),
                (tree, _) => tree,
            };
            let objects = tree.and_then(|tree| {
                object::expand(yaml::value(&tree, &mut self.aliases)?).map_err(|invalid| {
                    let line = tree.line_of(&invalid.path);
                    invalid.at(line)
                })
            });
            self.deliver(document.line, objects)?;
        }
        ControlFlow::Continue(())
    }

    /// `None` is an empty document.
    fn deliver(&mut self, line: usize, objects: Result<Option<Vec<Value>>, Failure>) -> ControlFlow<()> {
        self.seen += 1;
        if self.seen > MAX_DOCUMENTS {
            return self.stop(Cause::TooManyDocuments.at(line));
        }
        match objects {
            Ok(None) => {}
            Ok(Some(objects)) => {
                self.numbered += 1;
                objects.into_iter().for_each(|object| (self.each)(Ok(object)));
            }
            Err(failure) if self.failed + 1 == MAX_FAILED_DOCUMENTS => return self.stop(failure),
            Err(failure) => self.report(failure),
        }
        ControlFlow::Continue(())
    }

    fn report(&mut self, failure: Failure) {
        self.numbered += 1;
        self.failed += 1;
        (self.each)(Err(failure.in_document(self.numbered)));
    }

    fn stop(&mut self, failure: Failure) -> ControlFlow<()> {
        self.report(failure);
        ControlFlow::Break(())
    }
}
