//! Errors that say where and why, but hold no text from the input: manifests come from Secrets.

use std::fmt;

use super::limits::{
    MAX_ALIAS_BYTES, MAX_ALIAS_NODES, MAX_DEPTH, MAX_DOCUMENTS, MAX_TEXT_BYTES, MAX_TREE_BYTES,
};

/// Why a text, or one document in it, could not be read. Safe to log and to show in a status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    /// Document and line, both from 1.
    place: Option<(usize, usize)>,
    cause: Cause,
}

impl DecodeError {
    pub(super) fn whole(cause: Cause) -> Self {
        Self { place: None, cause }
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((document, line)) = self.place {
            write!(f, "document {document}, line {line}: ")?;
        }
        self.cause.fmt(f)
    }
}

impl std::error::Error for DecodeError {}

/// A cause on a line of the whole text.
#[derive(Debug)]
pub(super) struct Failure {
    pub line: usize,
    pub cause: Cause,
}

impl Failure {
    pub fn in_document(self, document: usize) -> DecodeError {
        DecodeError { place: Some((document, self.line)), cause: self.cause }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("not valid brotli data; compress the value, or drop .br from the name of its key")]
    NotBrotli,
    #[error("the brotli data is cut short")]
    BrotliTruncated,
    #[error("more bytes follow the end of the brotli data; compress the text as one stream")]
    BrotliTrailing,

    #[error("the text is larger than {} MiB; split it over several keys", MAX_TEXT_BYTES >> 20)]
    TextTooLarge,
    #[error("the text has more than {MAX_DOCUMENTS} documents; split it over several keys")]
    TooManyDocuments,
    #[error("mappings and lists are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the document needs more than {} MiB of memory; split it into several", MAX_TREE_BYTES >> 20)]
    TreeTooLarge,
    #[error("aliases expand to more than {MAX_ALIAS_NODES} nodes or {} MiB", MAX_ALIAS_BYTES >> 20)]
    AliasesTooLarge,

    /// One of serde_json's fixed phrases.
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("invalid YAML: {0}")]
    Yaml(&'static str),
    #[error("only a comment may follow --- on its line; move the rest down, or indent it if it is text")]
    Separator,
    #[error("a second value follows the first; check the indentation, or put a --- line between them")]
    SecondValue,
    #[error("--- separates documents only after a line feed; save the text with LF or CRLF line ends")]
    LineEnds,
    #[error("directives are not supported; remove the lines that start with %")]
    Directive,
    #[error("a control character is not allowed here; escape it inside double quotes")]
    ControlCharacter,
    #[error("an alias has no anchor earlier in this document; quote a value that starts with *")]
    UnknownAnchor,
    #[error("an alias points at a value that contains it")]
    AliasCycle,
    #[error("a merge key (<<) needs a mapping, or a list of mappings")]
    Merge,
    #[error("a key is a mapping or a list; quote it, or render the template if it is one")]
    CollectionKey,
    #[error("a key is null or an integer above 63 bits; quote it")]
    ScalarKey,
    #[error("{}", crate::json::REFUSAL)]
    ReservedKey,
    #[error("JSON has no infinity or not-a-number; quote the value")]
    NotFinite,
    #[error("a value does not fit its explicit tag")]
    Tag,

    /// The field is made of our own names and of list indexes.
    #[error("{field} {problem}")]
    Field { field: String, problem: &'static str },
}

impl Cause {
    pub fn at(self, line: usize) -> Failure {
        Failure { line, cause: self }
    }

    pub fn is_limit(&self) -> bool {
        matches!(self, Self::TooDeep | Self::TreeTooLarge)
    }
}
