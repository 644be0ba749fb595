//! `fleetwright withdraw`.

use anyhow::Context;
use fleetwright_runtime::admission::Withdrawal;

/// A line for each configuration that went.
pub fn run(withdrawal: &Withdrawal) -> anyhow::Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let withdrawn = runtime.context("cannot start the event loop")?.block_on(withdrawal.run())?;
    if withdrawn.is_empty() {
        return Ok("no webhooks of this --instance and --namespace are registered\n".to_owned());
    }
    Ok(withdrawn.iter().map(|subject| format!("withdrew {subject}\n")).collect())
}
