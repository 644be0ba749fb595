//! The `fleetwright` binary as a child process.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::client::http_get;
use crate::leaks::{self, Lookout};
use crate::process::{Process, Scratch};
use crate::tools::isolated_command;
use crate::wait::{PATIENCE, wait_until};

/// A command line. Its home folder is empty, so it finds no kubeconfig by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Launch {
    binary: PathBuf,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
}

impl Launch {
    /// The binary without arguments.
    pub fn bare(binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), arguments: Vec::new(), environment: Vec::new() }
    }

    /// `fleetwright run`, logging JSON and listening on free loopback ports.
    pub fn run(binary: impl Into<PathBuf>, kubeconfig: &Path) -> Self {
        Self::bare(binary).args(["run", &format!("--kubeconfig={}", kubeconfig.display())]).on_loopback()
    }

    /// Overrides the bind addresses and the log format, so that [`Manager::address`] works.
    pub fn on_loopback(self) -> Self {
        self.args([
            "--log-format=json",
            "--metrics-bind-address=127.0.0.1:0",
            "--health-probe-bind-address=127.0.0.1:0",
            "--webhook-bind-address=127.0.0.1:0",
        ])
    }

    /// Adds arguments. A `--flag=value` replaces an earlier one of that flag.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for argument in arguments {
            let argument = argument.as_ref();
            if let Some((flag, _)) = argument.split_once('=').filter(|_| argument.starts_with("--")) {
                self.arguments
                    .retain(|earlier| earlier.split_once('=').is_none_or(|(other, _)| other != flag));
            }
            self.arguments.push(argument.into());
        }
        self
    }

    /// The same arguments for another subcommand.
    pub fn subcommand(mut self, name: &str) -> Self {
        self.arguments[0] = name.into();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Starts the process and waits for nothing.
    pub fn spawn(&self) -> Result<Manager> {
        let scratch = Scratch::new()?;
        let mut command = isolated_command(&self.binary);
        command.args(&self.arguments).env("HOME", scratch.path()).envs(self.environment.iter().cloned());
        let process = scratch.spawn(command)?;
        let lookout = Lookout::follow(process.log_path())?;
        Ok(Manager { process, launch: self.clone(), lookout, _scratch: scratch })
    }

    /// Starts the process and waits until `/readyz` passes.
    pub fn start(&self) -> Result<Manager> {
        let mut manager = self.spawn()?;
        manager.await_ready()?;
        Ok(manager)
    }
}

/// Dropping it kills the process and, during a panic, prints the end of its log.
pub struct Manager {
    process: Process,
    launch: Launch,
    lookout: Arc<Lookout>,
    _scratch: Scratch,
}

impl Manager {
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Its stdout and stderr.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// The lines of the log that are JSON.
    pub fn log_entries(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Where the `metrics`, `health` or `webhook` server listens; an error until it does.
    pub fn address(&self, server: &str) -> Result<SocketAddr> {
        let log = self.log();
        let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let entry = entries
            .find(|entry| entry["message"] == "listening" && entry["server"] == server)
            .with_context(|| format!("the {server} server is not listening"))?;
        Ok(entry["address"].as_str().unwrap_or_default().parse()?)
    }

    /// The status and body of a path on the health server, such as `/readyz?verbose`.
    pub fn probe(&self, path: &str) -> Result<(u16, String)> {
        Ok(http_get(&format!("http://{}{path}", self.address("health")?))?)
    }

    pub fn metrics(&self) -> Result<Metrics> {
        let (code, text) = http_get(&format!("http://{}/metrics", self.address("metrics")?))?;
        ensure!(code == 200, "/metrics answered {code}: {text}");
        Ok(Metrics { text })
    }

    /// Fails at once when the process exits.
    pub fn await_ready(&mut self) -> Result<()> {
        let waited = wait_until("the manager is ready", PATIENCE, || {
            if let Some(status) = self.exit_status() {
                return Ok(Some(status));
            }
            let (code, body) = self.probe("/readyz?verbose")?;
            ensure!(code == 200, "{body}");
            Ok(None)
        });
        match waited {
            Ok(None) => {
                self.offer_metrics();
                Ok(())
            }
            Ok(Some(status)) => bail!("the manager ended with {status}:\n{}", self.process.log_tail()),
            Err(error) => bail!("{error}\n{}", self.process.log_tail()),
        }
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::SIGCONT => self.offer_metrics(),
            // These must strike at the moment that the test chose.
            Signal::SIGKILL | Signal::SIGSTOP => self.lookout.set_metrics(None),
            _ => self.scrape_a_last_time(),
        }
        self.process.signal(signal)
    }

    fn offer_metrics(&self) {
        if leaks::is_on() {
            self.lookout.set_metrics(self.address("metrics").ok());
        }
    }

    fn scrape_a_last_time(&mut self) {
        if self.exit_status().is_none() {
            self.lookout.scrape();
        }
        self.lookout.set_metrics(None);
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    pub fn wait(&mut self) -> Result<ExitStatus> {
        self.process.wait()
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn stop(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::SIGTERM)?;
        self.wait()
    }

    /// Stops it if it still runs, then starts the same command line with a new log.
    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        *self = self.launch.start()?;
        Ok(())
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        self.scrape_a_last_time();
        if std::thread::panicking() {
            eprintln!("--- end of the log of {:?}\n{}", self.launch.arguments, self.process.log_tail());
        }
    }
}

/// One scrape, in Prometheus' text format.
pub struct Metrics {
    pub text: String,
}

impl Metrics {
    /// The sum of the samples called `name` that have all of `labels`; `None` without such a sample.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let has = |series: &str, (key, value): &(&str, &str)| {
            ['{', ','].iter().any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
        };
        (self.text.lines())
            .filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '))
            .filter(|(series, _)| series.is_empty() || series.starts_with('{'))
            .filter(|(series, _)| labels.iter().all(|label| has(series, label)))
            .filter_map(|(_, value)| value.parse::<f64>().ok())
            .reduce(|sum, value| sum + value)
    }
}
