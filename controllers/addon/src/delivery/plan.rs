//! Decides, without I/O, what one add-on on one cluster needs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleetwright_runtime::{Key, links::digest};

use super::{
    Plan, Works,
    deploy::Outline,
    finalizers::{self, HOSTING_CLEANUP},
    memory::Memory,
    names::{Role, Side},
    status::{self, Prospect},
    step::Step,
    work::Work,
};
use crate::{
    subject::{Content, Installation},
    verdict::{Verdict, find},
};

/// A plan in the making.
pub(super) struct Pass<'a> {
    pub(super) installation: &'a Installation<'a>,
    pub(super) works: &'a [Arc<Work>],
    pub(super) memory: &'a mut Memory,
    pub(super) now: Instant,
    pub(super) finalizers: Vec<String>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) steps: Vec<Step>,
    pub(super) retry_in: Option<Duration>,
    /// The deploy works of each side.
    pub(super) prospects: [Vec<Prospect<'a>>; 2],
}

/// How far a pass got with the deploy works.
enum Deployed {
    /// They are as the template says, or will be.
    Rendered(Outline),
    /// They may not be touched now.
    Frozen,
    /// There is nothing to render from.
    Blocked(String),
    /// The template or config is wrong.
    Broken(String),
}

/// `works` are all that carry the add-on's labels, in key order.
pub(super) fn decide(
    installation: &Installation<'_>,
    works: &[Arc<Work>],
    memory: &mut Memory,
    now: Instant,
) -> Plan {
    let mut pass = Pass {
        installation,
        works,
        memory,
        now,
        finalizers: installation.finalizers.to_vec(),
        verdicts: Vec::new(),
        steps: Vec::new(),
        retry_in: None,
        prospects: Default::default(),
    };
    let (namespace, works) = match installation.content {
        Content::Foreign => (None, foreign(installation, works)),
        _ => pass.run(),
    };
    let Pass { finalizers, verdicts, steps, retry_in, .. } = pass;
    Plan { finalizers, namespace, verdicts, works, retry_in, addon: installation.key.clone(), steps }
}

/// The garbage collector removes the owned works of an add-on that has gone. The others are left to us.
pub(super) fn decide_gone(addon: &Key, works: &[Arc<Work>]) -> Plan {
    let is_left = |work: &&Arc<Work>| is_hosting(work) && work.owner.is_none() && !work.is_terminating;
    Plan {
        finalizers: Vec::new(),
        namespace: None,
        verdicts: Vec::new(),
        works: Works::None,
        retry_in: None,
        addon: addon.clone(),
        steps: works.iter().filter(is_left).cloned().map(Step::Delete).collect(),
    }
}

fn foreign(installation: &Installation<'_>, works: &[Arc<Work>]) -> Works {
    let hook_prefix = Role::Hook(Side::Managed).name(installation.key);
    let deployed = works.iter().filter(|work| !work.key.name().starts_with(&hook_prefix));
    status::works(installation, &deployed.map(|work| Prospect::unchanged(work)).collect::<Vec<_>>())
}

fn is_hosting(work: &Work) -> bool {
    work.role.side() == Some(Side::Hosting)
}

impl<'a> Pass<'a> {
    fn run(&mut self) -> (Option<String>, Works) {
        if self.installation.is_deleted {
            self.run_hooks();
        } else {
            // They were for an earlier add-on of this name, and must not count for this one.
            let hooks = self.works.iter().filter(|work| matches!(work.role, Role::Hook(_)));
            hooks.for_each(|work| self.delete(work));
        }
        self.prospects =
            Side::BOTH.map(|side| self.deployed(side).map(|(_, work)| Prospect::unchanged(work)).collect());
        let deployed = self.deliver();
        match &deployed {
            _ if self.installation.is_deleted => self.clean_up_hosting(self.host_while_hook_runs()),
            Deployed::Rendered(outline) => {
                self.clean_up_hosting(self.namespace(Side::Hosting));
                self.hold_for(outline);
            }
            _ => {}
        }
        // The garbage collector would delete a new work at once. Hooks run when it has finished.
        if self.finalizers.iter().any(|finalizer| finalizer == "foregroundDeletion") {
            self.steps.retain(|step| !matches!(step, Step::Create(wanted) if wanted.owner.is_some()));
        }
        // An object that changes works is in the new one before it leaves the old.
        self.steps.sort_by_key(|step| match step {
            Step::Create(_) => 0,
            Step::Update(..) => 1,
            Step::Delete(_) => 2,
        });
        let works = self.report(&deployed);
        let Deployed::Rendered(outline) = deployed else { return (None, works) };
        (Some(outline.namespace.into()), works)
    }

