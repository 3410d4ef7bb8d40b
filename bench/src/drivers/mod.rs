//! The ways in which a provider is put to work: under a real CLI, or straight over gRPC.

mod engine;
mod kubectl;
mod opentofu;
mod plugin;
mod pulumi;
mod replay;
mod running;
mod sandbox;

pub use engine::{Engine, Group};
pub use kubectl::Kubectl;
pub use opentofu::OpenTofu;
pub use plugin::Plugin;
pub use pulumi::Pulumi;
pub use replay::replay;
