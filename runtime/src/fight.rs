//! Slows down when somebody keeps undoing our writes.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::FIELD_MANAGER;

/// This many repairs in a row are somebody trying things out; more are a rival controller.
const FREE_REPAIRS: u32 = 10;
/// After this long without need of a repair, the count starts again.
const PEACE: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The recent repairs of one object.
#[derive(Debug)]
pub struct Repairs {
    count: u32,
    next_allowed: Instant,
}

impl Repairs {
    /// None yet.
    pub fn new(now: Instant) -> Self {
        Self { count: 0, next_allowed: now }
    }

    /// How long the next repair must wait, if at all.
    pub fn pause(&self, now: Instant) -> Option<Duration> {
        (now < self.next_allowed).then(|| self.next_allowed - now)
    }

    /// Counts one.
    pub fn record(&mut self, now: Instant) {
        self.count = if now > self.next_allowed + PEACE { 1 } else { self.count.saturating_add(1) };
        let pause = |excess| FIRST_PAUSE.saturating_mul(2u32.saturating_pow(excess)).min(LONGEST_PAUSE);
        self.next_allowed = now + self.count.checked_sub(FREE_REPAIRS).map_or(Duration::ZERO, pause);
    }
}

/// A clause that names who else last wrote an object, or its status. It may be empty, since removing a
/// field leaves no trace.
pub fn rival(object: &Value, of_status: bool) -> String {
    let writers = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let others =
        writers.filter(|it| it["manager"] != FIELD_MANAGER && (it["subresource"] == "status") == of_status);
    let last = others.max_by_key(|it| it["time"].as_str());
    last.map_or(String::new(), |it| format!(", probably by field manager {}", it["manager"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_are_free_at_first_then_ever_rarer_until_there_is_peace() {
        let mut now = Instant::now();
        let mut repairs = Repairs::new(now);
        let mut pauses = Vec::new();
        for _ in 0..21 {
            let pause = repairs.pause(now).unwrap_or_default();
            pauses.push(pause.as_secs());
            now += pause;
            repairs.record(now);
        }
        assert_eq!(pauses[..10], [0; 10]);
        assert_eq!(pauses[10..], [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);

        now += LONGEST_PAUSE + 2 * PEACE;
        repairs.record(now);
        assert_eq!(repairs.pause(now), None);
    }
}
