//! Watches, and the two things that can be kept from them.
//!
//! A [`Cache`] keeps a slim projection of every object that matches. A [`Tracker`] keeps nothing
//! but the versions of the objects that somebody has asked about. Any number of either share one
//! watch per kind, namespace and selector, which ends when the last of them is dropped.
//!
//! kube's `Store` holds whole objects, twice during a relist, and its shared streams stall on one
//! slow reader and replay nothing to a late one.

mod cache;
mod optional;
mod progress;
mod stream;
mod tracker;

pub use cache::{Cache, Cause, Update, WriteTicket};
pub use optional::{Optional, Served};
pub use progress::Progress;
pub(crate) use stream::Streams;
pub use tracker::{Tracked, Tracker};

use crate::{
    client::{Query, Resource},
    cluster::{Cluster, Namespaces},
};

/// Objects per page of a list. A page is held twice while it is read.
pub(crate) const PAGE_SIZE: u32 = 200;

/// A part of a cached value whose change is no news, such as its resource version. All are equal.
#[derive(Clone, Debug, Default)]
pub struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What to watch.
pub struct Source<'a> {
    /// Where.
    pub cluster: &'a Cluster,
    /// Which kind.
    pub resource: &'a Resource,
    /// Ignored for a cluster-scoped kind.
    pub namespaces: &'a Namespaces,
    /// Which objects.
    pub query: Query,
}

impl Source<'_> {
    fn scopes(&self) -> Vec<String> {
        if self.resource.is_namespaced() { self.namespaces.scopes() } else { Namespaces::all().scopes() }
    }
}

fn in_scope(scope: &str, key: &crate::Key) -> bool {
    scope.is_empty() || key.namespace() == scope
}
