//! The measurements, each of which gives some rows of the table.

mod commands;
mod peer;
mod scale;
mod size;
mod startup;
mod throttling;

use std::path::PathBuf;

pub use commands::commands;
pub use peer::Peer;
pub use scale::scale;
pub use size::size;
pub use startup::startup;
pub use throttling::throttling;

pub struct Contenders {
    pub plugin: PathBuf,
    pub floor: PathBuf,
    pub peer: Option<Peer>,
}

impl Contenders {
    fn of_peer(&self, figure: impl FnOnce(&Peer) -> String) -> Option<String> {
        self.peer.as_ref().map(figure)
    }
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
