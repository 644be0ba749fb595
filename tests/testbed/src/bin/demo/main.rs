//! The demo: a local hub, the manager, and one story for each controller. Run it with `scripts/demo`.
//!
//! A signal during start-up or a story just kills this process, and the testbed's watchdogs clean up.

mod addon;
mod capi_provider;
mod cluster_info;
mod fleet;
mod managed_resource;
mod rke2;
mod stage;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use fleetwright_testbed::{ControlPlane, Launch, Manager, Options, Port, Signal, tool_path};
use nix::sys::signal::SigSet;

use crate::stage::{Stage, quote};

/// Each finds the manager running.
const STORIES: &[fn(&Stage) -> Result<()>] =
    &[fleet::tell, managed_resource::tell, cluster_info::tell, addon::tell, capi_provider::tell, rke2::tell];

/// Starts a local hub, runs the manager and shows it at work on examples/.
#[derive(Parser)]
#[command(bin_name = "scripts/demo", args_override_self = true)]
struct Arguments {
    /// The manager's binary
    #[arg(long, value_name = "PATH")]
    fleetwright: PathBuf,
    /// Exit after the last step instead of staying up
    #[arg(long)]
    once: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let binary = &arguments.fleetwright;
    let binary = binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()))?;
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;

    let stage = start_hub(binary)?;
    install_crds(&stage)?;
    let webhook = Port::claim()?;
    let mut manager = start_manager(&stage, &webhook)?;
    tell_stories(&stage).map_err(|error| {
        anyhow!("{error:#}\n\nThe end of the manager's log:\n{}", manager.process().log_tail())
    })?;

    if !arguments.once {
        stay_up(&stage, &manager)?;
    }
    let status = manager.stop()?;
    ensure!(status.success(), "the manager ended with {status}:\n{}", manager.process().log_tail());
    drop((manager, stage));
    println!("\nThe manager and all clusters have stopped, and their files are gone.");
    Ok(())
}

fn start_hub(binary: PathBuf) -> Result<Stage> {
    stage::heading("Starting a hub");
    // Kubernetes releases no kube-controller-manager for macOS.
    let makes_pods = tool_path("kube-controller-manager").is_ok();
    let controllers: &[&str] =
        if makes_pods { &["deployment", "replicaset", "garbagecollector", "namespace"] } else { &[] };
    let hub = ControlPlane::start(&Options::with_controllers(controllers))?;
    println!("A real etcd and Kubernetes API server, at https://{}.", hub.admin().server);
    println!("There are no nodes and no kubelet, so no container ever runs.");
    let managed = || ControlPlane::start(&Options::default());
    // Removing an add-on takes these controllers.
    let north = ControlPlane::start(&Options::with_controllers(if makes_pods {
        &["garbagecollector", "namespace"]
    } else {
        &[]
    }))?;
    Ok(Stage { hub, bergen: managed()?, north, south: managed()?, binary, makes_pods })
}

fn install_crds(stage: &Stage) -> Result<()> {
    stage::heading("Installing the CRDs");
    let mut crds = Launch::bare(&stage.binary).args(["crds", "--standalone"]).spawn()?;
    ensure!(crds.wait()?.success(), "`fleetwright crds` failed: {}", crds.log());
    stage.pipe_to_kubectl(
        "fleetwright crds --standalone",
        &crds.log(),
        &["apply", "--server-side", "-f", "-"],
    )?;
    println!("The demo adds stand-ins for the CRDs of Cluster API's Cluster, Machine and MachinePool.");
    fleetwright_testbed::rke2::install_crds(&stage.hub, rke2::CONTRACT, None)?;

    for crd in stage.hub.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition").list()? {
        let name = crd["metadata"]["name"].as_str().unwrap_or_default();
        stage::wait("the CRD is served", || stage.hub.kubectl().run(["get", name]))?;
    }
    Ok(())
}

fn start_manager(stage: &Stage, webhook: &Port) -> Result<Manager> {
    stage::heading("Starting the manager");
    let flags = [
        "--standalone".into(),
        format!("--webhook-url=https://{}", webhook.address()),
        "--addon-require-available".into(),
        rke2::FLAG.into(),
    ];
    stage::prompt(&format!(
        "fleetwright run {} &  # with its servers on free loopback ports",
        flags.join(" ")
    ));
    let launch = Launch::run(&stage.binary, stage.hub.kubeconfig()).args(flags);
    let manager = launch.args([format!("--webhook-bind-address={}", webhook.address())]).start()?;
    let report = stage::wait("the manager leads", || {
        let (_, report) = manager.probe("/readyz?verbose")?;
        ensure!(!report.contains("(standby") && !report.contains("(waiting"), "{report}");
        Ok(report)
    })?;
    stage::prompt(&format!("curl 'http://{}/readyz?verbose'", manager.address("health")?));
    stage::output(&report);
    Ok(manager)
}

fn tell_stories(stage: &Stage) -> Result<()> {
    STORIES.iter().try_for_each(|tell| tell(stage))?;
    stage::heading("The whole hub on one screen");
    // Without kube-controller-manager, the example's Deployment never turns healthy.
    stage.fleetwright(&["status"], if stage.makes_pods { &[0] } else { &[0, 3] })?;
    stage::heading("On a settled hub, a plan finds nothing to do");
    stage.fleetwright(&["plan", "--standalone", "--addon-require-available"], &[0])
}

fn stay_up(stage: &Stage, manager: &Manager) -> Result<()> {
    let endings = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]);
    endings.thread_block()?;

    let word = |path: &Path| quote(&path.to_string_lossy());
    let kubectl = tool_path("kubectl")?.canonicalize()?;
    stage::heading("Your turn");
    println!("In another terminal:\n");
    println!("  export KUBECONFIG={}", word(stage.hub.kubeconfig()));
    println!("  export PATH={}:\"$PATH\"  # for kubectl", word(kubectl.parent().unwrap_or(&kubectl)));
    println!(
        "  {} status --watch  # the dozen clusters have no agent, and go offline in 5 minutes",
        word(&stage.binary)
    );
    println!("  kubectl get managedresources,managedclusterinfos,managedclusteraddons -A");
    println!(
        "  kubectl --kubeconfig {} delete deployments -A --all  # on north: they come back",
        word(stage.north.kubeconfig())
    );
    println!("  kubectl apply -f examples/capi-provider/toy/ && kubectl get capiproviders -A");
    println!("  kubectl --kubeconfig {} delete node node-4  # on bergen", word(stage.bergen.kubeconfig()));
    println!("  tail -f {}  # the manager's log", word(manager.process().log_path()));
    println!("  curl http://{}/metrics", manager.address("metrics")?);
    println!("\nCtrl-C stops everything.");
    endings.wait()?;
    Ok(())
}
