//! What Kubernetes sees of the nodes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::words;

words! {
    /// What a taint does to pods that do not tolerate it.
    TaintEffect {
        /// They are not scheduled on the node.
        NoSchedule = "NO_SCHEDULE",
        /// They are not scheduled on the node, and are evicted from it.
        NoExecute = "NO_EXECUTE",
        /// They are scheduled elsewhere if they can be.
        PreferNoSchedule = "PREFER_NO_SCHEDULE",
    }
}

/// A Kubernetes taint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Taint {
    /// The taint's key.
    pub key: String,
    /// The taint's value, if it has one.
    pub value: Option<String>,
    /// What it does to pods that do not tolerate it.
    pub effect: TaintEffect,
}

impl Taint {
    /// What tells two taints apart. The value does not.
    pub fn identity(&self) -> String {
        format!("{}:{}", self.key, self.effect)
    }
}
