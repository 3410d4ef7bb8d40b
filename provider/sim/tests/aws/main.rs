//! The simulator as a client sees it, over HTTP.

// Clippy recognises `#[test]` functions as tests, but not the helpers that they share.
#![allow(clippy::unwrap_used, clippy::panic)]

mod autoscaling;
mod catalog;
mod cli;
mod client;
mod faults;
mod lag;
mod lifecycle;
mod limits;
mod nodes;
mod refusals;
mod templates;
mod updates;
mod wire;
