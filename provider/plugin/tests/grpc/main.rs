//! The shipped binary, driven over gRPC the way the engine drives it, against the simulator.
#![cfg(test)]

mod adoption;
mod asg;
mod bootstrap;
mod calls;
mod capacity;
mod config;
mod disks;
mod disruption;
mod failures;
mod functions;
mod fuzz;
mod harness;
mod images;
mod machines;
mod moves;
mod named_images;
mod own_template;
mod pairs;
#[path = "../peers/mod.rs"]
mod peers;
mod placement;
mod protocol;
mod pruning;
mod released;
mod scale_from_zero;
mod search;
mod secrets;
mod sets;
mod settings;
mod size;
mod sweep;
mod template;
