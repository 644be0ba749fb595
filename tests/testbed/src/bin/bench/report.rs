//! The results, as Markdown or JSON.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use fleetwright_testbed::tool_path;
use serde::Serialize;

use crate::procfs;

#[derive(Serialize)]
pub struct Report {
    machine: String,
    control_plane: String,
    /// It matters to a floor, which the driver itself makes.
    driver_build: &'static str,
    load_average_before: f64,
    pub runs: Vec<Run>,
}

/// One subject on one fresh control plane.
#[derive(Serialize)]
pub struct Run {
    pub subject: &'static str,
    pub workload: String,
    pub phases: Vec<Row>,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub phase: String,
    pub seconds: f64,
    /// When there are any, `seconds` is their median.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<f64>,
    pub cpu_seconds: Cpu,
    /// Since the process began, not since the phase did.
    pub peak_mebibytes: f64,
    /// When the phase ended.
    pub resident_mebibytes: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    /// What only one workload measures, by unit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<&'static str, f64>,
    pub reads: usize,
    pub writes: usize,
    /// Every request, with the watches, Leases and Events that are neither reads nor writes.
    pub requests: BTreeMap<String, usize>,
}

/// The subject's resident memory around a phase that adds clusters or providers.
#[derive(Serialize)]
pub struct Growth {
    before_mebibytes: f64,
    after_mebibytes: f64,
    kibibytes_each: f64,
    item: &'static str,
}

impl Growth {
    pub fn new(before_mebibytes: f64, after_mebibytes: f64, count: usize, item: &'static str) -> Self {
        let kibibytes_each = (after_mebibytes - before_mebibytes) * 1024.0 / count as f64;
        Self { before_mebibytes, after_mebibytes, kibibytes_each, item }
    }
}

#[derive(Default, Serialize)]
pub struct Cpu {
    pub subject: f64,
    pub api_server: f64,
    pub etcd: f64,
    pub driver: f64,
}

impl Cpu {
    pub fn since(&self, earlier: &Self) -> Self {
        let used = |now: f64, then: f64| ((now - then) * 100.0).round() / 100.0;
        Self {
            subject: used(self.subject, earlier.subject),
            api_server: used(self.api_server, earlier.api_server),
            etcd: used(self.etcd, earlier.etcd),
            driver: used(self.driver, earlier.driver),
        }
    }
}

impl Row {
    pub fn set_samples(&mut self, mut samples: Vec<f64>) {
        samples.sort_by(f64::total_cmp);
        let middle = |index: usize| samples.get(index).copied().unwrap_or_default();
        self.seconds = f64::midpoint(middle(samples.len().saturating_sub(1) / 2), middle(samples.len() / 2));
        self.samples = samples;
    }

    fn markdown(&self) -> String {
        let Self { phase, peak_mebibytes, resident_mebibytes, reads, writes, .. } = self;
        let Cpu { subject, api_server, etcd, driver } = self.cpu_seconds;
        let time = match self.samples[..] {
            [least, .., most] => format!("{} ({} to {})", time(self.seconds), time(least), time(most)),
            _ => time(self.seconds),
        };
        format!(
            "| {phase} | {time} | {subject:.2} s | {peak_mebibytes:.0} MiB | {resident_mebibytes:.1} MiB \
             | {reads} | {writes} | {api_server:.1} s | {etcd:.1} s | {driver:.1} s |\n"
        )
    }
}

impl Report {
    pub fn new() -> Result<Self> {
        Ok(Self {
            machine: procfs::describe_machine()?,
            control_plane: format!("Kubernetes {}, etcd {}", version("kube-apiserver")?, version("etcd")?),
            driver_build: if cfg!(debug_assertions) { "debug" } else { "release" },
            load_average_before: procfs::load_average()?,
            runs: Vec::new(),
        })
    }

    pub fn markdown(&self, with_requests: bool) -> String {
        let Self { machine, control_plane, driver_build, load_average_before, runs } = self;
        let mut text = format!("\n{machine}. {control_plane}. ");
        text += &format!("Driver: {driver_build} build. Load average before: {load_average_before}.\n");
        for Run { subject, workload, phases } in runs.iter().filter(|run| !run.phases.is_empty()) {
            text += &format!(
                "\n| {subject}, {workload} | Time | CPU | Peak memory | Memory | Reads | Writes \
                 | API server CPU | etcd CPU | Driver CPU |\n|---|{}\n",
                "--:|".repeat(9)
            );
            text.extend(phases.iter().map(Row::markdown));
            text.extend(phases.iter().filter_map(describe_growth));
            for Row { phase, figures, .. } in phases {
                text.extend(figures.iter().map(|(unit, figure)| format!("\n{phase}: {figure:.0} {unit}.\n")));
            }
            if with_requests {
                text.push('\n');
                text.extend(phases.iter().map(list_requests));
            }
        }
        text
    }
}

fn describe_growth(row: &Row) -> Option<String> {
    let Row { phase, peak_mebibytes, .. } = row;
    let Growth { before_mebibytes, after_mebibytes, kibibytes_each, item } = row.growth.as_ref()?;
    Some(format!(
        "\n{phase}: resident memory went from {before_mebibytes:.1} to {after_mebibytes:.1} MiB \
         (peak {peak_mebibytes:.1}), or {kibibytes_each:.0} KiB per {item}.\n"
    ))
}

fn list_requests(row: &Row) -> String {
    let counts: Vec<_> = row.requests.iter().map(|(name, count)| format!("{count} {name}")).collect();
    format!("- {}: {}\n", row.phase, if counts.is_empty() { "none".into() } else { counts.join(", ") })
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}

/// The last word of the first line that `--version` prints.
fn version(tool: &str) -> Result<String> {
    let text = String::from_utf8(Command::new(tool_path(tool)?).arg("--version").output()?.stdout)?;
    Ok(text.lines().next().and_then(|line| line.rsplit(' ').next()).unwrap_or("unknown").into())
}
