//! The exact writes of each operation, and that a retry after a fault at any of them repeats no roll and
//! no template version. Faults in reads, the other kinds of fault and other programs are the search's.

use std::time::Duration;

use eksnodes_sim::{Effect, Fault, Options, Pace, Status, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Outcome, Stack, with};

#[derive(Clone, Debug, PartialEq)]
enum Mishap {
    Aws(Effect),
    /// While the write's answer is on its way.
    Cancel,
    KillAfterEffect,
}

fn mishaps() -> [Mishap; 4] {
    [
        Mishap::Aws(Effect::error("InternalFailure")),
        Mishap::Aws(Effect::LoseReply),
        Mishap::Cancel,
        Mishap::KillAfterEffect,
    ]
}

struct Scenario {
    history: Vec<Json>,
    /// `None` is `pulumi destroy`.
    goal: Option<Json>,
    rolls: usize,
    /// How many template versions are ever made for the group that remains.
    versions_made: u64,
}

/// Inputs that make the plugin write to every service.
fn base() -> Json {
    json!({
        "enableIMDSv2": true, "diskSize": 30, "launchTemplateVersionsToKeep": 1, "labels": {"a": "1"}, "tags": {"a": "1"},
        "suspendedProcesses": ["AZRebalance"], "autoscalerHints": {"enabled": true},
    })
}

impl Scenario {
    fn prepare(&self, stack: &mut Stack) {
        self.history.iter().for_each(|inputs| drop(stack.up(inputs).succeeded()));
        stack.aws.clear_journal();
    }

    fn attempt(&self, stack: &mut Stack) -> Outcome {
        match &self.goal {
            Some(inputs) => stack.up(inputs),
            None => stack.destroy(),
        }
    }

    fn sweep(&self, expected_writes: &[&str]) {
        let mut stack = Stack::with_options(Options { pace: Pace::Polls(1), ..Options::default() });
        self.prepare(&mut stack);
        self.attempt(&mut stack).succeeded();
        assert_eq!(stack.written(), expected_writes);

        for (write, action) in (1..).zip(expected_writes) {
            // Once AWS has taken the pending mark off, only the engine can remember the group. A
            // kill before it has been told is the one gap, and docs/troubleshooting.md owns up to it.
            let is_the_gap = |mishap: &Mishap| {
                *mishap == Mishap::KillAfterEffect
                    && *action == "UntagResource"
                    && expected_writes.contains(&"CreateNodegroup")
            };
            for mishap in mishaps().into_iter().filter(|mishap| !is_the_gap(mishap)) {
                println!("{mishap:?} at write {write}, {action}");
                stack.destroy().succeeded();
                self.prepare(&mut stack);
                self.suffer(&mut stack, write, &mishap);
                self.assert_converges(&mut stack);
            }
        }
    }

    fn suffer(&self, stack: &mut Stack, write: usize, mishap: &Mishap) {
        let effect = match mishap {
            Mishap::Aws(effect) => effect.clone(),
            Mishap::Cancel | Mishap::KillAfterEffect => Effect::StallReply,
        };
        stack.aws.inject(Fault::on_write(write, effect));
        let (plugin, aws) = (stack.plugin.clone(), stack.aws.clone());
        std::thread::scope(|scope| {
            if !matches!(mishap, Mishap::Aws(_)) {
                scope.spawn(|| {
                    assert!(aws.wait_for_stall(Duration::from_secs(120)));
                    if *mishap == Mishap::Cancel {
                        plugin.cancel();
                        aws.release_stalls();
                    } else {
                        plugin.kill();
                    }
                });
            }
            self.attempt(stack);
        });
        if *mishap == Mishap::KillAfterEffect {
            stack.restart_plugin();
        }
        stack.aws.clear_faults();
        stack.aws.release_stalls();

        if !self.history.is_empty() && self.goal.is_some() {
            let is_serving = |status| matches!(status, Status::Active | Status::Updating);
            assert!(
                stack.aws.node_groups().iter().any(|group| is_serving(group.status)),
                "no healthy group is left"
            );
        }
    }

