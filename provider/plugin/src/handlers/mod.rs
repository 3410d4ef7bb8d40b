//! One handler for each of the engine's calls. Each decodes, looks up, asks the model, executes and encodes.

mod check;
mod construct;
mod create;
mod delete;
mod diff;
mod invoke;
mod outputs;
mod read;
mod secrecy;
mod stored;
mod update;

pub use check::check;
pub use construct::construct;
pub use create::create;
pub use delete::delete;
pub use diff::diff;
pub use invoke::invoke;
pub use outputs::remembered_secrets;
pub use read::read;
pub use update::update;
