//! Runs the Pulumi CLI, and other programs, apart from the user's own set-up.

mod descendants;
mod host;
mod opentofu;
mod process;
mod sandbox;
mod scenario;
mod stack;
pub mod toolchain;

pub use descendants::Descendant;
pub use host::Host;
pub use opentofu::OpenTofu;
pub use process::{Outcome, Run};
pub use sandbox::Sandbox;
pub use scenario::{Scenario, disk_sizes, templated, with};
pub use stack::Stack;
