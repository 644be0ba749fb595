//! A leader that is frozen or cut off past its Lease.

use fleetwright_testbed::{AuditMark, AuditedRequest, Signal, eventually};

use super::plans::Plans;
use super::replicas::{RELEASE, leads};
use super::script::Blow;
use super::world::NAMESPACE;
use super::{Rig, Scenario};

impl<S: Scenario> Rig<S> {
    pub(super) fn run_with_standby(&mut self, plans: Plans) {
        self.replicas.kill();
        let _ = self
            .world
            .hub
            .client()
            .resource("coordination.k8s.io/v1", "Lease")
            .within(NAMESPACE)
            .delete(RELEASE);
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
