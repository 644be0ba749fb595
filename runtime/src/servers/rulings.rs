//! Remembers what the hub said about callers, and rations new questions. No I/O and no clock.

use std::{collections::HashMap, time::Duration};

use tokio::time::Instant;

use crate::rate::{Allowance, Rate};

const ALLOWED_FOR: Duration = Duration::from_secs(60);
const REFUSED_FOR: Duration = Duration::from_secs(5);
/// How long after it was last allowed a caller still counts as known.
const KNOWN_FOR: Duration = Duration::from_mins(15);
/// Far more than the refusals that `REVIEWS` lets pile up, so they cannot crowd out those allowed.
const CAPACITY: usize = 1024;
const REVIEWS: Rate = Rate { burst: 20, interval: Duration::from_millis(200) };

/// A digest of a token and of what its bearer asks for.
pub(super) type Question = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ruling {
    Allowed,
    Unauthenticated,
    Forbidden,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Answer(Ruling),
    Review,
    TooMany,
}

pub(super) struct Rulings {
    given: HashMap<Question, (Ruling, Instant)>,
    /// They have an allowance of their own, so that a flood of bad tokens stops no scraper.
    known: Allowance,
    strangers: Allowance,
}

impl Rulings {
    pub(super) fn new(now: Instant) -> Self {
        Self { given: HashMap::new(), known: Allowance(now), strangers: Allowance(now) }
    }

    pub(super) fn step(&mut self, question: &Question, now: Instant) -> Step {
        let allowance = match self.given.get(question).map(|(ruling, at)| (*ruling, now - *at)) {
            Some((Ruling::Allowed, age)) if age < ALLOWED_FOR => return Step::Answer(Ruling::Allowed),
            Some((Ruling::Allowed, age)) if age < KNOWN_FOR => &mut self.known,
            Some((refusal, age)) if age < REFUSED_FOR => return Step::Answer(refusal),
            _ => &mut self.strangers,
        };
        allowance.take(REVIEWS, now).map_or(Step::TooMany, |()| Step::Review)
    }

    pub(super) fn remember(&mut self, question: Question, ruling: Ruling, now: Instant) {
        self.given.remove(&question);
        self.given.retain(|_, (ruling, at)| {
            now - *at < if *ruling == Ruling::Allowed { KNOWN_FOR } else { REFUSED_FOR }
        });
        if self.given.len() < CAPACITY {
            self.given.insert(question, (ruling, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(number: usize) -> Question {
        std::array::from_fn(|index| number.to_le_bytes().get(index).copied().unwrap_or(0))
    }

    #[test]
    fn a_ruling_stands_for_a_while_and_is_then_reviewed() {
        for (ruling, seconds) in [(Ruling::Allowed, 60), (Ruling::Forbidden, 5), (Ruling::Unauthenticated, 5)]
        {
            let now = Instant::now();
            let (mut rulings, end) = (Rulings::new(now), now + Duration::from_secs(seconds));
            rulings.remember(question(0), ruling, now);
            assert_eq!(rulings.step(&question(0), end - Duration::from_millis(1)), Step::Answer(ruling));
            assert_eq!(rulings.step(&question(1), now), Step::Review);
            assert_eq!(rulings.step(&question(0), end), Step::Review);
        }
    }

    #[test]
    fn a_flood_of_strangers_is_rationed_and_does_not_shut_out_a_known_caller() {
        let start = Instant::now();
        let (mut rulings, mut reviews) = (Rulings::new(start), 0);
        rulings.remember(question(0), Ruling::Allowed, start);
        let mut now = start;
        for stranger in 1..=12_000 {
            now += Duration::from_millis(10);
            if rulings.step(&question(stranger), now) == Step::Review {
                rulings.remember(question(stranger), Ruling::Unauthenticated, now);
                reviews += 1;
            }
        }
        assert_eq!(reviews, 20 + 120 * 5 - 1);
        assert_eq!(rulings.step(&question(1), now), Step::TooMany);
        assert_eq!(rulings.step(&question(0), now), Step::Review);
    }

    #[test]
    fn memory_is_bounded_and_a_full_one_still_takes_a_revocation() {
        let now = Instant::now();
        let mut rulings = Rulings::new(now);
        (0..CAPACITY + 10).for_each(|number| rulings.remember(question(number), Ruling::Allowed, now));
        rulings.remember(question(0), Ruling::Forbidden, now);
        assert_eq!(rulings.given.len(), CAPACITY);
        assert_eq!(rulings.step(&question(0), now), Step::Answer(Ruling::Forbidden));
    }
}
