//! A member's place in the rollout of its `NodeGroupSet`.

use serde::{Deserialize, Serialize};

use super::{Draft, hidden};

/// The value of [`hidden::ROLLOUT`]. It says when the member is disturbed, and never whether.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    /// The name of the set.
    pub set: String,
    /// How many members go before this one. All that are not in `first` share the last stage.
    pub stage: usize,
    /// Whether it is in `first`.
    pub is_canary: bool,
    /// The member of the stage before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent: Option<usize>,
    /// The set has `retainOnDelete` or `deletedWith`, so a group that is replaced may never be deleted.
    pub may_be_retained: bool,
}

impl Place {
    pub fn of(draft: &Draft) -> Option<Self> {
        draft.known_part(hidden::ROLLOUT)
    }

    /// The place in the same rollout of a group that is leaving the set.
    pub fn of_a_leaver(&self) -> Self {
        Self { stage: usize::MAX, is_canary: false, after: None, ..self.clone() }
    }

    /// "goes after canary, with at most 2 groups at a time"
    pub fn told(&self) -> Option<String> {
        let pace = self.max_concurrent.filter(|_| !self.is_canary).map(|most| match most {
            1 => "one group at a time".into(),
            _ => format!("at most {most} groups at a time"),
        });
        Some(match (&self.after, pace) {
            (None, None) if self.is_canary => "goes first in the rollout".into(),
            (None, None) => return None,
            (None, Some(pace)) => format!("takes its turn in the rollout, {pace}"),
            (Some(before), None) => format!("goes after {before} in the rollout"),
            (Some(before), Some(pace)) => format!("goes after {before} in the rollout, {pace}"),
        })
    }
}
