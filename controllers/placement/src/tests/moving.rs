use std::collections::{BTreeMap, HashSet};

use proptest::prelude::*;

use super::seeded;
use crate::{
    layout::Page,
    moves::{Present, Step, plan},
    objects::GroupLabels,
};

const NAMES: [&str; 9] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];

type Stored = BTreeMap<String, Present<'static>>;

fn page(number: usize, group: usize, clusters: Vec<&'static str>) -> Page<'static> {
    Page {
        name: number.to_string(),
        group: GroupLabels { index: group.to_string(), name: String::new() },
        clusters,
    }
}

fn store(pages: &[Page<'static>]) -> Stored {
    pages.iter().map(|page| (page.name.clone(), Present { page: page.clone(), is_marked: true })).collect()
}

fn steps(stored: &Stored, wanted: &[Page<'static>]) -> Vec<Step<'static>> {
    let mut spares = (0..).map(|number| format!("spare-{number}")).filter(|name| !stored.contains_key(name));
    plan(&Vec::from_iter(stored.values().cloned()), wanted, || spares.next().unwrap())
}

fn apply(stored: &mut Stored, step: Step<'static>) {
    match step {
        Step::Create(name, group) => {
            let page = Page { name: name.clone(), group, clusters: Vec::new() };
            assert_eq!(stored.insert(name, Present { page, is_marked: true }), None);
        }
        Step::Mark(name, group) => stored.get_mut(&name).unwrap().page.group = group,
        Step::List(name, clusters) => stored.get_mut(&name).unwrap().page.clusters = clusters,
        Step::Delete(name) => assert!(stored.remove(&name).unwrap().page.clusters.is_empty()),
    }
}

fn listings(stored: &Stored) -> HashSet<(&'static str, GroupLabels)> {
    stored
        .values()
        .flat_map(|it| it.page.clusters.iter().map(|name| (*name, it.page.group.clone())))
        .collect()
}

fn clusters(stored: &Stored) -> HashSet<&'static str> {
    listings(stored).into_iter().map(|(name, _)| name).collect()
}

/// Some of the clusters, in any order, in decisions of up to three.
fn layouts() -> impl Strategy<Value = Vec<Page<'static>>> {
    let names = prop::sample::subsequence(NAMES.to_vec(), 0..=NAMES.len()).prop_shuffle();
    (names, 1..4usize, prop::collection::vec(0..3usize, NAMES.len())).prop_map(|(names, size, groups)| {
        names.chunks(size).enumerate().map(|(at, part)| page(at, groups[at], part.to_vec())).collect()
    })
}

#[test]
fn a_shift_either_way_costs_one_write_for_each_decision() {
    let pages = |names: &[&'static str]| {
        Vec::from_iter(names.chunks(3).enumerate().map(|(at, part)| page(at, 0, part.to_vec())))
    };
    let (all, fewer) = (pages(&NAMES), pages(&NAMES[1..]));
    let order = |from, to| Vec::from_iter(steps(&store(from), to).iter().map(|it| it.decision().to_owned()));
    assert_eq!(order(&fewer, &all), ["2", "1", "0"]);
    assert_eq!(order(&all, &fewer), ["0", "1", "2"]);
    assert_eq!(order(&all, &all), [""; 0]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_write_hides_or_misplaces_a_cluster_even_after_an_interruption(
        before in layouts(),
        abandoned in layouts(),
        wanted in layouts(),
        done in 0..12usize,
    ) {
        let (mut stored, end) = (store(&before), store(&wanted));
        steps(&stored, &abandoned).into_iter().take(done).for_each(|step| apply(&mut stored, step));
        let staying = &clusters(&stored) & &clusters(&end);
        let allowed = &listings(&stored) | &listings(&end);
        for step in steps(&stored, &wanted) {
            apply(&mut stored, step);
            prop_assert!(staying.is_subset(&clusters(&stored)));
            prop_assert!(listings(&stored).is_subset(&allowed));
            prop_assert!(stored.values().all(|it| it.page.clusters.len() <= 3));
        }
        prop_assert_eq!(stored, end);
    }
}
