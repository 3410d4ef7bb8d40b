//! The two pages that the Pulumi Registry asks for, put together from sections of the manual.

use crate::examples::{Language, MANAGED_NODE_GROUP};

const README: &str = include_str!("../../README.md");
const INSTALLING: &str = include_str!("../../docs/installing.md");
const CREDENTIALS: &str = include_str!("../../docs/credentials.md");

/// Each with its name in `docs/`.
pub fn pages() -> [(&'static str, String); 2] {
    let purpose = section(README, "# eksnodes").split("\n\n").next().unwrap_or_default();
    let example = MANAGED_NODE_GROUP.fenced(Language::TypeScript).unwrap_or_default();
    let overview = [purpose, "## Example", example.trim()];
    let setting_up = [
        "## Installation",
        section(INSTALLING, "# Installing"),
        "## Configuration",
        section(CREDENTIALS, "# Credentials and region"),
    ];
    [
        ("_index.md", page("EKS Nodes", "Amazon EKS managed node groups for Pulumi.", &overview)),
        (
            "installation-configuration.md",
            page(
                "EKS Nodes Installation & Configuration",
                "How to install and configure eksnodes.",
                &setting_up,
            ),
        ),
    ]
}

fn page(title: &str, description: &str, blocks: &[&str]) -> String {
    format!(
        "---\n# Written by `make schema`, from the manual.\ntitle: {title}\nmeta_desc: {description}\nlayout: package\n---\n\n{}\n",
        without_links(&blocks.join("\n\n"))
    )
}

/// The text between a `heading` and the next one.
fn section<'a>(page: &'a str, heading: &str) -> &'a str {
    let rest = page.split_once(heading).map_or("", |(_, rest)| rest);
    rest.split("\n## ").next().unwrap_or_default().trim()
}

/// The registry has none of the pages that they lead to.
fn without_links(text: &str) -> String {
    let mut pieces = text.split("](");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut before, piece| {
        before.rfind('[').map(|bracket| before.remove(bracket));
        before + piece.split_once(')').map_or(piece, |(_, after)| after)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_pages_are_current_and_have_the_manuals_text() {
        let [(_, overview), (_, setting_up)] = super::pages();
        assert!(overview == include_str!("../../docs/_index.md"), "run `make schema`");
        assert!(setting_up == include_str!("../../docs/installation-configuration.md"), "run `make schema`");
        assert!(overview.contains("eksnodes is a Pulumi provider") && overview.contains("new eksnodes."));
        assert!(setting_up.contains("npm install") && setting_up.contains("eksnodes:region"));
    }
}
