//! Runs the generated scripts in a folder that stands for the root, with fakes for whatever acts on a host.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::*;

const FAKES: &str = r#"
fake() { echo "$*" >>log; [ "$*" != "${FAIL-}" ]; }
for name in systemctl setenforce restorecon sysctl useradd groupadd cis; do eval "$name() { fake $name \"\$@\"; }"; done
getent() { [ -e "has-$1" ]; }
curl() { fake curl "$@"; echo '. ./opt/install.sh'; }
"#;
const INSTALLER: &str = r#"printf '%s\n' "install $INSTALL_RKE2_VERSION|$INSTALL_RKE2_TYPE|$INSTALL_RKE2_ARTIFACT_PATH|$*" >>log"#;
/// Of the text `abc`.
const CHECKSUM: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(TempDir::new().unwrap());
        host.write("opt/install.sh", INSTALLER);
        host.write("opt/rke2-artifacts/sha256sum-amd64.txt", "abc");
        host.write("etc/sysctl.d/other.conf", "");
        // The whole PATH, so that nothing else can run.
        fs::create_dir(host.path("bin")).unwrap();
        for name in ["sh", "bash", "cp", "cut", "mkdir", "sha256sum"] {
            std::os::unix::fs::symlink(tools::find(name).unwrap(), host.path("bin").join(name)).unwrap();
        }
        host
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Whether it succeeded, and what it called.
    fn run(&self, script: &str) -> (bool, Vec<String>) {
        let shell = script.lines().next().unwrap().strip_prefix("#!/").unwrap();
        let script = ["/opt/", "/run/", "/etc/", "/usr"]
            .iter()
            .fold(script.replace(cis::PATH, "cis"), |script, top| script.replace(top, &format!(".{top}")));
        self.write("log", "");
        let mut command = Command::new(self.path(shell));
        command.args(["-c", &format!("{FAKES}{script}")]).env_clear().env("PATH", self.path("bin"));
        let status = command.current_dir(self.0.path()).output().unwrap().status;
        (status.success(), self.read("log").lines().map(String::from).collect())
    }

    fn boot(&self, role: Role, version: &str, spec: &Value) -> (bool, Vec<String>) {
        let data = render(&Node { role, version, spec, files: Vec::new() }).unwrap();
        let document = parsed(str::from_utf8(&data.value).unwrap());
        match document["runcmd"].as_array() {
            Some(commands) => {
                self.run(&commands.iter().fold("#!/bin/sh\n".to_owned(), |all, line| all + text(line) + "\n"))
            }
            None => self.run(str::from_utf8(&content(&document, "/etc/rke2-install.sh")).unwrap()),
        }
    }
}

#[test]
fn cloud_init_installs_and_starts_a_server_between_the_users_commands() {
    let spec = json!({
        "preRKE2Commands": ["A='a: b'", "if true; then\n  fake \"pre $A\"\nfi"],
        "postRKE2Commands": ["read -r state </run/cluster-api/bootstrap-success.complete; fake post $state"],
    });
    let calls = [
        "pre a: b",
        "curl -sfL https://get.rke2.io",
        "install v1.30.8+rke2r1|||server",
        "systemctl mask rke2-agent.service",
        "systemctl enable rke2-server.service",
        "systemctl start rke2-server.service",
        "post success",
    ];
    assert_eq!(Host::new().boot(Role::Server, VERSION, &spec).1, calls);
}

#[test]
fn with_ignition_the_cis_script_runs_between_install_and_start() {
    let host = Host::new();
    let spec = json!({ "agentConfig": { "format": "ignition", "cisProfile": "cis" }, "postRKE2Commands": ["fake post"] });
    let calls = [
        "curl -sfL https://get.rke2.io",
        "install v1.30.8+rke2r1|agent||",
        "cis",
        "setenforce 0",
        "restorecon ./etc/systemd/system/rke2-agent.service",
        "systemctl enable rke2-agent.service",
        "systemctl start rke2-agent.service",
        "setenforce 1",
        "post",
    ];
    assert_eq!(host.boot(Role::Agent, VERSION, &spec), (true, calls.map(String::from).into()));
    for folder in ["run", "etc"] {
        assert_eq!(host.read(&format!("{folder}/cluster-api/bootstrap-success.complete")), "success\n");
    }
}

#[test]
fn with_ignition_a_failed_step_leaves_no_sentinel() {
    for step in ["curl -sfL https://get.rke2.io", "systemctl start rke2-server.service"] {
        let host = Host::new();
        let failing = ["curl() { fake curl \"$@\"; }".into(), format!("FAIL='{step}'")];
        let (succeeded, calls) =
            host.boot(Role::Server, VERSION, &in_format("ignition", json!({ "preRKE2Commands": failing })));
        assert_eq!((succeeded, calls.last().unwrap().as_str()), (false, step));
        assert!(!host.path("etc/cluster-api").exists());
    }
}

#[test]
fn an_air_gapped_node_checks_the_sum_before_installing_and_downloads_nothing() {
    for format in FORMATS {
        let boot = |checksum: &str| {
            let spec = json!({ "agentConfig": { "format": format, "airGapped": true, "airGappedChecksum": checksum } });
            Host::new().boot(Role::Agent, VERSION, &spec)
        };
        for right in [CHECKSUM, &format!("{}\n", CHECKSUM.to_uppercase())] {
            let (succeeded, calls) = boot(right);
            assert_eq!((succeeded, calls[0].as_str()), (true, "install |agent|./opt/rke2-artifacts|"));
        }
        for wrong in [&CHECKSUM[1..], "*", "' ]; fake ran; [ '", "$(fake ran)"] {
            assert_eq!(boot(wrong), (false, Vec::new()), "{format}: {wrong}");
        }
    }
}

#[test]
fn without_air_gap_only_cloud_init_checks_the_sum() {
    for (format, succeeds) in FORMATS.into_iter().zip([false, true]) {
        let spec = json!({ "agentConfig": { "format": format, "airGappedChecksum": "00" } });
        assert_eq!(Host::new().boot(Role::Server, VERSION, &spec).0, succeeds);
    }
}

#[test]
fn a_version_reaches_the_installer_as_text_and_is_required() {
    let version = r#"v1 '"; fake ran `fake ran` $(fake ran) {{ id }} \"#;
    for format in FORMATS {
        let spec = in_format(format, json!({}));
        assert_eq!(
            Host::new().boot(Role::Server, version, &spec).1[1],
            format!("install {version}|||server")
        );
        assert!(render(&Node { role: Role::Server, version: "", spec: &spec, files: Vec::new() }).is_err());
    }
}

#[test]
fn the_cis_script_adds_what_is_missing_and_loads_the_last_settings_found() {
    let script = String::from_utf8(cis_script("cis", VERSION).unwrap().content).unwrap();
    let host = Host::new();
    let (succeeded, calls) = host.run(&script);
    assert!(!succeeded, "there are no settings yet");
    assert!(
        matches!(&calls[..], [group, user] if group.starts_with("groupadd") && user.starts_with("useradd"))
    );

    host.write("has-group", "");
    host.write("has-passwd", "");
    for prefix in ["usr", "usr/local", "opt/rke2"] {
        host.write(&format!("{prefix}/share/rke2/rke2-cis-sysctl.conf"), prefix);
        assert_eq!(host.run(&script), (true, vec!["sysctl -p ./etc/sysctl.d/90-rke2-cis.conf".into()]));
        assert_eq!(host.read("etc/sysctl.d/90-rke2-cis.conf"), prefix);
    }
}
