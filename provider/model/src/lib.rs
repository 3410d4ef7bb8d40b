//! What a managed node group should be, and how to get there. No I/O, no async.
//!
//! A program's inputs take this way through the crate:
//!
//! 1. [`Draft::parse`] holds them against the [`types`] of [`inputs::Inputs`].
//! 2. A [`Subject`] adds [`facts`] from AWS and what the group keeps from its past, and works out
//!    whatever follows: the image, the version, the need for a launch template.
//! 3. [`check`] finds what is wrong, and [`diff`] what a change does to the nodes.
//! 4. [`plan`] turns the [`Desired`] group and the [`observed`] one into steps.
//!
//! Values cross the crate's edge as JSON in which `null` means "not known yet"; what is unset is
//! left out.

pub mod adoption;
pub mod ami;
pub mod autoscaler;
pub mod bootstrap;
pub mod check;
pub mod config;
mod desired;
pub mod diff;
mod draft;
pub mod effects;
pub mod facts;
pub mod functions;
mod ignored;
pub mod inputs;
mod json;
pub mod naming;
pub mod observed;
pub mod outputs;
pub mod ownership;
mod parse;
mod path;
pub mod plan;
pub mod preview;
mod problem;
pub mod refresh;
mod resolve;
pub mod set;
pub mod size;
pub mod state;
pub mod template;
pub mod types;
mod version;
mod words;

pub use desired::{BuiltTemplate, Desired, GroupSpec, Launch, ManagedImage, Tenure};
pub use draft::{Draft, Known, Unknown, hidden};
pub use ignored::Ignored;
pub use json::Object;
pub use path::Path;
pub use problem::{Problem, Problems};
pub use resolve::{BorrowedTemplate, Confinement, CustomImage, Inheritance, LatestRelease, Prior, Subject};
pub use version::Minor;

/// Labels and tags.
pub type TextMap = std::collections::BTreeMap<String, String>;

pub const PACKAGE: &str = "eksnodes";
pub const MANAGED_NODE_GROUP: &str = "eksnodes:index:ManagedNodeGroup";
pub const NODE_GROUP_SET: &str = "eksnodes:index:NodeGroupSet";
pub const GET_NODE_IMAGE: &str = "eksnodes:index:getNodeImage";
pub const GET_INSTANCE_TYPES: &str = "eksnodes:index:getInstanceTypes";
