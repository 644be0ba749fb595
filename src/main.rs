//! The `fleetwright` command.

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cli;
mod controllers;
mod crds;
mod logging;
mod plan;
mod plugin;
mod run;
mod withdraw;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{ArgMatches, FromArgMatches};
use fleetwright_runtime::text::one_line;

use crate::cli::{Cli, Subcommand};

/// JSON means many small allocations, on which the system's allocator spends a fifth of our time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = match cli::command().try_get_matches_from(plugin::arguments()) {
        Ok(matches) => matches,
        Err(error) => return cli::report(&error),
    };
    match execute(&matches) {
        Ok(code) => code,
        // As in `fleetwright crds | head`.
        Err(error)
            if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {}", one_line(&format!("{error:#}"), 4000));
            ExitCode::FAILURE
        }
    }
}

fn execute(matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let flags = matches.subcommand().map_or(matches, |(_, flags)| flags);
    let output = match Cli::from_arg_matches(matches)?.command {
        Subcommand::Run(arguments) => return run::run(*arguments, flags).map(|()| ExitCode::SUCCESS),
        Subcommand::Status(arguments) => return Ok(arguments.run()?),
        Subcommand::Crds(arguments) => crds::render(&arguments)?.into_bytes(),
        Subcommand::Plan(arguments) => return Ok(plan::run(*arguments, flags)),
        Subcommand::Withdraw(withdrawal) => withdraw::run(&withdrawal)?.into_bytes(),
        Subcommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli::command(), "fleetwright", &mut script);
            script
        }
    };
    io::stdout().write_all(&output)?;
    Ok(ExitCode::SUCCESS)
}
