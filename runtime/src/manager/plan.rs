//! Runs the controllers for one plan: with no Lease, server, webhook or Event.

use std::{sync::Arc, time::Duration};

use clap::ArgMatches;
use tokio::{runtime::Handle, sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Enabled, Manager, StartError, build_members, contact, crashed, new_hub};
use crate::{
    client::{Fence, load_config},
    controller::{Definition, Status},
    crds::InstalledCrds,
    leader::Role,
    options::Options,
    plan::{Plan, Planner},
};

/// A remote cluster that has answered is asked again only after a failure.
const PROBE_PERIOD: Duration = Duration::from_hours(24);

/// A controller to plan for.
pub struct Planned {
    /// Which.
    pub definition: &'static Definition,
    /// Whether the plan is complete without it, on a hub that does not have its API.
    pub is_optional: bool,
}

/// What `controllers` would do, as far as they get within `patience`. It needs a runtime of one thread, so
/// that they stand still while the plan is read.
pub async fn plan(
    mut options: Options,
    controllers: &[Planned],
    flags: &ArgMatches,
    patience: Duration,
) -> Result<Plan, StartError> {
    options.remote.probe_period = PROBE_PERIOD;
    let config = load_config(options.kubeconfig.as_deref(), options.context.as_deref()).await?;
    let (planner, role) = (Arc::<Planner>::default(), watch::Sender::new(Role::Leader(0)));
    let (fence, work, stop) = (Fence::for_plan(planner.clone()), Handle::current(), CancellationToken::new());
    let enable = |it: &Planned| Enabled { definition: it.definition, take_over: true };
    let enabled: Vec<Enabled> = controllers.iter().map(enable).collect();
    let hub = new_hub(&options, &config, &enabled, (&fence, &role), crate::FIELD_MANAGER, &work, &stop)?;
    let members = build_members(enabled, flags, &hub).await?;
    contact(&hub.cluster, &config).await?;

    let mut manager = Manager::new(hub, &work);
    let statuses = manager.supervise(members);
    let is_settled = tokio::select! {
        quiet = timeout(patience, planner.journal.until_quiet()) => quiet.is_ok(),
        Some(Err(cause)) = manager.controllers.join_next() => return Err(crashed("controller")(cause)),
    };

    let mut plan = planner.plan();
    if !is_settled {
        plan.problems.push(format!(
            "the controllers did not come to rest within {patience:?}, and were busy with {}; raise --timeout",
            planner.journal.occupation()
        ));
    }
    for (controller, (_, status)) in controllers.iter().zip(statuses) {
        account_for(controller, &status, &manager.installed, &mut plan);
    }
    if plan.skipped.len() == controllers.len() {
        let why = "this cluster has the CRDs of no enabled controller; check --kubeconfig and --context";
        plan.problems.push(why.to_owned());
    }
    Ok(plan)
}

/// Notes a controller that has not started, or cannot read all that it needs.
fn account_for(controller: &Planned, status: &Status, installed: &InstalledCrds, plan: &mut Plan) {
    let Some(what) = status.waits_for() else { return };
    let Definition { name, crds, uses, .. } = controller.definition;
    let own: Vec<String> = crds().into_iter().filter_map(|crd| crd.metadata.name).collect();
    let lacks = |crd: &str| installed.get(crd).is_none();
    let lacking = own.iter().filter(|crd| lacks(crd)).count();
    let may_skip = controller.is_optional && matches!(installed.progress().now(""), Some(Ok(())));
    // With only some of its CRDs, another implementation is probably at work here.
    match uses.iter().find(|crd| lacks(crd)) {
        _ if may_skip && lacking > 0 && lacking == own.len() => {
            plan.skipped.push(format!("{name}: its CRDs are not installed"));
        }
        Some(crd) if may_skip && lacking == 0 => {
            plan.skipped.push(format!("{name}: CRD {crd} is not installed"))
        }
        _ => plan.problems.push(format!("{name} waits for {what}")),
    }
}
