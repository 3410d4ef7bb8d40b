//! The table of effects, for the docs.

use eksnodes_model::resolve::effects::SETTINGS;

/// In Markdown, with the inputs of equal effect in one row.
pub fn table() -> String {
    let mut rows: Vec<(&str, Vec<String>)> = Vec::new();
    // A setting of a part of an input is described with the whole.
    for setting in SETTINGS.iter().filter(|setting| !setting.name().contains('.')) {
        let inputs = setting.inputs.iter().map(|input| format!("`{input}`"));
        match rows.iter_mut().find(|(effect, _)| *effect == setting.on_change()) {
            Some((_, row)) => row.extend(inputs),
            None => rows.push((setting.on_change(), inputs.collect())),
        }
    }
    let rows = rows.iter().map(|(effect, inputs)| format!("| {} | {effect} |\n", inputs.join(", ")));
    format!("| Inputs | Effect |\n|---|---|\n{}", rows.collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_in_the_docs_is_current() {
        let is_current = include_str!("../../docs/updates.md").contains(&format!("\n\n{}\n", super::table()));
        assert!(is_current, "docs/updates.md is stale: paste in the output of `eksnodes-sdk-gen effects`");
    }
}
