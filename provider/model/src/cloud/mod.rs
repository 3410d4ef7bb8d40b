//! What AWS says and what it takes, as plain data.

mod facts;
mod fargate;
pub mod kubernetes;
mod new_words;
mod observed;
mod requests;
mod size;
mod template;
mod user_data;

pub use self::{
    facts::*, fargate::*, new_words::*, observed::*, requests::*, size::*, template::*, user_data::*,
};
