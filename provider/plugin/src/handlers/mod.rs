//! One handler for each of the engine's calls on a `ManagedNodeGroup`.

mod check;
mod comparison;
mod create;
mod delete;
mod diff;
mod family;
mod read;
mod update;

pub use check::check;
pub use create::create;
pub use delete::delete;
pub use diff::diff;
pub use read::read;
pub use update::update;
