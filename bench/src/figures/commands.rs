//! `pulumi up` and `pulumi preview`, with the plugin and with the floor.

use std::time::Duration;

use anyhow::Result;
use eksnodes_sim::Simulator;

use super::{Contenders, median};
use crate::calls::Calls;
use crate::drivers::Pulumi;
use crate::report::Row;
use crate::workload::{self, GROUPS};

const UPS: usize = 5;
const PREVIEWS_AFTER_EACH_UP: usize = 5;
const UP_TARGET: f64 = 1.5;
const PREVIEW_TARGET: f64 = 1.1;

pub fn commands(contenders: &Contenders) -> Result<Vec<Row>> {
    let (mut ups, mut previews, mut preview_calls) = (Race::default(), Race::default(), 0);
    for _ in 0..UPS {
        let aws = Simulator::start(workload::instant_aws())?;
        let (plugin, floor) =
            (Pulumi::init(&contenders.plugin, &aws)?, Pulumi::init(&contenders.floor, &aws)?);
        ups.run(&plugin, &floor, &["up", "--yes"])?;
        workload::verify(&aws, GROUPS)?;
        aws.clear_journal();
        for _ in 0..PREVIEWS_AFTER_EACH_UP {
            previews.run(&plugin, &floor, &["preview", "--expect-no-changes"])?;
        }
        preview_calls += Calls::take(&aws, GROUPS).total();
    }
    let seconds = |time: Duration| format!("{:.1} s", time.as_secs_f64());
    Ok(vec![
        Row {
            figure: format!("`pulumi preview` of {GROUPS} unchanged groups"),
            opentofu: contenders.of_peer(|peer| seconds(peer.plan)),
            ..previews.row(PREVIEW_TARGET)
        },
        Row {
            figure: "AWS calls in that preview".into(),
            target: "0".into(),
            is_met: preview_calls == 0,
            plugin: preview_calls.to_string(),
            floor: None,
            opentofu: contenders.of_peer(|peer| peer.plan_calls.total().to_string()),
        },
        Row {
            figure: format!("`pulumi up` creating {GROUPS} groups"),
            opentofu: contenders.of_peer(|peer| seconds(peer.apply)),
            ..ups.row(UP_TARGET)
        },
    ])
}

/// The seconds that one command took, again and again.
#[derive(Default)]
struct Race {
    plugin: Vec<f64>,
    floor: Vec<f64>,
}

impl Race {
    /// Back to back, so that both meet the same load, and each goes first in turn.
    fn run(&mut self, plugin: &Pulumi, floor: &Pulumi, arguments: &[&str]) -> Result<()> {
        let first = self.plugin.len() % 2;
        let mut runners = [(plugin, &mut self.plugin), (floor, &mut self.floor)];
        runners.rotate_left(first);
        for (stack, times) in runners {
            times.push(stack.run(arguments)?.as_secs_f64());
        }
        Ok(())
    }

    fn row(self, target: f64) -> Row {
        let [plugin, floor] = [self.plugin, self.floor].map(median);
        Row {
            target: format!("{target} × the floor"),
            is_met: plugin / floor <= target,
            plugin: format!("{plugin:.2} s, {:.2} ×", plugin / floor),
            floor: Some(format!("{floor:.2} s")),
            ..Row::default()
        }
    }
}
