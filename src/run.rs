//! `fleetwright run`.

use anyhow::{Context, ensure};
use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    manager::{self, Enabled},
    options::Options,
};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    controllers::{self, Selection},
    logging::{self, LogOptions},
};

/// The work is mostly waiting for the API server, and every thread costs memory.
const MOST_THREADS: usize = 4;

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    selection: Selection,

    /// Controllers that may act on CRDs which someone else installed. Stop that other controller first
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = controllers::name)]
    take_over: Vec<String>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    log: LogOptions,
}

pub fn run(arguments: RunArguments, flags: &ArgMatches) -> anyhow::Result<()> {
    let RunArguments { selection, take_over, options, log } = arguments;
    let enable = |definition: &'static fleetwright_runtime::controller::Definition| Enabled {
        definition,
        take_over: take_over.iter().any(|name| name == definition.name),
    };
    let controllers: Vec<Enabled> = selection.enabled().into_iter().map(enable).collect();
    ensure!(
        !controllers.is_empty(),
        "--controllers leaves nothing to run; name a controller, or * for the defaults"
    );
    logging::init(&log);

    // At least two, so that one busy pass cannot hold up the Lease.
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, MOST_THREADS));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let result = runtime.block_on(async {
        let stop = stop_on_signal().context("cannot handle signals")?;
        Ok(manager::run(options, controllers, flags, stop).await?)
    });
    runtime.shutdown_background();
    result
}

/// The first SIGTERM or SIGINT stops the process in good order; a second one ends it at once.
fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let cancel = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(1);
            }
            cancel.cancel();
        }
    });
    Ok(stop)
}
