//! EKS's vocabulary: AMI types, versions, names, and the tags that say whose an object is.

pub mod ami;
pub mod naming;
pub mod ownership;
mod version;

pub use self::version::Minor;
