//! The plugin's memory, CPU time and calls over the life of a hundred groups, and of a thousand.

use anyhow::Result;

use super::life::Life;
use super::{Contenders, median};
use crate::calls::Calls;
use crate::report::Row;
use crate::workload::GROUPS;

const MANY_GROUPS: usize = 1000;
const LIVES: usize = 3;
const CPU_TARGET: f64 = 11.0;

pub async fn scale(contenders: &Contenders) -> Result<Vec<Row>> {
    let (mut few, mut many) = (Vec::new(), Vec::new());
    // Pulumi's `--parallel` does not grow with the stack.
    for _ in 0..LIVES {
        few.push(Life::of(GROUPS, GROUPS, &contenders.plugin).await?);
        many.push(Life::of(MANY_GROUPS, GROUPS, &contenders.plugin).await?);
    }
    // For memory, the worst case is that it sets no limit.
    let all_at_once = Life::of(MANY_GROUPS, MANY_GROUPS, &contenders.plugin).await?;
    Ok(vec![
        Row {
            opentofu: contenders.of_peer(|peer| format!("{:.0} MiB", peer.peak_rss_mib)),
            ..memory(GROUPS, &few, 40.0)
        },
        memory(MANY_GROUPS, &[all_at_once], 100.0),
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
        figure: format!("Peak RSS with {groups} groups at once"),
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
