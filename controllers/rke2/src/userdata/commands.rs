//! The shell commands that install and start RKE2, between the user's own.

use fleetwright_apply::json::{items, text};

use super::{Node, Role, cis};

const ARTIFACTS: &str = "/opt/rke2-artifacts";
const SENTINEL: &str = "/run/cluster-api/bootstrap-success.complete";
/// Outlives a reboot, which Ignition's unit does too.
pub(super) const LASTING_SENTINEL: &str = "/etc/cluster-api/bootstrap-success.complete";

pub(super) fn for_cloud_init(node: &Node) -> Result<Vec<String>, String> {
    let (unit, other) = units(node.role);
    let start = [
        format!("systemctl mask {other} || true"),
        format!("systemctl enable {unit}"),
        format!("systemctl start {unit}"),
        "mkdir -p /run/cluster-api".into(),
        format!("echo success > {SENTINEL}"),
    ];
    around(node, true, start)
}

pub(super) fn for_ignition(node: &Node) -> Result<Vec<String>, String> {
    let (unit, _) = units(node.role);
    let start = [
        "setenforce 0".into(),
        format!("restorecon /etc/systemd/system/{unit}"),
        format!("systemctl enable {unit}"),
        format!("systemctl start {unit}"),
        "mkdir -p /run/cluster-api /etc/cluster-api".into(),
        format!("echo success > {SENTINEL}"),
        format!("echo success > {LASTING_SENTINEL}"),
        "setenforce 1".into(),
    ];
    around(node, node.agent()["airGapped"] == true, start)
}

/// This role's unit, and the other's.
fn units(role: Role) -> (&'static str, &'static str) {
    match role {
        Role::Server => ("rke2-server.service", "rke2-agent.service"),
        Role::Agent => ("rke2-agent.service", "rke2-server.service"),
    }
}

fn around(node: &Node, verify: bool, start: impl IntoIterator<Item = String>) -> Result<Vec<String>, String> {
    let users = |field: &str| items(&node.spec[field]).iter().map(|command| text(command).to_owned());
    let mut commands: Vec<_> = users("preRKE2Commands").collect();
    let checksum = text(&node.agent()["airGappedChecksum"]).trim().to_ascii_lowercase();
    if verify && !checksum.is_empty() {
        let actual = format!("\"$(sha256sum {ARTIFACTS}/sha256sum*.txt | cut -d ' ' -f 1)\"");
        let fail = format!("echo 'airGappedChecksum does not match {ARTIFACTS}' >&2; exit 1");
        commands.push(format!("[ {actual} = {} ] || {{ {fail}; }}", word(&checksum)));
    }
    commands.push(install(node)?);
    if !text(&node.agent()["cisProfile"]).is_empty() {
        commands.push(cis::PATH.into());
    }
    commands.extend(start);
    commands.extend(users("postRKE2Commands"));
    Ok(commands)
}

fn install(node: &Node) -> Result<String, String> {
    let (kind, argument) = match node.role {
        Role::Server => ("", " server"),
        Role::Agent => (" INSTALL_RKE2_TYPE=agent", ""),
    };
    if node.agent()["airGapped"] == true {
        return Ok(format!("INSTALL_RKE2_ARTIFACT_PATH={ARTIFACTS}{kind} sh /opt/install.sh"));
    }
    if node.version.is_empty() {
        // The installer would take the newest.
        return Err("there is no version to install; set spec.version of the Machine".into());
    }
    let version = word(node.version);
    Ok(format!("curl -sfL https://get.rke2.io | INSTALL_RKE2_VERSION={version}{kind} sh -s -{argument}"))
}

/// One word that is only text, to the shell and to Jinja.
fn word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''").replace('{', "{''"))
}
