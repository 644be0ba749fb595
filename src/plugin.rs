//! Being `kubectl fleetwright`.

use std::{env, ffi::OsString, path::Path};

/// What users type for a binary that is named `kubectl-fleetwright`. `None` under any other name.
pub fn name() -> Option<&'static str> {
    let program = env::args_os().next()?;
    (Path::new(&program).file_name()? == "kubectl-fleetwright").then_some("kubectl fleetwright")
}

/// The command line, in which a plugin's subcommand is `status` unless it names another.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = env::args_os().collect();
    let first = arguments.get(1).map(|first| first.to_string_lossy());
    let is_for_status =
        |first: &str| first.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&first);
    if name().is_some() && first.is_none_or(|first| is_for_status(&first)) {
        arguments.insert(1, "status".into());
    }
    arguments
}
