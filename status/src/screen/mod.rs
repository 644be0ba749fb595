//! Lays a report out on one screen. Pure.

mod attention;
mod line;
mod rows;
mod words;

pub(crate) use self::line::{Line, is_unprintable};
use self::{
    attention::Problem,
    line::{Style, table, wrap},
    words::{counted, number},
};
use crate::{
    item::{Details, State},
    report::{Report, Section, Topic},
};

/// `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Room {
    pub(crate) width: Option<usize>,
    pub(crate) height: Option<usize>,
}

/// How much is shown.
#[derive(Clone, Copy, PartialEq)]
struct Density {
    problems: usize,
    message_lines: usize,
    /// Of each section.
    rows: usize,
    is_spaced: bool,
}

const fn density(problems: usize, message_lines: usize, rows: usize, is_spaced: bool) -> Density {
    Density { problems, message_lines, rows, is_spaced }
}

const EVERYTHING: Density = density(usize::MAX, usize::MAX, usize::MAX, true);
/// The first that fits is used.
const DENSITIES: [Density; 11] = [
    density(10, 3, 10, true),
    density(8, 2, 6, true),
    density(6, 2, 4, true),
    density(5, 2, 3, true),
    density(5, 1, 2, true),
    density(4, 1, 2, false),
    density(6, 2, 0, false),
    density(4, 1, 0, false),
    density(3, 1, 0, false),
    density(2, 1, 0, false),
    density(1, 1, 0, false),
];
/// The leader and the bars are worth more than other rows.
const FEWEST_MAIN_ROWS: usize = 3;
const HEADING_WIDTH: usize = 16;

pub(crate) fn draw(report: &Report, room: Room) -> Vec<Line> {
    let (width, height) = (room.width.unwrap_or(usize::MAX), room.height.unwrap_or(usize::MAX));
    let problems = attention::problems(report, room.height.is_some());
    let mut lines = Vec::new();
    for density in room.height.map_or(&[EVERYTHING][..], |_| &DENSITIES[..]) {
        lines = lay_out(report, &problems, *density, width);
        if lines.len() <= height {
            break;
        }
    }
    lines.into_iter().take(height).map(|line| line.fit(width)).collect()
}

fn lay_out(report: &Report, problems: &[Problem<'_>], density: Density, width: usize) -> Vec<Line> {
    let mut blocks = vec![header(report, problems, width)];
    if !problems.is_empty() {
        let heading = Line::of(Style::Bold, "Needs attention");
        blocks.push([vec![heading], attention::draw(problems, density, width)].concat());
    }
    blocks.extend(report.sections.iter().filter_map(|(topic, it)| section(*topic, it, density, width)));
    if density.is_spaced { blocks.join(&Line::default()) } else { blocks.concat() }
}

fn header(report: &Report, problems: &[Problem<'_>], width: usize) -> Vec<Line> {
    let say = |state: State, text: &str| state.sign().and(state.style(), text);
    let verdict = match (problems.iter().map(|problem| problem.count).sum::<usize>(), report.state) {
        _ if report.outage.is_some() => say(State::Failing, "no connection"),
        (0, _) if report.sections.values().all(|section| section.items.is_empty()) => {
            Line::of(Style::Dim, "nothing here")
        }
        (0, State::Healthy) => say(State::Healthy, "all healthy"),
        (0, state) => say(state, "nothing is failing"),
        (count, _) => say(State::Failing, &counted(count, "problem")),
    };
    let namespace = report.namespace.iter().map(|namespace| format!("namespace {namespace}"));
    let places = namespace.chain([report.server.clone()]).map(|place| Line::of(Style::Dim, place));
    let title = Line::of(Style::Bold, format!("{:HEADING_WIDTH$}", "fleetwright"));
    let mut lines = vec![title.then(Line::list([verdict].into_iter().chain(places)))];
    if let Some(cause) = &report.outage {
        let text = format!("{cause}. Retrying; below is what was last seen.");
        lines.extend(wrap(&text, width, 3).into_iter().map(|text| Line::of(Style::Red, text)));
    }
    lines
}

fn section(topic: Topic, section: &Section, density: Density, width: usize) -> Option<Vec<Line>> {
    // These are means to an add-on's end, and speak only when there is something to say.
    let is_quiet = matches!(topic, Topic::Installs | Topic::Placements | Topic::Works);
    let is_healthy = |state| state == State::Healthy;
    let listed = match density == EVERYTHING {
        false if topic == Topic::Installs => 0,
        false if is_quiet => section.items.partition_point(|item| !is_healthy(item.health.state)),
        _ => section.items.len(),
    };
    if is_quiet && listed == 0 && section.errors.is_empty() {
        return None;
    }
    let most = match topic {
        Topic::Leaders | Topic::Addons => density.rows.max(FEWEST_MAIN_ROWS),
        _ => density.rows,
    };
    // A last row takes no more room than saying that there is one.
    let shown = if most > 0 && listed - most.min(listed) <= 1 { listed } else { most };
    let mut lines = vec![heading(topic, section)];
    lines.extend(table(section.items.iter().take(shown).map(|item| rows::cells(item, width)).collect()));
    if 0 < shown && shown < listed {
        lines.push(Line::of(Style::Dim, format!("  … and {} more", number(listed - shown))));
    }
    Some(lines)
}

fn heading(topic: Topic, section: &Section) -> Line {
    let counts = section.counts.iter().filter(|(_, count)| **count > 0).map(|(state, count)| {
        let style = if *state == State::Healthy { Style::Dim } else { state.style() };
        Line::of(style, format!("{} {}", number(count), state.word()))
    });
    let mut parts: Vec<Line> =
        counts.filter(|_| topic != Topic::Leaders || section.items.len() > 1).collect();
    let nodes = section.items.iter().filter_map(|item| match item.details {
        Details::Cluster { nodes, .. } => nodes,
        _ => None,
    });
    parts.extend(nodes.reduce(u64::saturating_add).map(|nodes| Line::of(Style::Dim, counted(nodes, "node"))));
    match (section.errors.is_empty(), section.items.is_empty()) {
        (false, true) => parts.push(Line::of(Style::Red, "cannot be read")),
        (false, false) => parts.insert(0, Line::of(Style::Red, "incomplete")),
        (true, true) => parts.push(Line::of(Style::Dim, "none")),
        (true, false) => {}
    }
    Line::of(Style::Bold, format!("{:HEADING_WIDTH$}", topic.names().0)).then(Line::list(parts))
}
