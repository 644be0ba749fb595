//! Which objects depend on what, so that a change wakes only those that it concerns.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, Hash, RandomState},
    sync::LazyLock,
};

use parking_lot::Mutex;

use crate::Key;

/// Anything that an object may depend on, reduced to a hash that is valid within this process.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Topic(u64);

impl Topic {
    /// Equal values give equal topics.
    pub fn of(value: impl Hash) -> Self {
        Self(digest(value))
    }
}

/// A hash with a key that is random per process, so that nobody can prepare a collision.
pub fn digest(value: impl Hash) -> u64 {
    static KEYED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYED.hash_one(value)
}

/// A many-to-many index between objects and topics.
#[derive(Default)]
pub struct Links(Mutex<Index>);

#[derive(Default)]
struct Index {
    by_topic: BTreeSet<(Topic, Option<Key>)>,
    /// Most objects have a few topics, and a set would take ten times their room.
    by_key: HashMap<Key, Vec<Topic>>,
}

impl Links {
    /// Adds to the topics of `key`. Call it before reading what they stand for, or a change may be missed.
    pub fn add(&self, key: &Key, topics: impl IntoIterator<Item = Topic>) {
        let Index { by_topic, by_key } = &mut *self.0.lock();
        for topic in topics {
            if by_topic.insert((topic, Some(key.clone()))) {
                by_key.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1)).push(topic);
            }
        }
    }

    /// Replaces the topics of `key`.
    pub fn set(&self, key: &Key, topics: impl IntoIterator<Item = Topic>) {
        let topics: BTreeSet<Topic> = topics.into_iter().collect();
        let Index { by_topic, by_key } = &mut *self.0.lock();
        let before = BTreeSet::from_iter(by_key.remove(key).unwrap_or_default());
        for topic in before.difference(&topics) {
            by_topic.remove(&(*topic, Some(key.clone())));
        }
        by_topic.extend(topics.difference(&before).map(|topic| (*topic, Some(key.clone()))));
        if !topics.is_empty() {
            by_key.insert(key.clone(), Vec::from_iter(topics));
        }
    }

    /// The objects that depend on `topic`, in key order.
    pub fn get(&self, topic: Topic) -> Vec<Key> {
        let index = self.0.lock();
        // `None` sorts before every key, so it marks where the topic's range starts.
        let range = index.by_topic.range((topic, None)..).take_while(|(found, _)| *found == topic);
        range.filter_map(|(_, key)| key.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_topics_replaces_those_added_before() {
        let (links, a, b) = (Links::default(), Key::new("n", "a"), Key::new("n", "b"));
        links.add(&a, [Topic::of(1), Topic::of(2)]);
        links.set(&b, [Topic::of(2)]);
        assert_eq!(links.get(Topic::of(2)), [a.clone(), b.clone()]);

        links.set(&a, [Topic::of(1), Topic::of(3)]);
        assert_eq!(links.get(Topic::of(2)), [b]);
        assert_eq!(links.get(Topic::of(3)), std::slice::from_ref(&a));

        links.set(&a, []);
        assert_eq!(links.get(Topic::of(1)), []);
    }
}
