//! `fleetwright plan`.
//!
//! ```text
//! runtime's plan ─▶ report ─▶ diff ─▶ lines ─▶ secrets
//! ```

mod diff;
mod lines;
mod report;
mod secrets;

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::{Arg, ArgMatches, Args};
use fleetwright_runtime::{
    duration,
    manager::{self, Planned},
    options::Switch,
    text::one_line,
};

use self::report::{Report, Verdict};
use crate::{logging, run::RunArguments};

/// How the flags of `run` begin that mean nothing here.
const UNUSED_FLAGS: [&str; 7] =
    ["take-over", "instance", "shutdown-", "metrics-", "health-", "leader-elect", "webhook-"];

#[derive(Args)]
pub struct PlanArguments {
    /// Leave out changes to the status of objects
    #[arg(long, switch(false))]
    ignore_status: bool,

    /// How long the controllers may take to come to rest
    #[arg(long = "timeout", value_name = "DURATION", default_value = "5m", value_parser = duration::parse_positive)]
    patience: Duration,

    #[command(flatten)]
    run: RunArguments,
}

/// They are still accepted, so that a manager's arguments can be pasted.
pub fn hide_unused(flag: Arg) -> Arg {
    let is_unused = flag.get_long().is_some_and(|name| UNUSED_FLAGS.iter().any(|it| name.starts_with(it)));
    if is_unused { flag.hide(true) } else { flag }
}

/// An error must not exit with 1, which means that there are changes.
pub fn run(arguments: PlanArguments, flags: &ArgMatches) -> ExitCode {
    let verdict = print_plan(arguments, flags).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {}", one_line(&format!("{error:#}"), 4000));
        Verdict::Incomplete
    });
    ExitCode::from(verdict as u8)
}

fn print_plan(arguments: PlanArguments, flags: &ArgMatches) -> anyhow::Result<Verdict> {
    let PlanArguments { ignore_status, patience, run: RunArguments { selection, options, log, .. } } =
        arguments;
    let planned = |definition: &'static fleetwright_runtime::controller::Definition| Planned {
        definition,
        is_optional: definition.on_by_default && !selection.names(definition.name),
    };
    let controllers: Vec<Planned> = selection.enabled().into_iter().map(planned).collect();
    ensure!(
        !controllers.is_empty(),
        "--controllers leaves nothing to plan; name a controller, or * for the defaults"
    );
    // The controllers log what they would do as if they had done it.
    logging::init_only_for_debugging(&log);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the event loop")?;
    let plan = runtime.block_on(manager::plan(options, &controllers, flags, patience));
    runtime.shutdown_background();

    let report = Report::new(plan?, ignore_status);
    let is_coloured =
        io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    match report.write(&mut io::BufWriter::new(io::stdout().lock()), is_coloured) {
        // As in `fleetwright plan | head`.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot print the plan")
        }
        _ => Ok(report.verdict()),
    }
}
