//! Loopback ports for programs that cannot report a port they chose themselves.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below every system's ephemeral range, so the kernel gives none of these to someone else.
const CANDIDATES: Range<u16> = 21000..30000;

/// A free TCP port that no other testbed, in any process, picks while this value lives.
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number serves as a lock that the kernel releases when we die.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> Result<Self> {
        CANDIDATES
            .into_iter()
            .find_map(|number| {
                let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
                let claim = UdpSocket::bind(address).ok()?;
                is_unused(address).then_some(Self { address, _claim: claim })
            })
            .with_context(|| format!("no loopback port in {CANDIDATES:?} is free"))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn is_unused(address: SocketAddr) -> bool {
    TcpListener::bind(address).is_ok()
}
