//! Finds and runs the pinned Kubernetes programs.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

static FOLDER: LazyLock<Result<PathBuf>> = LazyLock::new(|| {
    if let Some(folder) = std::env::var_os("FLEETWRIGHT_TEST_TOOLS").filter(|folder| !folder.is_empty()) {
        return Ok(folder.into());
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/tools");
    let output =
        Command::new(script).stderr(Stdio::inherit()).output().context("cannot run scripts/tools")?;
    ensure!(output.status.success(), "scripts/tools failed");
    Ok(String::from_utf8(output.stdout)?.trim_end().into())
});

/// Where a tool is: in `$FLEETWRIGHT_TEST_TOOLS`, else where `scripts/tools` installs it.
pub fn tool_path(name: &str) -> Result<PathBuf> {
    let path = FOLDER.as_ref().map_err(|error| anyhow!("{error:#}"))?.join(name);
    ensure!(path.exists(), "{} is missing; run scripts/tools or set FLEETWRIGHT_TEST_TOOLS", path.display());
    Ok(path)
}

/// A tool that a machine may lack: among the others, else on the `PATH`.
pub(crate) fn optional_tool(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = || std::env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.exists());
    tool_path(name).ok().or_else(on_path)
}

/// A command that inherits nothing which could lead it to a real cluster or through a proxy.
pub(crate) fn isolated_command(program: &Path) -> Command {
    const PREFIXES: [&str; 4] = ["KUBE", "HELM_", "ETCD_", "FLEETWRIGHT_"];
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.ends_with("_PROXY") || PREFIXES.iter().any(|prefix| upper.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// kubectl or helm, with a home folder of its own.
#[derive(Clone)]
pub struct Tool {
    name: &'static str,
    home: PathBuf,
    kubeconfig: PathBuf,
}

impl Tool {
    pub fn new(name: &'static str, home: &Path, kubeconfig: &Path) -> Self {
        Self { name, home: home.into(), kubeconfig: kubeconfig.into() }
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = isolated_command(&tool_path(self.name)?);
        command.env("HOME", &self.home).env("KUBECONFIG", &self.kubeconfig);
        for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// Returns stdout, or an error that holds stderr.
    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: &str,
    ) -> Result<String> {
        let mut command = self.command()?;
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {}", self.name))?;
        let mut stdin = child.stdin.take().context("no stdin")?;
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output()
        })?;
        let arguments: Vec<_> = command.get_args().collect();
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} {arguments:?} failed: {}", self.name, complaint.trim_end());
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// The documents of a YAML stream, such as `helm template` prints, without the empty ones.
pub fn parse_yaml(text: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}
