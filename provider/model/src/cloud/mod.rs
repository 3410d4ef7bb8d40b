//! What AWS says and what it takes, as plain data.

mod facts;
mod observed;
mod requests;
mod size;
mod template;
mod user_data;

pub use self::{facts::*, observed::*, requests::*, size::*, template::*, user_data::*};
