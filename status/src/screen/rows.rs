//! The row of one item.

use super::{
    line::{Line, Style},
    words::{counted, number},
};
use crate::{
    item::{Details, Health, Installs, Item, State},
    report::is_echo,
};

/// Its name, three columns of details, and a note.
pub(super) fn cells(item: &Item, width: usize) -> Vec<Line> {
    let name = Line::of(Style::Plain, item.key().to_string()).fit((width / 2).max(20));
    let [first, second, third] = details(item, width);
    vec![item.health.state.sign().then(name), first, second, third, note(item)]
}

fn details(item: &Item, width: usize) -> [Line; 3] {
    let (plain, dim) = (|text: String| Line::of(Style::Plain, text), |text: &str| Line::of(Style::Dim, text));
    let version = |version: &Option<String>| plain(version.clone().unwrap_or_default());
    let ready = |ready: u64, wanted: u64| plain(format!("{ready}/{wanted} ready"));
    let none = Line::default;
    match &item.details {
        Details::Leader { holder, version: release, replicas, ready_replicas } => {
            // An identity is the pod's name and a number.
            let pod = holder.as_deref().map(|holder| holder.rsplit_once('_').map_or(holder, |(pod, _)| pod));
            let replicas = ready_replicas.zip(*replicas).map(|(have, wanted)| ready(have, wanted));
            [version(release), replicas.unwrap_or_default(), dim(pod.unwrap_or(""))]
        }
        Details::Provider { r#type, version: installed } => [version(installed), dim(r#type), none()],
        Details::ControlPlane { version: lowest, replicas, ready_replicas, .. } => {
            [version(lowest), ready(*ready_replicas, *replicas), none()]
        }
        Details::Cluster { version: kubernetes, nodes } => [
            version(kubernetes),
            plain(nodes.map(|nodes| counted(nodes, "node")).unwrap_or_default()),
            none(),
        ],
        Details::Addon { installs, .. } if installs.total == 0 => [dim("no clusters"), none(), none()],
        Details::Addon { installs, .. } => {
            let share = format!("{}/{}", number(installs.healthy), number(installs.total));
            [bar(installs, (width / 4).clamp(8, 24)), plain(share), none()]
        }
        Details::Placement { selected } => [plain(counted(selected, "cluster")), none(), none()],
        Details::Bundle { objects, .. } => [plain(counted(objects, "object")), none(), none()],
        _ => [none(), none(), none()],
    }
}

fn note(item: &Item) -> Line {
    let Health { state, reason, message } = &item.health;
    if let Details::Addon { installs, .. } = &item.details
        && installs.healthy < installs.total
        && (*state == State::Progressing || is_echo(item))
    {
        let parts = segments(installs).into_iter().skip(1).filter(|(count, ..)| *count > 0);
        return Line::list(
            parts.map(|(count, word, _, style)| Line::of(style, format!("{} {word}", number(count)))),
        );
    }
    match state {
        State::Healthy => Line::of(Style::Dim, message),
        // Its message is at the top of the screen.
        _ if state.needs_attention() => Line::of(state.style(), reason),
        State::Progressing => Line::of(state.style(), reason).gap(2).and(Style::Dim, message),
        _ => Line::of(state.style(), state.word()).gap(2).and(Style::Dim, message),
    }
}

fn segments(installs: &Installs) -> [(u64, &'static str, &'static str, Style); 4] {
    [
        (installs.healthy, "healthy", "█", Style::Green),
        (installs.unhealthy, "unhealthy", "▚", Style::Red),
        (installs.progressing, "progressing", "▒", Style::Blue),
        (installs.waiting, "waiting", "░", Style::Dim),
    ]
}

/// Any segment with a cluster in it gets a cell, so one failure in thousands shows, and a full bar means done.
fn bar(installs: &Installs, length: usize) -> Line {
    let (segments, length) = (segments(installs), length as u64);
    let share = |count: u64| (count * length / installs.total).max(count.min(1));
    let mut cells = segments.map(|(count, ..)| share(count));
    let largest = (0..cells.len()).max_by_key(|index| segments[*index].0).unwrap_or(0);
    cells[largest] = (cells[largest] + length).saturating_sub(cells.iter().sum());
    let drawn = segments.into_iter().zip(cells);
    drawn.fold(Line::default(), |bar, ((.., cell, style), count)| bar.and(style, cell.repeat(count as usize)))
}
