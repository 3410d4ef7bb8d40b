//! The shipped binary, driven over gRPC the way the engine drives it, against the simulator.
#![cfg(test)]

mod adoption;
mod asg;
mod bootstrap;
mod broken_replies;
mod calls;
mod capacity;
mod config;
mod disks;
mod disruption;
mod failures;
mod functions;
mod fuzz;
mod hanging;
mod harness;
mod identity;
mod images;
mod leftovers;
mod limits;
mod machines;
mod moves;
mod named_images;
mod new_words;
mod notices;
mod own_template;
mod pairs;
mod patching;
#[path = "../peers/mod.rs"]
mod peers;
mod placement;
mod protocol;
mod pruning;
mod released;
mod rollback;
mod scale_from_zero;
mod search;
mod secrets;
mod set_changes;
mod sets;
mod settings;
mod sharing;
mod size;
mod stale;
mod sweep;
mod template;
mod undoing;
