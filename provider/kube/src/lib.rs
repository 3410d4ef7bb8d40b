//! The only caller of Kubernetes. It observes and acts in the model's terms, and decides nothing.
//!
//! A pod's spec can hold secrets, so no error quotes a body. Only the message of a refusal is passed on.
//!
//! It makes a few kinds of request and watches nothing, so it uses the AWS SDK's HTTP connector and small types of its
//! own. The `kube` crate would add 28 crates, and by default repeats a 429, which is how a budget says no.

mod client;
mod connector;
mod error;
mod lists;
mod objects;
mod reply;
mod rights;
#[cfg(test)]
mod tests;
mod writes;

pub use client::{Kube, Tokens};
pub use error::{Error, Result};
pub use rights::Right;
