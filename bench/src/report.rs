//! The table of figures.

/// A figure beside its target. A baseline that was not measured stays empty.
#[derive(Default)]
pub struct Row {
    pub figure: String,
    pub target: String,
    pub is_met: bool,
    pub plugin: String,
    pub floor: Option<String>,
    pub opentofu: Option<String>,
}

pub fn table(rows: &[Row]) -> String {
    let header = "| Figure | Target | Met | eksnodes | Floor | OpenTofu |\n|---|---|---|---|---|---|\n";
    rows.iter().fold(header.to_owned(), |table, row| table + &line(row))
}

fn line(Row { figure, target, is_met, plugin, floor, opentofu }: &Row) -> String {
    let met = if *is_met { "yes" } else { "**no**" };
    let [floor, opentofu] = [floor, opentofu].map(|baseline| baseline.as_deref().unwrap_or("–"));
    format!("| {figure} | {target} | {met} | {plugin} | {floor} | {opentofu} |\n")
}
