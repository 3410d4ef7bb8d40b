//! Runs the Pulumi CLI, and other programs, apart from the user's own set-up.

mod process;
mod sandbox;
mod stack;
pub mod toolchain;

pub use process::{Outcome, Run};
pub use sandbox::Sandbox;
pub use stack::Stack;
