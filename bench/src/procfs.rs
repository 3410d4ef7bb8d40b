//! What Linux says of a process, and of the machine.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of `/proc/PID/stat`, which is fixed whatever the kernel's own tick.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// User and system time, over all threads.
pub fn cpu_time(process: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_the_name) = stat.rsplit_once(')').context("a process without a name")?;
    let user_and_system = after_the_name.split_whitespace().skip(11).take(2);
    let whole_ticks = user_and_system.map(str::parse::<u32>).sum::<Result<u32, _>>()?;
    // Linux rounds both down, so each lacks half a tick on average.
    Ok(CLOCK_TICK * (whole_ticks + 1))
}

pub fn peak_rss_mib(process: u32) -> Result<f64> {
    mebibytes(&format!("/proc/{process}/status"), "VmHWM")
}

/// A process that ends meanwhile is left out.
pub fn children(parent: u32) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(move |process| {
        field(&format!("/proc/{process}/status"), "PPid").is_ok_and(|id| id.parse() == Ok(parent))
    })
}

pub fn hardware() -> Result<String> {
    let cores = std::thread::available_parallelism()?;
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    Ok(format!("{cores} cores ({model}) and {:.0} GiB", mebibytes("/proc/meminfo", "MemTotal")? / 1024.0))
}

fn mebibytes(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let found = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Ok(found.with_context(|| format!("{file} has no {name}"))?.1.trim().into())
}
