//! Runs the command into a pipe, or in a terminal.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};

use super::*;
use crate::support::BINARY;

/// `fleetwright status`, which inherits no variable.
pub fn status(access: &Access, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.arg("status").args(arguments).stdin(Stdio::null());
    command.env_clear().env("TERM", "xterm").env("KUBECONFIG", access.kubeconfig().unwrap());
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn document(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

/// Killed when it is dropped.
pub struct Running {
    child: Child,
    written: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let (output, input) = std::io::pipe().unwrap();
        Self::reading(command.stdout(input).spawn().unwrap(), output)
    }

    fn reading(child: Child, mut output: impl Read + Send + 'static) -> Self {
        let written = Arc::<Mutex<Vec<u8>>>::default();
        let sink = written.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, written, reader: Some(reader) }
    }

    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.written.lock().unwrap()).into_owned()
    }

    /// Those that `--watch -o json` has printed so far.
    pub fn documents(&self) -> Vec<Value> {
        let written = self.written();
        let lines = written.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Waits until the latest document passes `check`.
    #[track_caller]
    pub fn until(&self, what: &str, check: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || match self.documents().pop().unwrap_or_default() {
            latest if check(&latest) => Ok(latest),
            latest => Err(latest.to_string()),
        })
    }

    /// Waits until an item shows `state/reason`, and returns it.
    #[track_caller]
    pub fn until_verdict(&self, section: &str, name: &str, expected: &str) -> Value {
        let what = format!("{name} in {section} is {expected}");
        item(&self.until(&what, |latest| verdict(latest, section, name) == expected), section, name).clone()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A pseudo-terminal, with an emulator behind it.
pub struct Terminal {
    pub program: Running,
    master: File,
    size: (u16, u16),
}

impl Terminal {
    pub fn start(mut command: Command, columns: u16, rows: u16) -> Self {
        let master = File::from(pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device =
            rustix::fs::open(pty::ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        set_size(&master, columns, rows);
        let program = Running::reading(command.stdout(device).spawn().unwrap(), master.try_clone().unwrap());
        Self { program, master, size: (columns, rows) }
    }

    /// Returns once the command has ended and all its output is read.
    pub fn run(command: Command, columns: u16, rows: u16) -> Self {
        let mut terminal = Self::start(command, columns, rows);
        terminal.program.reader.take().unwrap().join().unwrap();
        terminal
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        set_size(&self.master, columns, rows);
        self.size = (columns, rows);
    }

    pub fn screen(&self) -> vt100::Screen {
        let (columns, rows) = self.size;
        let mut emulator = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        emulator.process(&self.program.written.lock().unwrap());
        emulator.screen().clone()
    }

    /// What a person would read there.
    pub fn text(&self) -> String {
        let rows: Vec<_> = self.screen().rows(0, self.size.0).map(|row| row.trim_end().to_owned()).collect();
        format!("{}\n", rows.join("\n").trim_end())
    }

    #[track_caller]
    pub fn until(&self, what: &str, check: impl Fn(&str) -> bool) -> String {
        eventually(what, || match self.text() {
            text if check(&text) => Ok(text),
            text => Err(text),
        })
    }
}

fn set_size(master: &File, ws_col: u16, ws_row: u16) {
    termios::tcsetwinsize(master, termios::Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
