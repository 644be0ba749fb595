//! Watches every kind that an inventory names, on a standby too, so that a new leader lists nothing.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use super::controller::Bundles;

/// Each round reads every cached bundle, so changes are gathered for a while.
const PAUSE: Duration = Duration::from_millis(500);

/// Never returns.
pub(super) async fn keep_kinds_watched(bundles: &Bundles) {
    let mut watches = HashMap::new();
    loop {
        bundles.triggers.kinds_changed.notified().await;
        let _ = bundles.cache.progress().settled("").await;
        let mut kinds = BTreeSet::new();
        bundles.cache.for_each("", |_, bundle| {
            for kind in bundle.kinds.lines() {
                if !kinds.contains(kind) {
                    kinds.insert(kind.to_owned());
                }
            }
        });
        watches.retain(|kind, _| kinds.contains(kind));
        for line in kinds {
            // A kind that cannot be resolved is reported by its bundle's pass.
            if let Some((api_version, kind)) = line.split_once(' ').filter(|_| !watches.contains_key(&line))
                && let Ok(Some(resource)) =
                    bundles.target.cluster().discovery().resolve(api_version, kind).await
            {
                watches.insert(line, bundles.target.watch(&resource));
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
