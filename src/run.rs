//! `fleetwright run`.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    manager::{self, Enabled},
    options::Options,
};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use crate::{
    controllers::{self, Selection},
    logging::{self, LogOptions},
};

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub selection: Selection,

    /// Controllers that may act on CRDs which someone else installed. Stop that other controller first
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = controllers::name)]
    take_over: Vec<String>,

    #[command(flatten)]
    pub options: Options,

    #[command(flatten)]
    pub log: LogOptions,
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

    // The controllers mostly wait for the API server, so a second thread would add only hand-overs.
    // The Lease and the servers stay on this thread, where no backlog can delay them.
    let work = Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("controllers")
        .thread_keep_alive(Duration::from_secs(1))
        .enable_all()
        .build();
    let work = work.context("cannot start a thread")?;
    work.spawn(return_freed_memory());
    let main = Builder::new_current_thread().enable_all().build().context("cannot start the event loop")?;
    main.spawn(return_freed_memory());
    let result = main.block_on(async {
        let stop = stop_on_signal().context("cannot handle signals")?;
        Ok(manager::run(options, controllers, flags, work.handle(), stop).await?)
    });
    work.shutdown_background();
    main.shutdown_background();
    result
}

/// The allocator does this only as a thread allocates, so one at rest would stay at the size of its last burst.
async fn return_freed_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        mimalloc::collect(true);
    }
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
