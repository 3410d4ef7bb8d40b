//! What it costs the plugin to create some groups, preview them, refresh them and delete them.

use std::path::Path;

use anyhow::Result;
use eksnodes_sim::Simulator;
use futures::{StreamExt, TryStreamExt, stream};

use crate::calls::Calls;
use crate::drivers::Engine;
use crate::{procfs, workload};

pub struct Life {
    pub usage: Usage,
    pub create_calls: Calls,
    pub refresh_calls: Calls,
}

#[derive(Default)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub peak_rss_mib: f64,
}

impl Life {
    /// Of `count` groups, `parallel` at a time.
    pub async fn of(count: usize, parallel: usize, plugin: &Path) -> Result<Self> {
        let aws = &Simulator::start(workload::instant_aws())?;
        let mut meter = Meter { plugin, aws, parallel, usage: Usage::default() };

        let groups = meter.command(workload::names(count), Engine::create).await?;
        let create_calls = Calls::take(aws, count).polls_aside();
        workload::verify(aws, count)?;
        meter.command(groups.clone(), Engine::preview_unchanged).await?;
        meter.command(groups.clone(), Engine::refresh).await?;
        let refresh_calls = Calls::take(aws, count);
        meter.command(groups, Engine::delete).await?;
        workload::verify(aws, 0)?;
        Ok(Self { usage: meter.usage, create_calls, refresh_calls })
    }
}

struct Meter<'a> {
    plugin: &'a Path,
    aws: &'a Simulator,
    parallel: usize,
    usage: Usage,
}

impl Meter<'_> {
    /// Has a new process take `step` with every group, and adds what that used.
    async fn command<G, T>(
        &mut self,
        groups: impl IntoIterator<Item = G>,
        step: impl AsyncFn(&Engine, G) -> Result<T>,
    ) -> Result<Vec<T>> {
        let engine = Engine::start(self.plugin, self.aws).await?;
        let steps = stream::iter(groups).map(|group| step(&engine, group));
        let results = steps.buffer_unordered(self.parallel).try_collect().await?;
        let process = engine.plugin.id()?;
        self.usage.cpu_seconds += procfs::cpu_time(process)?.as_secs_f64();
        self.usage.peak_rss_mib = self.usage.peak_rss_mib.max(procfs::peak_rss_mib(process)?);
        Ok(results)
    }
}
