//! The lines in which two objects differ, under the lines that they are nested in.

use std::collections::HashSet;

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{
    lines::{Line, Lines},
    secrets::{HIDDEN, Secrets},
};

/// Each line with its sign: `-`, `+` or a space.
pub fn between(before: &Value, after: &Value, secrets: &Secrets) -> Vec<(char, String)> {
    let (old, new) = (Lines::of(before, secrets), Lines::of(after, secrets));
    let steps = capture_diff_slices(Algorithm::Patience, &old.lines, &new.lines);
    let steps: Vec<_> = steps.iter().map(|step| step.as_tag_tuple()).collect();
    let changed = || steps.iter().filter(|(tag, ..)| *tag != DiffTag::Equal);
    let around_old = ancestors(&old, changed().flat_map(|(_, removed, _)| removed.clone()));
    let around_new = ancestors(&new, changed().flat_map(|(_, _, added)| added.clone()));
    // What a secret replaces is the earlier secret, which no Secret has any more.
    let secret_places: HashSet<u64> =
        new.lines.iter().filter(|line| line.hidden.is_some()).map(|line| line.place).collect();

    let text = |line: &Line, is_hidden: bool| match line.value.as_str() {
        "" => line.label.trim_end().to_owned(),
        _ if is_hidden => format!("{}{HIDDEN}", line.label),
        value => format!("{}{value}", line.label),
    };
    let mut shown = Vec::new();
    for (tag, removed, added) in steps.iter().cloned() {
        if tag == DiffTag::Equal {
            let context =
                removed.zip(added).filter(|(a, b)| around_old.contains(a) || around_new.contains(b));
            shown.extend(context.map(|(index, _)| (' ', text(&old.lines[index], false))));
            continue;
        }
        shown.extend(
            old.lines[removed].iter().map(|line| ('-', text(line, secret_places.contains(&line.place)))),
        );
        shown.extend(new.lines[added].iter().map(|line| ('+', text(line, false))));
    }
    shown
}

fn ancestors(lines: &Lines, changed: impl Iterator<Item = usize>) -> HashSet<usize> {
    let parent = |index: &usize| lines.parents[*index];
    changed.flat_map(|index| std::iter::successors(parent(&index), parent)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn diff(shape: impl Fn(&str) -> Value) -> String {
        let mut secrets = Secrets::default();
        secrets.add_encoded("bmV3LXZhbHVl");
        let lines = between(&shape("old-value"), &shape("new-value"), &secrets);
        Vec::from_iter(lines.iter().map(|(sign, text)| format!("{sign}{text}"))).join("\n")
    }

    #[test]
    fn a_change_is_shown_under_its_parents_and_the_name_of_its_item() {
        let pod = |image: &str| {
            let containers =
                json!([{"name": "a", "image": "x"}, {"args": ["1"], "name": "b", "image": &image[..3]}]);
            json!({"kind": "Pod", "spec": {"containers": containers, "hostname": "h"}})
        };
        assert_eq!(diff(pod), " spec:\n   containers:\n     - name: b\n-      image: old\n+      image: new");
    }

    #[test]
    fn a_long_text_differs_by_line() {
        let map = |value: &str| json!({"data": {"file": format!("a\n{}\nc\n", &value[..3])}});
        assert_eq!(diff(map), " data:\n   file: |\n-    old\n+    new");
    }

    #[test]
    fn a_secret_shows_which_keys_change_and_no_value() {
        let secret = |value: &str| json!({"kind": "Secret", "data": {"same": "x", "key": &value[..3]}});
        assert_eq!(diff(secret), " data:\n-  key: (hidden)\n+  key: (hidden)");
    }

    #[test]
    fn neither_the_old_nor_the_new_secret_shows_wherever_it_is() {
        let shapes: [fn(&str) -> Value; 6] = [
            |it| json!({"spec": {"manifests": [{"kind": "Secret", "stringData": {"key": &it[..3]}}]}}),
            |it| json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": &it[..3]}}),
            |it| json!({"manifests": [{"resourceMeta": {"kind": "Secret"}, "statusFeedback": {"values": [&it[..3]]}}]}),
            |it| json!({"data": {"manifest": format!("kind: Secret\ndata: {}", &it[..3])}}),
            |it| json!({"env": [{"name": "TOKEN", "value": it}], "args": [format!("--token={it}")]}),
            |it| json!({"data": {"file": format!("a\npassword = {it}\n")}}),
        ];
        for shape in shapes {
            let shown = diff(shape);
            assert!(
                shown.matches(HIDDEN).count() >= 2 && !shown.contains("old") && !shown.contains("new"),
                "{shown}"
            );
        }
    }
}
