//! Runs `fleetwright plan`, and reads what it prints.

use std::collections::BTreeSet;

use fleetwright_testbed::{ControlPlane, Launch};

pub struct Plan {
    pub code: i32,
    pub text: String,
}

impl Plan {
    /// With the arguments of a manager.
    #[track_caller]
    pub fn of(manager: &Launch) -> Self {
        let mut process = manager.clone().subcommand("plan").args(["--timeout=80s"]).spawn().unwrap();
        Self::ending(&mut process)
    }

    /// The same, and `user` must have sent `cluster` nothing but reads and dry runs meanwhile.
    #[track_caller]
    pub fn audited(manager: &Launch, cluster: &ControlPlane, user: &str) -> Self {
        let mark = cluster.audit().mark();
        let plan = Self::of(manager);
        let requests = cluster.audit().requests(user, mark).unwrap();
        assert!(!requests.is_empty(), "{user} has sent nothing:\n{}", plan.text);
        for request in requests {
            let is_dry_run = request.uri.contains("dryRun=All")
                && request.resource != "events"
                && request.subresource != "token";
            assert!(is_dry_run || matches!(request.verb.as_str(), "get" | "list"), "{request}");
        }
        plan
    }

    #[track_caller]
    pub fn ending(process: &mut fleetwright_testbed::Manager) -> Self {
        let code = process.wait().unwrap().code().unwrap();
        Self { code, text: process.log() }
    }

    #[track_caller]
    pub fn expect(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        super::assert_mentions(&self.text, parts);
        self
    }

    /// Each as in `create ConfigMap namespace/name`.
    pub fn headings(&self) -> BTreeSet<String> {
        let is_heading =
            |line: &&str| ["create ", "change ", "replace ", "delete "].iter().any(|it| line.starts_with(it));
        let bare = |line: &str| line.split(" (").next().unwrap().to_owned();
        self.text.lines().filter(is_heading).map(bare).collect()
    }

    /// The lines under a heading.
    #[track_caller]
    pub fn section(&self, heading: &str) -> &str {
        let section = self.text.split("\n\n").find(|section| section.starts_with(&format!("{heading} (")));
        let section = section.unwrap_or_else(|| panic!("{heading:?} is not in:\n{}", self.text));
        section.split_once('\n').map_or("", |(_, lines)| lines)
    }
}