    /// Where the works of a side belong, if anywhere.
    pub(super) fn namespace(&self, side: Side) -> Option<&'a str> {
        match side {
            Side::Managed => Some(self.installation.key.namespace()),
            Side::Hosting => {
                self.installation.hosting.filter(|(_, is_valid)| *is_valid).map(|(host, _)| host)
            }
        }
    }

    /// Whether an earlier ManagedClusterAddOn of the same name owns it.
    pub(super) fn is_inherited(&self, work: &Work) -> bool {
        work.owner.is_some_and(|owner| owner != digest(self.installation.uid))
    }

    pub(super) fn delete(&mut self, work: &Arc<Work>) {
        if !work.is_terminating && self.steps.iter().all(|step| *step.key() != work.key) {
            self.steps.push(Step::Delete(work.clone()));
        }
    }

    fn holds_hook(&self, side: Side) -> bool {
        finalizers::holds(&self.finalizers, finalizers::of_hooks(side))
    }

    fn host_while_hook_runs(&self) -> Option<&'a str> {
        self.namespace(Side::Hosting).filter(|_| self.holds_hook(Side::Hosting))
    }

    fn deliver(&mut self) -> Deployed {
        let installation = self.installation;
        let (sources, cluster) = match (installation.content, installation.cluster) {
            (Content::Missing(why), _) => return Deployed::Blocked(why.to_owned()),
            (Content::Admitted(sources), Some(cluster)) => (sources, cluster),
            (Content::Admitted(_), None) if !installation.is_deleted => {
                return Deployed::Blocked(format!(
                    "ManagedCluster {} does not exist; register it, or delete this add-on",
                    installation.key.namespace()
                ));
            }
            _ => return Deployed::Frozen,
        };
        // Hooks may need the rest of the add-on, so it is kept up for as long as they are due.
        let hooks_are_due = Side::BOTH.iter().any(|side| self.holds_hook(*side));
        if (installation.is_deleted || cluster.is_deleted) && !hooks_are_due {
            return Deployed::Frozen;
        }
        let leaves_host = installation.is_deleted && self.host_while_hook_runs().is_none();
        let sides = if leaves_host { &[Side::Managed][..] } else { &Side::BOTH };
        match self.deploy(sources, sides) {
            Ok(outline) => Deployed::Rendered(outline),
            Err(why) => Deployed::Broken(format!("failed to get manifest from agent interface: {why}")),
        }
    }

    /// Deletes the hosting works outside the namespace `kept`.
    fn clean_up_hosting(&mut self, kept: Option<&str>) {
        let mut is_clean = kept.is_none();
        for work in self.works.iter().filter(|work| is_hosting(work) && Some(work.key.namespace()) != kept) {
            self.delete(work);
            // A former host may have no agent left to finish the deletion.
            is_clean &= work.is_terminating && Some(work.key.namespace()) != self.namespace(Side::Hosting);
        }
        if is_clean {
            finalizers::remove(&mut self.finalizers, HOSTING_CLEANUP);
        }
    }

    /// Sets the finalizers that the rendered add-on needs.
    fn hold_for(&mut self, outline: &Outline) {
        if self.namespace(Side::Hosting).is_some() {
            finalizers::add(&mut self.finalizers, HOSTING_CLEANUP);
        }
        for side in Side::BOTH {
            let is_needed = outline.has_hooks[side as usize] && self.namespace(side).is_some();
            let edit = if is_needed { finalizers::add } else { finalizers::remove };
            edit(&mut self.finalizers, finalizers::of_hooks(side));
        }
    }

    fn report(&mut self, deployed: &Deployed) -> Works {
        let installation = self.installation;
        let steps = &self.steps;
        self.memory.refusal.take_if(|refusal| steps.iter().all(|step| step.digest() != refusal.0));
        let refusal = self.memory.refusal.as_ref().map(|refusal| refusal.1.clone());

        let mut is_probed = false;
        for side in Side::BOTH {
            let refusal = refusal.clone().filter(|refusal| refusal.kind == side.condition());
            let verdict = refusal.or_else(|| self.applied(side, deployed));
            is_probed |= match &verdict {
                Some(verdict) => !verdict.status.is_empty(),
                None => find(installation.conditions, side.condition()).is_some(),
            };
            self.verdicts.extend(verdict);
        }
        let [managed, hosting] = &self.prospects;
        if is_probed && installation.cluster.is_some_and(|cluster| !cluster.is_unreachable) {
            let lacks_host = installation.hosting.is_some_and(|(_, is_valid)| !is_valid);
            let probed = if lacks_host || !hosting.is_empty() { hosting } else { managed };
            self.verdicts.extend(status::available(installation, probed));
        }
        let validity = status::hosting_validity(installation.hosting);
        let works = match (deployed, refusal) {
            (Deployed::Blocked(why) | Deployed::Broken(why), _) => Works::Failed(why.clone()),
            (_, Some(refusal)) => Works::Failed(refusal.message),
            _ if validity.status == "False" => Works::Failed(validity.message.clone()),
            _ => status::works(installation, &self.prospects.concat()),
        };
        self.verdicts.push(validity);
        self.verdicts.retain(|it| !it.status.is_empty() || find(installation.conditions, it.kind).is_some());
        works
    }

    fn applied(&self, side: Side, deployed: &Deployed) -> Option<Verdict> {
        let prospects = &self.prospects[side as usize];
        match deployed {
            _ if self.namespace(side).is_none() => Some(Verdict::remove(side.condition())),
            Deployed::Broken(why) | Deployed::Blocked(why) => Some(status::failed(side, why)),
            Deployed::Rendered(_) if prospects.is_empty() => Some(status::nothing_to_apply(side)),
            _ => status::applied(self.installation, side, prospects),
        }
    }
}
