//! A web server on loopback that can misbehave, and remembers what it was asked.
//!
//! One port speaks HTTP and HTTPS. It is also a proxy that never forwards: it answers inside each tunnel itself.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::Result;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use crate::pki::Authority;

/// The first byte of a TLS connection.
const HANDSHAKE: u8 = 0x16;

/// One request.
#[derive(Clone, Debug, Default)]
pub struct Visit {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: String,
    /// The CONNECT that it came through.
    pub tunnel: Option<Box<Visit>>,
    headers: HashMap<String, String>,
}

impl Visit {
    /// By its lower-case name. Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// From the query or the form, still encoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self.query.split('&').chain(self.body.split('&'));
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    /// The connection closes halfway through the body.
    Truncated,
    /// Nothing comes after half of the body.
    Stalled,
    /// No length is announced, and the body repeats for as long as it is read.
    Endless,
}

impl Answer {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.into(), delivery: Delivery::Whole }
    }

    pub fn empty(status: u16) -> Self {
        Self { status, ..Self::ok("") }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, ..Self::ok(body.to_string()) }.header("content-type", "application/json")
    }

    pub fn redirect(location: &str) -> Self {
        Self::empty(302).header("location", location)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    fn send(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} -\r\nconnection: close\r\n", self.status);
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if self.delivery == Delivery::Endless {
            stream.write_all(format!("{head}\r\n").as_bytes())?;
            loop {
                stream.write_all(&self.body)?;
            }
        }
        stream.write_all(format!("{head}content-length: {}\r\n\r\n", self.body.len()).as_bytes())?;
        let sent = if self.delivery == Delivery::Whole { self.body.len() } else { self.body.len() / 2 };
        stream.write_all(&self.body[..sent])?;
        stream.flush()?;
        if self.delivery == Delivery::Stalled {
            io::copy(stream, &mut io::sink())?;
        }
        Ok(())
    }
}

type Handler = Arc<dyn Fn(&Visit) -> Answer + Send + Sync>;

#[derive(Default)]
struct State {
    routes: Vec<(String, Handler)>,
    visits: Vec<Visit>,
    has_ended: bool,
}

struct Shared {
    tls: Arc<ServerConfig>,
    state: Mutex<State>,
}

/// Serves until dropped. A path without a route is not found.
pub struct WebServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl WebServer {
    /// Its certificate is for loopback and for `*.example.test`.
    pub fn start(authority: &Authority) -> Result<Self> {
        let serving = authority.issue_server_for(&["localhost", "127.0.0.1", "*.example.test"])?;
        let tls = serving.server_config()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let shared = Arc::new(Shared { tls: tls.into(), state: Mutex::default() });
        let server = Self { address: listener.local_addr()?, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.lock().has_ended) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&client, None));
            }
        });
        Ok(server)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// With HTTPS.
    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.address)
    }

    /// Answers the paths that start with `prefix`. The latest route wins.
    pub fn route(&self, prefix: &str, handler: impl Fn(&Visit) -> Answer + Send + Sync + 'static) {
        self.shared.lock().routes.push((prefix.into(), Arc::new(handler)));
    }

    pub fn put(&self, prefix: &str, answer: Answer) {
        self.route(prefix, move |_| answer.clone());
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.shared.lock().visits.clone()
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.shared.lock().has_ended = true;
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, mut client: &TcpStream, tunnel: Option<Box<Visit>>) -> Result<()> {
        let mut first = [0];
        client.set_nodelay(true)?;
        client.peek(&mut first)?;
        if first == [HANDSHAKE] {
            let mut stream = StreamOwned::new(ServerConnection::new(self.tls.clone())?, client);
            return Ok(self.answer(Visit { tunnel, ..read_visit(&mut stream)? }).send(&mut stream)?);
        }
        let visit = Visit { tunnel, ..read_visit(&mut client)? };
        if visit.method == "CONNECT" {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return self.serve(client, Some(visit.into()));
        }
        Ok(self.answer(visit).send(&mut client)?)
    }

    fn answer(&self, visit: Visit) -> Answer {
        let mut state = self.lock();
        let route = state.routes.iter().rfind(|(prefix, _)| visit.path.starts_with(prefix)).cloned();
        state.visits.push(visit.clone());
        drop(state);
        route.map_or(Answer::empty(404), |(_, handler)| handler(&visit))
    }
}

fn read_visit(stream: &mut impl Read) -> Result<Visit> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let lines = lines.collect::<io::Result<Vec<_>>>()?;
    let [method, target, _] = lines.first().map_or(Vec::new(), |line| line.split(' ').collect())[..] else {
        anyhow::bail!("not HTTP");
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let mut visit = Visit {
        method: method.into(),
        path: path.into(),
        query: query.into(),
        headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
        ..Visit::default()
    };
    reader.take(visit.header("content-length").parse().unwrap_or(0)).read_to_string(&mut visit.body)?;
    Ok(visit)
}
