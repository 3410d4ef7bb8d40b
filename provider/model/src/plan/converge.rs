//! Creating, updating and resuming a group.
//!
//! All three are one function: it looks at AWS as it is, never at what an earlier run meant to do.

use super::drain::shrink::Shrink;
use super::drain::{DrainStep, Headcounts, hold};
use super::template::{self, TemplateSteps};
use super::{AutoScalingGoal, Desired, Launch, Step, TemplateChoice, Wait, settings};
use crate::cloud::{ConfigChange, Group, GroupSpec, MapChange, Observed, Status};
use crate::eks::ownership;
use crate::inputs::ScalingConfig;

pub fn converge(desired: &Desired, observed: &Observed) -> Vec<Step> {
    let mut steps = match (&observed.group, wait(observed)) {
        (None, _) => creation(desired),
        (Some(_), Some(wait)) => return vec![Step::Await(wait)],
        (Some(group), None) => update(desired, group, observed),
    };
    steps.extend(desired.arrival.clone().map(Step::Drain));
    steps
}

/// What AWS shows of a busy group is about to be out of date. The whole plan is then this one
/// step, after which the caller observes again.
pub fn wait(observed: &Observed) -> Option<Wait> {
    let is_creating = observed.group.as_ref().is_some_and(|group| group.status == Status::Creating);
    observed.running_update.clone().map(Wait::Update).or(is_creating.then_some(Wait::Active))
}

/// Whether the nodes differ from the desired ones in a way that only a roll can mend.
pub fn needs_roll(desired: &Desired, observed: &Observed) -> bool {
    let Some(group) = &observed.group else { return false };
    let image_moves = desired.group.image.as_ref().is_some_and(|image| {
        group.version != Some(image.version) || (image.release.is_some() && group.release != image.release)
    });
    image_moves || template_moves(desired, group, observed)
}

/// Whether the nodes are as `desired`. After a plan has run, only a stale read can say otherwise: this
/// one, or the one that the plan was made from.
pub fn is_reached(desired: &Desired, observed: &Observed) -> bool {
    let Some(group) = &observed.group else { return false };
    let needs_an_edit =
        settings::changes(desired, group, observed, false).iter().any(ConfigChange::edits_nodes);
    !(needs_an_edit || (desired.may_roll && needs_roll(desired, observed)))
}

fn template_moves(desired: &Desired, group: &Group, observed: &Observed) -> bool {
    match &desired.launch {
        Launch::WithoutTemplate => false,
        Launch::User(template) => group.template.as_ref() != Some(template),
        Launch::Built(built) => {
            observed.version_in_use.as_ref().is_none_or(|version| !built.is_met_by(version))
        }
    }
}

fn creation(desired: &Desired) -> Vec<Step> {
    let mut steps = Vec::new();
    let template = match &desired.launch {
        Launch::WithoutTemplate => None,
        Launch::User(template) => Some(TemplateChoice::Exactly(template.clone())),
        Launch::Built(built) => {
            steps.extend(template::creation(desired, built));
            Some(TemplateChoice::Latest)
        }
    };
    let group = Box::new(GroupSpec { tags: desired.group_tags(), ..desired.group.clone() });
    steps.extend([Step::CreateGroup { group, template: template.clone() }, Step::Await(Wait::Active)]);
    steps.extend((!desired.auto_scaling.is_empty()).then(|| align(desired, template)));
    steps
}

/// Nothing is written until the pods are known to have room. Settings go first, so that a roll runs at the new pace and within the new bounds. EKS hears of a lower size
/// only once the shrink has left it no node to end.
fn update(desired: &Desired, group: &Group, observed: &Observed) -> Vec<Step> {
    let rolls = desired.may_roll && needs_roll(desired, observed);
    let template_moves = rolls && template_moves(desired, group, observed);
    let target = match &desired.launch {
        Launch::Built(_) if template_moves => Some(TemplateChoice::Latest),
        Launch::User(template) if rolls => Some(TemplateChoice::Exactly(template.clone())),
        _ => group.template.clone().map(TemplateChoice::Exactly),
    };
    let of_template = match (&desired.launch, &observed.template) {
        (Launch::Built(built), Some(template)) => {
            TemplateSteps::of(desired, built, template, observed, template_moves)
        }
        _ => TemplateSteps::default(),
    };

    // A group that is being deployed has no successor, whatever an edit that was undone has left on it.
    let removable = &desired.previously_owned.tags | &[ownership::SUCCESSOR.into()].into();
    let tags = MapChange::between(&group.tags, &desired.group_tags(), &removable);
    let mut steps = Vec::from_iter(tags.map(Step::TagGroup));
    steps.extend(of_template.tags.map(Step::TagTemplate));
    let roll = rolls.then(|| Step::Roll {
        image: desired.group.image.clone(),
        template: target.clone(),
        force: desired.force,
    });
    let [prepare, check] = [Step::PrepareRoll, Step::CheckRoll].map(|step| rolls.then_some(step));
    let roll = prepare.into_iter().chain(of_template.before_the_roll).chain(roll).chain(check);
    let configure = |change| Step::Configure(Box::new(change));
    let settings =
        |desired: &_| settings::changes(desired, group, observed, rolls).into_iter().map(configure);
    let shrink = Shrink::of(desired.size_wish, observed);
    // A Create that goes back to an original is followed by the drain of the group that was to replace it.
    let headcounts = if desired.owner_tags.is_pending { Headcounts::Keep } else { Headcounts::Drop };
    let release = (shrink.is_some() || hold::is_on(observed)).then_some(DrainStep::Release(headcounts));
    let [drain, release] = [shrink.map(DrainStep::Shrink), release].map(|step| step.map(Step::Drain));
    match shrink.filter(|shrink| rolls && desired.rolls_first && shrink.target.desired > 0) {
        Some(shrink) => {
            let at_its_size = Desired { size_wish: ScalingConfig::default(), ..desired.clone() };
            steps.extend(settings(&at_its_size));
            steps.extend(
                roll.chain(drain).chain([configure(ConfigChange::resizing(shrink.target))]).chain(release),
            );
        }
        None => steps.extend(drain.into_iter().chain(settings(desired)).chain(release).chain(roll)),
    }
    steps.extend(target.clone().filter(|_| of_template.default_moves).map(Step::FollowWithDefault));
    if desired.previously_owned.auto_scaling || !desired.auto_scaling.is_empty() {
        steps.push(align(desired, target));
    }
    steps.extend(of_template.after_the_roll);
    let room = desired.disturbance.clone().filter(|_| steps.iter().any(Step::disturbs_pods));
    room.map(|disturbance| Step::Drain(DrainStep::AwaitRoom(disturbance))).into_iter().chain(steps).collect()
}

fn align(desired: &Desired, template: Option<TemplateChoice>) -> Step {
    let goal = AutoScalingGoal { auto_scaling: desired.auto_scaling.clone(), node: desired.node.clone() };
    Step::AlignAutoScaling { goal: Box::new(goal), template }
}
