//! A loopback TCP proxy that stands in for a failing network.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Open,
    Frozen,
    Cut,
    Ended,
}

#[derive(Default)]
struct State {
    mode: Mode,
    sockets: Vec<Weak<TcpStream>>,
    total: usize,
    redirected: Option<SocketAddr>,
    /// The resource whose watches are held back.
    lagging: Option<&'static str>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn start(upstream: SocketAddr) -> io::Result<Self> {
        Self::listen(upstream, |_| Ok(()))
    }

    /// An HTTP proxy that leads every CONNECT to `upstream`, whatever host it asks for.
    pub fn tunnel(upstream: SocketAddr) -> io::Result<Self> {
        Self::listen(upstream, accept_connect)
    }

    fn listen(upstream: SocketAddr, greet: fn(&TcpStream) -> io::Result<()>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { address: listener.local_addr()?, shared: Arc::default() };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let greeted = greet(&client);
                let mut state = shared.lock();
                let upstream = state.redirected.unwrap_or(upstream);
                match state.mode {
                    Mode::Ended => return,
                    Mode::Cut => {}
                    _ if greeted.is_err() => {}
                    // A client that cannot be connected just sees its connection close.
                    Mode::Open | Mode::Frozen => drop(connect(&shared, &mut state, client, upstream)),
                }
            }
        });
        Ok(proxy)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn open_connections(&self) -> usize {
        self.shared.lock().sockets.iter().filter(|socket| socket.strong_count() > 0).count().div_ceil(2)
    }

    /// How many connections it has passed on so far.
    pub fn total_connections(&self) -> usize {
        self.shared.lock().total
    }

    /// Closes every connection and leads new ones to `upstream`, as a Service does when its pod is replaced.
    pub fn redirect(&self, upstream: SocketAddr) {
        self.shared.lock().redirected = Some(upstream);
        self.cut();
        self.restore();
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.switch(Mode::Cut);
    }

    /// Keeps connections open but holds back their bytes until [`Self::restore`].
    pub fn freeze(&self) {
        self.switch(Mode::Frozen);
    }

    /// Holds back only the watches of one resource, until [`Self::restore`]. They must be plain HTTP/1.1.
    pub fn lag(&self, plural: &'static str) {
        self.shared.lock().lagging = Some(plural);
    }

    pub fn restore(&self) {
        self.shared.lock().lagging = None;
        self.switch(Mode::Open);
    }

    fn switch(&self, mode: Mode) {
        let mut state = self.shared.lock();
        state.mode = mode;
        if matches!(mode, Mode::Cut | Mode::Ended) {
            for socket in state.sockets.drain(..).filter_map(|socket| socket.upgrade()) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.switch(Mode::Ended);
        // Wakes the accepting thread.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `watched` is the resource that the connection watches, which its two directions share.
    fn forward(&self, mut from: &TcpStream, mut to: &TcpStream, watched: &OnceLock<String>) {
        let mut buffer = [0; 16 * 1024];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let is_held = |state: &mut State| {
                let lags = watched.get().is_some_and(|plural| state.lagging == Some(plural));
                state.mode == Mode::Frozen || (lags && state.mode == Mode::Open)
            };
            drop(self.changed.wait_while(self.lock(), is_held));
            if let Some(plural) = watched_resource(&buffer[..length]) {
                let _ = watched.set(plural);
            }
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                let _ = to.shutdown(Shutdown::Both);
                return;
            }
        }
    }
}

fn watched_resource(request: &[u8]) -> Option<String> {
    let target = str::from_utf8(request.strip_prefix(b"GET ")?).ok()?.split(' ').next()?;
    let (path, _) = target.split_once('?').filter(|(_, query)| query.contains("watch=true"))?;
    path.rsplit('/').next().map(str::to_owned)
}

fn accept_connect(mut client: &TcpStream) -> io::Result<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        client.read_exact(&mut byte)?;
        head.extend(byte);
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
}

fn connect(
    shared: &Arc<Shared>,
    state: &mut State,
    client: TcpStream,
    upstream: SocketAddr,
) -> io::Result<()> {
    let (client, server) = (Arc::new(client), Arc::new(TcpStream::connect(upstream)?));
    state.total += 1;
    let watched = Arc::new(OnceLock::new());
    for (from, to) in [(client.clone(), server.clone()), (server, client)] {
        from.set_nodelay(true)?;
        state.sockets.push(Arc::downgrade(&from));
        let (shared, watched) = (shared.clone(), watched.clone());
        thread::spawn(move || shared.forward(&from, &to, &watched));
    }
    Ok(())
}
