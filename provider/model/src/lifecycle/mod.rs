//! A resource's life across the engine's calls, and across processes and runs.
//!
//! The engine tells Create nothing of the group that it replaces, and tells Delete nothing of why it is called.
//! [`Progress`] holds what the earlier calls of a run have shown. Whatever another process needs is in AWS, in
//! the owner tags and in the [`Succession`]. From those, [`create`] and [`delete`] give a plan or a refusal.

pub mod aws_auth;
pub mod create;
pub mod delete;
pub mod ending;
mod former;
pub mod leftovers;
mod news;
pub mod predecessor;
mod program;
mod progress;
mod resources;
pub mod rollout;
mod succession;
pub mod unstated;

pub use self::former::{Former, ReplaceRequest, Shown};
pub use self::program::Program;
pub use self::progress::{Caller, Event, Progress, advance};
pub use self::resources::Resources;
pub use self::succession::Succession;
