//! Groups as AWS would show them, and steps in words.

use eksnodes_model::change::Comparison;
use eksnodes_model::cloud::{
    AutoScalingGroup, ConfigChange, Group, Instance, MapChange, Observed, Status, Template, TemplateRef,
    TemplateVersion,
};
use eksnodes_model::eks::ownership::{Owner, OwnerTags};
use eksnodes_model::inputs::{Ignored, Taint};
use eksnodes_model::plan::drain::{DrainStep, Headcounts};
use eksnodes_model::plan::{self, Desired, Step, Task, TemplateChoice, Wait, additions};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{LiveGroup, TemplateOwner};
use serde_json::Value as Json;

use crate::fixtures::{facts, parse};

pub const URN: &str = "urn:pulumi:prod::app::eksnodes:index:ManagedNodeGroup::workers";

pub fn owner_tags(claim: &str) -> OwnerTags {
    OwnerTags::of(owner("provider-1"), None).for_create(claim.into())
}

pub fn owner(provider_id: &str) -> Owner {
    Owner::new(URN, Some(provider_id))
}

pub fn desired(inputs: &Json, prior: Prior, owner_tags: OwnerTags) -> Desired {
    Desired::of(&Resolver { draft: &parse(inputs).0, facts: &facts(), prior }, owner_tags).unwrap()
}

/// The group that a finished Create has made from `inputs`.
pub fn deployed(inputs: &Json) -> LiveGroup {
    made(&desired(inputs, Prior::New, OwnerTags { is_pending: false, ..owner_tags("first") }))
}

/// What there is once the steps that create `desired` have been taken.
pub fn made(desired: &Desired) -> LiveGroup {
    let mut live = LiveGroup::at(desired.group.id.clone(), TemplateOwner::Provider);
    let desired = &mut desired.clone();
    desired.record_start(&mut live);
    let observed = &mut live.observed;
    for step in plan::converge(desired, &Observed::default()) {
        match step {
            Step::CreateTemplate { version, tags, .. } => {
                let id = format!("lt-{}", desired.group.id.name);
                let (template_id, description, data) = (id.clone(), version.description, *version.data);
                let first =
                    TemplateVersion { template_id, number: 1, description, data, refused_by_eks: vec![] };
                observed.version_in_use = Some(first.clone());
                observed.template = Some(Template {
                    id,
                    tags,
                    default_version: 1,
                    latest_version: 1,
                    versions: vec![first],
                    others: <_>::default(),
                });
            }
            Step::CreateGroup { group, .. } => {
                let (nodes, image) = (group.size.desired, group.image.unwrap());
                observed.auto_scaling_group = Some(AutoScalingGroup {
                    desired: nodes,
                    in_service: nodes,
                    instances: (0..nodes)
                        .map(|n| Instance { id: format!("i-{n}"), ..<_>::default() })
                        .collect(),
                    ..AutoScalingGroup::default()
                });
                observed.group = Some(Group {
                    arn: format!("arn:aws:eks:us-west-2:1:nodegroup/{}", group.id),
                    cluster: group.id.cluster,
                    name: group.id.name,
                    created: 0,
                    new_words: <_>::default(),
                    status: Status::Active,
                    issues: vec![],
                    role: group.role,
                    subnets: group.subnets,
                    capacity_type: group.capacity_type,
                    instance_types: group.instance_types,
                    ami_type: image.ami_type.to_string(),
                    version: Some(image.version),
                    release: image.release,
                    disk_size: group.disk_size.or(observed.template.is_none().then_some(20)),
                    remote_access: group.remote_access,
                    template: observed
                        .template
                        .as_ref()
                        .map(|it| TemplateRef { id: it.id.clone(), version: 1 }),
                    size: group.size,
                    labels: group.labels,
                    taints: group.taints,
                    update_config: group.update_config,
                    node_repair_config: group.node_repair_config,
                    warm_pool_config: group.warm_pool_config,
                    tags: group.tags,
                    auto_scaling_group: Some("asg".into()),
                });
            }
            _ => {}
        }
    }
    live.record();
    desired.record_end(&mut live.state);
    live
}

/// `live`, after somebody has changed the group.
pub fn changed(mut live: LiveGroup, change: impl FnOnce(&mut Group)) -> LiveGroup {
    change(live.observed.group.as_mut().unwrap());
    live.record();
    live
}

pub fn compare(live: &LiveGroup, old: &Json, new: &Json) -> Comparison {
    let mut comparison = Comparison::of(live.state.clone(), parse(old).0, parse(new).0, Ignored::default());
    comparison.learn(facts());
    comparison
}

/// The steps from `live` to `desired`, as the executor plans them.
pub fn converge(mut desired: Desired, mut live: LiveGroup) -> Vec<Step> {
    let warning = additions::recover(&mut live, &desired.owned);
    desired.record_start(&mut live);
    warning.into_iter().chain(plan::converge(&desired, &live.observed)).collect()
}

