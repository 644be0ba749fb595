//! A connected cluster, and asking it within its time limit.

use fleetwright_apply::target::{Marks, Target};
use fleetwright_runtime::{
    FIELD_MANAGER,
    client::ApiError,
    cluster::Namespaces,
    links::Topic,
    runner::{Priority, Queue},
};

use super::pass::Halt;
use crate::clusters::Connection;

/// Every object that we write carries this label, and is watched by it.
pub(super) const LABEL: (&str, &str) = ("fleetwright.dev/delivered-by", "work");
/// The name that the hub has for the cluster. Only an object that carries it is ever deleted.
pub(super) const OWNER: &str = "fleetwright.dev/cluster";

/// A connected cluster, and the watches that its works share.
pub(super) struct Site {
    pub(super) connection: Connection,
    pub(super) target: Target,
    pub(super) queue: Queue,
}

impl Site {
    pub(super) fn new(
        connection: Connection,
        queue: Queue,
        announce: impl Fn(Topic, Priority) + Send + Sync + 'static,
    ) -> Self {
        let marks = Marks {
            label: (LABEL.0, LABEL.1.to_owned()),
            owner_annotation: OWNER,
            is_kept: |_| false,
            our_managers: &[FIELD_MANAGER],
        };
        Self {
            target: Target::new(connection.cluster().clone(), Namespaces::all(), marks, announce),
            connection,
            queue,
        }
    }

    /// Runs a few requests about `subject`, within the cluster's time limit.
    pub(super) async fn ask<T>(&self, subject: &str, requests: impl Future<Output = T>) -> Result<T, Halt> {
        let answer = self.queue.lend_while(self.connection.within(requests)).await;
        answer.map_err(|error| Halt::Silence(format!("{subject}: {error}")))
    }

    /// For so many requests that no time limit fits.
    pub(super) async fn ask_at_length<T>(
        &self,
        subject: &str,
        requests: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        let answer = self.queue.lend_while(self.connection.while_up(requests)).await;
        answer.map_err(|error| Halt::Silence(format!("{subject}: {error}")))
    }

    /// Like [`Self::ask`], for requests that may be refused, which concerns only their object.
    pub(super) async fn try_ask<T>(
        &self,
        subject: &str,
        requests: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<Result<T, ApiError>, Halt> {
        match self.ask(subject, requests).await? {
            Err(error @ (ApiError::Unreachable(_) | ApiError::Timeout)) => {
                Err(Halt::Silence(format!("{subject}: {error}")))
            }
            answer => Ok(answer),
        }
    }
}
