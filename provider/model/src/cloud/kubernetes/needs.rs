//! What a pod asks of a node.

use super::{Resources, Selector};
use crate::inputs::{Taint, TaintEffect};
use crate::value::TextMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    /// Of the whole pod, with its own place among a node's `pods`.
    pub requests: Resources,
    /// To make room for it, the scheduler evicts pods that have a lower one.
    pub priority: i32,
    pub node_selector: TextMap,
    /// Required node affinity: a node must meet one of these, if there are any.
    pub node_affinity: Vec<Selector>,
    pub tolerations: Vec<Toleration>,
    /// Such as `8080/TCP`.
    pub host_ports: Vec<String>,
    pub anti_affinity: Vec<AntiAffinity>,
}

/// `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
    /// It has `tolerationSeconds`, and so only puts an eviction off.
    pub expires: bool,
}

/// A required term. No pod that it selects may be on a node with the same value of the label `topology`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AntiAffinity {
    pub selector: Selector,
    /// The empty text stands for all of them.
    pub namespaces: Vec<String>,
    pub topology: String,
}

impl Needs {
    /// Whether the pod may be scheduled in spite of the `taint`.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == TaintEffect::PreferNoSchedule || self.tolerations.iter().any(|it| it.covers(taint))
    }

    pub fn is_evicted_by(&self, taint: &Taint) -> bool {
        taint.effect == TaintEffect::NoExecute
            && self.tolerations.iter().find(|it| it.covers(taint)).is_none_or(|it| it.expires)
    }

    /// Such a pod can be scheduled on a node that is being drained.
    pub fn tolerates_cordons(&self) -> bool {
        let key = "node.kubernetes.io/unschedulable".into();
        self.tolerates(&Taint { key, value: None, effect: TaintEffect::NoSchedule })
    }
}

impl Toleration {
    fn covers(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|own| *own == taint.key)
            && self.value.as_ref().is_none_or(|own| own == taint.value.as_deref().unwrap_or_default())
            && self.effect.as_ref().is_none_or(|own| own == taint.effect.in_kubernetes())
    }
}
