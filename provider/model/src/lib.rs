//! What a managed node group should be, and how to get there. No I/O, no async.
//!
//! The modules are layers: each imports only those that are declared before it here, and nothing
//! is re-exported, so that an import shows its layer. `docs/architecture.md` defines the nouns.
//!
//! Values cross the crate's edge as JSON in which `null` means "not known yet"; what is unset is
//! left out.

// The blank lines keep rustfmt from sorting the layers.
pub mod value;

pub mod eks;

pub mod inputs;

pub mod cloud;

pub mod state;

mod user_data;

pub mod resolve;

pub mod check;

pub mod adoption;

pub mod change;

pub mod plan;

pub mod lifecycle;

pub mod set;

pub mod config;

pub mod functions;

pub const PACKAGE: &str = "eksnodes";
pub const MANAGED_NODE_GROUP: &str = "eksnodes:index:ManagedNodeGroup";
pub const NODE_GROUP_SET: &str = "eksnodes:index:NodeGroupSet";
pub const GET_NODE_IMAGE: &str = "eksnodes:index:getNodeImage";
pub const GET_DRAIN_FORECAST: &str = "eksnodes:index:getDrainForecast";
pub const GET_INSTANCE_TYPES: &str = "eksnodes:index:getInstanceTypes";
