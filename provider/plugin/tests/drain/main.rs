//! Draining, against a real Kubernetes control plane whose nodes are the simulator's instances.
//!
//! The tests take turns on two of them. Run them with `make test-drain`, which installs it.

#![cfg(unix)]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod access;
mod aws_auth;
mod bad_images;
mod bed;
#[allow(dead_code, unused_imports, reason = "it serves another suite too")]
#[path = "../cli/harness/mod.rs"]
mod cli;
mod forecasts;
#[allow(dead_code, unused_imports, reason = "it serves another suite too")]
#[path = "../grpc/harness/mod.rs"]
mod grpc;
mod kills;
mod marks;
mod moves;
mod oracle;
mod released;
mod rollouts;
mod room;
mod stalls;
mod whole_path;
