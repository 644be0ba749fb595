//! The manager's processes, which run under the chart's roles and reach the hub through the proxy.

use std::time::Duration;

use anyhow::{Result, ensure};
use fleetwright_testbed::{Launch, Manager, Proxy, Signal, eventually};

use super::world::{NAMESPACE, World};
use crate::support::release::Release;

pub const ENTRANCES: [&str; 2] = ["first", "second"];
pub const RELEASE: &str = "fleetwright";
/// As in [`ELECTION`].
pub const RENEW_DEADLINE: Duration = Duration::from_secs(3);
const ELECTION: [&str; 4] = [
    "--leader-elect=true",
    "--leader-elect-lease-duration=6s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=500ms",
];

pub struct Replicas {
    pub user: String,
    launches: [Launch; 2],
    /// With its entrance. The one that works comes first.
    pub running: Vec<(&'static str, Manager)>,
    /// Stands in for the Service of the webhooks.
    service: Proxy,
}

impl Replicas {
    pub fn install(world: &World) -> Self {
        let Release { user, launch } = Release::install(world.hub, NAMESPACE, RELEASE, &world.values, |_| ());
        let access = world.hub.service_account(NAMESPACE, user.rsplit(':').next().unwrap()).unwrap();
        let service = Proxy::start(world.hub.admin().server).unwrap();
        let launch = world.environment.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
        let launches = ENTRANCES.map(|entrance| {
            let kubeconfig =
                access.via(world.proxy.entrance(entrance, world.hub).unwrap()).kubeconfig().unwrap();
            let (kubeconfig, url) = (kubeconfig.display(), service.address());
            let own = [format!("--kubeconfig={kubeconfig}"), format!("--webhook-url=https://{url}")];
            launch.clone().args(own).args(&world.flags)
        });
        Self { user, launches, running: Vec::new(), service }
    }

    /// Kills all, and starts one that needs no Lease.
    pub fn start_alone(&mut self) {
        self.kill();
        self.start(0, &["--leader-elect=false"]);
    }

    /// Kills all, and starts one that holds the Lease.
    pub fn start_leader(&mut self) {
        self.kill();
        self.start(0, &ELECTION);
        eventually("the first leads", || leads(&self.running[0].1));
    }

    /// Kills all, and starts a leader and a standby.
    pub fn start_pair(&mut self) {
        self.start_leader();
        self.start(1, &ELECTION);
    }

    fn start(&mut self, index: usize, flags: &[&str]) {
        let manager = self.launches[index].clone().args(flags).spawn().unwrap();
        self.running.push((ENTRANCES[index], manager));
        self.serve_from(index);
        self.running[index].1.await_ready().unwrap();
    }

    pub fn serve_from(&self, index: usize) {
        let manager = &self.running[index].1;
        let started =
            eventually("the manager has started", || manager.address("health").map_err(|_| manager.log()));
        // It serves webhooks only if a controller has some, and then before its probes.
        self.service.redirect(manager.address("webhook").unwrap_or(started));
    }

    pub fn kill(&mut self) {
        self.assert_alive();
        for (_, mut manager) in self.running.drain(..) {
            manager.signal(Signal::SIGKILL).unwrap();
            manager.wait().unwrap();
            assert!(!manager.log().contains("panicked"), "the manager panicked:\n{}", manager.log());
        }
    }

    pub fn assert_alive(&mut self) {
        for (_, manager) in &mut self.running {
            assert_eq!(manager.exit_status(), None, "the manager ended by itself");
        }
    }

    /// The number of passes so far, if every controller runs and has nothing to do.
    pub fn idle_after(&self) -> Result<f64> {
        let working = self.running.iter().find(|(_, manager)| leads(manager)).unwrap_or(&self.running[0]);
        let (_, report) = working.1.probe("/readyz?verbose")?;
        ensure!(
            report.contains("(running") && !report.contains("(standby") && !report.contains("(waiting"),
            "{report}"
        );
        let metrics = working.1.metrics()?;
        // The garbage collector polls, and so is never done.
        let polling = |name| metrics.sum(name, &[("controller", "garbage-collector")]).unwrap_or(0.0);
        let sum = |name| metrics.sum(name, &[]).unwrap_or(0.0) - polling(name);
        ensure!(
            sum("workqueue_depth") + sum("controller_runtime_active_workers") == 0.0,
            "the manager is busy"
        );
        Ok(sum("controller_runtime_reconcile_total"))
    }
}

pub fn leads(manager: &Manager) -> bool {
    manager.metrics().is_ok_and(|metrics| metrics.sum("leader_election_master_status", &[]) == Some(1.0))
}
