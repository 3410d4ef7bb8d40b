//! Commands that are cut short, and what they leave in AWS.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use eksnodes_sim::{Effect, Fault, NodeGroup, Operation, Outcome as CallOutcome, Simulator};
use serde_json::{Value as Json, json};

use super::{Outcome, Plugin, Stack, with};

pub const PENDING: &str = "eksnodes:pending";

/// Well short of the minute after which the AWS SDK gives a call up by itself.
const PATIENCE: Duration = Duration::from_secs(40);
const TICK: Duration = Duration::from_millis(10);

/// A group with a launch template, whose size is the autoscaler's.
pub fn elastic(more: Json) -> Json {
    with(&json!({"enableIMDSv2": true, "scalingConfig": {"minSize": 1, "maxSize": 20}}), more)
}

/// [`elastic`] on Spot, which takes a replacement.
pub fn spot(more: Json) -> Json {
    with(&elastic(json!({"capacityType": "SPOT"})), more)
}

/// A stack on which `inputs` are deployed, and whose group the autoscaler has taken to 15 nodes.
#[track_caller]
pub fn grown(inputs: &Json) -> Stack {
    let stack = Stack::deployed(inputs);
    grow(&stack, &stack.group());
    stack
}

#[track_caller]
pub fn grow(stack: &Stack, group: &NodeGroup) {
    stack.aws.autoscale(&group.cluster, &group.name, 15).unwrap();
}

/// `group` as it is now, if it is still there.
pub fn now(stack: &Stack, group: &NodeGroup) -> Option<NodeGroup> {
    stack.aws.node_groups().into_iter().find(|it| it.arn == group.arn)
}

/// The one group in AWS that the state does not hold.
#[track_caller]
pub fn stray(stack: &Stack) -> NodeGroup {
    let mut groups = stack.aws.node_groups();
    groups.retain(|group| stack.resource.as_ref().is_none_or(|it| it.outputs["arn"] != group.arn));
    assert_eq!(groups.len(), 1, "groups that the state does not hold");
    groups.remove(0)
}

/// Runs `command`, and does `act` as soon as `is_due`. From then on the command must return by itself, with
/// the simulator still holding whatever it holds. The faults are cleared afterwards.
#[track_caller]
pub fn meanwhile(
    stack: &mut Stack,
    is_due: impl Fn(&Simulator) -> bool + Sync,
    act: fn(&Plugin),
    command: impl FnOnce(&mut Stack) -> Outcome,
) -> Outcome {
    let (plugin, aws, has_returned) = (stack.plugin.clone(), stack.aws.clone(), AtomicBool::new(false));
    let returns_within_a_tick = || {
        thread::sleep(TICK);
        has_returned.load(Ordering::SeqCst)
    };
    let watch = || {
        while !is_due(&aws) {
            if returns_within_a_tick() && !is_due(&aws) {
                return Err("the command ended before it could be cut short");
            }
        }
        act(&plugin);
        if (0..PATIENCE.as_millis() / TICK.as_millis()).any(|_| returns_within_a_tick()) {
            return Ok(());
        }
        plugin.kill();
        Err("the command did not return while the simulator held it")
    };
    let (outcome, verdict) = thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| command(stack)));
        has_returned.store(true, Ordering::SeqCst);
        (outcome.unwrap(), watcher.join().unwrap())
    });
    assert_eq!(verdict, Ok(()), "{:?}", outcome.error);
    stack.restart_plugin();
    stack.aws.clear_faults();
    outcome
}

/// For a test that needs a time limit to strike only once the plugin has got somewhere. `attempt` says whether it has
/// with this many seconds, and gets twice as many until then. So a busy machine makes the test slower, and no less sure.
#[track_caller]
pub fn with_enough_time(attempt: impl FnMut(f64) -> bool) {
    assert!([1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0].into_iter().any(attempt), "no time was enough");
}

pub fn has_stalled(aws: &Simulator) -> bool {
    aws.wait_for_stall(Duration::ZERO)
}

/// Kills the plugin in the call that `fault` stalls, and lets EKS finish what it has begun.
#[track_caller]
pub fn kill_at(stack: &mut Stack, fault: Fault, command: impl FnOnce(&mut Stack) -> Outcome) -> Outcome {
    stack.aws.inject(fault);
    let outcome = meanwhile(stack, has_stalled, Plugin::kill, command);
    stack.aws.settle();
    outcome
}

/// Kills the plugin in an `up` of `inputs`, once `action` has taken effect.
#[track_caller]
pub fn kill_after(stack: &mut Stack, action: &str, inputs: &Json) {
    kill_at(stack, Fault::on(action, Effect::StallReply), |stack| stack.up(inputs));
}

/// Presses Ctrl-C while an `up` of `inputs` waits for a new group, which then comes up.
#[track_caller]
pub fn cancel_creation(stack: &mut Stack, inputs: &Json) {
    stack.aws.clear_journal();
    stack.aws.hold(Operation::Create);
    let is_waiting = |aws: &Simulator| {
        let mut since = aws.journal().into_iter().skip_while(|call| call.action != "CreateNodegroup");
        since.any(|call| call.action == "DescribeNodegroup" && call.outcome == CallOutcome::Ok)
    };
    meanwhile(stack, is_waiting, Plugin::cancel, |stack| stack.up(inputs)).failed_with(&["cancelled"]);
    stack.aws.settle();
}

/// `pulumi up --replace --continue-on-error`, which goes on to the deletions after a failure.
pub fn replace_despite_errors(stack: &mut Stack, inputs: &Json) -> Outcome {
    stack.run(|stack, outcome| {
        let registered = stack.register(inputs, false, true, outcome);
        registered.and(stack.delete_condemned())
    })
}

/// Every group and template in AWS is the state's, or is named in `said`.
#[track_caller]
pub fn assert_accounted_for(stack: &Stack, said: &str) {
    let held = stack.resource.as_ref().map(|it| &it.outputs["arn"]);
    let groups = stack.aws.node_groups();
    for group in groups.iter().filter(|group| held.is_none_or(|arn| *arn != group.arn)) {
        assert!(said.contains(&group.name), "the group {} is not named in:\n{said}", group.name);
    }
    for template in stack.aws.launch_templates() {
        let is_used = groups.iter().flat_map(|it| &it.launch_template).any(|it| it.id == template.id);
        let is_named = said.contains(&template.id) || said.contains(&template.name);
        assert!(is_used || is_named, "the template {} is not named in:\n{said}", template.name);
    }
}
