//! What admission refuses, and what it warns of.

use std::net::IpAddr;

use serde_json::Value;

use super::{
    fields::{entries, get, is_blank, items, text},
    kind::Kind,
};

/// What is wrong with an object.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Findings {
    /// Reasons to refuse it: the path of a field, and what is wrong with it.
    pub errors: Vec<(String, String)>,
    /// What its author should know.
    pub warnings: Vec<String>,
}

/// Checks a `v1beta2` object of any of the four kinds, except for the YAML in `additionalUserData`.
///
/// An update is not held to account for what `old` already had, and an object that is being deleted is
/// not checked: finalizers must stay writable on whatever an earlier provider admitted.
pub fn validate(object: &Value, old: Option<&Value>) -> Findings {
    let (Some(kind), true) = (Kind::of(object), object["metadata"]["deletionTimestamp"].is_null()) else {
        return Findings::default();
    };
    let mut check = Check::of(kind, object, old.is_none());
    if let Some(old) = old {
        // Messages quote the value, so a change from one bad value to another is a new finding.
        let before = Check::of(kind, old, false);
        check.found.errors.retain(|error| !before.found.errors.contains(error));
        check.found.warnings.retain(|warning| !before.found.warnings.contains(warning));
        let method = &before.spec["registrationMethod"];
        if !is_blank(method) && *method != check.spec["registrationMethod"] {
            check.refuse("registrationMethod", format!("cannot be changed once set, and is {method}"));
        }
    }
    check.found
}

struct Check<'a> {
    kind: Kind,
    spec: &'a Value,
    found: Findings,
}

impl<'a> Check<'a> {
    fn of(kind: Kind, object: &'a Value, is_new: bool) -> Self {
        let mut check = Self { kind, spec: get(object, kind.spec_path()), found: Findings::default() };
        check.config();
        if kind.has_servers() {
            check.servers(is_new);
            check.rollout();
            check.metadata(object, &format!("{}.machineTemplate.metadata", kind.spec_path()));
        }
        match kind {
            Kind::ControlPlane => check.machines(),
            Kind::ControlPlaneTemplate => check.metadata(object, "spec.template.metadata"),
            Kind::Config | Kind::ConfigTemplate => {}
        }
        check
    }

    fn refuse(&mut self, field: &str, message: impl Into<String>) {
        self.found.errors.push((format!("{}.{field}", self.kind.spec_path()), message.into()));
    }

    fn warn(&mut self, field: &str, message: &str) {
        self.found.warnings.push(format!("{}.{field}: {message}", self.kind.spec_path()));
    }

    fn config(&mut self) {
        let spec = self.spec;
        let user_data = get(spec, "agentConfig.additionalUserData");
        if !is_blank(&user_data["config"]) && entries(&user_data["data"]).next().is_some() {
            self.refuse("agentConfig.additionalUserData", "set config or data, not both");
        }
        let is_ignition = text(spec, "agentConfig.format") == "ignition";
        for (index, file) in items(&spec["files"]).enumerate() {
            let source = &file["contentFrom"];
            if !is_blank(&source["secret"]) && !is_blank(&source["configMap"]) {
                self.refuse(&format!("files[{index}].contentFrom"), "set secret or configMap, not both");
            }
            if is_ignition && text(file, "encoding").starts_with("gzip") {
                let message = format!("{} cannot be used with the format ignition", file["encoding"]);
                self.refuse(&format!("files[{index}].encoding"), message);
            }
        }
        for (host, config) in entries(get(spec, "privateRegistriesConfig.configs")) {
            if is_blank(config) {
                self.refuse(&format!("privateRegistriesConfig.configs[{host:?}]"), "needs authSecret or tls");
            }
        }
    }

    fn servers(&mut self, is_new: bool) {
        let spec = self.spec;
        let server = &spec["serverConfig"];
        if server["cniMultusEnable"] == true && is_blank(&server["cni"]) {
            self.refuse("serverConfig.cni", "must be set when cniMultusEnable is true");
        }
        if spec["registrationMethod"] == "address" && is_blank(&spec["registrationAddress"]) {
            let message = "must be set when registrationMethod is address";
            if is_new {
                self.refuse("registrationAddress", message);
            } else {
                self.warn("registrationAddress", message);
            }
        }
        let address = text(spec, "registrationAddress");
        let is_ip = address.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if !(address.is_empty() || is_ip || is_subdomain(address.to_ascii_lowercase().trim_end_matches('.')))
        {
            let message =
                format!("must be a host name or an IP address, with no scheme or port, not {address:?}");
            self.refuse("registrationAddress", message);
        }
        for (name, value) in entries(&spec["remediationStrategy"]) {
            if value.as_i64().is_some_and(i64::is_negative)
                || value.as_str().is_some_and(|it| it.starts_with('-'))
            {
                self.refuse(
                    &format!("remediationStrategy.{name}"),
                    format!("must be 0 or more, not {value}"),
                );
            }
        }
        if !matches!(text(spec, "agentConfig.dataDir").trim_end_matches('/'), "" | "/var/lib/rancher/rke2") {
            let message = "CAs and manifests are still written under /var/lib/rancher/rke2; copy them with preRKE2Commands";
            self.warn("agentConfig.dataDir", message);
        }
        let s3 = get(server, "etcd.backupConfig.s3");
        if s3.is_object() && s3["enforceSslVerify"] != true {
            let message = "the certificate of the S3 endpoint is not checked unless this is true";
            self.warn("serverConfig.etcd.backupConfig.s3.enforceSslVerify", message);
        }
    }

