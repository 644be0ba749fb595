//! Runs the pre-delete hooks of a ManagedClusterAddOn that is being deleted.

use super::{
    feedback::Outcome,
    finalizers,
    names::{Role, Side},
    plan::Pass,
    render::{Part, render},
    step::{Step, Wanted},
    work::Work,
};
use crate::{subject::Content, verdict::Verdict};

const CONDITION: &str = "HookManifestCompleted";

enum State {
    /// There is no hook, or no cluster to run it on.
    Needless,
    Completed,
    /// With more to say, unless it simply runs.
    Unfinished(String),
}

impl Pass<'_> {
    /// Releases each hook finalizer whose work has completed.
    pub(super) fn run_hooks(&mut self) {
        let (mut completed, mut unfinished) = (None, None);
        for side in Side::BOTH {
            if !finalizers::holds(&self.finalizers, finalizers::of_hooks(side)) {
                continue;
            }
            let name = Role::Hook(side).name(self.installation.key);
            match self.run_hook(side) {
                State::Needless => {}
                State::Completed => completed = Some(format!("hook manifestWork {name} is completed.")),
                State::Unfinished(more) => {
                    unfinished.get_or_insert(format!("hook manifestWork {name} is not completed. {more}"));
                    continue;
                }
            }
            finalizers::remove(&mut self.finalizers, finalizers::of_hooks(side));
        }
        self.verdicts.extend(match (unfinished, completed) {
            (Some(message), _) => {
                Some(Verdict::new(CONDITION, "False", "HookManifestIsNotCompleted", message.trim_end()))
            }
            (None, message) => {
                message.map(|text| Verdict::new(CONDITION, "True", "HookManifestIsCompleted", text))
            }
        });
    }

    fn run_hook(&mut self, side: Side) -> State {
        let has_agent = side == Side::Hosting || self.installation.cluster.is_some();
        let Some(namespace) = self.namespace(side).filter(|_| has_agent) else { return State::Needless };
        let live =
            self.works.iter().find(|work| work.role == Role::Hook(side) && work.key.namespace() == namespace);
        if live.is_some_and(|work| !self.is_inherited(work) && is_completed(work)) {
            return State::Completed;
        }
        let wanted = match self.wanted_hook(side, namespace) {
            Ok(Some(wanted)) => wanted,
            Ok(None) => return State::Needless,
            Err(why) => {
                return State::Unfinished(format!(
                    "It cannot be rendered: {why}. To skip it, remove the finalizer that ends in /{}.",
                    finalizers::of_hooks(side)
                ));
            }
        };
        let Some(work) = live else {
            self.steps.push(Step::Create(wanted));
            return State::Unfinished(String::new());
        };
        let failure = match &work.outcome {
            Outcome::Bad(why) => Some(why.to_string()),
            _ => work.failure(),
        };
        if work.is_terminating || self.is_inherited(work) {
            self.delete(work);
        } else if let Some(why) = failure {
            // Only a new work makes the agent start a Job or Pod again.
            match self.memory.hook_wait(side, &work.uid, self.now) {
                wait if wait.is_zero() => self.delete(work),
                wait => self.retry_in = Some(self.retry_in.map_or(wait, |other| other.min(wait))),
            }
            return State::Unfinished(format!("{why}; it will be run again."));
        } else if !self.memory.has_spec(&wanted, work) || !wanted.is_owner_of(work) {
            self.steps.push(Step::Update(wanted, work.clone()));
        }
        State::Unfinished(String::new())
    }

    fn wanted_hook(&self, side: Side, namespace: &str) -> Result<Option<Wanted>, String> {
        let sources = match self.installation.content {
            Content::Admitted(sources) | Content::Held(Some(sources)) => sources,
            Content::Missing(why) => return Err(why.trim_end_matches('.').to_owned()),
            Content::Held(None) | Content::Foreign => {
                return Err(
                    "the AddOnTemplate or AddOnDeploymentConfig does not exist; restore it".to_owned()
                );
            }
        };
        let rendered = render(self.installation, sources, Part::Hooks)?;
        let hooks = Some(rendered.hooks(side)).filter(|hooks| !hooks.manifests.is_empty());
        Ok(hooks.map(|hooks| {
            Wanted::new(
                self.installation,
                namespace,
                Role::Hook(side),
                &hooks.options,
                hooks.manifests.clone(),
            )
        }))
    }
}

fn is_completed(work: &Work) -> bool {
    work.outcome == Outcome::Good && work.available.as_ref().is_some_and(|report| report.holds == Some(true))
}
