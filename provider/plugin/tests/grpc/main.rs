//! The shipped binary, driven over gRPC the way the engine drives it, against the simulator.
#![cfg(test)]

mod bootstrap;
mod capacity;
mod config;
mod disks;
mod harness;
mod images;
mod named_images;
mod own_template;
mod protocol;
mod pruning;
mod secrets;
mod settings;
mod template;
