//! Rendered user data, read by other people's parsers and run in a scratch root.
#![cfg(test)]

mod boot;
mod bottlerocket;
mod cases;
#[allow(dead_code, reason = "shared with the model's other tests")]
#[path = "../model/fixtures.rs"]
mod fixtures;
mod harness;
mod hooks;
mod kubelet;
mod linux;
mod quoting;
mod windows;
