//! Seeded, so a failure repeats.

use fastrand::Rng;

use super::*;
use crate::userdata::jinja;

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    " ", "  ", "\t", "\n", "\n", "\n", "\n\n", "\r\n", "\r", ": ", ":", " #", "#", "- ", "---", "...", "'", "\"", "\\",
    "|", ">", "&a", "*a", "!", "%", "@", "`", "[", "]", ",", "?", "=", "<<", "~", "null", "No", "0644", "1e3", "1:20",
    "word", "word", "/", "é", "😀", "\0", "\x1b", "\x7f", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}",
    "{", "}", "{{", "}}", "{%", "%}", "{#", "#}", "${#a}", "{{ .Go }}",
];
const TAGS: &[&str] =
    &["{{ id }}", "{{ map[\"a\"] }}", "{{- id -}}", "{% if 'a' == \"b\" %}", "{% endif %}", "{# a #}"];

fn mix(rng: &mut Rng, kinds: &[&[&str]]) -> String {
    let parts = kinds.concat();
    (0..rng.usize(..8)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

fn without_tags(rng: &mut Rng) -> String {
    std::iter::repeat_with(|| mix(rng, &[AWKWARD])).find(|text| !jinja::has_tags(text)).unwrap()
}

fn tree(rng: &mut Rng, depth: usize, text: fn(&mut Rng) -> String) -> Value {
    match rng.usize(..if depth == 0 { 4 } else { 8 }) {
        0 => [json!(null), json!(true), json!(-7), json!(0.5), json!(1e-9)][rng.usize(..5)].clone(),
        1..4 => text(rng).into(),
        4..6 => (0..rng.usize(..4)).map(|_| tree(rng, depth - 1, text)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (text(rng), tree(rng, depth - 1, text))).collect(),
    }
}

/// Files of text and of any bytes, at awkward paths.
fn files(rng: &mut Rng, count: usize) -> Vec<File> {
    let one = |n| {
        let name = without_tags(rng).replace(['/', '\0'], "");
        let bytes = if n % 5 == 0 {
            (0..rng.usize(..40)).map(|_| rng.u8(..)).collect()
        } else {
            without_tags(rng).into_bytes()
        };
        file(&format!("/{n}{name}"), bytes)
    };
    (0..count).map(one).collect()
}

#[test]
fn any_value_reads_back_from_its_yaml() {
    for seed in 0..4000 {
        let value = json!([tree(&mut Rng::with_seed(seed), 3, |rng| mix(rng, &[AWKWARD, TAGS, TAGS]))]);
        assert_eq!(decode::values(&yaml(&value)), Ok(vec![value.clone()]), "seed {seed}:\n{}", yaml(&value));
    }
    let long = json!({ "a": [{ "k".repeat(2000): { "b": "c\n" } }] });
    assert_eq!(parsed(&yaml(&long)), long);
}

#[test]
fn a_raw_block_does_not_end_inside_the_tag_that_opens_it() {
    let text = "{% raw '{% endraw %}' %} a";
    assert!(matches!(jinja::pieces(text)[..], [jinja::Piece::Text(whole)] if whole == text));
}

#[test]
fn any_bytes_in_a_file_survive_both_formats() {
    for seed in 0..100 {
        let files = files(&mut Rng::with_seed(seed), 20);
        for format in FORMATS {
            let document = parsed(&rendered(&in_format(format, json!({})), &files));
            for file in &files {
                assert_eq!(content(&document, &file.path), file.content, "seed {seed}, {format}");
            }
        }
    }
}

#[test]
fn ignition_accepts_any_files() {
    tools::validate_ignition(&rendered(
        &in_format("ignition", json!({})),
        &files(&mut Rng::with_seed(1), 300),
    ));
}

#[test]
fn any_files_commands_and_settings_survive_jinja_and_cloud_inits_reader() {
    let Some(cloud_init) = tools::CloudInit::find() else { return };
    let rng = &mut Rng::with_seed(1);
    let mut files = files(rng, 300);
    let settings: Value = (0..300).map(|_| tree(rng, 2, without_tags)).collect();
    files.push(file("/config.yaml", yaml(&settings)));
    let commands: Vec<_> = (0..500)
        .map(|_| format!("{}_{{{{ map[\"a\"] }}}}{}", without_tags(rng), without_tags(rng)))
        .filter(|command| matches!(jinja::pieces(command)[..], [_, jinja::Piece::Tag("{{ map[\"a\"] }}"), _]))
        .collect();
    assert!(commands.len() > 300);

    let document = cloud_init.read(&rendered(&json!({ "preRKE2Commands": commands }), &files));
    for file in &files {
        assert_eq!(content(&document, &file.path), file.content);
    }
    for (command, got) in commands.iter().zip(items(&document["runcmd"])) {
        assert_eq!(*got, command.replace("{{ map[\"a\"] }}", "b"));
    }
}

#[test]
fn no_additional_user_data_causes_a_panic() {
    let lines: Vec<_> = include_str!("everything.bu").lines().collect();
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut lines: Vec<_> = lines.iter().map(|line| (*line).to_owned()).collect();
        let at = rng.usize(..lines.len());
        lines[at] = format!("{}: {}", lines[at].split(':').next().unwrap(), mix(rng, &[AWKWARD, TAGS]));
        for format in FORMATS {
            if let Err(why) = try_render(&in_format(format, with_config(&lines.join("\n"))), &[]) {
                assert!(why.starts_with(USER_CONFIG), "seed {seed}: {why}");
            }
        }
    }
}
