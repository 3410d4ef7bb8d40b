//! Prints the package's Pulumi schema, from which Pulumi's own generators make the SDKs.
//!
//! The output is committed as `schema.json`, which the plugin serves. With the argument `effects`,
//! it prints the table in `docs/updates.md` instead.

mod effects;
mod languages;
mod schema;
mod types;

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = match std::env::args().nth(1).as_deref() {
        None => format!("{:#}\n", schema::package()?),
        Some("effects") => effects::table(),
        Some(other) => return Err(format!("{other} is not a command: give none, or effects").into()),
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
