//! The shipped binary, driven over gRPC the way the engine drives it, against the simulator.
#![cfg(test)]

mod asg;
mod bootstrap;
mod capacity;
mod config;
mod disks;
mod disruption;
mod failures;
mod fuzz;
mod harness;
mod images;
mod named_images;
mod own_template;
mod pairs;
mod protocol;
mod pruning;
mod released;
mod scale_from_zero;
mod secrets;
mod settings;
mod size;
mod sweep;
mod template;
