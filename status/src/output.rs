//! Writes reports to a terminal or a pipe.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use jiff::Timestamp;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    termios::tcgetwinsize,
};
use serde::Serialize;

use crate::{
    report::Report,
    screen::{self, Line, Room, is_unprintable},
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const HOME: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[2K";
const CLEAR_BELOW: &str = "\x1b[J";

/// What counts as one screen where there is none.
const USUAL_HEIGHT: usize = 50;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

pub(crate) struct Output {
    format: Format,
    shows_all: bool,
    is_watch: bool,
    has_colour: bool,
    /// It sets no mode of the terminal, so however the process ends, there is nothing to undo.
    redraws: bool,
    last: Option<(Report, Room, Vec<Line>)>,
}

impl Output {
    pub(crate) fn new(format: Format, shows_all: bool, is_watch: bool) -> Self {
        let is_capable = io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb");
        let has_colour = is_capable && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        // What is higher than the screen cannot be drawn over.
        let redraws = is_capable && is_watch && format == Format::Text && !shows_all;
        Self { format, shows_all, is_watch, has_colour, redraws, last: None }
    }

    /// Fills the screen until the first report.
    pub(crate) fn announce(&self, server: &str) -> io::Result<()> {
        if self.redraws { write(&format!("{CLEAR_SCREEN}Reading {server}…\n")) } else { Ok(()) }
    }

    /// Writes nothing if it would look like the last one.
    pub(crate) fn show(&mut self, report: Report, now: Timestamp) -> io::Result<()> {
        let room = self.room();
        let is_json = self.format == Format::Json;
        if self.last.as_ref().is_some_and(|last| last.0 == report && (is_json || last.1 == room)) {
            return Ok(());
        }
        let lines = if is_json { Vec::new() } else { screen::draw(&report, room) };
        if is_json {
            write(&json(&report, now, !self.is_watch)?)?;
        } else if self.last.as_ref().is_none_or(|last| last.2 != lines || last.1 != room) {
            write(&self.frame(&lines, now))?;
        }
        self.last = Some((report, room, lines));
        Ok(())
    }

    fn room(&self) -> Room {
        let size = tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_row > 0 && size.ws_col > 0);
        // The last line is the prompt's, or the cursor's.
        let height = size.map_or(USUAL_HEIGHT, |size| usize::from(size.ws_row - 1).max(1));
        Room { width: size.map(|size| size.ws_col.into()), height: (!self.shows_all).then_some(height) }
    }

    fn frame(&self, lines: &[Line], now: Timestamp) -> String {
        let (before, each, after) = match (self.redraws, self.is_watch) {
            (true, _) => (HOME.to_owned(), CLEAR_LINE, CLEAR_BELOW),
            (_, true) => (format!("--- {now:.0}\n"), "", ""),
            _ => (String::new(), "", ""),
        };
        let body: String =
            lines.iter().map(|line| format!("{each}{}\n", line.paint(self.has_colour))).collect();
        format!("{before}{body}{after}")
    }
}

/// Whether the pipe or terminal is closed. On a quiet hub, no write would find that out.
pub(crate) fn is_abandoned() -> bool {
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

pub(crate) fn json(report: &Report, now: Timestamp, is_pretty: bool) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Document<'a> {
        version: u8,
        time: String,
        #[serde(flatten)]
        report: &'a Report,
    }
    let document = Document { version: 1, time: format!("{now:.0}"), report };
    let text =
        if is_pretty { serde_json::to_string_pretty(&document) } else { serde_json::to_string(&document) }?;
    // JSON escapes only the first 32 control characters, and terminals obey others too.
    let mut safe = String::with_capacity(text.len() + 1);
    for character in text.chars() {
        if character != '\n' && is_unprintable(character) {
            safe.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(character);
        }
    }
    Ok(safe + "\n")
}
