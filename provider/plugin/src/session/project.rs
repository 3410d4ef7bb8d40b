//! The project's files. The engine tells a provider only its own settings, so pulumi-aws's are read from there.

use std::fs;
use std::path::Path;

use eksnodes_model::config::AwsSettings;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The engine starts a plugin in the program's folder, which is the project's or lies within it.
pub fn aws_settings(stack: &str) -> AwsSettings {
    let start = std::env::current_dir().unwrap_or_default();
    let in_folder = |folder: &Path| EXTENSIONS.iter().find_map(|extension| read(folder, stack, extension));
    start.ancestors().find_map(in_folder).unwrap_or_default()
}

fn read(folder: &Path, stack: &str, extension: &str) -> Option<AwsSettings> {
    let project = fs::read_to_string(folder.join(format!("Pulumi.{extension}"))).ok()?;
    let path = folder.join(AwsSettings::stack_folder(&project)).join(format!("Pulumi.{stack}.{extension}"));
    Some(AwsSettings::of_files(&project, &fs::read_to_string(path).unwrap_or_default()))
}
