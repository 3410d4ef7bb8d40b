//! The only crate that names the AWS SDK. It observes and acts in the model's terms, and decides
//! nothing.
//!
//! A lookup gives `None` only when AWS says that there is no such thing. Being refused, throttled
//! or cut off is always an [`Error`].

mod autoscaling;
mod client;
mod ec2;
mod eks;
mod error;
mod integrity;
mod network;
mod pacer;
mod service;
mod settings;
mod ssm;
mod token;
mod transport;

pub use client::Aws;
pub use ec2::{SourceData, TemplateKey, VersionMade};
pub use error::{Error, Result};
pub use token::Signer;

/// AWS refuses many an empty list or map that it would have been glad to do without.
fn unless_empty<T, C: FromIterator<T>>(items: impl IntoIterator<Item = T>) -> Option<C> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| items.collect())
}
