//! What a phase costs the subject, the control plane and the driver.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane};

use crate::floor::Floor;
use crate::procfs;
use crate::report::{Cpu, Row};
use crate::subject::{self, Subject};

pub struct Meter<'a> {
    plane: &'a ControlPlane,
    /// The audit log is read last, so that reading it disturbs no phase.
    finished: Vec<(Row, AuditMark, AuditMark)>,
    /// Of the phases so far, if floors are wanted.
    pub floors: Option<Vec<Floor>>,
}

/// The counters at the start of a phase.
pub struct Start {
    phase: String,
    time: Instant,
    cpu: Cpu,
    mark: AuditMark,
}

impl<'a> Meter<'a> {
    pub fn new(plane: &'a ControlPlane) -> Self {
        Self { plane, finished: Vec::new(), floors: None }
    }

    /// `process` is `None` when the phase itself starts the subject.
    pub fn start(&self, phase: &str, process: Option<u32>) -> Result<Start> {
        eprintln!("  {phase}");
        let (cpu, mark) = (self.cpu(process)?, self.plane.audit().mark());
        Ok(Start { phase: phase.into(), time: Instant::now(), cpu, mark })
    }

    /// Records the phase, which was over at `end`.
    pub fn finish(&mut self, start: Start, process: u32, end: Instant) -> Result<&mut Row> {
        let row = Row {
            phase: start.phase,
            seconds: end.duration_since(start.time).as_secs_f64(),
            cpu_seconds: self.cpu(Some(process))?.since(&start.cpu),
            peak_mebibytes: procfs::peak_mebibytes(process)?,
            resident_mebibytes: procfs::resident_mebibytes(process)?,
            ..Row::default()
        };
        let end = self.plane.audit().mark();
        if let Some(floors) = &mut self.floors {
            let requests = self.plane.audit().requests_between(subject::USER, start.mark, end)?;
            floors.extend(Floor::capture(&row.phase, self.plane.client(), &requests)?);
        }
        Ok(&mut self.finished.push_mut((row, start.mark, end)).0)
    }

    /// Records a phase in which nothing changes.
    pub fn rest(&mut self, phase: &str, subject: &Subject, window: Duration) -> Result<()> {
        let start = self.start(phase, Some(subject.id()?))?;
        sleep(window);
        subject.check()?;
        self.finish(start, subject.id()?, Instant::now()).map(drop)
    }

    /// Records the first `window` of a new process.
    pub fn restart(&mut self, subject: &mut Subject, window: Duration) -> Result<()> {
        subject.stop()?;
        let start = self.start("After a restart", None)?;
        subject.start()?;
        sleep(window.saturating_sub(start.time.elapsed()));
        subject.check()?;
        self.finish(start, subject.id()?, Instant::now()).map(drop)
    }

    pub fn last_row(&mut self) -> Result<&mut Row> {
        Ok(&mut self.finished.last_mut().context("no phase has finished")?.0)
    }

    pub fn into_rows(self) -> Result<Vec<Row>> {
        let count = |(row, from, to)| {
            let requests = self.plane.audit().requests_between(subject::USER, from, to)?;
            Ok(Row {
                reads: requests.iter().filter(|request| request.is_read()).count(),
                writes: requests.iter().filter(|request| request.is_write()).count(),
                requests: tally(&requests),
                ..row
            })
        };
        self.finished.into_iter().map(count).collect()
    }

    fn cpu(&self, process: Option<u32>) -> Result<Cpu> {
        Ok(Cpu {
            subject: process.map_or(Ok(0.0), procfs::cpu_seconds)?,
            api_server: procfs::cpu_seconds(self.plane.api_server().id())?,
            etcd: procfs::cpu_seconds(self.plane.etcd().id())?,
            driver: procfs::cpu_seconds(std::process::id())?,
        })
    }
}

fn tally(requests: &[AuditedRequest]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for AuditedRequest { verb, resource, subresource, uri, code, .. } in requests {
        let mut name = format!("{verb} {}", if resource.is_empty() { "discovery" } else { resource });
        if !subresource.is_empty() {
            name += &format!("/{subresource}");
        }
        if uri.contains("dryRun=") {
            name += " (dry run)";
        }
        if let Some(code @ 400..) = code {
            name += &format!(" ({code})");
        }
        *counts.entry(name).or_default() += 1;
    }
    counts
}
