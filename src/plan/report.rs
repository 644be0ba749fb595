//! Decides what of a plan counts, and prints it.

use std::io::{self, Write};

use fleetwright_runtime::plan::{Change, ClusterPlan, Plan};
use serde_json::Value;

use super::{diff, secrets::Secrets};

/// The server's bookkeeping, which changes with every write.
const NOISE: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];

/// Their status is an order: it grants access, or puts workloads on clusters and takes them off.
const ACTING_BY_STATUS: [&str; 2] = ["CertificateSigningRequest", "PlacementDecision"];

const PLAIN: &str = "";
const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";

/// The exit code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    NothingToDo = 0,
    Changes = 1,
    Incomplete = 2,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Create,
    Change,
    Replace,
    Delete,
}

impl Effect {
    const ALL: [Self; 4] = [Self::Create, Self::Change, Self::Replace, Self::Delete];

    fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }

    fn style(self) -> &'static str {
        match self {
            Self::Create => "1;32",
            Self::Change => "1;33",
            Self::Replace | Self::Delete => "1;31",
        }
    }
}

struct Cluster {
    name: String,
    changes: Vec<(Effect, Change)>,
    actions: Vec<String>,
}

pub struct Report {
    /// Only those in which something would happen.
    clusters: Vec<Cluster>,
    skipped: Vec<String>,
    problems: Vec<String>,
    secrets: Secrets,
}

impl Report {
    pub fn new(Plan { clusters, skipped, problems, secret_values }: Plan, ignore_status: bool) -> Self {
        let mut secrets = Secrets::default();
        secret_values.iter().for_each(|value| secrets.add_encoded(value));
        for change in clusters.iter().flat_map(|cluster| &cluster.changes) {
            secrets.add_embedded(&change.before);
            secrets.add_embedded(&change.after);
        }
        let sift = |ClusterPlan { name, changes, actions }| {
            let changes = changes.into_iter().filter_map(|change| classify(change, ignore_status)).collect();
            Cluster { name, changes, actions }
        };
        let clusters =
            clusters.into_iter().map(sift).filter(|it| !it.changes.is_empty() || !it.actions.is_empty());
        Self { clusters: clusters.collect(), skipped, problems, secrets }
    }

    pub fn verdict(&self) -> Verdict {
        if !self.problems.is_empty() {
            Verdict::Incomplete
        } else if self.clusters.is_empty() {
            Verdict::NothingToDo
        } else {
            Verdict::Changes
        }
    }

    pub fn write(&self, out: &mut impl Write, is_coloured: bool) -> io::Result<()> {
        let mut line = |style: &str, text: &str| match printable(text) {
            text if is_coloured && style != PLAIN => writeln!(out, "\x1b[{style}m{text}\x1b[0m"),
            text => writeln!(out, "{text}"),
        };
        for Cluster { name, changes, actions } in &self.clusters {
            line(BOLD, &format!("In {name}:"))?;
            for (effect, change) in changes {
                line(PLAIN, "")?;
                line(effect.style(), &heading(*effect, change))?;
                for (style, text) in self.details(*effect, change) {
                    line(style, &text)?;
                }
            }
            for action in actions {
                line(PLAIN, "")?;
                line(Effect::Change.style(), action)?;
            }
            line(PLAIN, "")?;
        }
        for skipped in &self.skipped {
            line(PLAIN, &format!("Skipped {skipped}."))?;
        }
        line(BOLD, &self.summary())?;
        if !self.problems.is_empty() {
            line(RED, "The plan is incomplete:")?;
        }
        for problem in &self.problems {
            line(RED, &format!("  {}", self.secrets.scrub(problem)))?;
        }
        out.flush()
    }

    fn details(&self, effect: Effect, change: &Change) -> Vec<(&'static str, String)> {
        if effect == Effect::Delete {
            let finalizers = change.after["metadata"]["finalizers"].as_array().into_iter().flatten();
            let wait = |name| (PLAIN, format!("  # It then waits for finalizer {name}."));
            return finalizers.filter_map(Value::as_str).map(wait).collect();
        }
        let note =
            change.unchecked.map(|why| (YELLOW, format!("  # Not checked by the server, since {why}.")));
        let style = |sign| match sign {
            '+' => GREEN,
            '-' => RED,
            _ => PLAIN,
        };
        let lines = diff::between(&change.before, &change.after, &self.secrets);
        note.into_iter()
            .chain(lines.into_iter().map(|(sign, text)| (style(sign), format!("{sign} {text}"))))
            .collect()
    }

