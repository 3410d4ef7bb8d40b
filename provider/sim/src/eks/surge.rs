//! A roll that goes node by node, because an attached control plane has pods to evict.

use std::mem;

use super::lifecycle::{Work, end_update};
use super::version_update;
use crate::node::Blueprint;
use crate::{Failure, NodeGroup, clock};

/// How far a control plane has got with a roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evictions {
    None,
    Due,
    UnderWay,
}

impl NodeGroup {
    fn target(&self) -> Option<&Blueprint> {
        match &self.transition.as_ref()?.work {
            Work::Roll(blueprint) => Some(blueprint),
            _ => None,
        }
    }

    /// Leaves a roll to the control plane, if there is one and the roll gets as far as evicting.
    pub(super) fn offer_roll(&mut self) {
        let evicts = self.block.is_some()
            && self.target().is_some_and(|target| version_update::obstacle(self, target).is_none());
        if let Some(roll) = &mut self.transition
            && evicts
            && roll.planned_failure.is_none()
            && roll.evictions == Evictions::None
        {
            roll.evictions = Evictions::Due;
        }
    }

    /// Takes up a roll that was offered, and says whether it is forced.
    pub(crate) fn claim_roll(&mut self) -> Option<bool> {
        let roll = self.transition.as_mut().filter(|it| it.evictions == Evictions::Due)?;
        roll.evictions = Evictions::UnderWay;
        Some(roll.is_forced)
    }

    pub(crate) fn is_evicting(&self) -> bool {
        self.transition.as_ref().is_some_and(|it| it.evictions == Evictions::UnderWay)
    }

    /// Starts one node of the kind that the roll leads to, and returns its name. The zones are level once `old` has ended.
    pub(crate) fn surge(&mut self, old: &str) -> Option<String> {
        let target = self.target()?.clone();
        let current = mem::replace(&mut self.blueprint, target);
        let name = self.add_node(Some(old));
        self.blueprint = current;
        name
    }

    pub(crate) fn finish_roll(&mut self, failure: Option<Failure>) {
        if let (Some(target), None) = (self.target().cloned(), &failure) {
            version_update::move_to(self, target);
        }
        (self.transition, self.modified_at) = (None, clock::now());
        end_update(self, failure);
    }
}
