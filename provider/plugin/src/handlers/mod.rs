//! One handler for each of the engine's calls.

mod adopt;
mod check;
mod comparison;
mod construct;
mod create;
mod delete;
mod diff;
mod family;
mod invoke;
mod read;
mod update;

pub use check::check;
pub use construct::construct;
pub use create::create;
pub use delete::delete;
pub use diff::diff;
pub use invoke::invoke;
pub use read::read;
pub use update::update;
