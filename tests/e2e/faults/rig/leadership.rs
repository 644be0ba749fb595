//! A leader that is frozen or cut off past its Lease.

use std::time::Instant;

use fleetwright_testbed::{AuditMark, AuditedRequest, Signal, eventually};

use super::plans::Plans;
use super::replicas::{RELEASE, RENEW_DEADLINE, leads};
use super::script::Blow;
use super::world::NAMESPACE;
use super::{Rig, Scenario};

impl<S: Scenario> Rig<S> {
    fn kill_and_free_lease(&mut self) {
        self.replicas.kill();
        let _ = self
            .world
            .hub
            .client()
            .resource("coordination.k8s.io/v1", "Lease")
            .within(NAMESPACE)
            .delete(RELEASE);
    }

    /// Replaces the manager with one that needs the Lease, until the next [`Self::restart_manager`].
    pub fn elect_lone_leader(&mut self) {
        self.kill_and_free_lease();
        self.replicas.start_leader();
    }

    /// For writes that do not pass the proxy. The lone leader is frozen while `make_work` runs, and wakes when
    /// it has lost its Lease. It gets that back only after it has heard of the work, and `verify` has run.
    pub fn suspend_lone_leader(&mut self, make_work: impl FnOnce(&mut Self), verify: impl FnOnce(&S)) {
        let entrance = self.replicas.running[0].0;
        self.world.script.state().cut = Some((entrance, true));
        self.replicas.running[0].1.signal(Signal::SIGSTOP).unwrap();
        let frozen = Instant::now();
        make_work(self);
        eventually("its Lease has run out", || frozen.elapsed() > RENEW_DEADLINE);
        let manager = &mut self.replicas.running[0].1;
        manager.signal(Signal::SIGCONT).unwrap();
        eventually("it stands by, with work in its queue", || {
            let sum = |name| manager.metrics().ok()?.sum(name, &[("controller", S::CONTROLLERS[0])]);
            !leads(manager)
                && sum("workqueue_depth") > Some(0.0)
                && sum("controller_runtime_active_workers") == Some(0.0)
        });
        verify(&self.scenario);
        self.world.script.state().cut = None;
        self.world.proxy.sever(entrance);
    }

    pub(super) fn run_with_standby(&mut self, plans: Plans) {
        self.kill_and_free_lease();
        let mark = self.world.hub.audit().mark();
        self.replicas.start_pair();
        self.run(plans);
        self.assert_only_the_holder_wrote(mark);
        self.restart_manager();
    }

    /// Gives the old leader its voice back as soon as the standby leads, while there is work for both.
    pub(super) fn depose_leader(&mut self, blow: &Blow) {
        let leader = self.replicas.running.iter().position(|(_, manager)| leads(manager)).unwrap_or(0);
        let (entrance, standby) = (self.replicas.running[leader].0, 1 - leader);
        match blow {
            Blow::Freeze => self.replicas.running[leader].1.signal(Signal::SIGSTOP).unwrap(),
            _ => self.world.script.state().cut = Some((entrance, *blow == Blow::CutFromLease)),
        }
        self.replicas.serve_from(standby);
        eventually("the standby leads", || leads(&self.replicas.running[standby].1));
        if self.world.script.state().cut.take().is_some() {
            self.world.proxy.sever(entrance);
        }
        self.replicas.running[leader].1.signal(Signal::SIGCONT).unwrap();
        eventually("the old leader stands by", || !leads(&self.replicas.running[leader].1));
    }

    fn assert_only_the_holder_wrote(&self, mark: AuditMark) {
        let requests = self.world.hub.audit().requests(&self.replicas.user, mark).unwrap();
        let is_lease =
            |request: &AuditedRequest| request.resource == "leases" && request.namespace == NAMESPACE;
        let mut holders = Vec::new();
        for request in &requests {
            if is_lease(request)
                && matches!(&*request.verb, "create" | "update")
                && matches!(request.code, Some(200 | 201))
            {
                holders.push(&request.user_agent);
            } else if request.is_write() || (request.resource == "events" && request.verb != "get") {
                assert_eq!(
                    Some(&&request.user_agent),
                    holders.last(),
                    "{}: {request} without the Lease",
                    self.title
                );
            }
        }
        holders.dedup();
        assert!(holders.len() > 1, "{}: the Lease never changed hands", self.title);
    }
}
