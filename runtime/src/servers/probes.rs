//! `/healthz` and `/readyz`.
//!
//! Neither depends on the API server, on caches or on leadership: a restart cures none of those,
//! and a cache may need our own webhooks. The controllers' states are shown, but fail no probe.

use std::{fmt::Write, sync::Arc};

use axum::{
    Router,
    extract::{Query, State},
    http::StatusCode,
    routing::get,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{controller::Status, tls::Serving, webhook::pointing::Pointing};

/// What the probes look at.
pub(crate) struct Probes {
    pub(crate) controllers: Vec<(&'static str, Arc<Status>)>,
    pub(crate) webhook: Option<Serving>,
    pub(crate) conversions: Vec<watch::Receiver<Pointing>>,
    pub(crate) registrations: Vec<watch::Receiver<Pointing>>,
    pub(crate) stop: CancellationToken,
}

/// A name, and either a remark or why it fails.
type Check = (&'static str, Result<Option<String>, &'static str>);
type Parameters = Query<Vec<(String, String)>>;

impl Probes {
    pub(crate) fn routes(self) -> Router {
        let healthz = async |State(probes): State<Arc<Self>>, Query(query): Parameters| {
            answer("healthz", probes.controller_checks(), &query)
        };
        let readyz = async |State(probes): State<Arc<Self>>, Query(query): Parameters| {
            answer("readyz", probes.readiness_checks().chain(probes.controller_checks()), &query)
        };
        Router::new().route("/healthz", get(healthz)).route("/readyz", get(readyz)).with_state(Arc::new(self))
    }

    fn controller_checks(&self) -> impl Iterator<Item = Check> {
        self.controllers.iter().map(|(name, status)| (*name, Ok(Some(status.describe()))))
    }

    fn readiness_checks(&self) -> impl Iterator<Item = Check> {
        let check = |name, passes: bool, why| (name, if passes { Ok(None) } else { Err(why) });
        let webhook =
            self.webhook.as_ref().map(|serving| check("webhook", serving.is_ready(), "no valid certificate"));
        let tried = |name, states: &[watch::Receiver<Pointing>], why| {
            let passes = states.iter().all(|pointing| *pointing.borrow() != Pointing::Pending);
            (!states.is_empty()).then(|| check(name, passes, why))
        };
        let conversion = tried("conversion", &self.conversions, "the CRDs do not point at this instance yet");
        let admission = tried("admission", &self.registrations, "the webhooks are not registered yet");
        webhook.into_iter().chain(conversion).chain(admission).chain([check(
            "shutdown",
            !self.stop.is_cancelled(),
            "shutting down",
        )])
    }
}

fn answer(
    probe: &str,
    checks: impl Iterator<Item = Check>,
    query: &[(String, String)],
) -> (StatusCode, String) {
    let (mut report, mut passed) = (String::from("[+]ping ok\n"), true);
    for (name, result) in checks {
        let excluded =
            query.iter().any(|(key, names)| key == "exclude" && names.split(',').any(|n| n == name));
        passed &= excluded || result.is_ok();
        let _ = match result {
            _ if excluded => writeln!(report, "[+]{name} excluded: ok"),
            Ok(None) => writeln!(report, "[+]{name} ok"),
            Ok(Some(remark)) => writeln!(report, "[+]{name} ok ({remark})"),
            Err(why) => writeln!(report, "[-]{name} failed: {why}"),
        };
    }
    match (passed, query.iter().any(|(key, _)| key == "verbose")) {
        (true, false) => (StatusCode::OK, "ok".to_owned()),
        (true, true) => (StatusCode::OK, format!("{report}{probe} check passed\n")),
        (false, _) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{report}{probe} check failed\n")),
    }
}
