//! `--watch`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;

#[test]
fn it_follows_changes_and_an_expiring_lease_without_another_request() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let (audit, user) = (stage.hub.audit(), &stage.viewer.user);
    let began = audit.mark();
    let watch = Running::start(status(&stage.viewer, &["--watch", "-o", "json"]));
    watch.until("the hub is read", |latest| latest["complete"] == true);
    eventually("each kind is watched", || {
        let requests = audit.requests(user, began).unwrap();
        let watches = requests.iter().filter(|it| it.verb == "watch" && it.code.is_none());
        watches.map(|it| &it.resource).collect::<BTreeSet<_>>().len() == KINDS.len()
    });

    let mark = audit.mark();
    stage.put(&[bundle("shop/web", None)]);
    watch.until_verdict("bundles", "web", "healthy/");
    Live::new(stage.hub.client(), &cluster("quito", false)).delete();
    watch.until("the cluster is gone", |latest| item(latest, "clusters", "quito").is_null());
    stage.put(&[lease(2)]);
    watch.until_verdict("leaders", "fleetwright", "failing/LeaseExpired");
    let requests: Vec<_> = audit.requests(user, mark).unwrap().iter().map(ToString::to_string).collect();
    assert!(requests.is_empty(), "{requests:#?}");

    let documents: Vec<_> = watch.documents().iter().map(|it| it.with(json!({"time": null}))).collect();
    assert!(documents.windows(2).all(|pair| pair[0] != pair[1]), "a document was repeated");
}

#[test]
fn a_terminal_is_drawn_over_and_follows_its_size() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let fresh = |columns, rows| Terminal::run(status(&stage.viewer, &[]), columns, rows).text();
    let mut terminal = Terminal::start(status(&stage.viewer, &["--watch"]), 100, 40);
    let expected = fresh(100, 40);
    terminal.until("it shows the hub", |text| text == expected);

    stage.put(&[bundle("shop/web", None), cluster("quito", true)]);
    let expected = fresh(100, 40);
    assert_mentions(&expected, &["nothing is failing"]);
    terminal.until("nothing is left of the longer screen", |text| text == expected);

    terminal.resize(50, 15);
    let expected = fresh(50, 15);
    terminal.until("it fits again", |text| text == expected);
    let screen = terminal.screen();
    assert!(!screen.hide_cursor() && !screen.alternate_screen(), "Ctrl-C would leave a mode behind");
}

#[test]
fn an_outage_is_shown_over_what_was_last_seen_and_then_made_up_for() {
    let stage = Stage::take();
    stage.put(&[bundle("shop/web", None)]);
    let network = Proxy::start(stage.viewer.server).unwrap();
    let terminal = Terminal::start(status(&stage.viewer.via(network.address()), &["--watch"]), 100, 40);
    terminal.until("it shows the hub", |text| text.contains("all healthy"));

    network.cut();
    terminal
        .until("it shows the outage", |text| text.contains("no connection") && text.contains("✓ shop/web"));
    stage.put(&[bundle("shop/web", Some("changed meanwhile"))]);
    network.restore();
    terminal.until("it has caught up", |text| {
        text.contains("✗ 1 problem ") && text.contains("changed meanwhile")
    });
}

#[test]
fn a_pipe_gets_plain_screens_and_its_closing_ends_the_watch() {
    let stage = Stage::take();
    let mut child = status(&stage.viewer, &["--watch"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let screen: Vec<_> = lines.take_while(|line| !line.starts_with("Bundles")).collect();
    assert!(screen[0].starts_with("--- 2") && !screen.concat().contains('\x1b'), "{screen:?}");
    eventually("it ends", || child.try_wait().unwrap());
    assert!(child.wait().unwrap().success());
}
