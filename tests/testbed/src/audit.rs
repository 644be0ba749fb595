//! Counts a user's requests from the outside, in the API server's audit log.
//!
//! The server logs each request, synchronously, before it handles it. So the log never lags: any request
//! whose effect someone has seen is in it. Only the response code may arrive later.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use crate::leaks;

/// A line names its user within this many bytes. A body may follow.
const HEAD: usize = 8 << 10;

pub(crate) fn policy() -> String {
    let mut rules = leaks::audit_rules();
    rules.extend([
        json!({"level": "None", "users": ["system:apiserver", "system:kube-controller-manager"]}),
        json!({"level": "Metadata"}),
    ]);
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted"],
        "omitManagedFields": true,
        "rules": rules,
    });
    policy.to_string()
}

#[derive(Clone)]
pub struct AuditLog {
    pub(crate) path: PathBuf,
}

/// A place in the log. The default is its beginning.
#[derive(Clone, Copy, Debug, Default)]
pub struct AuditMark(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// So are a dry run and a review, which change nothing.
    Read,
    Write,
    /// Watches, Leases and Events.
    Uncounted,
}

#[derive(Clone, Debug, Default)]
pub struct AuditedRequest {
    /// Kubernetes' verb: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete`, …
    pub verb: String,
    pub uri: String,
    pub user_agent: String,
    /// The plural; empty for discovery.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    /// `None` until the request has ended.
    pub code: Option<u16>,
}

impl AuditedRequest {
    pub fn cost(&self) -> Cost {
        if self.verb == "watch" || matches!(self.resource.as_str(), "leases" | "events") {
            Cost::Uncounted
        } else if matches!(self.verb.as_str(), "get" | "list")
            || self.uri.contains("dryRun=")
            || matches!(self.resource.as_str(), "tokenreviews" | "subjectaccessreviews")
        {
            Cost::Read
        } else {
            Cost::Write
        }
    }

    pub fn is_read(&self) -> bool {
        self.cost() == Cost::Read
    }

    /// A read or watch that RBAC did not allow.
    pub fn is_refused_read(&self) -> bool {
        self.code == Some(403) && matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    pub fn is_write(&self) -> bool {
        self.cost() == Cost::Write
    }
}

impl fmt::Display for AuditedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.uri)?;
        self.code.map_or(Ok(()), |code| write!(f, " -> {code}"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "auditID")]
    audit_id: String,
    stage: String,
    verb: String,
    #[serde(rename = "requestURI")]
    uri: String,
    #[serde(default)]
    user_agent: String,
    #[serde(default)]
    object_ref: ObjectRef,
    response_status: Option<ResponseStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ObjectRef {
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
struct ResponseStatus {
    code: Option<u16>,
}

impl From<Entry> for AuditedRequest {
    fn from(entry: Entry) -> Self {
        let Entry { verb, uri, user_agent, object_ref, response_status, .. } = entry;
        let ObjectRef { resource, subresource, namespace, name } = object_ref;
        let code = response_status.and_then(|status| status.code);
        Self { verb, uri, user_agent, resource, subresource, namespace, name, code }
    }
}

impl AuditLog {
    pub(crate) fn new(path: PathBuf) -> Result<Self> {
        leaks::follow_audit_log(&path)?;
        Ok(Self { path })
    }

    /// The present end of the log.
    pub fn mark(&self) -> AuditMark {
        AuditMark(std::fs::metadata(&self.path).map_or(0, |file| file.len()))
    }

    /// What `user` has begun since `mark`, in the order of arrival.
    pub fn requests(&self, user: &str, mark: AuditMark) -> Result<Vec<AuditedRequest>> {
        self.requests_between(user, mark, AuditMark(u64::MAX))
    }

    pub fn requests_between(
        &self,
        user: &str,
        mark: AuditMark,
        end: AuditMark,
    ) -> Result<Vec<AuditedRequest>> {
        let mut file = File::open(&self.path).context("cannot open the audit log")?;
        file.seek(SeekFrom::Start(mark.0))?;
        let by_user = format!(r#""user":{{"username":{}"#, serde_json::Value::from(user));
        let mut requests = Vec::new();
        let mut unanswered = HashMap::new();
        for line in BufReader::new(file.take(end.0.saturating_sub(mark.0))).split(b'\n') {
            let line = line?;
            if !String::from_utf8_lossy(&line[..line.len().min(HEAD)]).contains(&by_user) {
                continue;
            }
            // A line that is being written, now or when the mark was set, does not parse.
            let Ok(entry) = serde_json::from_slice::<Entry>(&line) else { continue };
            if entry.stage == "RequestReceived" {
                unanswered.insert(entry.audit_id.clone(), requests.len());
                requests.push(entry.into());
            } else if let Some(index) = unanswered.remove(&entry.audit_id) {
                requests[index] = entry.into();
            }
        }
        Ok(requests)
    }
}
