//! API servers for workload clusters, which are slow to start and so are reused.

use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::Result;

use super::authorities::Authorities;
use super::history::Recorder;
use super::lock;
use super::site::Site;
use crate::control_plane::{ControlPlane, Options};
use crate::pki::Authority;
use crate::port::Port;
use crate::process::Scratch;
use crate::proxy::Proxy;

/// Serves a certificate from one CA and trusts another, as RKE2's does. Its storage is its own.
pub(super) struct ApiServer {
    pub(super) control_plane: ControlPlane,
    client_authority: Authority,
    _files: Scratch,
}

impl ApiServer {
    pub(super) fn start(authorities: &Authorities, port: Port) -> Result<Self> {
        let files = Scratch::new()?;
        let trusted = files.write("client-ca", authorities.client.pem())?;
        let api_server_flags = vec![format!("--client-ca-file={}", trusted.display())];
        let options = Options { api_server_flags, ..Options::default() };
        let control_plane = ControlPlane::start_as(&options, authorities.server.clone(), port)?;
        Ok(Self { control_plane, client_authority: authorities.client.clone(), _files: files })
    }

    fn wipe(&self) -> Result<()> {
        ["minions", "pods", "secrets"].into_iter().try_for_each(|folder| self.control_plane.uproot(folder))
    }
}

/// Gives each of its API servers to one [`Site`] at a time.
pub struct Pool {
    capacity: usize,
    /// The idle ones, and how many are in use.
    stock: Mutex<(Vec<ApiServer>, usize)>,
    returned: Condvar,
}

impl Pool {
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, stock: Mutex::new((Vec::new(), 0)), returned: Condvar::new() }
    }

    /// Waits for a free API server. The endpoint and etcd's CAs are new, so that a controller which still
    /// serves the last cluster cannot reach this one.
    pub fn lease(&'static self) -> Result<Site> {
        self.lease_for(Recorder::default())
    }

    pub(super) fn lease_for(&'static self, recorder: Recorder) -> Result<Site> {
        let waited = self.returned.wait_while(lock(&self.stock), |(_, used)| *used >= self.capacity);
        let mut stock = waited.unwrap_or_else(PoisonError::into_inner);
        stock.1 += 1;
        let idle = stock.0.pop();
        drop(stock);
        let turn = Turn(self);

        let mut authorities = Authorities::new()?;
        let server = match idle {
            Some(server) => server,
            None => ApiServer::start(&authorities, Port::claim()?)?,
        };
        authorities.server = server.control_plane.authority().clone();
        authorities.client = server.client_authority.clone();
        let endpoint = Proxy::start(server.control_plane.admin().server)?;
        Site::around(Lease { server: Some(server), turn: Some(turn) }, authorities, endpoint.into(), recorder)
    }
}

struct Turn(&'static Pool);

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.0.stock).1 -= 1;
        self.0.returned.notify_one();
    }
}

/// An API server that goes back to its pool, if it has one.
pub(super) struct Lease {
    server: Option<ApiServer>,
    turn: Option<Turn>,
}

impl Lease {
    pub(super) fn outright(server: ApiServer) -> Self {
        Self { server: Some(server), turn: None }
    }

    pub(super) fn control_plane(&self) -> Option<&ControlPlane> {
        self.server.as_ref().map(|server| &server.control_plane)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(Turn(pool)), Some(server)) = (&self.turn, self.server.take())
            && server.wipe().is_ok()
        {
            lock(&pool.stock).0.push(server);
        }
    }
}
