//! `make bench`. Prints a Markdown table of figures beside their targets; docs/performance.md has the method.

mod calls;
mod drivers;
mod figures;
mod procfs;
mod report;
mod workload;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::figures::{Contenders, Peer};

/// Measures the plugin against the simulator. `pulumi` and its YAML host must be on PATH.
#[derive(Parser)]
struct Cli {
    /// The plugin's binary
    #[arg(long)]
    plugin: PathBuf,
    /// The folder that `make opentofu` fills, to measure OpenTofu too
    #[arg(long)]
    opentofu: Option<PathBuf>,
    /// The folder that holds kubectl and the control plane's programs
    #[arg(long)]
    kubernetes: PathBuf,
    /// Gives the drain part a tenth of its pods and one round, to try it out
    #[arg(long)]
    trial: bool,
    /// What to measure [default: everything]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    Startup,
    Commands,
    Scale,
    Throttling,
    Drain,
    Size,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Cli { plugin, opentofu, kubernetes, trial, parts } = Cli::parse();
    let contenders = &Contenders {
        plugin: plugin.canonicalize()?,
        floor: std::env::current_exe()?.with_file_name("eksnodes-floor"),
        kubernetes,
        is_trial: trial,
        peer: opentofu.as_deref().map(Peer::measure).transpose()?,
    };
    let mut rows = Vec::new();
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        eprintln!("Measuring: {part:?}");
        rows.extend(match part {
            Part::Startup => figures::startup(contenders).await?,
            Part::Commands => figures::commands(contenders)?,
            Part::Scale => figures::scale(contenders).await?,
            Part::Throttling => figures::throttling(contenders).await?,
            Part::Drain => figures::drain(contenders).await?,
            Part::Size => figures::size(contenders)?,
        });
    }
    println!(
        "{}\nOn {}, with Pulumi {}.",
        report::table(&rows),
        procfs::hardware()?,
        drivers::Pulumi::version()?
    );
    Ok(())
}
