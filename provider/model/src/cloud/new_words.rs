//! What AWS says of a group in words that came after this release.

use serde::{Deserialize, Serialize};

use crate::value::words::listed;

/// AWS's own words, where the field beside them has no value for one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NewWords {
    pub status: Option<String>,
    pub ami_type: Option<String>,
    pub version: Option<String>,
    #[serde(skip)]
    pub capacity_type: Option<String>,
    /// Those that are only ever shown, each after the name of its field.
    #[serde(skip)]
    pub others: Vec<String>,
    /// Only the group's identity, status, tags and template id can be relied on.
    #[serde(skip)]
    pub is_illegible: bool,
}

impl NewWords {
    /// Whether the state has none to keep.
    pub(crate) fn is_empty(&self) -> bool {
        self.status.is_none() && self.ami_type.is_none() && self.version.is_none()
    }

    pub fn warning(&self) -> Option<String> {
        const FIX: &str = "Upgrade the plugin and the SDK.";
        if self.is_illegible {
            return Some(format!(
                "this version of eksnodes cannot read EKS's description of the group, so the state keeps \
                 its earlier values. {FIX}"
            ));
        }
        let kept = [
            ("status", &self.status),
            ("amiType", &self.ami_type),
            ("version", &self.version),
            ("capacityType", &self.capacity_type),
        ];
        let kept = kept.into_iter().filter_map(|(field, word)| Some(format!("{field} {}", word.as_ref()?)));
        let all = listed(kept.chain(self.others.iter().cloned()), "and");
        (!all.is_empty())
            .then(|| format!("the group has {all}, which this version of eksnodes does not know. {FIX}"))
    }
}
