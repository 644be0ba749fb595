use proptest::{prelude::*, strategy::Strategy as _, test_runner::RngSeed};

use super::{Strategy, strategy::Amount, *};

const MINUTE: Duration = Duration::from_secs(60);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn strategy(pace: Pace, max_failures: usize) -> Strategy {
    Strategy {
        pace,
        max_failures: Amount::Count(max_failures),
        deadline: Some(MINUTE),
        soak: Duration::ZERO,
        canaries: Vec::new(),
    }
}

fn window(size: usize) -> Pace {
    Pace::Window(Amount::Count(size))
}

/// Groups are separated by spaces, and a `!` before one makes it mandatory. A cluster waits (`w`), is
/// in flight (`i`), has failed (`f`), timed out (`t`) or completed (`c`), or is absent (`a`).
fn fleet(text: &str) -> Vec<Member> {
    let state = |letter| match letter {
        'w' => State::ToApply,
        'i' | 'f' => State::InFlight { since: at(90), failed: letter == 'f' },
        't' => State::InFlight { since: at(0), failed: false },
        'c' => State::Completed { since: at(90) },
        _ => State::Absent,
    };
    let members = text.split(' ').zip(0..).flat_map(|(letters, group)| {
        let is_canary = letters.starts_with('!');
        letters.trim_start_matches('!').chars().map(move |letter| Member {
            group,
            is_canary,
            state: state(letter),
        })
    });
    members.collect()
}

/// Admitted is `+`, waiting `-`, and waiting for the canaries `?`.
fn turns(strategy: &Strategy, text: &str) -> String {
    let members = fleet(text);
    let sign = |turn: &Turn| match turn {
        Turn::Current => '.',
        Turn::Admit => '+',
        Turn::Wait => '-',
        Turn::WaitForCanary => '?',
    };
    decide(strategy, &members, members.len(), at(100)).turns.iter().map(sign).collect()
}

#[test]
fn all_admits_everything_whatever_has_failed() {
    assert_eq!(turns(&strategy(Pace::All, 0), "!wf wtw"), "+.+.+");
}

#[test]
fn a_window_slides_by_name_and_counts_later_clusters_first() {
    let quarter = strategy(Pace::Window(Amount::Percent(25)), 0);
    assert_eq!(turns(&quarter, "wwwwwwwwww"), "+++-------");
    assert_eq!(turns(&quarter, "ciiwwwwwww"), "...+------");
    assert_eq!(turns(&strategy(window(1), 0), "wccci"), "-....");
    assert_eq!(turns(&strategy(window(2), 0), "wwf"), "--.");
}

#[test]
fn a_tolerated_timeout_frees_its_slot() {
    assert_eq!(turns(&strategy(window(1), 0), "tww"), ".--");
    assert_eq!(turns(&strategy(window(1), 1), "tww"), ".+-");
}

#[test]
fn mandatory_groups_go_first_and_tolerate_nothing_but_do_not_stop_the_window_afterwards() {
    let lenient = strategy(window(2), 9);
    assert_eq!(turns(&lenient, "ww !www !w"), "??+++?");
    assert_eq!(turns(&lenient, "ww !ct"), "??..");
    assert_eq!(turns(&lenient, "ww !ca"), "??..");
    assert_eq!(turns(&lenient, "itww !cc"), "..+-..");
}

#[test]
fn a_group_opens_when_the_one_before_has_none_active_or_missing() {
    let per_group = strategy(Pace::PerGroup, 1);
    for (fleet, expected) in
        [("ww w", "++-"), ("ci w", "..-"), ("ca w", "..-"), ("ti w", "..-"), ("tc w", "..+"), ("tt w", "..-")]
    {
        assert_eq!(turns(&per_group, fleet), expected, "{fleet}");
    }
}

#[test]
fn a_soak_holds_the_slot_and_says_when_to_look_again() {
    let soaking = Strategy { soak: MINUTE, ..strategy(window(1), 0) };
    let decision = decide(&soaking, &fleet("cw"), 2, at(149));
    assert_eq!((decision.turns[1], decision.recheck), (Turn::Wait, Some(at(150))));
    assert_eq!(decide(&soaking, &fleet("cw"), 2, at(150)).turns[1], Turn::Admit);
}

#[test]
fn percentages_round_up_exactly_and_amounts_stop_at_the_whole() {
    assert_eq!([Amount::Percent(7).of(100), Amount::Percent(1).of(101), Amount::Count(9).of(5)], [7, 2, 5]);
}

fn any_strategy() -> impl proptest::strategy::Strategy<Value = Strategy> {
    let pace = prop_oneof![(1..5usize).prop_map(window), Just(Pace::PerGroup)];
    (pace, 0..3usize, 0..2u32)
        .prop_map(|(pace, failures, soak)| Strategy { soak: soak * MINUTE, ..strategy(pace, failures) })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// At each step some admitted clusters are written, and some complete, fail or hang.
    #[test]
    fn the_window_is_never_exceeded_canaries_lead_and_a_restart_changes_nothing(
        strategy in any_strategy(),
        groups in prop::collection::vec(0..4i32, 1..20),
        fates in prop::collection::vec(prop::collection::vec(0..20u8, 20), 40),
    ) {
        let mut members: Vec<_> = groups.iter().map(|&group| Member { group, is_canary: group == 2, state: State::ToApply }).collect();
        for (fates, step) in fates.iter().zip(0..) {
            let now = at(step * 20);
            let decision = decide(&strategy, &members, members.len(), now);
            for (member, turn) in members.iter_mut().zip(&decision.turns) {
                member.state = if *turn == Turn::Admit { State::Granted { since: now } } else { member.state };
            }
            let count = |is: &dyn Fn(&Member, Standing) -> bool| {
                members.iter().filter(|member| is(member, stand(member.state, &strategy, now, &mut None))).count()
            };
            if let Pace::Window(Amount::Count(size)) = strategy.pace {
                prop_assert!(count(&|member, standing| !member.is_canary && standing.is_active()) <= size);
            }
            if count(&|member, standing| member.is_canary && standing != Standing::Done) > 0 {
                prop_assert_eq!(count(&|member, standing| !member.is_canary && standing != Standing::Waiting), 0);
            }

            // A restart forgets the grants that were not written. It must make the same ones again.
            let forget = |member: &Member| Member { state: if matches!(member.state, State::Granted { .. }) { State::ToApply } else { member.state }, ..*member };
            let restarted = decide(&strategy, &members.iter().map(forget).collect::<Vec<_>>(), members.len(), now);
            if !restarted.is_halted {
                let granted: Vec<_> = members.iter().map(|member| matches!(member.state, State::Granted { .. })).collect();
                prop_assert_eq!(restarted.turns.iter().map(|turn| *turn == Turn::Admit).collect::<Vec<_>>(), granted);
            }

            for (member, fate) in members.iter_mut().zip(fates) {
                member.state = match (member.state, fate) {
                    (State::Granted { .. }, 0..15) => State::InFlight { since: now, failed: false },
                    (State::InFlight { since, failed: false }, 0..12) if now < since + MINUTE => State::Completed { since: now },
                    // Grants that are not written are renewed, so that only the clusters' own deadlines pass.
                    (State::Granted { .. }, _) => State::Granted { since: now },
                    (State::InFlight { since, .. }, 19) => State::InFlight { since, failed: true },
                    (state, _) => state,
                };
            }
        }
    }
}
