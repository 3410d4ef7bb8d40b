//! Prints the package's Pulumi schema, from which Pulumi's own generators make the SDKs.
//!
//! The output is committed as `schema.json`, which the plugin serves.

mod schema;
mod types;

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(writeln!(std::io::stdout(), "{:#}", schema::package()?)?)
}
