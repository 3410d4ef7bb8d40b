//! How soon a new process answers.

use anyhow::Result;
use eksnodes_sim::Simulator;

use super::{Contenders, median};
use crate::drivers::Plugin;
use crate::report::Row;
use crate::workload;

const STARTS: usize = 51;
const TARGET_MS: f64 = 10.0;

pub async fn startup(contenders: &Contenders) -> Result<Vec<Row>> {
    let aws = Simulator::start(workload::instant_aws())?;
    let (mut plugin, mut floor) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        for (binary, samples) in [(&contenders.plugin, &mut plugin), (&contenders.floor, &mut floor)] {
            samples.push(Plugin::start(binary, &aws).await?.startup.as_secs_f64() * 1000.0);
        }
    }
    let [plugin, floor] = [plugin, floor].map(median);
    Ok(vec![Row {
        figure: "Spawn to GetPluginInfo answered".into(),
        target: format!("{TARGET_MS} ms"),
        is_met: plugin <= TARGET_MS,
        plugin: format!("{plugin:.1} ms"),
        floor: Some(format!("{floor:.1} ms")),
        opentofu: None,
    }])
}