    fn summary(&self) -> String {
        let count =
            |effect| self.clusters.iter().flat_map(|it| &it.changes).filter(|it| it.0 == effect).count();
        let mut parts: Vec<String> = (Effect::ALL.into_iter())
            .filter(|effect| count(*effect) > 0)
            .map(|effect| format!("{} to {}", count(effect), effect.verb()))
            .collect();
        match self.clusters.iter().map(|cluster| cluster.actions.len()).sum::<usize>() {
            0 => {}
            1 => parts.push("1 other action".to_owned()),
            many => parts.push(format!("{many} other actions")),
        }
        match self.verdict() {
            Verdict::NothingToDo => "Nothing to do.".to_owned(),
            _ if parts.is_empty() => "No change was found.".to_owned(),
            _ => format!("Plan: {}. Nothing was written.", parts.join(", ")),
        }
    }
}

/// Strips what does not count. `None` if that was all.
fn classify(mut change: Change, ignore_status: bool) -> Option<(Effect, Change)> {
    let (before, after) = (&change.before["metadata"], &change.after["metadata"]);
    let effect = match (before.is_null(), after.is_null()) {
        (true, _) => Effect::Create,
        (false, true) => Effect::Delete,
        _ if before["uid"] != after["uid"] => Effect::Replace,
        _ if before["deletionTimestamp"] != after["deletionTimestamp"] => Effect::Delete,
        _ => Effect::Change,
    };
    for object in [&mut change.before, &mut change.after] {
        NOISE.iter().for_each(|field| remove(object, "/metadata", field));
        let acts_by_status = ACTING_BY_STATUS.iter().any(|kind| object["kind"] == *kind);
        if effect == Effect::Replace || (ignore_status && !acts_by_status) {
            remove(object, "", "status");
        }
        // A settled hub renews its Leases too.
        if object["apiVersion"] == "coordination.k8s.io/v1" {
            remove(object, "/spec", "renewTime");
        }
    }
    (effect == Effect::Replace || change.before != change.after).then_some((effect, change))
}

fn remove(object: &mut Value, parent: &str, field: &str) {
    if let Some(fields) = object.pointer_mut(parent).and_then(Value::as_object_mut) {
        fields.remove(field);
    }
}

fn heading(effect: Effect, change: &Change) -> String {
    let object = if change.after.is_null() { &change.before } else { &change.after };
    let [kind, namespace, name] =
        [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
            .map(|part| part.as_str().unwrap_or(""));
    let slash = if namespace.is_empty() { "" } else { "/" };
    let controllers = Vec::from_iter(change.controllers.iter().copied()).join(", ");
    let by = if controllers.is_empty() { controllers } else { format!(" ({controllers})") };
    format!("{} {kind} {namespace}{slash}{name}{by}", effect.verb())
}

/// Spells out whatever could move the cursor, start a line or reorder what is shown.
fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let is_invisible = matches!(
            character,
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
        );
        if character.is_control() || is_invisible {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(before: Value, after: Value, ignore_status: bool) -> (Verdict, String) {
        let changes = vec![Change { before, after, ..Change::default() }];
        let clusters = vec![ClusterPlan { name: "the hub".into(), changes, actions: Vec::new() }];
        let (report, mut text) =
            (Report::new(Plan { clusters, ..Plan::default() }, ignore_status), Vec::new());
        report.write(&mut text, false).unwrap();
        (report.verdict(), String::from_utf8(text).unwrap())
    }

    #[test]
    fn bookkeeping_renewals_and_an_object_that_comes_and_goes_are_nothing_to_do() {
        let lease = |n: u8| {
            let metadata = json!({"resourceVersion": n, "generation": n, "managedFields": [n]});
            json!({"apiVersion": "coordination.k8s.io/v1", "metadata": metadata, "spec": {"renewTime": n}})
        };
        let nothing = (Verdict::NothingToDo, "Nothing to do.\n".to_owned());
        assert_eq!(report(lease(1), lease(2), false), nothing);
        assert_eq!(report(Value::Null, Value::Null, false), nothing);
    }

    #[test]
    fn ignoring_the_status_hides_neither_an_approval_nor_a_choice_of_clusters() {
        let verdict = |kind: &str, ignore_status| {
            let object = |n: u8| json!({"kind": kind, "metadata": {"name": "a"}, "status": {"n": n}});
            report(object(1), object(2), ignore_status).0
        };
        assert_eq!(
            [verdict("Widget", false), verdict("Widget", true)],
            [Verdict::Changes, Verdict::NothingToDo]
        );
        assert_eq!(verdict("CertificateSigningRequest", true), Verdict::Changes);
        assert_eq!(verdict("PlacementDecision", true), Verdict::Changes);
    }

    #[test]
    fn no_name_key_or_value_can_control_the_terminal_or_forge_a_line() {
        let evil = "\u{1b}[2J\u{9b}\r\u{202e}\nNothing to do.";
        let object =
            json!({"kind": "Widget", "metadata": {"name": evil}, "data": {evil: evil, "a": "\u{7f}\u{8}"}});
        let (_, text) = report(Value::Null, object, false);
        assert!(text.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic()), "{text:?}");
        assert!(!text.contains("\nNothing to do."), "{text}");
    }
}
