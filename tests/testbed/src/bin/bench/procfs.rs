//! What Linux says about a process and the machine.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context, Result};

/// The unit of `/proc/PID/stat`, whatever the kernel's own tick is.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time of all threads since the process began.
pub fn cpu_seconds(process: u32) -> Result<f64> {
    let stat = read(&format!("/proc/{process}/stat"))?;
    // The program's name, in parentheses, may hold spaces.
    let (_, fields) = stat.rsplit_once(')').context("a stat file has no program name")?;
    let user_and_system = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
    Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

/// The most resident memory since the process began.
pub fn peak_mebibytes(process: u32) -> Result<f64> {
    mebibytes(&format!("/proc/{process}/status"), "VmHWM")
}

pub fn resident_mebibytes(process: u32) -> Result<f64> {
    mebibytes(&format!("/proc/{process}/status"), "VmRSS")
}

/// Whether every TCP socket that the process listens on is bound to 127.0.0.1.
pub fn listens_on_loopback_only(process: u32) -> Result<bool> {
    const LISTENING: &str = "0A";
    let loopback = format!("{:08X}:", u32::from_ne_bytes([127, 0, 0, 1]));
    let own: HashSet<_> = fs::read_dir(format!("/proc/{process}/fd"))?
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .map(|target| target.to_string_lossy().into_owned())
        .collect();
    let sockets = read("/proc/net/tcp")? + &read("/proc/net/tcp6").unwrap_or_default();
    Ok(sockets.lines().all(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if own.contains(&format!("socket:[{inode}]")) => {
            local.starts_with(&loopback)
        }
        _ => true,
    }))
}

pub fn describe_machine() -> Result<String> {
    let cores = std::thread::available_parallelism()?;
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    let memory = mebibytes("/proc/meminfo", "MemTotal")? / 1024.0;
    let kernel = read("/proc/sys/kernel/osrelease")?;
    Ok(format!("{cores} cores of {processor}, {memory:.0} GiB, Linux {}", kernel.trim()))
}

/// Of the last minute.
pub fn load_average() -> Result<f64> {
    Ok(read("/proc/loadavg")?.split(' ').next().unwrap_or_default().parse()?)
}

fn mebibytes(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

fn field(file: &str, name: &str) -> Result<String> {
    (read(file)?.lines().filter_map(|line| line.split_once(':')))
        .find_map(|(key, value)| (key.trim() == name).then(|| value.trim().into()))
        .with_context(|| format!("{file} has no {name}"))
}

fn read(file: &str) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {file}"))
}
