//! What a story needs: the hub, commands that are shown as they run, and waiting.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use fleetwright_testbed::{ControlPlane, Outcome, PATIENCE, Resource, wait_until};
use serde_json::Value;

pub struct Stage {
    pub hub: ControlPlane,
    /// A cluster that the hub only reads.
    pub bergen: ControlPlane,
    /// Two that it imports.
    pub north: ControlPlane,
    pub south: ControlPlane,
    pub binary: PathBuf,
    /// Whether kube-controller-manager runs, and so whether a Deployment gets Pods.
    pub makes_pods: bool,
}

impl Stage {
    /// Shows the command, runs it, and shows and returns its output.
    pub fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        prompt(&command_line(arguments));
        self.hub.kubectl().run(arguments).inspect(|text| output(text))
    }

    /// The same on a managed cluster.
    pub fn kubectl_on(&self, name: &str, cluster: &ControlPlane, arguments: &[&str]) -> Result<String> {
        prompt(&format!("{}  # on {name}", command_line(arguments)));
        cluster.kubectl().run(arguments).inspect(|text| output(text))
    }

    /// Shows a subcommand, and its output once it ends with one of `codes`.
    pub fn fleetwright(&self, arguments: &[&str], codes: &[i32]) -> Result<()> {
        let line = format!("fleetwright {}", arguments.join(" "));
        prompt(&line);
        let printed = wait(&format!("`{line}` ends as expected"), || {
            let ended = Command::new(&self.binary)
                .args(arguments)
                .env("KUBECONFIG", self.hub.kubeconfig())
                .output()?;
            let printed = String::from_utf8([ended.stdout, ended.stderr].concat())?;
            ensure!(
                ended.status.code().is_some_and(|code| codes.contains(&code)),
                "{}: {printed}",
                ended.status
            );
            Ok(printed)
        })?;
        output(&printed);
        Ok(())
    }

    /// The same on the hub, for `input` that the command `source` has printed.
    pub fn pipe_to_kubectl(&self, source: &str, input: &str, arguments: &[&str]) -> Result<String> {
        prompt(&format!("{source} | {}", command_line(arguments)));
        self.hub.kubectl().run_with_input(arguments, input).inspect(|text| output(text))
    }

    /// A kind in the examples' namespace, for checks that are not shown.
    pub fn objects(&self, api_version: &str, kind: &str) -> Resource {
        self.hub.client().resource(api_version, kind).within("default")
    }
}

pub fn wait<O: Outcome>(what: &str, attempt: impl FnMut() -> O) -> Result<O::Value> {
    wait_until(what, PATIENCE, attempt)
}

/// Fails unless that condition of `status` has that reason.
pub fn expect(status: &Value, condition: &str, reason: &str) -> Result<()> {
    let mut all = status["conditions"].as_array().into_iter().flatten();
    ensure!(all.any(|found| found["type"] == condition && found["reason"] == reason), "{status}");
    Ok(())
}

pub fn heading(text: &str) {
    println!("\n{}", styled("1", &format!("==> {text}")));
}

pub fn prompt(command: &str) {
    println!("{}", styled("36", &format!("$ {command}")));
}

pub fn output(text: &str) {
    for line in text.trim_end().lines() {
        println!("{}", format!("  {line}").trim_end());
    }
}

/// One word that a shell reads back unchanged.
pub fn quote(word: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_=/.,:".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn command_line(arguments: &[&str]) -> String {
    arguments.iter().fold("kubectl".into(), |line, argument| format!("{line} {}", quote(argument)))
}

fn styled(style: &str, text: &str) -> String {
    let colours =
        std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    if colours { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
}
