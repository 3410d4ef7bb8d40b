//! Where the launch template comes from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::words;

/// A launch template of your own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LaunchTemplate {
    /// Its id. Set this or `name`.
    pub id: Option<String>,
    /// Its name. Set this or `id`.
    pub name: Option<String>,
    /// A version number, `$Latest` or `$Default`. The last two are looked up on every run, and the
    /// nodes roll when they have moved.
    #[schemars(extend("x-default" = "$Default"))]
    pub version: Option<String>,
}

impl LaunchTemplate {
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("$Default")
    }

    /// Whether EC2 would understand the version.
    pub fn is_well_formed(&self) -> bool {
        matches!(self.version(), "$Latest" | "$Default")
            || self.version().parse::<u32>().is_ok_and(|number| number > 0)
    }

    /// Whether the same words can mean another version tomorrow.
    pub fn floats(&self) -> bool {
        self.version().starts_with('$')
    }
}

words! {
    /// When to build a launch template.
    LaunchTemplatePolicy {
        /// Only when an input needs one. Gaining one later replaces the group.
        WhenNeeded = "WhenNeeded",
        /// From the start, so that later changes to disks and the like are rolls.
        Always = "Always",
    }
}
