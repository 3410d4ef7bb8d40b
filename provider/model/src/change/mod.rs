//! Old against new: what a change does to the nodes, whether it may, and what is said and given back.

mod comparison;
pub mod damage;
mod diff;
pub mod forecast;
pub mod limit;
pub mod notices;
pub mod outlook;
pub mod outputs;
pub mod preview;
pub mod refresh;
pub mod supplies;
pub(crate) mod surplus;
pub(crate) mod wording;

pub use self::comparison::Comparison;
pub use self::diff::{Cause, Change, Changes};
