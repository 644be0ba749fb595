//! Counts each add-on's installs.

use std::collections::BTreeMap;

use fleetwright_runtime::Key;

use crate::{
    item::{Details, Health, Installs, Item, State},
    source::{Kind, Listings},
};

pub(super) const INSTALLS_UNHEALTHY: &str = "InstallsUnhealthy";

pub(super) fn addons(listings: &Listings) -> Vec<Item> {
    let mut addons: BTreeMap<&str, Item> =
        listings.items(Kind::Addon).map(|addon| (addon.name.as_str(), addon.clone())).collect();
    for install in listings.items(Kind::Install) {
        // The ClusterManagementAddOn may be missing, out of scope or forbidden.
        let addon = addons.entry(&install.name).or_insert_with(|| {
            let details = Details::Addon { installs: Installs::default(), rollouts: Vec::new() };
            Item::new(&Key::new("", &install.name), Health::fine(), details)
        });
        let Details::Addon { installs, .. } = &mut addon.details else { continue };
        installs.total += 1;
        *match (install.health.state, &install.details) {
            (State::Healthy, _) => &mut installs.healthy,
            (state, _) if state.needs_attention() => &mut installs.unhealthy,
            (State::Stale, _) | (State::Progressing, Details::Install { waiting: true }) => {
                &mut installs.waiting
            }
            _ => &mut installs.progressing,
        } += 1;
    }
    if listings.is_read(Kind::Install) {
        addons.values_mut().for_each(await_selected);
    }
    addons.values_mut().for_each(follow_installs);
    addons.into_values().collect()
}

/// A selected cluster may have no install yet. Placements may overlap, so only the largest is certain.
fn await_selected(addon: &mut Item) {
    let Details::Addon { installs, rollouts } = &mut addon.details else { return };
    let selected = rollouts.iter().filter_map(|rollout| rollout.selected).max().unwrap_or(0);
    let missing = selected.saturating_sub(installs.total);
    installs.total += missing;
    installs.waiting += missing;
}

fn follow_installs(addon: &mut Item) {
    let Details::Addon { installs: Installs { total, healthy, unhealthy, .. }, .. } = addon.details else {
        return;
    };
    let state = addon.health.state;
    if unhealthy > 0 && !state.needs_attention() && state != State::Deleting {
        addon.health =
            State::Failing.because(INSTALLS_UNHEALTHY, format!("on {unhealthy} of {total} clusters"));
    } else if healthy < total && state == State::Healthy {
        addon.health = State::Progressing
            .because("InstallsProgressing", format!("on {} of {total} clusters", total - healthy));
    }
}
