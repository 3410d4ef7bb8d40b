//! What an update does to the nodes of a live group, and telling the user of it.

use super::forecast::{Disturbance, Extent, NodeEdit, NodeLoss, Prospect};
use super::outlook::{Notice, Outlook};
use super::preview::{is_uncertain, known_wish, shrinking_unknown, turn};
use super::wording::{continued, count, joined, reasons};
use super::{Changes, Comparison, limit};
use crate::inputs::{Disruption, Draft, Place, ScalingConfig, UpdateConfig};
use crate::resolve::Resolver;
use crate::state::LiveGroup;

pub struct Damage<'a> {
    update: &'a Comparison,
    live: &'a LiveGroup,
    limit: Option<Disruption>,
    wish: ScalingConfig,
    /// How many there are before, and afterwards.
    nodes: (i32, i32),
    /// The unknown input that may leave fewer still.
    doubt: Option<&'static str>,
}

impl<'a> Damage<'a> {
    /// The error says why `limit` forbids it.
    pub fn of(
        update: &'a Comparison,
        live: &'a LiveGroup,
        limit: Option<Disruption>,
    ) -> Result<Self, String> {
        let (resolver, size) = (update.resolver(), live.state.retained.size);
        let wish = if update.sets_the_size() { known_wish(&resolver) } else { ScalingConfig::default() };
        let nodes = size.fitted_to(wish).desired;
        if let Some(refusal) = limit::refusal_of_update(update, size.desired, nodes, limit) {
            return Err(refusal);
        }
        let doubt = shrinking_unknown(&resolver, nodes).filter(|_| update.sets_the_size());
        Ok(Self { update, live, limit, wish, nodes: (size.desired, nodes), doubt })
    }

    /// Whether it is a roll, a shrink or a taint that evicts, for which a member of a set waits its turn.
    pub fn moves_pods(&self) -> bool {
        self.update.rolls() || self.nodes.1 < self.nodes.0 || !self.update.new_evicting_taints().is_empty()
    }

    /// How many nodes it starts beyond those that there are. EKS rolls with two more in each zone, or with a batch.
    pub fn extra_nodes(&self) -> i32 {
        let (before, afterwards) = self.nodes;
        let zones = i32::try_from(self.live.state.retained.subnets.len()).unwrap_or(1);
        let surge = self.pace().batch(afterwards).max(zones.saturating_mul(2));
        (afterwards - before).max(0).saturating_add(if self.update.rolls() && afterwards > 0 {
            surge
        } else {
            0
        })
    }

    pub fn disturbance(&self) -> Disturbance {
        let Self { update, live, nodes: (before, afterwards), .. } = *self;
        let node_loss = match self.doubt {
            _ if afterwards < before => NodeLoss::Surely,
            Some(_) if self.limit != Some(Disruption::InPlace) => NodeLoss::Perhaps,
            _ => NodeLoss::No,
        };
        let extent = match &live.observed.auto_scaling_group {
            _ if update.rolls() || (afterwards == 0 && before > 0) => Extent::EveryNode,
            Some(group) if afterwards < before => Extent::SomeNodes {
                instances: group.instances.clone(),
                kept: afterwards.unsigned_abs() as usize,
            },
            _ => Extent::NoNode,
        };
        let draft = &update.inputs_for(live);
        let (edit, resolver) = (self.edit(draft), Resolver { draft, ..update.resolver() });
        let mut disturbance =
            Disturbance::of(&live.state, Some(Prospect::of_update(update, &resolver, live, &edit)));
        (disturbance.extent, disturbance.node_loss, disturbance.edit) = (extent, node_loss, edit);
        disturbance.shrinks = afterwards < before;
        disturbance
    }

    /// What is not known yet is taken to stay as it is.
    fn edit(&self, draft: &Draft) -> NodeEdit {
        let Some(group) = self.live.group() else { return NodeEdit::default() };
        let labels = draft.get_or_default("labels").unwrap_or_else(|_| group.labels.clone());
        let known_taints = |_| [group.taints.clone(), self.update.new_evicting_taints()].concat();
        let taints = draft.get_or_default("taints").unwrap_or_else(known_taints);
        NodeEdit::between(group, &labels, &taints, &self.live.state.owned)
    }

