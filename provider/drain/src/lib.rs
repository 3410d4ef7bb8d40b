//! Takes the steps of a drain. The model decides each request, and a [`Backend`] makes it.
//!
//! The plugin's backend calls Kubernetes and AWS. That of the tests is a cluster in memory on Tokio's paused
//! clock, so the very code that ships can be run through thousands of histories.

mod arrival;
mod backend;
mod drain;
mod lift;
mod patience;
mod retreat;
mod roll;
mod room;
mod rounds;
mod shrink;
mod writes;

pub use backend::{Backend, Level};
pub use drain::{Drainer, Stop, TIME_TO_CONNECT};
pub use patience::persist;
