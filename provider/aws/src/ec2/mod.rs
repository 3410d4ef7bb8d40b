//! EC2's calls.

mod catalog;
mod template_data;
mod templates;

pub use templates::{TemplateKey, VersionMade};
