//! Tests that drive the plugin with the real Pulumi CLI.
//!
//! They use the CLI, SDKs and examples that make sets up under `build/`: run them with
//! `make test-cli`, which also regenerates the SDKs after `make schema`.

#![cfg(unix)]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod acceptance;
mod adoption;
mod aws_settings;
mod demo;
mod disruption;
mod drift;
mod examples;
mod guards;
mod harness;
mod interruptions;
mod manual;
mod mid_roll;
mod moto;
mod no_kubernetes;
mod notices;
mod opentofu;
mod packaging;
#[path = "../peers/mod.rs"]
mod peers;
mod permissions;
mod plans;
mod replacements;
mod rollouts;
mod schema;
mod sets;
mod snippets;
mod tool_cache;
mod upgrade;
