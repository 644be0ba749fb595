//! A real Prometheus on loopback.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::client::{escape, http_get};
use crate::port::Port;
use crate::process::{Process, Scratch};
use crate::tools::{isolated_command, optional_tool};
use crate::wait::{PATIENCE, wait_until};

/// Scrapes twice a second.
pub struct Prometheus {
    process: Process,
    port: Port,
    _scratch: Scratch,
}

impl Prometheus {
    /// `None` if the program is neither among the tools nor on the `PATH`.
    pub fn program() -> Option<PathBuf> {
        optional_tool("prometheus")
    }

    /// `targets` are entries of `static_configs`, and `rule_files` the content of each file.
    pub fn start(targets: &[Value], rule_files: &[Value]) -> Result<Self> {
        Self::with_job(&json!({"job_name": "testbed", "static_configs": targets}), rule_files)
    }

    /// `job` is an entry of `scrape_configs`.
    pub fn with_job(job: &Value, rule_files: &[Value]) -> Result<Self> {
        let (scratch, port) = (Scratch::new()?, Port::claim()?);
        let rule_files: Result<Vec<_>> =
            rule_files.iter().map(|rules| scratch.write("rules.yaml", rules.to_string())).collect();
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": rule_files?,
            "scrape_configs": [job],
        });
        let mut command = isolated_command(&Self::program().context("prometheus is not installed")?);
        command
            .arg(format!("--config.file={}", scratch.write("config.yaml", config.to_string())?.display()))
            .arg(format!("--storage.tsdb.path={}", scratch.path().join("data").display()))
            .arg(format!("--web.listen-address={}", port.address()));
        let mut started = Self { process: scratch.spawn(command)?, port, _scratch: scratch };
        let ready = format!("http://{}/-/ready", started.port.address());
        wait_until("Prometheus is ready", PATIENCE, || {
            started.process.exit_status().is_some() || http_get(&ready).is_ok_and(|(code, _)| code == 200)
        })?;
        ensure!(started.process.exit_status().is_none(), "Prometheus ended:\n{}", started.process.log_tail());
        Ok(started)
    }

    /// The samples of an expression, now.
    pub fn query(&self, expression: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(
            self.get(&format!("query?query={}", escape(expression)))?["result"].take(),
        )?)
    }

    /// Every rule, with its health and its alerts.
    pub fn rules(&self) -> Result<Vec<Value>> {
        let groups: Vec<Value> = serde_json::from_value(self.get("rules")?["groups"].take())?;
        Ok(groups.iter().filter_map(|group| group["rules"].as_array()).flatten().cloned().collect())
    }

    fn get(&self, path: &str) -> Result<Value> {
        let (code, body) = http_get(&format!("http://{}/api/v1/{path}", self.port.address()))?;
        ensure!(code == 200, "Prometheus answered {code}: {body}");
        Ok(serde_json::from_str::<Value>(&body)?["data"].take())
    }
}
