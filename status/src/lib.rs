//! `fleetwright status`: one screen for the state of a hub.
//!
//! ```text
//! source ─▶ once (lists) ────┬─ judge ─▶ items ─▶ report ─▶ output ─┬─ screen
//!        └▶ follow (watches) ┘                                      └─ JSON
//! ```
//!
//! Only `once`, `follow` and `output` do any I/O.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod follow;
mod item;
mod judge;
mod once;
mod output;
mod report;
mod screen;
mod source;
#[cfg(test)]
mod tests;

use std::{io, path::PathBuf, process::ExitCode, time::Duration};

use fleetwright_runtime::{client::ConfigError, cluster::Cluster, duration, options::namespace_name};
use jiff::Timestamp;

use crate::{
    output::{Format, Output},
    report::Report,
    source::Scope,
};

/// The flags of `fleetwright status`.
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if nothing needs attention, 3 if something does, 4 if the rest is fine \
    but a part could not be read, and 1 if the hub cannot be reached."
)]
pub struct StatusArguments {
    /// Keep running, and show each change
    #[arg(short, long)]
    watch: bool,

    /// JSON always has every object
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Show every object and whole messages, however long that gets
    #[arg(short, long)]
    all: bool,

    /// Show only what is in this namespace [default: the whole hub]
    #[arg(short, long, value_name = "NAME", value_parser = namespace_name)]
    namespace: Option<String>,

    /// The hub's kubeconfig [default: $KUBECONFIG, ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The Lease of a manager that the chart did not install on this hub
    #[arg(long, value_name = "NAME", default_value = "fleetwright")]
    instance: String,

    /// How long to wait for each answer of the API server
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = duration::parse_positive)]
    request_timeout: Duration,
}

/// Why nothing can be shown.
#[derive(Debug, thiserror::Error)]
pub enum StatusError {
    /// The kubeconfig.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The hub.
    #[error("cannot read the hub at {0}: {1}")]
    Outage(String, String),
    /// This process.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl StatusArguments {
    /// Prints the status. With `--watch`, it returns only when nobody reads it any more.
    pub fn run(&self) -> Result<ExitCode, StatusError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(self.show());
        // A look-up of the server's name may still hang.
        runtime.shutdown_background();
        result
    }

    async fn show(&self) -> Result<ExitCode, StatusError> {
        let (hub, server) = Cluster::read_only(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        let scope = Scope {
            server,
            namespace: self.namespace.clone(),
            instance: self.instance.clone(),
            is_exhaustive: self.all || self.output == Format::Json,
        };
        let mut output = Output::new(self.output, self.all, self.watch);
        let (written, code) = if self.watch {
            (follow::follow(&hub, &scope, self.request_timeout, &mut output).await, 0)
        } else {
            // Taken first, so that slow lists cannot make a Lease look expired.
            let now = Timestamp::now();
            let listings = once::read(hub.rest(), &scope, self.request_timeout).await;
            let report = Report::new(&scope, &listings, now);
            if let Some(cause) = report.outage {
                return Err(StatusError::Outage(scope.server, cause));
            }
            let code = report.exit_code();
            (output.show(report, now), code)
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(code.into()),
        }
    }
}
