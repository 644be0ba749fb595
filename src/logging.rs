//! The log, on standard error.

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub struct LogOptions {
    /// The format of the log [default: text on a terminal, else json]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    log_format: Option<Format>,

    /// The least severe level to log
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: LogLevel,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    Error,
}

pub fn init(options: &LogOptions) {
    let level = match options.log_level {
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Info => Level::INFO,
        LogLevel::Warn => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
    // Only our own crates: the libraries log requests and responses, which may hold Secrets.
    let registry = tracing_subscriber::registry().with(Targets::new().with_target("fleetwright", level));
    let terminal = io::stderr().is_terminal();
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match options.log_format.unwrap_or(if terminal { Format::Text } else { Format::Json }) {
        Format::Text if terminal => registry.with(layer).init(),
        Format::Text => registry.with(layer.with_ansi(false)).init(),
        Format::Json => registry.with(layer.json().flatten_event(true).with_span_list(false)).init(),
    }
    log_panics();
}

/// At any level but `debug`, nothing is logged.
pub fn init_only_for_debugging(options: &LogOptions) {
    if matches!(options.log_level, LogLevel::Debug) { init(options) } else { log_panics() }
}

/// A panic's message may quote the data that caused it, so only its place is logged.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("panic at {}", panic.location().map(ToString::to_string).unwrap_or_default());
    }));
}
