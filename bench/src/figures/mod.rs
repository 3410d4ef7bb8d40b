//! The measurements, each of which gives some rows of the table.

mod cluster;
mod commands;
mod drain;
mod forecast;
mod life;
mod peer;
mod scale;
mod size;
mod startup;
mod throttling;

use std::path::PathBuf;

pub use commands::commands;
pub use drain::drain;
pub use peer::Peer;
pub use scale::scale;
pub use size::size;
pub use startup::startup;
pub use throttling::throttling;

use crate::report::Row;

pub struct Contenders {
    pub plugin: PathBuf,
    pub floor: PathBuf,
    /// The folder of kubectl and the control plane.
    pub kubernetes: PathBuf,
    pub is_trial: bool,
    pub peer: Option<Peer>,
}

impl Contenders {
    /// How many pods and rounds a figure takes in this run.
    fn effort(&self, pods: usize, rounds: usize) -> (usize, usize) {
        if self.is_trial { (pods / 10, 1) } else { (pods, rounds) }
    }

    fn of_peer(&self, figure: impl FnOnce(&Peer) -> String) -> Option<String> {
        self.peer.as_ref().map(figure)
    }
}

/// `ours` and `theirs` are in seconds, and `target` is the most that their ratio may be.
fn against_kubectl(figure: String, command: &str, target: f64, [ours, theirs]: [f64; 2]) -> Row {
    Row {
        figure,
        target: format!("{target} × `kubectl {command}`"),
        is_met: ours / theirs <= target,
        plugin: format!("{ours:.2} s, {:.2} × {theirs:.2} s", ours / theirs),
        ..Row::default()
    }
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
