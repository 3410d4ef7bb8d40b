//! Telling the user what a change will do to the nodes.

use std::fmt::Display;

use super::forecast::{Disturbance, Extent, Forecast, NodeLoss, Prospect};
use super::wording::{count, reasons, template_advice};
use crate::change::{Change, Changes, Comparison, limit};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Disruption, Draft, Place, ScalingConfig, UpdateConfig};
use crate::resolve::{Prior, Resolver};
use crate::state::{LiveGroup, Retained};
use crate::value::Known;
use crate::value::words::listed;

const REFUSAL: &str =
    "the deployment fails before a node ends, since a drain is required and Kubernetes cannot be used";

/// What a message can say of the pods. The default is for when Kubernetes is not called.
#[derive(Debug, Default)]
pub struct Outlook {
    pub promise: Promise,
    pub forecast: Option<Forecast>,
}

/// Whether pods will be evicted before their nodes end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Promise {
    #[default]
    NoDrain,
    Drain,
    /// A drain is required, and cannot be had.
    Refusal,
}

impl Outlook {
    pub fn without_forecast(promise: Promise) -> Self {
        Self { promise, forecast: None }
    }

    /// What to say in place of a drain of `nodes`, such as "3 nodes".
    fn caveat(&self, nodes: &str) -> Option<String> {
        match self.promise {
            Promise::NoDrain => Some(undrained(nodes)),
            Promise::Drain => None,
            Promise::Refusal => Some(REFUSAL.into()),
        }
    }

    fn of_pods(&self) -> Option<String> {
        let verb = if self.promise == Promise::Drain { "drains" } else { "moves" };
        self.forecast.as_ref().map(|forecast| forecast.told(verb)).filter(|text| !text.is_empty())
    }

    /// `nodes` is how many the group has, if that is known.
    fn of_deletion(&self, nodes: Option<i32>) -> Option<String> {
        let caveat = self.caveat(&nodes.map_or("the old nodes".into(), count)).filter(|_| nodes != Some(0));
        joined([caveat, self.of_pods()], "; ")
    }
}

pub fn undrained(nodes: &str) -> String {
    format!("EKS ends {nodes} undrained, without honouring disruption budgets")
}

