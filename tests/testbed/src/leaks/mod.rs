//! Checks that no Secret's value shows in a manager's log, metrics, Events or statuses, in any test.
//!
//! It is on while [`REPORT`] names a file, to which it adds a line for each leak. The audit logs of all
//! control planes tell what is secret and what was published. What is new is searched whenever a test's
//! thread ends, which also covers the managers that tests share and nothing drops. By then that test has
//! passed, so it is `scripts/test` that fails.

mod bodies;
mod canaries;
mod tail;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use canaries::Canaries;
pub use canaries::PLANTED;
use serde_json::Value;
use tail::Tail;

/// The variable that turns the check on.
pub const REPORT: &str = "FLEETWRIGHT_TEST_LEAKS";
/// A manager may be frozen.
const SCRAPE_PATIENCE: Duration = Duration::from_secs(2);
const CONTEXT: usize = 120;

static CHECK: LazyLock<Option<Mutex<Check>>> = LazyLock::new(|| {
    let report = std::env::var_os(REPORT).filter(|path| !path.is_empty())?.into();
    Some(Mutex::new(Check { report, ..Check::default() }))
});

thread_local! {
    static TEST: TestThread = TestThread { id: thread::current().id(), name: thread_name() };
}

#[derive(Default)]
struct Check {
    report: PathBuf,
    audits: Vec<Tail>,
    managers: Vec<Followed>,
    unsearched: Vec<Shown>,
    canaries: Canaries,
    reported: HashSet<String>,
}

struct Shown {
    place: String,
    text: Vec<u8>,
}

struct Followed {
    lookout: Arc<Lookout>,
    log: Tail,
    /// `None` once it has outlived that thread, and so is shared.
    starter: Option<ThreadId>,
}

/// What a manager tells the check.
pub(crate) struct Lookout {
    title: String,
    metrics: Mutex<Option<SocketAddr>>,
}

struct TestThread {
    id: ThreadId,
    name: String,
}

fn check() -> Option<MutexGuard<'static, Check>> {
    CHECK.as_ref().map(lock)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

pub(crate) fn is_on() -> bool {
    CHECK.is_some()
}

/// What the audit policy needs, ahead of its own rules.
pub(crate) fn audit_rules() -> Vec<Value> {
    if is_on() { bodies::rules() } else { Vec::new() }
}

pub(crate) fn follow_audit_log(path: &Path) -> io::Result<()> {
    if let Some(mut check) = check() {
        check.audits.push(Tail::open(path)?);
    }
    Ok(())
}

/// Has a search follow the end of this thread, if it is a test's. The harness names those, and joins them.
pub(crate) fn search_after_this_test() {
    if is_on() && thread::current().name().is_some_and(|name| name == "main" || name.contains("::")) {
        let _ = TEST.try_with(|_| ());
    }
}

impl Lookout {
    pub(crate) fn follow(log: &Path) -> io::Result<Arc<Self>> {
        search_after_this_test();
        let title = format!("a manager that {:?} started", thread_name());
        let lookout = Arc::new(Self { title, metrics: Mutex::default() });
        if let Some(mut check) = check() {
            let starter = Some(thread::current().id());
            check.managers.push(Followed { lookout: lookout.clone(), log: Tail::open(log)?, starter });
        }
        Ok(lookout)
    }

    /// `None` while it would not answer, or the port may be another's.
    pub(crate) fn set_metrics(&self, address: Option<SocketAddr>) {
        *lock(&self.metrics) = address;
    }

    /// On a bare socket, which is safe while a thread ends. What does not answer is skipped.
    pub(crate) fn scrape(&self) {
        let Some(address) = *lock(&self.metrics) else { return };
        let mut text = Vec::new();
        let _ = TcpStream::connect_timeout(&address, SCRAPE_PATIENCE).and_then(|mut server| {
            server.set_read_timeout(Some(SCRAPE_PATIENCE))?;
            server.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
            server.read_to_end(&mut text)
        });
        if let Some(mut check) = check() {
            check.unsearched.push(Shown { place: format!("the metrics of {}", self.title), text });
        }
    }
}

impl Drop for TestThread {
    fn drop(&mut self) {
        let shared = check().map(|mut check| check.shared_after(self.id)).unwrap_or_default();
        shared.iter().for_each(|manager| manager.scrape());
        if let Some(mut check) = check() {
            check.search(&self.name);
        }
    }
}

impl Check {
    fn shared_after(&mut self, ended: ThreadId) -> Vec<Arc<Lookout>> {
        self.managers
            .iter_mut()
            .for_each(|manager| manager.starter = manager.starter.filter(|id| *id != ended));
        let shared = self.managers.iter().filter(|manager| manager.starter.is_none());
        shared.map(|manager| manager.lookout.clone()).collect()
    }

    /// Reads all before it searches any, since a value may be shown before it is stored.
    fn search(&mut self, test: &str) {
        let mut shown = std::mem::take(&mut self.unsearched);
        self.managers.retain_mut(|Followed { lookout, log, .. }| {
            let mut text = Vec::new();
            let is_live = log.read(|line| text.extend_from_slice(line));
            shown.push(Shown { place: format!("the log of {}", lookout.title), text });
            is_live
        });
        self.audits.retain_mut(|log| log.read(|line| shown.extend(bodies::read(line, &mut self.canaries))));

        for Shown { place, text } in shown {
            for (canary, at) in self.canaries.find(&text) {
                let leak = format!("{:.200?}, from {}, shows in {place}", canary.text, canary.origin);
                if self.reported.insert(leak.clone()) {
                    let around = &text[at.saturating_sub(CONTEXT)..text.len().min(at + CONTEXT)];
                    let around = String::from_utf8_lossy(around).replace('\n', " ");
                    record(&self.report, &format!("leak: {leak}, found after {test:?}: …{around}…\n"));
                }
            }
        }
    }
}

fn record(report: &Path, line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
    let written = File::options().append(true).create(true).open(report);
    written.and_then(|mut file| file.write_all(line.as_bytes())).expect("the report of leaks can be written");
}
