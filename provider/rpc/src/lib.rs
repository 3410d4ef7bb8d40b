//! Pulumi's provider protocol, with no knowledge of what is being provided.
//!
//! Implement [`Provider`] and hand it to [`serve`]. Handlers get decoded [`Properties`] and a
//! [`Log`]; whatever text they send back has the request's secrets taken out on the way.

mod construct;
mod engine;
mod launch;
mod provider;
mod redact;
mod reply;
mod service;
mod traced;
mod urn;
mod value;
pub mod wire;

pub use engine::Log;
pub use launch::{LaunchError, serve};
pub use provider::*;
pub use traced::{Dependencies, Steps, Traced};
pub use urn::Urn;
pub use value::{Properties, Value};

/// The messages, clients and servers generated from `proto/`.
pub mod pb {
    tonic::include_proto!("pulumirpc");
}
