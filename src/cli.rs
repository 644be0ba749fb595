//! The command line.

use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory, Parser, error::ErrorKind};
use fleetwright_runtime::{admission::Withdrawal, text::one_line};

use crate::{controllers, crds::CrdsArguments, plugin, run::RunArguments};

/// One controller manager for the hub of a Kubernetes fleet
#[derive(Parser)]
#[command(name = "fleetwright", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run the controllers
    #[command(
        after_help = "Each flag is also a variable: --log-level is FLEETWRIGHT_LOG_LEVEL. The flag wins."
    )]
    Run(Box<RunArguments>),
    /// Show the state of the hub on one screen
    Status(fleetwright_status::StatusArguments),
    /// Print the CRDs of the enabled controllers, as YAML
    Crds(CrdsArguments),
    /// Show what the controllers would create, change or delete, and write nothing
    #[command(
        mut_args = crate::plan::hide_unused,
        after_help = "Takes every flag of `run`. Exits with 0 if there is nothing to do, 1 if there is, and 2 if \
                      the plan is incomplete."
    )]
    Plan(Box<crate::plan::PlanArguments>),
    /// Remove the admission webhooks of a manager that has stopped for good
    Withdraw(Withdrawal),
    /// Print a shell's completion script
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

/// The whole command line, with each controller's flags.
pub fn command() -> Command {
    let complete = |command: Command| {
        let add_flags = |command: Command, controller: &fleetwright_runtime::controller::Definition| {
            (controller.flags)(command.next_help_heading(format!("Controller {}", controller.name)))
        };
        // The comment on a struct of flags would replace it.
        let about = command.get_about().cloned().unwrap_or_default();
        match command.get_name() {
            "run" | "plan" => controllers::ALL.iter().fold(command, add_flags).about(about).long_about(None),
            _ => command,
        }
        .args_override_self(true)
        .mut_args(with_variable)
    };
    let command = Cli::command().bin_name(plugin::name().unwrap_or("fleetwright")).mut_subcommands(complete);
    // That variable names the manager's own namespace, and would hide the rest of the hub.
    command.mut_subcommand("status", |status| status.mut_arg("namespace", |arg| arg.env(None)))
}

fn with_variable(arg: Arg) -> Arg {
    let Some(flag) = arg.get_long() else { return arg };
    let variable = format!("FLEETWRIGHT_{}", flag.to_uppercase().replace('-', "_"));
    // Templates often render an unset value as an empty variable.
    if std::env::var_os(&variable).is_some_and(|value| value.is_empty()) {
        arg
    } else {
        arg.env(variable).hide_env(true)
    }
}

/// Prints help, or a mistake on one line.
pub fn report(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let _ = error.print();
    } else {
        let text = error.to_string();
        let paragraphs =
            text.split("\n\n").filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
        let parts: Vec<String> =
            paragraphs.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        let command = plugin::name().map(|name| format!("{name} ")).unwrap_or_default();
        eprintln!("{}; see {command}--help", one_line(&parts.join("; "), 2000));
    }
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_flags_collide() {
        super::command().debug_assert();
    }

    #[test]
    fn the_flags_of_controllers_leave_each_subcommand_its_description() {
        let about = |name| super::command().find_subcommand(name).unwrap().get_about().unwrap().to_string();
        assert_eq!(about("run"), "Run the controllers");
        assert!(about("plan").starts_with("Show what the controllers would"));
    }
}
