//! The record of an import.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::inputs::Taint;
use crate::value::Object;

/// The tag of an imported group whose user data stands for no inputs.
pub(crate) const NO_BASELINE: &str = "true";

/// What an imported group, or one that has replaced it, keeps of how it was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Adoption {
    /// The inputs that describe the group's machines as they were found.
    #[serde(rename = "found")]
    pub imported_inputs: Object,
    /// The part of those that no program has set, and that stays in force.
    #[serde(rename = "left")]
    pub unclaimed_inputs: Object,
    pub source: Option<SourceVersion>,
    /// The first program has been taken in.
    pub has_baseline: bool,
    /// `imported_inputs` were copied from inputs that may be secret, and may outlast them.
    pub has_secrets: bool,
    /// The inputs that this run's program no longer offers as a description of the user data.
    #[serde(skip)]
    pub withdrawn_inputs: Vec<String>,
    /// The paths of the machine inputs with a default that the importing release could read, unless
    /// they are those of 0.1.0. For these, silence in `imported_inputs` means the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_defaults: Option<BTreeSet<String>>,
}

/// The template version that later ones are derived from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceVersion {
    pub version: i64,
    /// We did not make its template, so other groups may use that too.
    pub is_foreign: bool,
    /// Of the inputs that the version stands for, where its description does not say.
    pub digest: Option<String>,
    pub user_data: Option<ImportedUserData>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportedUserData {
    /// Of the bootstrap inputs that it stands for. It is carried over while they stay the same.
    pub digest: Option<String>,
    /// It registers the nodes with their taints, and so cannot outlast a change of those.
    pub holds_taints: bool,
    /// If so, those that the group was found with.
    pub taints: BTreeSet<Taint>,
}

impl Adoption {
    /// The value of [`crate::eks::ownership::IMPORTED`].
    pub fn tag(&self) -> String {
        let baseline = self.source.as_ref().and_then(|source| source.user_data.as_ref()?.digest.clone());
        baseline.unwrap_or_else(|| NO_BASELINE.into())
    }
}
