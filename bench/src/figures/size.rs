//! The size of the binary, which the release profile strips.

use anyhow::Result;

use super::Contenders;
use crate::report::Row;

const TARGET_MB: f64 = 45.0;

pub fn size(Contenders { plugin, floor, .. }: &Contenders) -> Result<Vec<Row>> {
    let [plugin, floor] = [plugin.metadata()?, floor.metadata()?].map(|file| file.len() as f64 / 1e6);
    Ok(vec![Row {
        figure: "Stripped binary".into(),
        target: format!("{TARGET_MB} MB"),
        is_met: plugin <= TARGET_MB,
        plugin: format!("{plugin:.1} MB"),
        floor: Some(format!("{floor:.1} MB")),
        opentofu: None,
    }])
}
