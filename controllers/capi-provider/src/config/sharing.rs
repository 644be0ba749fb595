//! Which keys of a config Secret are whose. Pure.
//!
//! The Secret records the keys that each provider wrote. Only those are ever removed, and providers
//! that share a Secret agree from the record on whose value it holds, so they never fight.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::variables::{Wish, Wishes};

pub(super) type Data = BTreeMap<String, Vec<u8>>;

/// By the name of the CAPIProvider.
pub(super) type Claims = BTreeMap<String, Claim>;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(super) struct Claim {
    set: BTreeSet<String>,
    defaults: BTreeSet<String>,
}

impl Claim {
    /// The lower wins.
    fn rank(&self, key: &str) -> Option<usize> {
        [&self.set, &self.defaults].iter().position(|keys| keys.contains(key))
    }
}

pub(super) struct Settled {
    /// What the Secret is to hold.
    pub(super) data: Data,
    pub(super) claims: Claims,
    /// The same, but with this provider's value wherever the Secret holds another's.
    pub(super) own_view: Data,
    /// Each key that it set in vain, and who has it.
    pub(super) lost: Vec<(String, String)>,
}

/// Applies the wishes of provider `name`. Among providers, a value that was set beats a default, and then the first name wins.
pub(super) fn settle(name: &str, wishes: &Wishes, mut data: Data, mut claims: Claims) -> Settled {
    let before = claims.remove(name).unwrap_or_default();
    let holder =
        |key: &str| claims.iter().filter_map(|(other, claim)| Some((claim.rank(key)?, other.as_str()))).min();
    data.retain(|key, _| wishes.contains_key(key) || before.rank(key).is_none() || holder(key).is_some());

    let (mut claim, mut overruled, mut lost) = (Claim::default(), Data::new(), Vec::new());
    for (key, wish) in wishes {
        let (keys, value) = match (wish, data.get(key)) {
            (Wish::Default(value), _) => (&mut claim.defaults, value.clone()),
            (Wish::Set(value), _) | (Wish::Keep(Some(value)), None) => (&mut claim.set, value.clone()),
            (Wish::Keep(_), Some(value)) if before.rank(key).is_some() => (&mut claim.set, value.clone()),
            (Wish::Keep(_), _) => continue,
        };
        keys.insert(key.clone());
        match holder(key).filter(|holder| Some(*holder) < claim.rank(key).map(|rank| (rank, name))) {
            Some((_, other)) => {
                if matches!(wish, Wish::Set(_)) && data.get(key).is_some_and(|held| *held != value) {
                    lost.push((key.clone(), other.to_owned()));
                }
                overruled.insert(key.clone(), value);
            }
            None => drop(data.insert(key.clone(), value)),
        }
    }
    claims.insert(name.to_owned(), claim);
    Settled { own_view: data.clone().into_iter().chain(overruled).collect(), data, claims, lost }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn data<const N: usize>(pairs: [(&str, &str); N]) -> Data {
        pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
    }

    fn wishes<const N: usize>(pairs: [(&str, Wish); N]) -> Wishes {
        pairs.into_iter().map(|(key, wish)| (key.into(), wish)).collect()
    }

    fn set(value: &str) -> Wish {
        Wish::Set(value.into())
    }

    #[test]
    fn only_keys_that_we_wrote_are_removed() {
        let first =
            settle("p", &wishes([("A", set("1")), ("B", set("2"))]), data([("HAND", "h")]), Claims::new());
        let second = settle("p", &wishes([("B", set("3"))]), first.data, first.claims);
        assert_eq!(second.data, data([("B", "3"), ("HAND", "h")]));
    }

    #[test]
    fn an_unknown_value_keeps_the_present_one_and_does_not_claim_a_users() {
        let first = settle("p", &wishes([("OURS", set("1"))]), data([("HAND", "h")]), Claims::new());
        let blank = || Wish::Keep(Some(Vec::new()));
        let unknown =
            wishes([("OURS", blank()), ("HAND", blank()), ("NEW", blank()), ("NONE", Wish::Keep(None))]);
        let second = settle("p", &unknown, first.data, first.claims);
        assert_eq!(second.data, data([("HAND", "h"), ("NEW", ""), ("OURS", "1")]));
        assert_eq!(settle("p", &Wishes::new(), second.data, second.claims).data, data([("HAND", "h")]));
    }

    #[test]
    fn in_a_shared_secret_a_choice_beats_a_default_and_then_the_first_name_wins() {
        let of_a = wishes([("D", Wish::Default("a".into())), ("S", set("a"))]);
        let a = settle("a", &of_a, Data::new(), Claims::new());
        let b = settle("b", &wishes([("D", set("b")), ("S", set("b"))]), a.data, a.claims);
        assert_eq!(b.data, data([("D", "b"), ("S", "a")]));
        assert_eq!(b.own_view, data([("D", "b"), ("S", "b")]));
        assert_eq!(b.lost, [("S".to_owned(), "a".to_owned())]);
        assert_eq!(settle("a", &Wishes::new(), b.data.clone(), b.claims).data, b.data);
    }

    fn any_wishes() -> impl Strategy<Value = Wishes> {
        let wish = (0..4, "[xy]").prop_map(|(kind, value)| match kind {
            0 => Wish::Default(value.into()),
            1 => Wish::Set(value.into()),
            2 => Wish::Keep(Some(value.into())),
            _ => Wish::Keep(None),
        });
        prop::collection::btree_map("[A-C]", wish, 0..4)
    }

    proptest! {
        #[test]
        fn providers_that_share_a_secret_come_to_rest(
            history in prop::collection::vec(prop::collection::vec(any_wishes(), 3), 1..4)
        ) {
            let mut secret = (data([("HAND", "h")]), Claims::new());
            for all in &history {
                for round in 0..4 {
                    for (name, wishes) in ["b", "c", "a"].into_iter().zip(all) {
                        let next = settle(name, wishes, secret.0.clone(), secret.1.clone());
                        prop_assert!(round < 3 || (&next.data, &next.claims) == (&secret.0, &secret.1));
                        secret = (next.data, next.claims);
                    }
                }
            }
            prop_assert_eq!(&secret.0["HAND"], b"h");
        }
    }
}
