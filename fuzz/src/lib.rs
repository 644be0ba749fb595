//! Every harness. One for a private parser lies beside it, behind the feature `fuzzing`.

mod conversions;
mod manifests;

use fleetwright_runtime::fuzzing::Harness;

pub fn harnesses() -> impl Iterator<Item = &'static Harness> {
    const SHARED: &[&[Harness]] = &[
        conversions::HARNESSES,
        manifests::HARNESSES,
        &[fleetwright_apply::merge::fuzzing::POINTERS],
        fleetwright_runtime::fuzzing::HARNESSES,
    ];
    let crates = [
        SHARED,
        fleetwright_addon::HARNESSES,
        fleetwright_capi_provider::HARNESSES,
        fleetwright_resources::HARNESSES,
        fleetwright_rke2::HARNESSES,
        fleetwright_work::HARNESSES,
    ];
    crates.into_iter().flatten().copied().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seed_reaches_the_end_of_its_harness() {
        let is_refused =
            |it: &&Harness| it.seeds.is_empty() || it.seeds.iter().any(|seed| (it.check)(seed).is_none());
        assert_eq!(Vec::from_iter(harnesses().filter(is_refused).map(|it| it.name)), [""; 0]);
    }

    #[test]
    fn each_harness_has_a_name_of_its_own() {
        let names: std::collections::HashSet<_> = harnesses().map(|it| it.name).collect();
        assert_eq!(names.len(), harnesses().count());
    }
}