fn joined(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> Option<String> {
    parts.into_iter().flatten().reduce(|first, second| format!("{first}{separator}{second}"))
}

/// `clause`, as the continuation of a message.
fn continued(separator: &str, clause: Option<impl Display>) -> String {
    clause.map(|clause| format!("{separator}{clause}")).unwrap_or_default()
}

/// What an update does to the nodes of a live group.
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
        if let Some(refusal) = limit::refusal_of_sizes(update, size.desired, nodes, limit) {
            return Err(refusal);
        }
        let doubt = shrinking_unknown(&resolver, nodes).filter(|_| update.sets_the_size());
        Ok(Self { update, live, limit, wish, nodes: (size.desired, nodes), doubt })
    }

    /// Whether it is a roll, a shrink or a taint that evicts, for which a member of a set waits its turn.
    pub fn moves_pods(&self) -> bool {
        self.update.rolls() || self.nodes.1 < self.nodes.0 || !self.update.new_evicting_taints().is_empty()
    }

    /// What it means for pods, unless it disturbs none.
    pub fn disturbance(&self) -> Option<Disturbance> {
        let Self { update, live, nodes: (before, afterwards), .. } = *self;
        let node_loss = match self.doubt {
            _ if afterwards < before => NodeLoss::Surely,
            Some(_) if self.limit != Some(Disruption::InPlace) => NodeLoss::Perhaps,
            _ => NodeLoss::No,
        };
        let extent = match node_loss {
            _ if update.rolls() || afterwards == 0 => Extent::EveryNode,
            NodeLoss::No => Extent::NoNode,
            _ => Extent::SomeNodes,
        };
        let mut new_taints = update.new_evicting_taints();
        new_taints.retain(|taint| live.group().is_none_or(|group| !group.taints.contains(taint)));
        (before > 0 && (extent != Extent::NoNode || !new_taints.is_empty())).then(|| {
            let prospect = (afterwards > 0)
                .then(|| Prospect::of_update(&update.resolver(), &live.state, live.group(), update.rolls()));
            let mut disturbance = Disturbance::of(&live.state, prospect);
            (disturbance.extent, disturbance.node_loss, disturbance.new_taints) =
                (extent, node_loss, new_taints);
            disturbance.rolls = update.rolls();
            disturbance
        })
    }

    pub fn message(&self, outlook: &Outlook) -> Option<String> {
        let Self { update, live, nodes: (before, afterwards), .. } = *self;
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
        let roll = update.rolls().then(|| {
            let kept = live.group().and_then(|group| group.update_config.clone());
            let pace =
                update.new.known_part("updateConfig").or(kept.filter(|_| !live.state.owned.update_config));
            roll(&update.changes, if rolls_first { before } else { afterwards }, &pace.unwrap_or_default())
        });
        let tests_nothing =
            afterwards == 0 && update.rolls() && Place::of(&update.new).is_some_and(|it| it.is_canary);
        let caveat = if tests_nothing { ", but a canary with no nodes tests nothing" } else { "" };
        let turn = turn(&update.new).filter(|_| self.moves_pods()).map(|turn| turn + caveat);
        let damage = if rolls_first { [roll, resize, doubt] } else { [resize, doubt, roll] };
        let pods = if outlook.forecast.is_some() { outlook.of_pods() } else { self.evictions() };
        match joined(damage, "; then ") {
            Some(damage) => joined([Some(damage), turn, pods], "; "),
            None => joined([Some(pods?), turn], "; "),
        }
    }

    /// What can be said of new taints without a forecast.
    fn evictions(&self) -> Option<String> {
        let taints = self.disturbance().into_iter().flat_map(|disturbance| disturbance.new_taints);
        let evictions = taints.map(|taint| {
            Some(format!("the new taint {} evicts the pods that do not tolerate it", taint.in_kubelet_form()))
        });
        joined(evictions, "; ")
    }
}

/// When a member of a set is disturbed, if it takes turns.
fn turn(draft: &Draft) -> Option<String> {
    Place::of(draft)?.told()
}

/// The sizes that the program surely asks for.
fn known_wish(resolver: &Resolver) -> ScalingConfig {
    let given: ScalingConfig = resolver.draft.known_part("scalingConfig").unwrap_or_default();
    let desired_size = given.desired_size.filter(|_| resolver.ignores_desired_size() == Ok(false));
    ScalingConfig { desired_size, ..given }
}

/// The unknown input that may leave the group with fewer `nodes`, if there is one.
fn shrinking_unknown(resolver: &Resolver, nodes: i32) -> Option<&'static str> {
    const DESIRED: &str = "scalingConfig.desiredSize";
    const MAX: &str = "scalingConfig.maxSize";
    let wish = known_wish(resolver);
    if nodes <= wish.min_size.unwrap_or(0) || wish.desired_size.is_some() {
        return None;
    }
    match (resolver.draft.get::<i32>(DESIRED), resolver.ignores_desired_size()) {
        (Err(_), Ok(false) | Err(_)) => Some(DESIRED),
        (Ok(Some(desired)), Err(_)) if desired < nodes => Some("ignoreScalingChanges"),
        _ => resolver.draft.get::<i32>(MAX).is_err().then_some(MAX),
    }
}

/// "rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100"
fn roll(changes: &Changes, nodes: i32, pace: &UpdateConfig) -> String {
    let verb = if is_uncertain(changes) { "may roll" } else { "rolls" };
    let pace = if nodes > 1 { format!(", {} at a time,", pace.batch(nodes)) } else { String::new() };
    format!("{verb} {}{pace} because {}", count(nodes), reasons(changes))
}

