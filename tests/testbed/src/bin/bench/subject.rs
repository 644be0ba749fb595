//! The program under test, ours or upstream's, as a process that can be restarted.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use fleetwright_testbed::{Access, ControlPlane, Launch, Manager, PATIENCE, Port, http_get, wait_until};

use crate::meter::Meter;
use crate::report::{Report, Run};
use crate::{Common, floor, procfs};

/// The name under which the audit log knows whatever is being measured.
pub const USER: &str = "subject";

/// Every subject has all rights, which also exempts it from the API server's flow control.
pub fn access(plane: &ControlPlane) -> Result<Access> {
    plane.user(USER, Some("system:masters"))
}

/// The loopback ports of a subject's servers.
pub struct Ports {
    pub health: Port,
    pub metrics: Port,
    pub webhook: Port,
}

impl Ports {
    pub fn claim() -> Result<Self> {
        Ok(Self { health: Port::claim()?, metrics: Port::claim()?, webhook: Port::claim()? })
    }
}

/// Makes a subject, not yet started, for a control plane.
pub type Recipe = fn(&ControlPlane, &Common) -> Result<Subject>;

/// One workload, for our controller and its upstream, if it has one.
pub struct Contest<'a> {
    pub workload: String,
    pub controller: &'static str,
    pub upstream: Option<Recipe>,
    pub prepare: &'a dyn Fn() -> Result<ControlPlane>,
}

impl Contest<'_> {
    /// Measures each side that has a binary, on a control plane of its own.
    pub fn run(
        &self,
        common: &Common,
        report: &mut Report,
        measure: impl Fn(&ControlPlane, &mut Subject, &mut Meter) -> Result<()>,
    ) -> Result<()> {
        let ours = common.fleetwright.as_ref().map(|_| None);
        let theirs = common.upstream.as_ref().and(self.upstream).map(Some);
        let mut floors = Vec::new();
        for upstream in ours.into_iter().chain(theirs) {
            let plane = (self.prepare)()?;
            let mut subject = match upstream {
                Some(recipe) => recipe(&plane, common)?,
                None => Subject::fleetwright(&plane, common, self.controller)?,
            };
            let mut meter = Meter::new(&plane);
            meter.floors = (common.floor && upstream.is_none()).then(Vec::new);
            eprintln!("Measuring {}", subject.name);
            let outcome = measure(&plane, &mut subject, &mut meter).map_err(|error| subject.explain(error));
            subject.stop()?;
            floors.extend(meter.floors.take().into_iter().flatten());
            report.runs.push(Run {
                subject: subject.name,
                workload: self.workload.clone(),
                phases: meter.into_rows()?,
            });
            outcome?;
        }
        if floors.is_empty() {
            return Ok(());
        }
        let plane = (self.prepare)()?;
        floor::stop_conversions(&plane)?;
        eprintln!("Measuring the floor");
        let mut meter = Meter::new(&plane);
        let outcome = floors.iter().try_for_each(|floor| floor.measure(&plane, &mut meter));
        report.runs.push(Run {
            subject: "The floor",
            workload: self.workload.clone(),
            phases: meter.into_rows()?,
        });
        outcome
    }
}

pub struct Subject {
    pub name: &'static str,
    launch: Launch,
    ports: Ports,
    running: Option<Manager>,
}

impl Subject {
    pub fn new(name: &'static str, launch: Launch, ports: Ports) -> Self {
        Self { name, launch, ports, running: None }
    }

    /// With one controller and its default flags, but for the addresses.
    pub fn fleetwright(plane: &ControlPlane, common: &Common, controller: &str) -> Result<Self> {
        let binary = common.fleetwright.as_ref().context("--fleetwright is not set")?;
        let ports = Ports::claim()?;
        let webhook = ports.webhook.address();
        let launch = Launch::run(binary, &access(plane)?.kubeconfig()?)
            .args([format!("--controllers={controller}")])
            .args([format!("--webhook-bind-address={webhook}"), format!("--webhook-url=https://{webhook}")])
            .args([format!("--health-probe-bind-address={}", ports.health.address())])
            .args(&common.fleetwright_flags);
        Ok(Self::new("fleetwright", launch, ports))
    }

    /// Returns once it is ready.
    pub fn start(&mut self) -> Result<()> {
        self.running = Some(self.launch.spawn()?);
        let url = format!("http://{}/readyz", self.ports.health.address());
        // A probe port that speaks only TLS answers 400, which shows that it listens.
        wait_until("it is ready", PATIENCE, || {
            self.check().is_err() || matches!(http_get(&url), Ok((200 | 400, _)))
        })?;
        self.check()?;
        ensure!(procfs::listens_on_loopback_only(self.id()?)?, "it listens on more than 127.0.0.1");
        Ok(())
    }

    pub fn stop(&mut self) -> Result<()> {
        if let Some(running) = &mut self.running {
            running.stop()?;
        }
        self.running = None;
        Ok(())
    }

    /// Waits until each of our controllers runs, which it does only while leading.
    pub fn await_leading(&self) -> Result<()> {
        wait_until("it leads", PATIENCE, || {
            let (_, report) = self.process()?.probe("/readyz?verbose")?;
            ensure!(
                report.contains("(running") && !report.contains("(standby") && !report.contains("(waiting"),
                "{report}"
            );
            Ok(())
        })
    }

    /// Waits until none of our controllers has anything left to do.
    pub fn await_idle(&self, timeout: Duration) -> Result<()> {
        wait_until("it is idle", timeout, || {
            let metrics = self.process()?.metrics()?;
            let work =
                ["workqueue_depth", "controller_runtime_active_workers"].map(|name| metrics.sum(name, &[]));
            ensure!(work == [Some(0.0); 2], "{work:?} passes wait and run");
            Ok(())
        })
    }

    /// The sum of all its series.
    pub fn metric(&self, name: &str) -> Result<f64> {
        self.process()?.metrics()?.sum(name, &[]).with_context(|| format!("there is no metric {name}"))
    }

    fn process(&self) -> Result<&Manager> {
        self.running.as_ref().context("it has not started")
    }

    pub fn webhook_address(&self) -> std::net::SocketAddr {
        self.ports.webhook.address()
    }

    pub fn id(&self) -> Result<u32> {
        Ok(self.process()?.process().id())
    }

    /// Fails once the process has ended, which is when it has no memory.
    pub fn check(&self) -> Result<()> {
        procfs::peak_mebibytes(self.id()?).map(drop).map_err(|_| anyhow!("{} has ended", self.name))
    }

    /// Adds the end of the log to an error.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match &self.running {
            Some(running) => {
                anyhow!("{error:#}\n\nThe end of {}'s log:\n{}", self.name, running.process().log_tail())
            }
            None => error,
        }
    }
}
