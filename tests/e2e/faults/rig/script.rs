//! Which write meets which fault.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fleetwright_testbed::faults::{Call, Treatment};

pub const FOR_EVER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq)]
pub enum Blow {
    /// The proxy deals it alone.
    Network(Treatment),
    /// The write passes, and the next reads fail.
    Blind(Treatment),
    /// The write goes through, and is the manager's last.
    Kill,
    /// SIGSTOP, until the standby leads.
    Freeze,
    /// No request passes, until the standby leads.
    Cut,
    /// Only the Lease is out of reach, so that nothing but its own clock stops the leader.
    CutFromLease,
    RestartServers,
    Revoke(Rights),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rights {
    Reads,
    Writes,
    Resource(String),
}

/// Blows, by the number of the write that they strike, from 0.
pub type Plan = BTreeMap<usize, Blow>;

#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    plan: Plan,
    writes: usize,
    failing_reads: Vec<Treatment>,
    /// A blow that the rig has yet to deal.
    pub due: Option<Blow>,
    /// The entrance that is cut off, and whether only from Leases.
    pub cut: Option<(&'static str, bool)>,
    /// Each blow so far, and the write that it struck.
    pub dealt: Vec<String>,
}

impl Script {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn begin(&self, plan: Plan) {
        *self.state() = State { plan, ..State::default() };
    }

    pub fn judge(&self, call: &Call) -> Treatment {
        let mut state = self.state();
        let is_lease = call.resource() == "leases";
        if state
            .cut
            .is_some_and(|(entrance, only_leases)| entrance == call.entrance && (is_lease || !only_leases))
        {
            return Treatment::Swallow(FOR_EVER);
        }
        if !call.is_write() {
            let fails = call.method == "GET" && !is_lease;
            return fails.then(|| state.failing_reads.pop()).flatten().unwrap_or(Treatment::Pass);
        }
        match (&state.due, state.cut) {
            (Some(Blow::Kill), _) => Treatment::Swallow(FOR_EVER),
            // Draws its work out, so that some is left when the Lease runs out.
            (_, Some((entrance, _))) if entrance == call.entrance => {
                Treatment::DelayReply(Duration::from_secs(1))
            }
            (Some(_), _) => Treatment::Pass,
            (None, _) => state.strike(call),
        }
    }
}

impl State {
    fn strike(&mut self, write: &Call) -> Treatment {
        self.writes += 1;
        let Some(blow) = self.plan.remove(&(self.writes - 1)) else { return Treatment::Pass };
        self.dealt.push(format!("{blow:?} at write {}, {write}", self.writes - 1));
        let treatment = match blow {
            Blow::Network(treatment) => return treatment,
            Blow::Blind(treatment) => {
                self.failing_reads = vec![treatment; 2];
                return Treatment::Pass;
            }
            Blow::Kill => Treatment::LoseReply(FOR_EVER),
            // Holds the pass up while the rig acts.
            _ => Treatment::DelayReply(Duration::from_millis(300)),
        };
        self.due = Some(blow);
        treatment
    }
}
