//! Leader election by Lease.
//!
//! kube has none, and the crates that do trust wall clocks. These are client-go's rules: a Lease
//! expires by our own monotonic clock, counted from when we saw it change; every update carries
//! the resource version that was read; and the leader gives up before anyone else may take over.

mod elector;
mod record;

pub(crate) use elector::Elector;

/// Whether this replica may write.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Role {
    Standby,
    /// The number tells one term of this process from its next.
    Leader(u64),
}
