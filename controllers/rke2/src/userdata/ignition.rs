//! The Ignition config: ours, with the user's Butane merged over it.

use std::collections::HashSet;

use fleetwright_apply::json::text;
use serde_json::{Value, json};

use super::commands::{self, LASTING_SENTINEL};
use super::{File, Node, USER_CONFIG, butane};

const SCRIPT: &str = "/etc/rke2-install.sh";

/// PAM prints the last login and the message of the day.
const SSHD: &str = "\
ClientAliveInterval 180
PrintLastLog no
PrintMotd no
Subsystem sftp internal-sftp
UseDNS no
UsePAM yes
";

const CHRONY: &str = "\
driftfile /var/lib/chrony/drift
logdir /var/log/chrony
makestep 1.0 3
ntsdumpdir /var/lib/chrony
rtcsync
sourcedir /run/chrony-dhcp
include /etc/chrony.d/*.conf
";

pub(super) fn render(node: &Node) -> Result<String, String> {
    let additional = &node.agent()["additionalUserData"];
    let users = butane::read(text(&additional["config"]), additional["strict"] == true)
        .map_err(|why| format!("{USER_CONFIG}: {why}"))?;
    let mut config = ours(node)?;
    if !users.is_flatcar {
        // SUSE's images keep /opt in a subvolume, which must be mounted for files to land in it.
        config["storage"]["filesystems"] = json!([{
            "device": "/dev/disk/by-partlabel/p.lxroot",
            "format": "btrfs",
            "mount_options": ["subvol=/@/opt"],
            "path": "/opt",
            "wipe_filesystem": false,
        }]);
    }
    butane::merge(&mut config, users.config);
    butane::check_merged(&config).map_err(|why| format!("{USER_CONFIG} and spec.files together: {why}"))?;
    Ok(butane::to_ignition(config).to_string())
}

/// Ignition takes no compressed config, but it fetches one.
pub(super) fn wrap(gzipped: &[u8]) -> String {
    let replace = json!({ "compression": "gzip", "source": butane::data_url(gzipped) });
    butane::to_ignition(json!({ "ignition": { "config": { "replace": replace } } })).to_string()
}

fn ours(node: &Node) -> Result<Value, String> {
    let mut units = vec![json!({ "name": "rke2-install.service", "enabled": true, "contents": unit() })];
    let mut defaults = vec![File::of_root("/etc/ssh/sshd_config.d/010-rke2.conf", "0600", SSHD)];
    let servers: String = node.ntp_servers()?.iter().flat_map(|server| ["server ", server, "\n"]).collect();
    if !servers.is_empty() {
        defaults.push(File::of_root("/etc/chrony.conf", "0644", servers + CHRONY));
        units.push(json!({ "name": "chronyd.service", "enabled": true }));
    }
    let script = format!("#!/bin/bash\nset -euo pipefail\n{}\n", commands::for_ignition(node)?.join("\n"));

    // Ignition refuses a path that comes twice.
    let mut files = vec![file(&File::of_root(SCRIPT, "0700", script))?];
    let mut paths = HashSet::new();
    for given in defaults.iter().chain(&node.files).rev() {
        let entry = file(given)?;
        if entry["path"] == SCRIPT {
            return Err(given.problem("this path is taken by the script that installs RKE2"));
        }
        if paths.insert(text(&entry["path"]).to_owned()) {
            files.push(entry);
        }
    }
    files.reverse();
    Ok(json!({ "storage": { "files": files }, "systemd": { "units": units } }))
}

fn unit() -> String {
    format!(
        "[Unit]
Description=Install and start RKE2
ConditionPathExists=!{LASTING_SENTINEL}
Wants=network-online.target
After=network-online.target network.target dbus.service

[Service]
Type=oneshot
User=root
ExecStart={SCRIPT}

[Install]
WantedBy=multi-user.target
"
    )
}

fn file(file: &File) -> Result<Value, String> {
    file.check_path()?;
    let parts: Vec<_> = file.path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if !file.path.starts_with('/') || parts.contains(&"..") {
        return Err(file.problem("with Ignition, path must be absolute and without .."));
    }
    let source = match file.encoding.as_str() {
        "" => butane::data_url(&file.content),
        "base64" => butane::data_url(&file.unbase64()?),
        _ => return Err(file.problem("with Ignition, encoding must be base64 or unset")),
    };
    let path = format!("/{}", parts.join("/"));
    let mut entry = json!({ "path": path, "overwrite": true, "contents": { "source": source } });
    if let Some(mode) = file.mode()? {
        entry["mode"] = mode.into();
    }
    for (key, name) in ["user", "group"].into_iter().zip(file.owner.splitn(2, ':').map(str::trim)) {
        if !name.is_empty() {
            entry[key] =
                name.parse::<u32>().map_or_else(|_| json!({ "name": name }), |id| json!({ "id": id }));
        }
    }
    Ok(entry)
}
