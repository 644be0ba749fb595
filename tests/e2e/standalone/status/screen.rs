//! One look at a hub.

use std::process::Stdio;

use super::*;

#[test]
fn the_screen_is_the_documented_one() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let text = Terminal::run(status(&stage.viewer, &[]), 100, 40).text();
    assert!(text == documented("fleetwright status", &stage.viewer), "the screen is:\n{text}");
}

#[test]
fn the_json_has_the_documented_shape() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let document = stage.run(&["-o", "json"]).document();
    let command = "fleetwright status -o json | jq '.sections |= {bundles}'";
    let example: Value = serde_json::from_str(&documented(command, &stage.viewer)).unwrap();
    let shortened = document.with(json!({"sections": null, "time": example["time"]}));
    assert_eq!(shortened.with(json!({"sections": {"bundles": document["sections"]["bundles"]}})), example);
    document["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();

    let sections = document["sections"].as_object().unwrap();
    let details = sections.iter().map(|(name, section)| (name, section["items"][0]["details"].clone()));
    let expected = json!({
        "leaders": {"holder": "fleetwright-7d9c5-x2k8q_5f1c", "version": "0.1.0", "replicas": 2, "readyReplicas": 2},
        "providers": {"type": "infrastructure", "version": "v2.9.1"},
        "controlPlanes": {"version": "v1.33.5+rke2r1", "replicas": 3, "readyReplicas": 3, "upToDateReplicas": 1},
        "clusters": {"version": "v1.33.5", "nodes": 3},
        "addons": {
            "installs": {"total": 4, "healthy": 2, "unhealthy": 0, "progressing": 1, "waiting": 1},
            "rollouts": [{
                "placement": "default/everywhere",
                "state": "progressing",
                "reason": "RollingOut",
                "message": "3 of 4 clusters admitted",
                "selected": 4,
                "failed": 0,
                "timedOut": 0,
            }],
        },
        "installs": {"waiting": false},
        "placements": {"selected": 4},
        "works": null,
        "bundles": {"class": "resources", "objects": 2},
    });
    assert_eq!(Value::from_iter(details), expected);
}

#[test]
fn the_exit_code_says_whether_something_needs_attention() {
    let stage = Stage::take();
    stage.put(&[bundle("shop/web", None)]);
    let healthy = stage.run(&[]);
    assert_eq!((healthy.code, &*healthy.stderr), (0, ""));
    assert_mentions(&healthy.stdout, &["all healthy"]);

    stage.put(&[install("oslo", "greeter", "Progressing")]);
    assert_eq!(stage.run(&[]).code, 0);
    stage.put(&[bundle("shop/web", Some("no"))]);
    assert_eq!([stage.run(&[]).code, stage.run(&["-o", "json"]).code], [3, 3]);
    assert_eq!(stage.run(&["-o", "yaml"]).code, 2);
}

#[test]
fn only_the_flag_narrows_it_to_a_namespace() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let narrowed = stage.run(&["-n", "default"]);
    assert_eq!(narrowed.code, 0, "{narrowed:?}");
    assert_mentions(&narrowed.stdout, &["namespace default", "default/hello"]);
    assert!(!narrowed.stdout.contains("shop/web") && !narrowed.stdout.contains("quito"), "{narrowed:?}");

    let whole = finish(status(&stage.viewer, &[]).env("FLEETWRIGHT_NAMESPACE", "default"));
    assert_mentions(&whole.stdout, &["shop/web", "quito"]);
}

#[test]
fn thousands_of_objects_stay_on_one_screen_with_the_problems_first() {
    let stage = Stage::take();
    let mut objects = small_fleet();
    for index in 0..1000 {
        let name = format!("edge-{index:03}");
        objects.extend([
            cluster(&name, index < 960),
            install(&name, "logging", if index == 999 { "Failed" } else { "Completed" }),
            bundle(&format!("{name}/base"), None),
        ]);
    }
    stage.put(&objects);

    let text = Terminal::run(status(&stage.viewer, &[]), 80, 24).text();
    let mut rest = text.strip_prefix("fleetwright     ✗ 43 problems").unwrap_or_else(|| panic!("{text}"));
    for part in [
        "cluster edge-960 and 40 more",
        "connection refused",
        "add-on logging on edge-999",
        "bundle shop/web",
        "Leader",
        "Providers",
        "Control planes",
        "41 failing · 963 healthy",
        "1,003/1,004",
        "1 failing · 1,001 healthy",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in its place:\n{text}")).1;
    }
    let all = stage.run(&["--all"]).stdout;
    assert_eq!(all.lines().filter(|line| line.contains("/base ")).count(), 1000);
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let stage = Stage::take();
    stage.put(&[bundle("shop/web", Some("no"))]);
    let with = |name: &str, value: &str| {
        let mut command = status(&stage.viewer, &[]);
        command.env(name, value);
        Terminal::run(command, 100, 40)
    };
    let coloured = with("NO_COLOR", "");
    let screen = coloured.screen();
    let sign = screen.cell(0, 16).unwrap();
    assert_eq!((sign.contents(), sign.fgcolor()), ("✗", vt100::Color::Idx(1)));
    for plain in [with("NO_COLOR", "1"), with("TERM", "dumb")] {
        assert!(!plain.program.written().contains('\x1b'));
        assert_eq!(plain.text(), coloured.text());
    }
    assert_eq!(stage.run(&[]).stdout, coloured.text());
}

#[test]
fn a_narrow_terminal_gets_no_line_that_wraps() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    stage.put(&[bundle("shop/wide", Some(&"集群".repeat(100)))]);
    let terminal = Terminal::run(status(&stage.viewer, &[]), 33, 30);
    let screen = terminal.screen();
    assert!((0..30).all(|row| !screen.row_wrapped(row)), "{}", terminal.text());
    assert_mentions(&terminal.text(), &["fleetwright     ✗ 3 problems", "集群", "2/4", "Bundles"]);
}

#[test]
fn text_from_the_hub_cannot_command_the_terminal() {
    const MESSAGE: &str = "one\x1b[2J\x1b[H\x1b[45mtwo\r\u{9b}Athree\x1b]0;title\x07\u{202e}four\nLeader";
    let stage = Stage::take();
    stage.put(&[bundle("shop/web", Some(MESSAGE)), provider("a/b", "core", "v1\x1b[45m\r\n")]);
    let terminal = Terminal::run(status(&stage.viewer, &[]), 100, 40);
    assert_mentions(
        &terminal.text(),
        &["fleetwright", "    one [2J [H [45mtwo Athree ]0;title four Leader\n"],
    );
    assert!(!terminal.program.written().contains("\x1b[45m"));

    let json = stage.run(&["-o", "json"]);
    assert_eq!(item(&json.document(), "bundles", "web")["message"], MESSAGE);
    for output in [json.stdout, stage.run(&["--all"]).stdout] {
        assert!(
            !output.contains(|it: char| (it.is_control() && it != '\n') || it == '\u{202e}'),
            "{output:?}"
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_exit_code() {
    let stage = Stage::take();
    stage.put(&[bundle("shop/web", Some("no"))]);
    let (output, input) = std::io::pipe().unwrap();
    drop(output);
    let finished = finish(status(&stage.viewer, &[]).stdout(Stdio::from(input)));
    assert_eq!((finished.code, &*finished.stderr), (3, ""));
}
