//! Keeps the order in which a running container has its flags.
//!
//! The Cluster API Operator appends the flags of a map in any order. Sorting them would restart the pods
//! of a hub that we take over.

use fleetwright_apply::json::{self, items, text};
use fleetwright_runtime::client::{ApiError, Resource, Rest};
use serde_json::Value;

use super::record::Entry;

const CONTAINERS: [&str; 4] = ["spec", "template", "spec", "containers"];

pub(super) async fn keep_live_order(rest: &Rest, objects: &mut [Value]) -> Result<(), ApiError> {
    let deployments = Resource::deployments();
    for object in objects {
        let entry = Entry::naming(object);
        if !entry.is(&deployments) {
            continue;
        }
        let Some(live) = rest.get(&deployments, &entry.reference().key()).await? else { continue };
        let live: Value = live.parse()?;
        for container in json::items_mut(object, &CONTAINERS) {
            let running =
                items(json::at(&live, &CONTAINERS)).iter().find(|it| it["name"] == container["name"]);
            if let Some(running) = running.filter(|it| mean_the_same(&it["args"], &container["args"])) {
                json::set(container, &["args"], &running["args"]);
            }
        }
    }
    Ok(())
}

/// A flag may move past another flag, but not past a repeat of itself, nor may a plain word move.
fn mean_the_same(one: &Value, other: &Value) -> bool {
    let has_word =
        |arguments: &Value| items(arguments).iter().any(|it| !text(it).starts_with("--") || it == "--");
    let by_flag = |arguments: &Value| {
        let mut arguments = items(arguments).to_vec();
        arguments.sort_by_key(|argument| text(argument).split('=').next().map(str::to_owned));
        arguments
    };
    !has_word(one) && by_flag(one) == by_flag(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_different_flags_may_change_places() {
        for (one, other, is_same) in [
            ("--a=1 --b --c=3", "--c=3 --a=1 --b", true),
            ("--a=1 --b=2", "--b=2 --a=3", false),
            ("--a=1 --a=2", "--a=2 --a=1", false),
            ("--a x --b y", "--a y --b x", false),
        ] {
            assert_eq!(
                mean_the_same(&one.split(' ').collect(), &other.split(' ').collect()),
                is_same,
                "{one}"
            );
        }
    }
}
