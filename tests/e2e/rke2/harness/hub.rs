//! A hub with a manager for each provider, so that neither can lean on the other's rights.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use fleetwright_testbed::{ControlPlane, Launch, Manager, Options, Port, rke2};

use super::*;
use crate::support::release::{Release, only_controllers};

/// The managers' own namespace.
const NAMESPACE: &str = "fleetwright";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    ControlPlane,
    Bootstrap,
}

impl Provider {
    pub const BOTH: [Self; 2] = [Self::ControlPlane, Self::Bootstrap];

    pub fn controller(self) -> &'static str {
        match self {
            Self::ControlPlane => "rke2-control-plane",
            Self::Bootstrap => "rke2-bootstrap",
        }
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::ControlPlane => {
                &["--rke2-control-plane-etcd-check-period=1s", "--rke2-control-plane-member-removal-wait=3s"]
            }
            Self::Bootstrap => &[],
        }
    }

    /// Chart values that leave only this controller on.
    fn values(self) -> Value {
        let controllers = only_controllers(&[self.controller()]);
        json!({"crds": {"install": false}, "webhook": {"shutdownDelay": "0s"}, "controllers": controllers})
    }

    /// An object that the webhooks accept, and a patch of its spec that they refuse.
    fn probe(self) -> (Value, Value) {
        match self {
            Self::ControlPlane => (
                rke2::control_plane(NAMESPACE, "probe", 1, VERSION, "probe"),
                json!({"serverConfig": {"cniMultusEnable": true, "cni": null}}),
            ),
            Self::Bootstrap => (
                cluster_object(BOOTSTRAP_API, "RKE2Config", "probe").with_spec(json!({})),
                json!({"agentConfig": {"format": "ignition", "additionalUserData": {"config": "storage: ["}}}),
            ),
        }
    }
}

struct Installed {
    user: String,
    launch: Launch,
    _webhook: Port,
}

#[derive(Default)]
struct Seat {
    installed: OnceLock<Installed>,
    manager: Mutex<Option<Manager>>,
}

pub struct Hub {
    seats: [Seat; 2],
    pub plane: ControlPlane,
    /// That of its Cluster API CRDs when it started.
    pub contract: Contract,
    /// Nothing listens here.
    pub closed_port: Port,
}

impl Hub {
    /// With the CRDs of Cluster API and of the infrastructure, but neither ours nor a manager.
    pub fn bare(contract: Contract) -> Self {
        let plane = ControlPlane::start(&Options::default()).unwrap();
        plane.create_namespace(NAMESPACE).unwrap();
        let hub = Self { seats: Default::default(), plane, contract, closed_port: Port::claim().unwrap() };
        hub.install_core_crds(contract);
        hub
    }

    /// With both providers and the garbage collector.
    pub fn running(contract: Contract) -> Self {
        let mut hub = Self::bare(contract);
        hub.install_our_crds();
        Provider::BOTH.into_iter().for_each(|provider| hub.start(provider));
        Provider::BOTH.into_iter().for_each(|provider| hub.until_admitting(provider));
        hub.plane.start_controllers(&["garbagecollector"]).unwrap();
        hub
    }

    pub fn install_core_crds(&self, contract: Contract) {
        rke2::install_crds(&self.plane, contract, Some(&repository("../shared/upstream/cluster-api")))
            .unwrap();
    }

    pub fn install_our_crds(&self) {
        for folder in ["crds/bootstrap", "crds/controlplane"] {
            self.plane.install_crds(&repository(folder)).unwrap();
        }
    }

    fn installed(&self, provider: Provider) -> &Installed {
        self.seats[provider as usize].installed.get_or_init(|| {
            let Release { user, launch } =
                Release::install(&self.plane, NAMESPACE, provider.controller(), &provider.values(), |_| ());
            let webhook = Port::claim().unwrap();
            let launch = launch.args(provider.flags()).args([
                format!("--webhook-bind-address={}", webhook.address()),
                format!("--webhook-url=https://{}", webhook.address()),
            ]);
            Installed { user, launch, _webhook: webhook }
        })
    }

    /// `None` until it has been started.
    pub fn manager(&self, provider: Provider) -> MutexGuard<'_, Option<Manager>> {
        self.seats[provider as usize].manager.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The manager's name in the audit log.
    pub fn user(&self, provider: Provider) -> &str {
        &self.installed(provider).user
    }

    pub fn log(&self, provider: Provider) -> String {
        self.manager(provider).as_ref().map(Manager::log).unwrap_or_default()
    }

    pub fn is_running(&self, provider: Provider) -> bool {
        self.manager(provider).as_mut().is_some_and(|manager| manager.exit_status().is_none())
    }

    /// Waits until the controller runs.
    pub fn start(&self, provider: Provider) {
        self.start_with(provider, &[]);
    }

    pub fn start_with(&self, provider: Provider, flags: &[&str]) {
        let manager = self.installed(provider).launch.clone().args(flags).start().unwrap();
        eventually("the controller runs", || {
            let (_, report) = manager.probe("/readyz?verbose").unwrap();
            let runs = report.contains(&format!("{} ok (running", provider.controller()));
            if runs { Ok(()) } else { Err(report) }
        });
        *self.manager(provider) = Some(manager);
    }

    pub fn stop(&self, provider: Provider) {
        let status = self.manager(provider).as_mut().unwrap().stop().unwrap();
        assert!(status.success(), "the manager ended with {status}");
        assert!(!self.log(provider).contains("panicked"), "the manager panicked");
    }

    /// Undoes what a test did to the manager.
    pub(super) fn restore(&self, provider: Provider) {
        let is_usual = |manager: &Manager| *manager.launch() == self.installed(provider).launch;
        if !(self.is_running(provider) && self.manager(provider).as_ref().is_some_and(is_usual)) {
            self.manager(provider).as_mut().unwrap().stop().unwrap();
            self.start(provider);
        }
    }

    /// The API server learns of a webhook a moment after it is configured.
    pub fn until_admitting(&self, provider: Provider) {
        let (valid, fault) = provider.probe();
        let client = self.plane.client();
        let rehearse = |object: &Value| {
            let path = format!("{}?dryRun=All", client.resource_of(object).path()?);
            client.request("POST", &path, "application/json", object)
        };
        eventually("a fault is refused", || match rehearse(&valid.with_spec(fault.clone())) {
            Err(error) if error.message.contains("denied") => Ok(()),
            other => Err(format!("{other:?}")),
        });
        let old = in_version(&valid, "v1alpha1").with(json!({"spec": null})).with_spec(match provider {
            Provider::Bootstrap => json!({}),
            Provider::ControlPlane => json!({
                "agentConfig": {"version": VERSION},
                "infrastructureRef": {"apiVersion": INFRASTRUCTURE_API, "kind": TEMPLATE, "name": "probe"},
            }),
        });
        eventually("an old version is converted", || rehearse(&old));
    }

    /// How many passes the controller has ended, and how many are running or due.
    pub(super) fn passes(&self, provider: Provider) -> (f64, f64) {
        let metrics = self.manager(provider).as_ref().unwrap().metrics().unwrap();
        let sum = |name| metrics.sum(name, &[("controller", provider.controller())]).unwrap_or(0.0);
        let pending = sum("workqueue_depth") + sum("controller_runtime_active_workers");
        (sum("controller_runtime_reconcile_total"), pending)
    }
}
