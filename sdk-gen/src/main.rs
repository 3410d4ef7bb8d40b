//! Prints the package's Pulumi schema, from which Pulumi's own generators make the SDKs.
//!
//! The output is committed as `schema.json`, which the plugin serves. With the argument `reference`,
//! it prints `docs/reference.md` instead. With `effects PAGE`, it rewrites the table of effects in that file.
//! With `registry FOLDER`, it writes the Pulumi Registry's pages there.

mod effects;
mod examples;
mod languages;
mod reference;
mod registry;
mod schema;
mod types;

use std::io::Write;
use std::path::PathBuf;

use eksnodes_model::value::types::Inexpressible;
use serde_json::Value as Json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = match std::env::args().nth(1).as_deref() {
        None => format!("{:#}\n", published()?),
        Some("reference") => reference::page(&published()?),
        Some("effects") => {
            let path = std::env::args().nth(2).ok_or("effects needs a page: give docs/updates.md")?;
            let page = effects::refreshed(&std::fs::read_to_string(&path)?)
                .ok_or(format!("{path} has no table of effects: put back its header, | Inputs | Effect |"))?;
            return Ok(std::fs::write(path, page)?);
        }
        Some("registry") => {
            let folder = PathBuf::from(std::env::args().nth(2).ok_or("registry needs a folder: give docs")?);
            let write = |(name, page)| std::fs::write(folder.join(name), page);
            return Ok(registry::pages().into_iter().try_for_each(write)?);
        }
        Some(other) => {
            return Err(format!("{other} is not a command: give none, reference, effects or registry").into());
        }
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

/// The schema with its examples.
fn published() -> Result<Json, Inexpressible> {
    let mut package = schema::package()?;
    examples::add_to(&mut package);
    Ok(package)
}
