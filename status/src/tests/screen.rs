//! The layout.

use unicode_width::UnicodeWidthStr;

use super::*;
use crate::{
    output::json,
    screen::{Room, draw},
};

fn lines(report: &Report, width: Option<usize>, height: Option<usize>) -> Vec<String> {
    draw(report, Room { width, height }).iter().map(|line| line.paint(false)).collect()
}

fn random_report(random: &mut fastrand::Rng) -> Report {
    const PIECES: [&str; 12] = [
        "word",
        " ",
        "\x1b[2J",
        "\u{9b}31m",
        "\r\n",
        "\t",
        "\u{202e}",
        "集群",
        "e\u{301}",
        "🚢",
        "\x07",
        "\x7f",
    ];
    const KINDS: [(Kind, &str); 7] = [
        (Kind::Provider, "Ready"),
        (Kind::ControlPlane, "Available"),
        (Kind::Cluster, "ManagedClusterConditionAvailable"),
        (Kind::Install, "Available"),
        (Kind::Placement, "PlacementSatisfied"),
        (Kind::Work, "Applied"),
        (Kind::Bundle, "ResourcesApplied"),
    ];
    let text = |random: &mut fastrand::Rng, most: usize| -> String {
        (0..random.usize(..most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
    };
    let mut objects = vec![(Kind::Lease, lease("a/fleetwright", &text(random, 30), NOW))];
    for index in 0..random.usize(..40) {
        let (kind, condition) = KINDS[random.usize(..KINDS.len())];
        let mut object = object(&format!("n{index}/{}", text(random, 20)), "");
        let status = ["True", "False", "Unknown"][random.usize(..3)];
        object["status"] = json!({
            "installedVersion": text(random, 5),
            "conditions": [{"type": condition, "status": status, "reason": text(random, 4), "message": text(random, 80)}],
        });
        objects.push((kind, object));
    }
    report(&objects, &[])
}

fn is_obeyed(character: char) -> bool {
    character.is_control() || character == '\u{202e}'
}

#[test]
fn any_hub_fits_any_terminal_and_sends_it_no_command() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (report, width, height) = (random_report(&mut random), random.usize(1..130), random.usize(1..50));
        let lines = lines(&report, Some(width), Some(height));
        assert!((1..=height).contains(&lines.len()), "seed {seed}");
        for line in lines {
            assert!(line.width() <= width && !line.contains(is_obeyed), "seed {seed}: {line:?}");
        }
    }
}

#[test]
fn json_escapes_what_a_terminal_obeys_and_loses_nothing() {
    for seed in 0..30 {
        let report = random_report(&mut fastrand::Rng::with_seed(seed));
        let text = json(&report, Timestamp::UNIX_EPOCH, false).unwrap();
        assert!(!text.trim_end_matches('\n').contains(is_obeyed), "seed {seed}");
        let document: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(document["sections"], serde_json::to_value(&report.sections).unwrap(), "seed {seed}");
    }
}

#[test]
fn a_bar_shows_one_failure_in_a_thousand_and_is_full_only_when_all_are_healthy() {
    let row = |last: &str| {
        let install = |index| {
            let said = if index == 0 { last } else { "Available=True" };
            (Kind::Install, object(&format!("c{index}/dns"), said))
        };
        let report = report(&Vec::from_iter((0..1000).map(install)), &[]);
        lines(&report, Some(80), Some(40)).into_iter().find(|line| line.contains('█')).unwrap()
    };
    let bar = |full: usize, rest: &str| "█".repeat(full) + rest;
    assert_eq!(row("Available=True"), format!("  ✓ dns  {}  1,000/1,000", bar(20, "")));
    assert_eq!(row("Available=False"), format!("  ✗ dns  {}  999/1,000  1 unhealthy", bar(19, "▚")));
    assert_eq!(row("Configured=False"), format!("  ◐ dns  {}  999/1,000  1 waiting", bar(19, "░")));
}

#[test]
fn a_crowd_that_fails_alike_leaves_room_for_other_problems() {
    let bundle = |name: &str, said: &str| (Kind::Bundle, object(&format!("n/{name}"), said));
    let mut objects: Vec<_> = (10..60)
        .map(|index| bundle(&format!("a{index}"), "ResourcesApplied=False/ApplyFailed: no"))
        .collect();
    objects.push(bundle("z", "ResourcesApplied=False/DecodingFailed: line 3"));
    objects.push((Kind::Lease, lease("a/fleetwright", "pod_1", NOW)));
    let report = report(&objects, &[]);
    let expected = [
        "fleetwright     ✗ 51 problems · hub:6443",
        "",
        "Needs attention",
        "  ✗ bundle n/a10 and 49 more  ApplyFailed",
        "    no",
        "  ✗ bundle n/z  DecodingFailed",
        "    line 3",
    ];
    assert_eq!(lines(&report, Some(80), Some(40))[..7], expected);
    assert_eq!(lines(&report, None, None).iter().filter(|line| line.contains("✗ bundle ")).count(), 51);
}
