//! A crate's modules point one way: each names only those that its root declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.is_file() => vec![path.to_owned()],
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The words that follow `crate::` in `code`, also from within braces.
fn named_in(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|path| {
        let paths = path
            .strip_prefix('{')
            .map_or(vec![path], |list| list.split(';').take(1).flat_map(|it| it.split(',')).collect());
        paths
            .into_iter()
            .filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next())
    })
}

#[test]
fn each_layer_names_only_those_before_it() {
    let model = "value eks inputs cloud state user_data resolve check adoption change plan lifecycle set config functions";
    let plugin = "failure lookups session execute discover handlers provider";
    let rpc = "urn value traced wire redact engine provider reply package construct service launch";
    for (root, order) in
        [("model/src/lib.rs", model), ("plugin/src/main.rs", plugin), ("rpc/src/lib.rs", rpc)]
    {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(root);
        let text = fs::read_to_string(&root).unwrap();
        let declared = text
            .lines()
            .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
        let layers: Vec<&str> = declared.collect();
        assert_eq!(layers.join(" "), order, "the layers of {root:?}");
        for (position, layer) in layers.iter().enumerate() {
            for file in sources(&root.with_file_name(layer)) {
                let code = fs::read_to_string(&file).unwrap();
                let later = named_in(&code).find(|name| layers[position + 1..].contains(name));
                assert_eq!(later, None, "{file:?} names a later layer");
            }
        }
    }
}

#[test]
fn the_model_re_exports_nothing_that_would_hide_a_layer() {
    assert!(!include_str!("../../src/lib.rs").contains("use "));
}

#[test]
fn only_the_policy_compares_drain_modes() {
    let provider = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let all = ["model", "drain", "plugin"].map(|name| sources(&provider.join(name).join("src"))).concat();
    let naming = all.iter().filter(|file| fs::read_to_string(file).unwrap().contains("DrainMode::"));
    let mut naming = Vec::from_iter(naming.map(|file| file.strip_prefix(&provider).unwrap()));
    naming.sort();
    assert_eq!(naming, ["model/src/inputs/drain.rs", "model/src/plan/drain/policy.rs"].map(Path::new));
}
