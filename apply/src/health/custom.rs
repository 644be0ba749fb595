//! Rules for the kinds of the Prometheus operator and of Gardener's certificate manager.

use super::Health;
use super::status::{Check, Status};

/// Prometheus and Alertmanager note the generation in each condition, not once in the status.
pub(super) fn monitoring(status: Status<'_>) -> Health {
    let check = |condition, count, what| {
        status.observed_by(status.reported(condition)?)?;
        status.require(condition, "True")?;
        status.at_least(count, status.replicas(), what)
    };
    Health::new(
        check("Available", "availableReplicas", "replicas are available"),
        check("Reconciled", "updatedReplicas", "replicas are updated"),
    )
}

pub(super) fn certificate(status: Status<'_>) -> Health {
    Health::new(status.if_present("Ready", "True").and_then(|()| ready(status)), status.observed())
}

pub(super) fn issuer(status: Status<'_>) -> Health {
    Health::new(ready(status), status.observed())
}

fn ready(status: Status<'_>) -> Check {
    match status.text("state") {
        "Ready" => Ok(()),
        "" => Err("it has no state yet".into()),
        state => Err(format!("its state is {state}, not Ready")),
    }
}