/// "replaces the group (12 nodes) because subnetIds changed; drains 84 pods of 19 workloads"
pub fn replacement(changes: &Changes, old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let verb = if is_uncertain(changes) { "may replace" } else { "replaces" };
    let order = changes.name_is_taken.then(|| "the old group goes before the new one is made".into());
    let separator = if outlook.promise == Promise::Drain { "; " } else { ", and " };
    let fate = continued("; ", joined([order, outlook.of_deletion(Some(old.size.desired))], separator));
    let hops = hop_limit_drop(old, successor).ok().flatten().unwrap_or_default();
    let turn = continued("; ", turn(successor.draft));
    let advice = continued(". ", template_advice(changes));
    let strategy = continued(", ", changes.is_blue_green.then(|| blue_green(old, successor)));
    format!(
        "{verb} the group ({}) because {}{strategy}{turn}{fate}{hops}{advice}",
        sizes(old, successor),
        reasons(changes)
    )
}

fn blue_green(old: &Retained, successor: &Resolver) -> String {
    let nodes = old.size.desired.saturating_add(old.size.fitted_to(known_wish(successor)).desired);
    let template = old.built_template().map(|_| "launchTemplateId");
    let outputs = ["nodeGroupName", "arn", "autoScalingGroupName"].into_iter().chain(template);
    format!(
        "and rollStrategy BlueGreen makes a replacement of that roll; {} run side by side for a while; the outputs {} change",
        count(nodes),
        listed(outputs, "and")
    )
}

/// For a group in a region that the provider is leaving.
pub fn replacement_elsewhere(changes: &Changes, outlook: &Outlook) -> String {
    format!(
        "replaces the group because {}; the new group takes its size and other settings from the program alone{}",
        reasons(changes),
        continued(", and ", outlook.of_deletion(None))
    )
}

/// For a replacement that Diff did not ask for, such as that of `replaceOnChanges`.
pub fn ordered_replacement(old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let fate =
        continued("; ", joined([turn(successor.draft), outlook.of_deletion(Some(old.size.desired))], "; "));
    format!("replaces the group ({}) because Pulumi was told to{fate}", sizes(old, successor))
}

/// For a Create that has found a predecessor by its owner tags, and so cannot tell if the state holds it.
pub fn takeover(old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let fate = continued("; ", outlook.of_deletion(Some(old.size.desired)));
    format!(
        "takes over from {} ({}), which carries this resource's tags, and so keeps its size, subnets, instance types \
         and image where those are unset. If Pulumi is replacing that group, it is deleted{fate}. If not, that group is \
         not in this stack's state, so delete it by hand unless it belongs to another stack",
        old.name,
        sizes(old, successor)
    )
}

/// For a Delete, which no preview has told of.
pub fn removal(nodes: usize, forecast: &Forecast) -> String {
    format!(
        "removes the group ({}); {}",
        count(nodes.try_into().unwrap_or(i32::MAX)),
        forecast.told("drains")
    )
}

fn sizes(old: &Retained, successor: &Resolver) -> String {
    let (before, after) = (old.size.desired, old.size.fitted_to(known_wish(successor)).desired);
    match shrinking_unknown(successor, after) {
        None if after < before => format!("{}, and the new group has {after}", count(before)),
        Some(_) if known_wish(successor).min_size < Some(before) => {
            format!("{}, and the new group may have fewer", count(before))
        }
        _ => count(before),
    }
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

/// Whether all that is to blame is not known yet.
pub fn is_uncertain(changes: &Changes) -> bool {
    changes.causes().all(Change::is_uncertain)
}

/// Moving to AL2023 cuts pods off from instance metadata, which has broken the EBS CSI driver.
fn hop_limit_drop(old: &Retained, successor: &Resolver) -> Known<Option<&'static str>> {
    let successor = Resolver { prior: Prior::Replacing(old), ..*successor };
    let was_elsewhere =
        old.image.stock_type().is_none_or(|ami_type| ami_type.os() != OperatingSystem::AL2023);
    let is_left_to_the_system = ["launchTemplate", "enableIMDSv2", "metadataOptions.httpPutResponseHopLimit"]
        .into_iter()
        .all(|input| successor.draft.is_unset(input));
    Ok((was_elsewhere && is_left_to_the_system && successor.default_hop_limit()? == 1).then_some(
        ". On AL2023 the metadata hop limit is 1, not 2, so pods lose access to instance metadata; \
         set metadataOptions.httpPutResponseHopLimit to keep it",
    ))
}
