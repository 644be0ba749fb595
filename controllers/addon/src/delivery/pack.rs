//! Spreads objects over works.
//!
//! The agent deletes an object that leaves a work, so an object moves only if it must.

use std::{cmp::Reverse, collections::HashMap};

/// A work is filled to less than this, which leaves its objects room to grow.
pub(super) const FILL_LIMIT: usize = 409_600;
/// The hub's webhook refuses a work with this many bytes of manifests.
pub(super) const HARD_LIMIT: usize = 512_000;

/// An object to deliver.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub(super) identity: u64,
    pub(super) size: usize,
}

/// A work that exists.
pub(super) struct Existing<'a> {
    pub(super) index: u32,
    pub(super) identities: &'a [u64],
    pub(super) is_terminating: bool,
}

/// A work as it should be. One without items is to go.
#[derive(Debug, PartialEq)]
pub(super) struct Bin {
    pub(super) index: u32,
    /// Positions in the list of items.
    pub(super) items: Vec<usize>,
    size: usize,
    is_open: bool,
}

/// A terminating work keeps its index and its objects until it has gone, and takes no more.
pub(super) fn pack(items: &[Item], mut existing: Vec<Existing<'_>>) -> Vec<Bin> {
    let mut unplaced: HashMap<u64, usize> =
        items.iter().enumerate().map(|(position, item)| (item.identity, position)).collect();
    existing.sort_by_key(|work| (work.is_terminating, work.index));
    let mut bins = Vec::new();
    for work in existing {
        let mut bin = Bin { index: work.index, items: Vec::new(), size: 0, is_open: !work.is_terminating };
        for identity in work.identities {
            let Some(&position) = unplaced.get(identity) else { continue };
            if bin.items.is_empty() || bin.size + items[position].size < HARD_LIMIT {
                unplaced.remove(identity);
                bin.items.push(position);
                bin.size += items[position].size;
            }
        }
        bins.push(bin);
    }

    let mut unplaced: Vec<usize> = unplaced.into_values().collect();
    unplaced.sort_by_key(|&position| (Reverse(items[position].size), position));
    for position in unplaced {
        let size = items[position].size;
        let fits = |bin: &&mut Bin| bin.is_open && (bin.items.is_empty() || bin.size + size < FILL_LIMIT);
        if let Some(bin) = bins.iter_mut().filter(fits).min_by_key(|bin| (bin.size, bin.index)) {
            bin.items.push(position);
            bin.size += size;
        } else {
            let index = (0..u32::MAX).find(|index| bins.iter().all(|bin| bin.index != *index));
            bins.push(Bin { index: index.unwrap_or(u32::MAX), items: vec![position], size, is_open: true });
        }
    }
    bins.sort_by_key(|bin| bin.index);
    bins
}