    fn rollout(&mut self) {
        let spec = self.spec;
        let field = "rolloutStrategy.rollingUpdate.maxSurge";
        let surge = get(spec, field);
        if !(surge.is_null()
            || matches!(surge.as_i64(), Some(0 | 1))
            || matches!(surge.as_str(), Some("0" | "1")))
        {
            self.refuse(field, format!("must be 0 or 1, not {surge}"));
        }
        if !matches!(text(spec, "rolloutStrategy.type"), "" | "RollingUpdate") {
            self.warn("rolloutStrategy.type", "the only strategy is RollingUpdate");
        }
        for (name, seconds) in entries(get(spec, "machineTemplate.spec.deletion")) {
            if seconds.as_i64().is_some_and(i64::is_negative) {
                let message = format!("must be 0 or more, not {seconds}");
                self.refuse(&format!("machineTemplate.spec.deletion.{name}"), message);
            }
        }
    }

    /// What a template may leave to the Cluster's topology.
    fn machines(&mut self) {
        let spec = self.spec;
        if let Some(replicas) = spec["replicas"].as_i64().filter(|replicas| *replicas < 1) {
            self.refuse("replicas", format!("must be at least 1, not {replicas}"));
        }
        match text(spec, "version") {
            "" => self.warn("version", "is not set, so Machines are not told which RKE2 release to install"),
            version if names_a_release(version) && !version.contains(char::is_whitespace) => {}
            version => {
                self.refuse(
                    "version",
                    format!("must be an RKE2 release such as v1.30.8+rke2r1, not {version:?}"),
                );
            }
        }
        let field = "machineTemplate.spec.infrastructureRef";
        let reference = get(spec, field);
        if is_blank(reference) {
            return self.refuse(field, "must name a machine template");
        }
        let is_kind = |kind: &str| is_word(kind, 63, |c| c.is_ascii_alphanumeric() || c == '-');
        for (part, is_valid) in [
            ("apiGroup", is_subdomain(text(reference, "apiGroup"))),
            ("kind", is_kind(text(reference, "kind"))),
            ("name", is_subdomain(text(reference, "name"))),
        ] {
            if !is_valid {
                let message = format!("{:?} is not a valid {part}", text(reference, part));
                self.refuse(&format!("{field}.{part}"), message);
            }
        }
    }

    fn metadata(&mut self, object: &Value, path: &str) {
        let metadata = get(object, path);
        let mut refuse = |field, message| self.found.errors.push((format!("{path}.{field}"), message));
        for (key, value) in entries(&metadata["labels"]) {
            if !is_key(key) {
                refuse("labels", format!("{key:?} is not a valid key"));
            }
            if !value.as_str().is_some_and(|value| value.is_empty() || is_name(value)) {
                refuse("labels", format!("{value} is not a valid value for {key:?}"));
            }
        }
        for (key, _) in entries(&metadata["annotations"]) {
            if !is_key(&key.to_ascii_lowercase()) {
                refuse("annotations", format!("{key:?} is not a valid key"));
            }
        }
    }
}

/// Whether it contains `v\d\.\d{2}\.\d+\+rke2r\d`.
fn names_a_release(version: &str) -> bool {
    let shape: String = version.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    shape.match_indices("v0.00.0").any(|(at, _)| {
        let patch = version.get(at + "v0.00.".len()..).unwrap_or_default();
        let revision = patch.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("+rke2r");
        revision.is_some_and(|revision| revision.starts_with(|c: char| c.is_ascii_digit()))
    })
}

fn is_key(key: &str) -> bool {
    key.split_once('/').map_or(is_name(key), |(prefix, name)| is_subdomain(prefix) && is_name(name))
}

fn is_name(name: &str) -> bool {
    is_word(name, 63, |c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_subdomain(name: &str) -> bool {
    let is_label = |label| is_word(label, 253, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    name.len() <= 253 && name.split('.').all(is_label)
}

/// It must begin and end with a letter or a digit.
fn is_word(word: &str, longest: usize, is_allowed: fn(char) -> bool) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    word.len() <= longest
        && word.starts_with(is_end)
        && word.ends_with(is_end)
        && word.chars().all(is_allowed)
}
