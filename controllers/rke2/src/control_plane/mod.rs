//! The `rke2-control-plane` controller.

use fleetwright_runtime::{controller::Definition, manager::StartError};
use futures::FutureExt;

/// Placeholder.
pub const RKE2_CONTROL_PLANE: Definition = Definition {
    name: "rke2-control-plane",
    on_by_default: true,
    crds: fleetwright_apis::rke2::control_plane_crds,
    uses: crate::capi::CRDS,
    convert: Some(crate::admission::convert),
    flags: |command| command,
    build: |_, _| std::future::ready(Ok(Box::new(Setup) as _).map_err(StartError::Flag)).boxed(),
};

struct Setup;

impl fleetwright_runtime::controller::Controller for Setup {
    fn webhooks(&self) -> Vec<fleetwright_runtime::admission::Webhook> {
        crate::admission::control_plane_webhooks()
    }

    fn run<'a>(
        &'a self,
        context: &'a fleetwright_runtime::controller::Context,
    ) -> futures::future::BoxFuture<'a, ()> {
        crate::capi::Contract::follow(context, |_| context.stopping()).boxed()
    }
}
