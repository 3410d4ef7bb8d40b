//! The plugin's memory, CPU time and calls over the life of a hundred groups, and of a thousand.

use std::path::Path;

use anyhow::Result;
use eksnodes_sim::Simulator;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Contenders, median};
use crate::calls::Calls;
use crate::drivers::{Engine, Group};
use crate::procfs;
use crate::report::Row;
use crate::workload::{self, GROUPS};

const MANY_GROUPS: usize = 1000;
const LIVES: usize = 3;
const CPU_TARGET: f64 = 11.0;

pub async fn scale(contenders: &Contenders) -> Result<Vec<Row>> {
    let (mut few, mut many) = (Vec::new(), Vec::new());
    for _ in 0..LIVES {
        few.push(Life::of(GROUPS, &contenders.plugin).await?);
        many.push(Life::of(MANY_GROUPS, &contenders.plugin).await?);
    }
    Ok(vec![
        Row {
            opentofu: contenders.of_peer(|peer| format!("{:.0} MiB", peer.peak_rss_mib)),
            ..memory(GROUPS, &few, 40.0)
        },
        memory(MANY_GROUPS, &many, 100.0),
        cpu_time(&few, &many),
        Row {
            opentofu: contenders.of_peer(|peer| peer.apply_calls.to_string()),
            ..calls("create, polls aside", &few[0].create_calls, 6)
        },
        Row {
            opentofu: contenders.of_peer(|peer| peer.plan_calls.to_string()),
            ..calls("refresh", &few[0].refresh_calls, 3)
        },
    ])
}

fn memory(groups: usize, lives: &[Life], target_mib: f64) -> Row {
    let peak = lives.iter().map(|life| life.usage.peak_rss_mib).fold(0.0, f64::max);
    Row {
        figure: format!("Peak RSS with {groups} groups"),
        target: format!("{target_mib} MiB"),
        is_met: peak <= target_mib,
        plugin: format!("{peak:.1} MiB"),
        ..Row::default()
    }
}

fn cpu_time(few: &[Life], many: &[Life]) -> Row {
    let [few, many] = [few, many].map(|lives| median(lives.iter().map(|life| life.usage.cpu_seconds)));
    Row {
        figure: format!("The plugin's CPU time at {MANY_GROUPS} groups"),
        target: format!("{CPU_TARGET} × that at {GROUPS}"),
        is_met: many / few <= CPU_TARGET,
        plugin: format!("{many:.2} s, {:.1} × {few:.2} s", many / few),
        ..Row::default()
    }
}

fn calls(operation: &str, calls: &Calls, target: usize) -> Row {
    Row {
        figure: format!("AWS calls a group: {operation}"),
        target: target.to_string(),
        is_met: calls.for_each_group() <= target,
        plugin: calls.to_string(),
        ..Row::default()
    }
}

/// What it cost to create some groups, preview them, refresh them and delete them.
struct Life {
    usage: Usage,
    create_calls: Calls,
    refresh_calls: Calls,
}

impl Life {
    async fn of(count: usize, plugin: &Path) -> Result<Self> {
        let aws = &Simulator::start(workload::instant_aws())?;
        let mut usage = Usage::default();

        let groups: Vec<Group> = usage.command(plugin, aws, workload::names(count), Engine::create).await?;
        let create_calls = Calls::take(aws, count).polls_aside();
        workload::verify(aws, count)?;
        usage.command(plugin, aws, groups.clone(), Engine::preview_unchanged).await?;
        usage.command(plugin, aws, groups.clone(), Engine::refresh).await?;
        let refresh_calls = Calls::take(aws, count);
        usage.command(plugin, aws, groups, Engine::delete).await?;
        workload::verify(aws, 0)?;
        Ok(Self { usage, create_calls, refresh_calls })
    }
}

#[derive(Default)]
struct Usage {
    cpu_seconds: f64,
    peak_rss_mib: f64,
}

impl Usage {
    /// Has a new process take `step` with every group, and adds what that used.
    async fn command<G, T>(
        &mut self,
        plugin: &Path,
        aws: &Simulator,
        groups: impl IntoIterator<Item = G>,
        step: impl AsyncFn(&Engine, G) -> Result<T>,
    ) -> Result<Vec<T>> {
        let engine = Engine::start(plugin, aws).await?;
        let steps = stream::iter(groups).map(|group| step(&engine, group));
        let results = steps
            .buffer_unordered(std::env::var("PAR").map_or(100_000, |n| n.parse().unwrap_or(8)))
            .try_collect()
            .await?;
        let process = engine.plugin.id()?;
        eprintln!("{:?} {:?}", procfs::cpu_time(process)?, procfs::peak_rss_mib(process)?);
        self.cpu_seconds += procfs::cpu_time(process)?.as_secs_f64();
        self.peak_rss_mib = self.peak_rss_mib.max(procfs::peak_rss_mib(process)?);
        Ok(results)
    }
}
