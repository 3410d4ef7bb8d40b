//! Kubernetes minor versions.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The 33 of Kubernetes 1.33.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Minor(pub u16);

impl Minor {
    /// How many minors a kubelet may trail its control plane by.
    pub const MAX_SKEW: u16 = 3;

    pub fn parse(text: &str) -> Option<Self> {
        let minor = Self(text.strip_prefix("1.")?.parse().ok()?);
        (minor.to_string() == text).then_some(minor)
    }

    /// How many minors this is newer than `other`, or 0.
    pub fn ahead_of(self, other: Self) -> u16 {
        self.0.saturating_sub(other.0)
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl TryFrom<String> for Minor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a Kubernetes minor version")
    }
}

impl From<Minor> for String {
    fn from(minor: Minor) -> Self {
        minor.to_string()
    }
}
