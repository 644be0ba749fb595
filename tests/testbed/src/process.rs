//! Processes and folders that end with their owner.
//!
//! Destructors do not run for a static or after SIGKILL, so each is guarded by a tiny shell that waits
//! for the end of a pipe. The kernel closes that pipe however we die.

use std::fs::{self, File};
use std::io::PipeWriter;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::wait::{PATIENCE, wait_until};

/// A shell, leading its own process group, that runs a script once nobody holds `lifeline` any more.
struct Watchdog {
    shell: Child,
    lifeline: PipeWriter,
}

impl Watchdog {
    fn start(script: &str, arguments: &[&Path]) -> Result<Self> {
        let (end, lifeline) = std::io::pipe()?;
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {script}"), "fleetwright-watchdog"])
            .args(arguments)
            .stdin(end)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start sh")?;
        Ok(Self { shell, lifeline })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

/// A private temporary folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    files: AtomicUsize,
    watchdog: Watchdog,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("fleetwright-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir().context("cannot create a temporary folder")?;
        let watchdog = Watchdog::start(r#"rm -rf -- "$1""#, &[folder.path()])?;
        Ok(Self { folder, files: AtomicUsize::new(0), watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a new file whose name ends in `name`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path().join(format!("{}-{name}", self.files.fetch_add(1, Ordering::Relaxed)));
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Starts `command` with its output going to a file in this folder. Ctrl-C does not reach it.
    pub fn spawn(&self, mut command: Command) -> Result<Process> {
        let program = PathBuf::from(command.get_program());
        let log = self.write("output.log", "")?;
        let output = File::options().append(true).open(&log)?;
        let watchdog = Watchdog::start("kill -s KILL 0", &[])?;
        let child = command
            // Holding the folder's lifeline delays its removal until the process has stopped writing.
            .stdin(self.watchdog.lifeline.try_clone()?)
            .stdout(output.try_clone()?)
            .stderr(output)
            .process_group(watchdog.shell.id().try_into()?)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Process { child: child.into(), command: command.into(), log, _watchdog: watchdog })
    }
}

/// A running program. Dropping it kills it.
pub struct Process {
    child: Mutex<Child>,
    command: Mutex<Command>,
    log: PathBuf,
    _watchdog: Watchdog,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child().id()
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends it with `signal`, until [`Self::start_again`].
    pub(crate) fn end(&self, signal: Signal) -> Result<()> {
        let mut child = self.child();
        if child.try_wait()?.is_none() {
            kill(Pid::from_raw(child.id().try_into()?), signal)?;
        }
        child.wait()?;
        Ok(())
    }

    pub(crate) fn start_again(&self) -> Result<()> {
        *self.child() = self.command.lock().unwrap_or_else(PoisonError::into_inner).spawn()?;
        Ok(())
    }

    /// Does nothing once the process has ended, since its id may be another's by then.
    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        if self.exit_status().is_none() {
            kill(Pid::from_raw(self.id().try_into()?), signal)?;
        }
        Ok(())
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child().try_wait().ok().flatten()
    }

    pub fn wait(&mut self) -> Result<ExitStatus> {
        wait_until("the process exits", PATIENCE, || self.exit_status())
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// All that it has written to stdout and stderr.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end(Signal::SIGKILL);
    }
}
