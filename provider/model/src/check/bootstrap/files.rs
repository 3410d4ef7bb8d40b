//! Rules for `fileAssets`.

use std::collections::BTreeSet;

use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] = &[contents, paths];

fn contents(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, file) in resolver.each_file().into_iter().flatten() {
        if file.bytes().is_none() {
            problems.fail(
                path.key("content"),
                "is not base64, although isBase64 is set",
                "Encode it, or remove isBase64",
            );
        }
        if file.permissions().is_none() {
            problems.fail(path.key("mode"), "is not a set of permissions in octal", "Write it like \"0644\"");
        }
    }
    Ok(())
}

fn paths(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let files: Vec<_> = resolver.each_file().into_iter().flatten().collect();
    let mut seen = BTreeSet::new();
    for (path, file) in &files {
        let is_windows = resolver.os()? == OperatingSystem::Windows;
        let (is_absolute, example) = match is_windows {
            true => (
                matches!(file.path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..]),
                r"C:\app\config.json",
            ),
            false => (file.path.starts_with('/'), "/etc/app/config.json"),
        };
        let is_folder_of =
            |other: &str| other.strip_prefix(&file.path).is_some_and(|rest| rest.starts_with(['/', '\\']));
        if !is_absolute || file.path.ends_with(['/', '\\']) || file.path.contains(char::is_control) {
            problems.fail(
                path.key("path"),
                "is not the absolute path of a file",
                format!("Write it like {example}"),
            );
        } else if !seen.insert(if is_windows { file.path.to_lowercase() } else { file.path.clone() }) {
            problems.fail(
                path.key("path"),
                "is already the path of an earlier file for this group",
                "Keep one of them",
            );
        } else if files.iter().any(|(_, other)| is_folder_of(&other.path)) {
            problems.fail(path.key("path"), "is also the folder of another file", "Rename one of them");
        }
        if is_windows && file.mode.is_some() {
            problems.fail(
                path.key("mode"),
                "Windows has no such permissions",
                "Remove it, and call icacls in a hook",
            );
        }
    }
    Ok(())
}
