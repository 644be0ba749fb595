//! Arithmetic on times that users and servers send, so it saturates.

use std::time::Duration;

use jiff::Timestamp;

/// `duration` after `time`, or the end of time.
pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// How long it is from `start` to `end`, or zero if that is not later.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    start.duration_until(end).try_into().unwrap_or_default()
}

/// How long it is until `time`, or zero once it has come.
pub fn until(time: Timestamp) -> Duration {
    between(Timestamp::now(), time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_overflows_and_no_wait_is_negative() {
        let (start, minute) = (Timestamp::UNIX_EPOCH, Duration::from_mins(1));
        assert_eq!(between(start, after(start, minute)), minute);
        assert_eq!(between(after(start, minute), start), Duration::ZERO);
        assert_eq!(after(start, Duration::MAX), Timestamp::MAX);
        assert_eq!(until(Timestamp::MIN), Duration::ZERO);
    }
}