    fn pace(&self) -> UpdateConfig {
        let kept = self.live.group().and_then(|group| group.update_config.clone());
        let kept = kept.filter(|_| !self.live.state.owned.update_config);
        self.update.new.known_part("updateConfig").or(kept).unwrap_or_default()
    }

    fn is_an_empty_canary(&self) -> bool {
        self.nodes.1 == 0 && self.update.rolls() && Place::of(&self.update.new).is_some_and(|it| it.is_canary)
    }

    pub fn notice(&self, outlook: &Outlook) -> Option<Notice> {
        let is_unchecked = self.nodes.0 > 0 && self.moves_pods() && outlook.forecast.is_none();
        outlook.notice(
            self.message(outlook),
            !(is_unchecked || self.doubt.is_some() || self.is_an_empty_canary()),
        )
    }

    pub fn message(&self, outlook: &Outlook) -> Option<String> {
        let Self { update, nodes: (before, afterwards), .. } = *self;
        let caveat = outlook.caveat(&count(before - afterwards));
        let resize = resize(before, afterwards, self.wish.desired_size.is_some(), caveat);
        let doubt = self.doubt.map(|input| {
            let consequence = match self.limit {
                Some(Disruption::InPlace) => {
                    Some("maxDisruption is InPlace, so the deployment is refused if it does".into())
                }
                _ => outlook.caveat("those nodes"),
            };
            let (nodes, consequence) = (count(afterwards), continued("; ", consequence));
            format!("may shrink the group from {nodes}, because {input} is not known yet{consequence}")
        });
        let rolls_first = update.rolls_first() && (1..before).contains(&afterwards);
        let rolled = if rolls_first { before } else { afterwards };
        let roll = update.rolls().then(|| roll(&update.changes, rolled, &self.pace()));
        let caveat =
            if self.is_an_empty_canary() { ", but a canary with no nodes tests nothing" } else { "" };
        let turn = turn(&update.new).filter(|_| self.moves_pods()).map(|turn| turn + caveat);
        let damage = if rolls_first { [roll, resize, doubt] } else { [resize, doubt, roll] };
        let pods = if outlook.forecast.is_some() { outlook.of_pods() } else { self.evictions() };
        let pods = joined([pods, self.unknown_edit()], "; ");
        match joined(damage, "; then ") {
            Some(damage) => joined([Some(damage), turn, pods], "; "),
            None => joined([Some(pods?), turn], "; "),
        }
    }

    /// What can be said of new taints without a forecast.
    fn evictions(&self) -> Option<String> {
        let edit = (self.nodes.0 > 0).then(|| self.edit(&self.update.inputs_for(self.live)))?;
        let evictions = edit.evicting_taints().map(|taint| {
            Some(format!("the new taint {} evicts the pods that do not tolerate it", taint.in_kubelet_form()))
        });
        joined(evictions, "; ")
    }

    fn unknown_edit(&self) -> Option<String> {
        let is_unknown = |input: &&str| self.update.new.get::<serde_json::Value>(*input).is_err();
        let input = ["labels", "taints"].into_iter().find(is_unknown).filter(|_| self.nodes.0 > 0)?;
        Some(format!("may change where pods can run, because {input} is not known yet"))
    }
}

/// "rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100"
fn roll(changes: &Changes, nodes: i32, pace: &UpdateConfig) -> String {
    let verb = if is_uncertain(changes) { "may roll" } else { "rolls" };
    let pace = if nodes > 1 { format!(", {} at a time,", pace.batch(nodes)) } else { String::new() };
    format!("{verb} {}{pace} because {}", count(nodes), reasons(changes))
}

/// What is said when an update moves the number of nodes against the program's or the
/// autoscaler's will. Growing to a size that the program names is no news.
fn resize(from: i32, to: i32, asked_for: bool, caveat: Option<String>) -> Option<String> {
    match to.cmp(&from) {
        std::cmp::Ordering::Less => {
            Some(format!("shrinks the group from {} to {to}{}", count(from), continued("; ", caveat)))
        }
        std::cmp::Ordering::Greater if !asked_for => {
            Some(format!("grows the group from {} to {to}, to meet scalingConfig.minSize", count(from)))
        }
        _ => None,
    }
}
