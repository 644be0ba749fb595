//! What one text may cost. Every limit is far above real bundles.

use super::error::Cause;

/// The longest text, after decompression.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

/// The deepest nesting of mappings and lists, aliases followed. It leaves room below serde_json's
/// 128 for the list, watch event and `managedFields` that later wrap an object.
pub const MAX_DEPTH: usize = 100;

/// The most nodes that the aliases of one text may expand to, over all of its documents.
pub const MAX_ALIAS_NODES: usize = 500_000;

/// The most bytes of keys and values that the aliases of one text may expand to.
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

/// The most memory, by estimate, that the tree of one document may take.
pub const MAX_TREE_BYTES: usize = 128 << 20;

/// The most documents in one text, empty ones included.
pub const MAX_DOCUMENTS: usize = 100_000;

/// Reading stops after this many documents have failed.
pub const MAX_FAILED_DOCUMENTS: usize = 100;

/// A slot in its parent, and the allocator's overhead.
const NODE_BYTES: usize = 64;
/// A `BTreeMap` takes a whole B-tree node for its first entry.
const MAPPING_BYTES: usize = 640;

/// The estimated memory of one document's tree so far.
#[derive(Default)]
pub(super) struct TreeSize(usize);

impl TreeSize {
    pub fn add_node(&mut self, text_bytes: usize) -> Result<(), Cause> {
        self.0 += NODE_BYTES + text_bytes;
        if self.0 > MAX_TREE_BYTES { Err(Cause::TreeTooLarge) } else { Ok(()) }
    }

    pub fn add_mapping(&mut self) -> Result<(), Cause> {
        self.add_node(MAPPING_BYTES)
    }
}

/// What the aliases of one text have expanded to so far.
#[derive(Default)]
pub(super) struct AliasBudget {
    nodes: usize,
    bytes: usize,
}

impl AliasBudget {
    pub fn add_node(&mut self, text_bytes: usize) -> Result<(), Cause> {
        self.nodes += 1;
        self.bytes += text_bytes;
        if self.nodes > MAX_ALIAS_NODES || self.bytes > MAX_ALIAS_BYTES {
            return Err(Cause::AliasesTooLarge);
        }
        Ok(())
    }
}

/// Under the reserved key, a string would later be parsed with no limit on its depth.
pub(super) fn check_key(key: &str) -> Result<(), Cause> {
    if key == crate::json::RESERVED_KEY { Err(Cause::ReservedKey) } else { Ok(()) }
}

/// The depth inside a collection that has `depth` collections around it.
pub(super) fn descend(depth: usize) -> Result<usize, Cause> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Cause::TooDeep) }
}
