use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};

use crate::delivery::pack::{Existing, FILL_LIMIT, HARD_LIMIT, Item, pack};

type Layout = BTreeMap<u32, Vec<u64>>;

fn repack(sizes: &BTreeMap<u64, usize>, before: &Layout) -> Layout {
    let items: Vec<Item> = sizes.iter().map(|(&identity, &size)| Item { identity, size }).collect();
    let existing =
        before.iter().map(|(&index, identities)| Existing { index, identities, is_terminating: false });
    let bins = pack(&items, existing.collect()).into_iter().filter(|bin| !bin.items.is_empty());
    bins.map(|bin| (bin.index, bin.items.iter().map(|&position| items[position].identity).collect()))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn through_any_edits_each_object_is_in_one_work_and_moves_only_if_it_must(
        revisions in prop::collection::vec(prop::collection::btree_map(0..12_u64, 1..FILL_LIMIT, 0..12), 1..6),
    ) {
        let mut before = Layout::new();
        for sizes in revisions {
            let after = repack(&sizes, &before);
            let size = |objects: &[u64]| objects.iter().filter_map(|object| sizes.get(object)).sum::<usize>();
            let mut placed: Vec<u64> = after.values().flatten().copied().collect();
            placed.sort_unstable();
            prop_assert_eq!(placed, sizes.keys().copied().collect::<Vec<_>>());

            let taken: BTreeSet<u32> = before.keys().chain(after.keys()).copied().collect();
            for (index, objects) in &after {
                let old = before.get(index);
                let has_gained = objects.iter().any(|object| old.is_none_or(|old| !old.contains(object)));
                let limit = if has_gained { FILL_LIMIT } else { HARD_LIMIT };
                prop_assert!(size(objects) < limit);
                prop_assert!(old.is_some() || (0..*index).all(|lower| taken.contains(&lower)));
            }
            for (index, objects) in before.iter().filter(|(_, objects)| size(objects) < HARD_LIMIT) {
                for object in objects.iter().filter(|object| sizes.contains_key(object)) {
                    prop_assert!(after[index].contains(object));
                }
            }
            prop_assert_eq!(&repack(&sizes, &after), &after);
            before = after;
        }
    }
}
