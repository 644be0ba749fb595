//! How states, topics and numbers are written.

use super::line::{Line, Style};
use crate::{item::State, report::Topic};

impl State {
    /// Each has a sign of its own, for those who see no colour.
    fn looks(self) -> (&'static str, &'static str, Style) {
        match self {
            Self::Failing => ("✗", "failing", Style::Red),
            Self::Unreadable => ("!", "unreadable", Style::Red),
            Self::Unknown => ("?", "unknown", Style::Yellow),
            Self::Stale => ("○", "stale", Style::Yellow),
            Self::Deleting => ("−", "deleting", Style::Magenta),
            Self::Progressing => ("◐", "progressing", Style::Blue),
            Self::Paused => ("‖", "paused", Style::Dim),
            Self::Healthy => ("✓", "healthy", Style::Green),
        }
    }

    pub(super) fn style(self) -> Style {
        self.looks().2
    }

    pub(super) fn word(self) -> &'static str {
        self.looks().1
    }

    /// With a space after it.
    pub(super) fn sign(self) -> Line {
        Line::of(self.style(), self.looks().0).gap(1)
    }
}

impl Topic {
    /// The heading, and the word for one item.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Leaders => ("Leader", "manager"),
            Self::Providers => ("Providers", "provider"),
            Self::ControlPlanes => ("Control planes", "control plane"),
            Self::Clusters => ("Clusters", "cluster"),
            Self::Addons => ("Add-ons", "add-on"),
            Self::Installs => ("Installs", "add-on"),
            Self::Placements => ("Placements", "placement"),
            Self::Works => ("Works", "work"),
            Self::Bundles => ("Bundles", "bundle"),
        }
    }
}

/// `3,500`.
pub(super) fn number(count: impl ToString) -> String {
    let mut digits = count.to_string();
    for index in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(index, ',');
    }
    digits
}

/// `1 node`, `2 nodes`.
pub(super) fn counted(count: impl ToString, noun: &str) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
