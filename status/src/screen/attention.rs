//! What needs attention, across all sections.

use std::collections::BTreeMap;

use super::{
    Density,
    line::{Line, Style, wrap},
    words::number,
};
use crate::{
    item::{Item, State},
    report::{Report, Topic, is_echo},
};

/// From this many on, items that fail for one reason are told as one, even if their messages differ.
const CROWD: usize = 4;
const INDENT: usize = 4;

pub(super) struct Problem<'a> {
    title: Line,
    message: &'a str,
    /// How many it stands for.
    pub(super) count: usize,
}

/// Failed reads, then the worst items. Among equals, causes come before effects: a cluster before its add-ons.
pub(super) fn problems(report: &Report, are_grouped: bool) -> Vec<Problem<'_>> {
    let mut problems = Vec::new();
    let mut alike = BTreeMap::<_, Vec<&Item>>::new();
    for (topic, section) in &report.sections {
        for error in &section.errors {
            let title =
                State::Unreadable.sign().and(Style::Dim, "cannot read ").and(Style::Bold, &error.resource);
            problems.push(Problem { title, message: &error.message, count: 1 });
        }
        for item in section.items.iter().take_while(|item| item.health.state.needs_attention()) {
            if !is_echo(item) {
                let addon = (*topic == Topic::Installs).then_some(&item.name);
                alike.entry((item.health.state, *topic, addon, &item.health.reason)).or_default().push(item);
            }
        }
    }
    for ((_, topic, ..), items) in alike {
        let is_repetition = items.len() > 2 && items.iter().all(|it| it.health == items[0].health);
        let size = if are_grouped && (is_repetition || items.len() >= CROWD) { items.len() } else { 1 };
        problems.extend(items.chunks(size).map(|group| problem(topic, group[0], group.len())));
    }
    problems
}

fn problem(topic: Topic, item: &Item, count: usize) -> Problem<'_> {
    let state = item.health.state;
    let mut title = state.sign().and(Style::Dim, topic.names().1).gap(1);
    title = match topic {
        Topic::Installs | Topic::Works => {
            title.and(Style::Bold, &item.name).and(Style::Dim, " on ").and(Style::Bold, &item.namespace)
        }
        _ => title.and(Style::Bold, item.key().to_string()),
    };
    if count > 1 {
        title = title.and(Style::Plain, format!(" and {} more", number(count - 1)));
    }
    Problem {
        title: title.gap(2).and(state.style(), &item.health.reason),
        message: &item.health.message,
        count,
    }
}

pub(super) fn draw(problems: &[Problem<'_>], density: Density, width: usize) -> Vec<Line> {
    let (shown, hidden) = problems.split_at(density.problems.min(problems.len()));
    let mut lines = Vec::new();
    for Problem { title, message, .. } in shown {
        lines.push(Line::default().gap(2).then(title.clone()));
        let wrapped = wrap(message, width.saturating_sub(INDENT), density.message_lines);
        lines.extend(wrapped.into_iter().map(|text| Line::default().gap(INDENT).and(Style::Plain, text)));
    }
    if !hidden.is_empty() {
        let count = number(hidden.iter().map(|problem| problem.count).sum::<usize>());
        lines.push(Line::of(Style::Dim, format!("  … and {count} more; see --all")));
    }
    lines
}
