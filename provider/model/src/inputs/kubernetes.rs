//! What Kubernetes sees of the nodes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::words;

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

    /// Whether it comes off by itself, once its node can run pods.
    pub fn is_of_startup(&self) -> bool {
        const PREFIXES: [&str; 5] = [
            "node.kubernetes.io/not-ready",
            "node.kubernetes.io/network-unavailable",
            "node.cloudprovider.kubernetes.io/",
            "startup-taint.cluster-autoscaler.kubernetes.io/",
            "ignore-taint.cluster-autoscaler.kubernetes.io/",
        ];
        PREFIXES.iter().any(|prefix| self.key.starts_with(prefix)) || self.key.ends_with("/agent-not-ready")
    }

    /// Whether Kubernetes sets it for a node's condition, or it is of startup.
    pub(crate) fn is_passing(&self) -> bool {
        const CONDITIONS: [&str; 5] =
            ["unreachable", "unschedulable", "memory-pressure", "disk-pressure", "pid-pressure"];
        self.key.strip_prefix("node.kubernetes.io/").is_some_and(|name| CONDITIONS.contains(&name))
            || self.is_of_startup()
    }

    /// `value:NoSchedule`, or `:NoSchedule`.
    pub(crate) fn value_and_effect(&self) -> String {
        format!("{}:{}", self.value.as_deref().unwrap_or_default(), self.effect.in_kubernetes())
    }

    /// The inverse of [`Taint::in_kubelet_form`].
    pub(crate) fn from_kubelet_form(text: &str) -> Option<Self> {
        let (pair, effect) = text.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let effect = TaintEffect::ALL.iter().copied().find(|known| known.in_kubernetes() == effect)?;
        Some(Self { key: key.into(), value: (!value.is_empty()).then(|| value.into()), effect })
    }

    /// `key=value:NoSchedule`, or `key:NoSchedule`.
    pub(crate) fn in_kubelet_form(&self) -> String {
        format!("{}{}{}", self.key, if self.value.is_some() { "=" } else { "" }, self.value_and_effect())
    }
}

impl TaintEffect {
    /// Everything but EKS's API spells it this way.
    pub fn in_kubernetes(self) -> &'static str {
        match self {
            Self::NoSchedule => "NoSchedule",
            Self::NoExecute => "NoExecute",
            Self::PreferNoSchedule => "PreferNoSchedule",
        }
    }
}
