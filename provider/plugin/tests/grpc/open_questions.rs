//! Where AWS does not say what it does, and a wrong guess would cost nodes: each answer is safe.

use eksnodes_sim::{Effect, Fault, Options, seed};
use serde_json::json;

use crate::harness::{Stack, with};

#[test]
fn no_update_loses_the_nodes_that_eks_has_not_heard_of() {
    let inputs = json!({"launchTemplatePolicy": "Always", "scalingConfig": {"minSize": 1, "maxSize": 20}});
    for pushes_stale_size in [false, true] {
        for edit in [
            json!({"labels": {"a": "b"}}),
            json!({"scalingConfig": {"minSize": 1, "maxSize": 30}}),
            json!({"warmPoolConfig": {"enabled": true}}),
            json!({"diskSize": 40}),
            json!({"tags": {"a": "b"}}),
        ] {
            let mut stack = Stack::with_options(Options { pushes_stale_size, ..Options::default() });
            stack.deploy(&inputs);
            stack.aws.autoscale(seed::CLUSTER, &stack.group().name, 12).unwrap();
            stack.deploy(&with(&inputs, edit.clone()));
            assert_eq!(stack.group().nodes.len(), 12, "{edit} where EKS pushes: {pushes_stale_size}");
        }
    }
}

#[test]
fn the_copy_that_eks_makes_of_a_template_is_never_touched_whatever_its_tags() {
    let inputs = json!({"launchTemplatePolicy": "Always"});
    for copies_tags in [false, true] {
        let mut stack = Stack::with_options(Options { copies_tags, ..Options::default() });
        stack.deploy(&inputs);
        let mut copies = vec![stack.group().template_copy];
        assert_eq!(copies[0].tags.contains_key("eksnodes:pending"), copies_tags);

        // Each of these looks for what earlier runs have left.
        let replaced = with(&inputs, json!({"capacityType": "SPOT"}));
        stack.aws.inject(Fault::on("CreateNodegroup", Effect::AccessDenied));
        let mut said = stack.up(&replaced).failed_with(&["CreateNodegroup"]).warnings;
        said += &stack.up(&replaced).succeeded().warnings;
        copies.push(stack.group().template_copy);
        said += &stack.refresh().succeeded().warnings;
        said += &stack.destroy().succeeded().warnings;

        said.extend(stack.aws.writes().iter().map(|call| call.params.to_string()));
        assert!(copies.iter().all(|copy| !said.contains(&copy.id)), "{said}");
        assert_eq!(stack.aws.launch_templates(), []);
    }
}

#[test]
fn a_roll_never_moves_the_release_unasked_even_if_eks_refuses_the_old_one() {
    let inputs = json!({"launchTemplatePolicy": "Always"});
    for refuses_old_releases in [false, true] {
        let mut stack = Stack::with_options(Options { refuses_old_releases, ..Options::default() });
        stack.deploy(&inputs);
        let (before, newest) = (stack.node(), "1.33.9-20261101");
        stack.aws.publish_release("AL2023_x86_64_STANDARD", "1.33", newest).unwrap();

        let edited = with(&inputs, json!({"diskSize": 40}));
        let outcome = stack.up(&edited);
        assert_eq!(stack.node().release, before.release);
        if refuses_old_releases {
            outcome.failed_with(&["No node was disturbed", "followLatestRelease"]);
            assert_eq!(stack.node(), before);
            stack.deploy(&with(&edited, json!({"followLatestRelease": true})));
            assert_eq!(stack.node().release, newest);
        }
        assert_eq!((stack.node().disks[0].size, stack.group().rolls), (40, 1));
    }
}
