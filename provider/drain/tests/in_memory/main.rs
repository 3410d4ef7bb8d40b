//! The product's own drain, against a cluster in memory and on a virtual clock.
//!
//! The cluster must be no kinder than Kubernetes, so one case of each kind also runs on a real control plane,
//! in `provider/plugin/tests/drain`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod costs;
mod jobs;
mod moves;
mod retreats;
mod rolls;
mod search;
mod shrinks;
mod stack;
mod troubles;
mod world;
