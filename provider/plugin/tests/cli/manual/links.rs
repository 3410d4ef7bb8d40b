//! Every link in the manual leads to a file, and to a heading in it.

use std::fs;

use super::Page;
use crate::harness::toolchain;

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept =
        heading.trim_start_matches(['#', ' ']).chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    String::from_iter(kept).to_lowercase().replace(' ', "-")
}

#[test]
fn none_is_broken() {
    let examples = fs::read_dir(toolchain::source("examples")).unwrap();
    let examples = examples.map(|entry| format!("examples/{}", entry.unwrap().file_name().display()));
    let folders = [".", "docs", "docs/how-to"].map(String::from).into_iter().chain(examples);
    let mut broken = Vec::new();
    for page in folders.flat_map(|folder| Page::all_in(&folder)) {
        let links = page.text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let here = toolchain::source(&page.path);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !(target.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
