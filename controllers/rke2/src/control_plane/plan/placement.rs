//! Where the next Machine goes, and which goes next.

use std::cmp::Reverse;

use super::{Server, Situation};

impl Situation {
    pub(super) fn next_domain(&self) -> Option<String> {
        let load = |domain: &&String| {
            let here = || self.servers.iter().filter(|server| server.domain == **domain);
            (here().filter(|server| server.is_live() && !server.is_outdated()).count(), here().count())
        };
        self.domains.iter().min_by_key(load).cloned()
    }

    pub(super) fn victim(&self) -> Option<&Server> {
        let preferences: [fn(&Server) -> bool; 6] = [
            |server| server.is_outdated() && server.is_deleted_first,
            |server| server.is_deleted_first,
            // While one that never booted is there, no other could go.
            |server| server.is_outdated() && server.node_name().is_none(),
            Server::is_outdated,
            |server| !server.is_ready,
            |_| true,
        ];
        let is_candidate = preferences.into_iter().find(|it| self.servers.iter().any(it))?;
        let crowding = |server: &Server| {
            let beside = || self.servers.iter().filter(|other| other.domain == server.domain);
            (beside().filter(|other| is_candidate(other)).count(), beside().count())
        };
        // `None`, for one outside the known domains, sorts first. Of equals the first is the oldest.
        let rank =
            |server: &&Server| self.domains.contains(&server.domain).then(|| Reverse(crowding(server)));
        self.servers.iter().filter(|server| is_candidate(server)).min_by_key(rank)
    }
}