/// One line a step.
pub fn told(steps: &[Step]) -> String {
    steps.iter().map(|step| format!("  {}\n", in_words(step))).collect()
}

/// Each task under the name of its group.
pub fn told_tasks(tasks: &[Task]) -> String {
    tasks.iter().map(|task| format!("{}\n{}", task.group.id, told(&task.steps))).collect()
}

fn in_words(step: &Step) -> String {
    let version = |choice: &TemplateChoice| match choice {
        TemplateChoice::Latest => "the newest template version".into(),
        TemplateChoice::Exactly(template) => format!("version {} of {}", template.version, template.id),
    };
    let from = |choice: &Option<_>| choice.as_ref().map_or("no template".into(), version);
    match step {
        Step::Await(Wait::Active) => "wait for the nodes to join".into(),
        Step::Await(Wait::Update(update)) => format!("wait for update {}", update.id),
        Step::CreateTemplate { name, version, .. } => {
            format!("create launch template {name}, with {} disk mappings", version.data.disks.len())
        }
        Step::CreatePlacementGroup { name, .. } => format!("create placement group {name}"),
        Step::CreateGroup { group, template } => {
            format!("create group {} with {} nodes, from {}", group.id, group.size.desired, from(template))
        }
        Step::TagGroup(change) => format!("tag the group: {}", keys(change)),
        Step::TagTemplate(change) => format!("tag the template: {}", keys(change)),
        Step::Configure(change) => format!("configure the group: {}", settings(change)),
        Step::PruneVersions(versions) => format!("delete template versions {versions:?}"),
        Step::CreateVersion(new) => match new.source() {
            Some(source) => format!("add a template version, derived from version {}", source.version),
            None => "add a template version".into(),
        },
        Step::PrepareRoll => "wait for jobs, and count the workloads".into(),
        Step::CheckRoll => "check that the workloads are back after the roll".into(),
        Step::Roll { template, .. } => format!("roll the nodes to {}", from(template)),
        Step::FollowWithDefault(choice) => format!("make {} the default", version(choice)),
        Step::AlignAutoScaling { .. } => "align the Auto Scaling group".into(),
        Step::ResumeProcess(process) => format!("resume {process}"),
        Step::Drain(step) => of_drain(step),
        Step::RetireTemplate(it) => format!("delete launch template {}, unless it is still of use", it.id),
        Step::DeleteGroup => "delete the group".into(),
        Step::DeletePlacementGroup(name) => format!("delete placement group {name}"),
        Step::DeleteTemplate(id) => format!("delete launch template {id}"),
        Step::Warn(message) => format!("warn: {message}"),
    }
}

fn of_drain(step: &DrainStep) -> String {
    match step {
        DrainStep::Connect => "make sure of Kubernetes".into(),
        DrainStep::AwaitRoom(_) => "make sure that the pods have room".into(),
        DrainStep::AwaitNodes { successor, predecessor: None } => {
            format!("wait until the nodes of {successor} are usable")
        }
        DrainStep::AwaitNodes { successor, predecessor: Some(old) } => {
            format!("wait until the nodes of {successor} are usable, and shield them for the pods of {old}")
        }
        DrainStep::Empty { nodes, batch, .. } => format!("drain {nodes} nodes, {batch} at a time"),
        DrainStep::Owe(headcounts) => format!("answer for {} workloads of a roll", headcounts.len()),
        DrainStep::OweInHindsight(_) => "answer for the workloads of a roll whose run was killed".into(),
        DrainStep::CheckWorkloads => "check that the workloads are back".into(),
        DrainStep::Shrink(shrink) => format!("drain and end nodes until {} are left", shrink.target.desired),
        DrainStep::Unshield { successor } => {
            format!("unshield {}", successor.as_deref().unwrap_or("any successor"))
        }
        DrainStep::Release(Headcounts::Drop) => "take the drain's marks off".into(),
        DrainStep::Release(Headcounts::Keep) => "take the drain's marks off, but for the headcounts".into(),
    }
}

fn keys(change: &MapChange) -> String {
    let removed = change.remove.iter().map(|key| format!("-{key}"));
    removed.chain(change.set.keys().map(|key| format!("+{key}"))).collect::<Vec<_>>().join(" ")
}

fn settings(change: &ConfigChange) -> String {
    let taints =
        |sign, taints: &[Taint]| Vec::from_iter(taints.iter().map(|it| format!("taint {sign}{}", it.key)));
    let size = change.scaling.map(|size| match size.desired {
        Some(nodes) => format!("{nodes} nodes within {} to {}", size.min, size.max),
        None => format!("bounds {} to {}", size.min, size.max),
    });
    let labels = change.labels.as_ref().map(|labels| format!("labels {}", keys(labels)));
    let parts = size.into_iter().chain(labels).chain(taints('+', &change.taints_to_set));
    parts.chain(taints('-', &change.taints_to_remove)).collect::<Vec<_>>().join(", ")
}