    fn assert_converges(&self, stack: &mut Stack) {
        self.attempt(stack).succeeded();
        let (groups, templates) = (stack.aws.node_groups(), stack.aws.launch_templates());
        let is_placed = self.goal.as_ref().is_some_and(|inputs| inputs["enableEfaSupport"] == true);
        assert_eq!(stack.aws.placement_groups().len(), usize::from(is_placed));
        let Some(inputs) = &self.goal else { return assert_eq!((groups.len(), templates.len()), (0, 0)) };
        assert_eq!((groups.len(), templates.len()), (1, 1));

        let (group, template) = (stack.group(), &templates[0]);
        let rolls_asked_for =
            group.updates.iter().filter(|update| update.operation == eksnodes_sim::Operation::VersionUpdate);
        assert_eq!((rolls_asked_for.count(), template.versions_created), (self.rolls, self.versions_made));
        assert_eq!(Some(template.default_version), group.launch_template.map(|in_use| in_use.version));
        assert_eq!(
            [json!(stack.node().disks[0].size), json!(group.labels)],
            [inputs["diskSize"].clone(), inputs["labels"].clone()]
        );
        for tags in [&group.tags, &template.tags, &group.asg.tags] {
            assert_eq!(
                [json!(tags.get("a")), json!(tags.get("b"))],
                [inputs["tags"]["a"].clone(), inputs["tags"]["b"].clone()]
            );
        }
        assert_eq!(json!(group.asg.suspended_processes), inputs["suspendedProcesses"]);
        stack.assert_settled(inputs);
    }
}

const CREATION: [&str; 6] = [
    "CreateLaunchTemplate",
    "CreateNodegroup",
    "CreateOrUpdateTags",
    "SuspendProcesses",
    "DeleteTags",
    "UntagResource",
];
const DELETION: [&str; 2] = ["DeleteNodegroup", "DeleteLaunchTemplate"];

#[test]
fn a_creation_converges() {
    Scenario { history: vec![], goal: Some(base()), rolls: 0, versions_made: 1 }.sweep(&CREATION);
}

#[test]
fn a_config_update_converges() {
    let edited = with(
        &base(),
        json!({"labels": {"b": "2"}, "tags": {"b": "2"}, "suspendedProcesses": ["HealthCheck"]}),
    );
    Scenario { history: vec![base()], goal: Some(edited), rolls: 0, versions_made: 1 }.sweep(&[
        "UntagResource",
        "TagResource",
        "DeleteTags",
        "CreateTags",
        "UpdateNodegroupConfig",
        "DeleteTags",
        "CreateOrUpdateTags",
        "SuspendProcesses",
        "ResumeProcesses",
    ]);
}

#[test]
fn a_roll_converges() {
    let [second, third] = [40, 50].map(|size| with(&base(), json!({"diskSize": size})));
    Scenario { history: vec![base(), second], goal: Some(third), rolls: 2, versions_made: 3 }.sweep(&[
        "DeleteLaunchTemplateVersions",
        "CreateLaunchTemplateVersion",
        "UpdateNodegroupVersion",
        "ModifyLaunchTemplate",
        "CreateOrUpdateTags",
    ]);
}

#[test]
fn a_replacement_converges() {
    let goal = Some(with(&base(), json!({"capacityType": "SPOT"})));
    Scenario { history: vec![base()], goal, rolls: 0, versions_made: 1 }
        .sweep(&[&CREATION[..4], &["TagResource"], &CREATION[4..], &DELETION].concat());
}

#[test]
fn a_deletion_converges() {
    Scenario { history: vec![base()], goal: None, rolls: 0, versions_made: 0 }.sweep(&DELETION);
}

#[test]
fn a_placement_group_is_never_orphaned() {
    let zonal = json!({"instanceTypes": ["c5n.18xlarge"], "subnetIds": [seed::SUBNETS[0]]});
    let [without, efa] =
        [false, true].map(|on| with(&with(&base(), zonal.clone()), json!({"enableEfaSupport": on})));
    let roll = ["CreateLaunchTemplateVersion", "UpdateNodegroupVersion", "ModifyLaunchTemplate"];

    Scenario { history: vec![], goal: Some(efa.clone()), rolls: 0, versions_made: 1 }
        .sweep(&[&[CREATION[0], "CreatePlacementGroup"], &CREATION[1..]].concat());
    Scenario { history: vec![efa.clone()], goal: Some(without), rolls: 1, versions_made: 2 }.sweep(
        &[&roll[..], &["DeleteTags", "CreateOrUpdateTags", "DeletePlacementGroup", "DeleteTags"]].concat(),
    );
    Scenario { history: vec![efa], goal: None, rolls: 0, versions_made: 0 }.sweep(&[
        DELETION[0],
        "DeletePlacementGroup",
        DELETION[1],
    ]);
}
