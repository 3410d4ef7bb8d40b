//! JSON with unknowns: paths, words, problems, parsing and type descriptions. Knows no node group.

mod elapsed;
pub(crate) mod json;
pub(crate) mod parse;
mod path;
mod problem;
pub(crate) mod quantity;
pub mod types;
pub(crate) mod words;

pub use self::elapsed::Elapsed;
pub use self::json::Object;
pub(crate) use self::path::Segment;
pub use self::path::{Path, PathLike};
pub use self::problem::{Problem, Problems};
pub use self::words::counted;

/// Labels and tags.
pub type TextMap = std::collections::BTreeMap<String, String>;

/// The answer depends on a value that the preview does not have yet.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("an input is still unknown")]
pub struct Unknown;

/// `?` on one of these quietly ends a rule whose operands are not there yet.
pub type Known<T> = Result<T, Unknown>;
