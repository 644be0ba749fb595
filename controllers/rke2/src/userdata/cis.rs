//! Prepares a host for RKE2's CIS profiles.

use super::File;

pub(super) const PATH: &str = "/opt/rke2-cis-script.sh";

const SCRIPT: &str = r#"#!/bin/sh
# Under a CIS profile RKE2 refuses to start without an etcd account and its kernel settings.
set -eu

getent group etcd >/dev/null || groupadd --system etcd
getent passwd etcd >/dev/null ||
  useradd --system --gid etcd --no-create-home --shell /sbin/nologin --comment 'etcd user' etcd

# Where they are depends on how RKE2 was installed.
settings=
for prefix in /usr /usr/local /opt/rke2; do
  if [ -f "$prefix/share/rke2/rke2-cis-sysctl.conf" ]; then
    settings=$prefix/share/rke2/rke2-cis-sysctl.conf
  fi
done
if [ -z "$settings" ]; then
  echo 'rke2-cis-sysctl.conf is missing; is RKE2 installed?' >&2
  exit 1
fi
cp -f "$settings" /etc/sysctl.d/90-rke2-cis.conf
sysctl -p /etc/sysctl.d/90-rke2-cis.conf
"#;

/// The script, or why this version of RKE2 does not have the profile.
pub(crate) fn cis_script(profile: &str, version: &str) -> Result<File, String> {
    let refuse = |why: String| Err(format!("spec.agentConfig.cisProfile {profile:?} {why}"));
    let mut numbers =
        version.trim_start_matches('v').split(['.', '+', '-']).map(|part| part.parse::<u64>().ok());
    let Some(release) = numbers.next().flatten().zip(numbers.next().flatten()) else {
        return refuse(format!("depends on the version, and {version:?} is not one"));
    };
    match (profile, release >= (1, 25)) {
        ("cis" | "cis-1.23", true) | ("cis-1.5" | "cis-1.6", false) => {
            Ok(File::of_root(PATH, "0700", SCRIPT))
        }
        ("cis" | "cis-1.23", false) => refuse(format!("needs v1.25 or later, not {version:?}; use cis-1.6")),
        ("cis-1.5" | "cis-1.6", true) => {
            refuse(format!("needs a version before v1.25, not {version:?}; use cis"))
        }
        _ => refuse("is unknown; use cis, cis-1.23, cis-1.6 or cis-1.5".into()),
    }
}
