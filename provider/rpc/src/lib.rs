//! Pulumi's provider protocol, with no knowledge of what is being provided.
//!
//! Implement [`Provider`] and hand it to [`serve`]. Handlers get decoded [`Properties`] and a
//! [`Log`]; whatever text they send back has the resource's secrets taken out on the way.

// Layers: each imports only those before it. The blank lines keep rustfmt from sorting them.
mod urn;

mod value;

mod traced;

pub mod wire;

mod redact;

mod engine;

mod provider;

mod reply;

mod package;

mod construct;

mod service;

mod launch;

pub use engine::Log;
pub use launch::{LaunchError, serve};
pub use provider::*;
pub use redact::{Redactor, Secrets};
pub use traced::{Dependencies, Steps, Traced};
pub use urn::Urn;
pub use value::{Properties, Value};

/// The messages, clients and servers generated from `proto/`.
pub mod pb {
    tonic::include_proto!("pulumirpc");
}
