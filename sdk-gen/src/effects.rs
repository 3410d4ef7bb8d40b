//! The table of effects, for the docs.

use eksnodes_model::resolve::effects::SETTINGS;

const HEADER: &str = "| Inputs | Effect |\n|---|---|\n";

/// `page` with the current table in place of its own, or `None` if it has none.
pub fn refreshed(page: &str) -> Option<String> {
    let (before, rest) = page.split_once(HEADER)?;
    let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    Some(format!("{before}{}{after}", table()))
}

/// In Markdown, with the inputs of equal effect in one row.
fn table() -> String {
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
    format!("{HEADER}{}", rows.collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_in_the_docs_is_current() {
        let page = include_str!("../../docs/updates.md");
        assert!(super::refreshed(page).unwrap() == page, "docs/updates.md is stale: run `make schema`");
    }

    #[test]
    fn only_the_table_is_rewritten() {
        let page = format!("Before\n\n{}| `old` | Stale. |\n\n| Other |\n", super::HEADER);
        assert_eq!(super::refreshed(&page).unwrap(), format!("Before\n\n{}\n| Other |\n", super::table()));
        assert_eq!(super::refreshed("No table"), None);
    }
}
