//! Old launch template versions go, and needed ones never do.

use eksnodes_sim::{Effect, Fault, Operation, Options, Pace};
use serde_json::{Value as Json, json};

use crate::harness::{Stack, add_version, assert_mentions};

fn sized(disk_size: u64, keep: u64) -> Json {
    json!({"enableIMDSv2": true, "diskSize": disk_size, "launchTemplateVersionsToKeep": keep})
}

fn versions(stack: &Stack) -> Vec<u64> {
    stack.aws.launch_templates()[0].versions.keys().copied().collect()
}

#[test]
fn fifty_edits_with_failures_among_them_keep_the_count_down_and_the_protected_versions() {
    const KEEP: u64 = 3;
    let mut stack = Stack::with_options(Options { page_size: 2, pace: Pace::Polls(0), ..Options::default() });
    stack.deploy(&sized(20, KEEP));
    let mut failures = 0;
    for edit in 1..=50 {
        match edit % 10 {
            2 | 3 => {
                stack.aws.inject(Fault::on("CreateLaunchTemplateVersion", Effect::error("InternalError")))
            }
            4 => stack.aws.inject(Fault::on("CreateLaunchTemplateVersion", Effect::LoseReply)),
            // A run of failed rolls leaves the version in use ever further behind the latest.
            5..=8 => stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure"),
            9 => stack.aws.inject(Fault::on("ModifyLaunchTemplate", Effect::error("InternalError"))),
            _ => {}
        }
        let before = stack.aws.launch_templates().remove(0);
        let protected =
            [before.default_version, before.latest_version(), stack.group().launch_template.unwrap().version];
        failures += u32::from(stack.up(&sized(20 + edit, KEEP)).error.is_some());

        let after = versions(&stack);
        assert!(
            protected.iter().all(|version| after.contains(version)),
            "edit {edit}: {protected:?} in {after:?}"
        );
        let unprotected = after.iter().filter(|version| !protected.contains(version)).count();
        assert!(unprotected as u64 <= KEEP && after.len() as u64 <= KEEP + 2, "edit {edit}: {after:?}");
    }
    assert_eq!(failures, 40);
    let template = stack.aws.launch_templates().remove(0);
    assert_eq!(template.default_version, stack.group().launch_template.unwrap().version);
    assert_eq!(stack.node().disks[0].size, 70);
}

#[test]
fn pruning_comes_before_the_new_version() {
    let mut stack = Stack::deployed(&sized(20, 2));
    stack.deploy(&sized(21, 2));
    stack.aws.clear_journal();
    stack.deploy(&sized(22, 2));
    assert_eq!(stack.written()[..2], ["DeleteLaunchTemplateVersions", "CreateLaunchTemplateVersion"]);
    assert_eq!(versions(&stack), [2, 3]);
}

#[test]
fn a_retry_reuses_the_version_that_it_made() {
    let mut stack = Stack::deployed(&sized(20, 5));
    stack.aws.inject(Fault::on("CreateLaunchTemplateVersion", Effect::LoseReply));
    stack.up(&sized(30, 5)).failed_with(&["ec2:CreateLaunchTemplateVersion"]);
    stack.deploy(&sized(30, 5));
    assert_eq!((versions(&stack), stack.node().disks[0].size), (vec![1, 2], 30));
}

#[test]
fn a_version_that_will_not_go_earns_a_warning_and_goes_next_time() {
    let mut stack = Stack::deployed(&sized(20, 5));
    (21..=23).for_each(|size| drop(stack.deploy(&sized(size, 5))));
    stack.aws.inject(Fault::on("DeleteLaunchTemplateVersions", Effect::FailVersions(vec![2])));
    assert_mentions(
        &stack.up(&sized(24, 2)).succeeded().warnings,
        &["could not delete version 2", "unexpectedError"],
    );
    assert_eq!(versions(&stack), [2, 4, 5]);

    stack.deploy(&sized(24, 1));
    assert_eq!((versions(&stack), stack.group().rolls), (vec![5], 4));
}

#[test]
fn hundreds_of_versions_are_paged_through_and_deleted_in_batches() {
    let mut stack = Stack::deployed(&sized(20, 5));
    let id = stack.aws.launch_templates().remove(0).id;
    (0..250).for_each(|_| add_version(&stack.aws, &id, json!({"InstanceType": "t3.medium"})));
    stack.deploy(&sized(30, 5));
    assert_eq!(stack.aws.calls("DeleteLaunchTemplateVersions").len(), 2);
    assert_eq!(versions(&stack), [1, 248, 249, 250, 251, 252]);
}
