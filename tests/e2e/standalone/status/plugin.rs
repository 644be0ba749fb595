//! `kubectl fleetwright`.

use super::*;
use crate::support::BINARY;

#[test]
fn kubectl_runs_it_as_a_plugin_whose_default_is_status() {
    let stage = Stage::take();
    stage.put(&small_fleet());
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(BINARY, folder.path().join("kubectl-fleetwright")).unwrap();
    let kubectl = |arguments: &[&str]| {
        let mut command = stage.hub.kubectl().command().unwrap();
        finish(command.env("PATH", folder.path()).arg("fleetwright").args(arguments))
    };

    let expected = stage.run(&[]).stdout;
    for arguments in [&[][..], &["status"], &["--context", "testbed"]] {
        let Finished { code, stdout, stderr } = kubectl(arguments);
        assert_eq!((code, &stdout, &*stderr), (3, &expected, ""), "{arguments:?}");
    }
    assert_eq!(kubectl(&["-n", "shop", "-o", "json"]).document()["namespace"], "shop");
    assert_mentions(&kubectl(&["--help"]).stdout, &["Usage: kubectl fleetwright", "crds"]);
    assert_mentions(&kubectl(&["status", "--help"]).stdout, &["Usage: kubectl fleetwright status"]);
    assert_mentions(&kubectl(&["--wach"]).stderr, &["--watch", "see kubectl fleetwright --help"]);
}
