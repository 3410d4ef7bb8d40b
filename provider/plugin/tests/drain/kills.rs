//! A kill at each write of a drain, and the run that follows it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use eksnodes_sim::{Effect, Fault, KubeFault, Simulator, Workload};
use serde_json::{Value as Json, json};

use crate::bed::{Bed, on_spot, sized, stack_on, wait_until, while_running};
use crate::grpc::{Stack, mishaps, with};

/// Kills an `up` from `before` to `after` at its first write, then another stack's at its second, and so
/// on. Each has a group and a workload of its own, so the next runs can all go at once.
fn sweep(before: &Json, after: &Json, stall_write: fn(&Bed, &Simulator, usize), fewest_writes: usize) {
    let (bed, aws) = Bed::with_simulator();
    let mut killed = Vec::<(Stack, Json, String)>::new();
    for write in 1.. {
        let (labels, workload) = (json!({"case": write.to_string()}), format!("shop/web-{write}"));
        let [before, after] = [before, after].map(|inputs| with(inputs, json!({"labels": labels})));
        let mut stack = stack_on(&aws, &format!("case-{write}"));
        stack.up(&before).succeeded();
        bed.deploy(&Workload::new(&workload, 2).min_available(1).with("nodeSelector", &labels)).unwrap();

        stall_write(&bed, &aws, write);
        let (has_ended, has_stalled) =
            (AtomicBool::new(false), || bed.has_stalled() || mishaps::has_stalled(&aws));
        let up = |stack: &mut Stack| {
            let outcome = stack.up(&after);
            has_ended.store(true, Ordering::SeqCst);
            outcome
        };
        let outcome = while_running(&mut stack, up, |plugin| {
            wait_until("it stalls or ends", || has_stalled() || has_ended.load(Ordering::SeqCst));
            plugin.kill();
        });
        let was_killed = has_stalled();
        bed.clear_faults();
        aws.clear_faults();
        aws.settle();
        stack.restart_plugin();
        killed.push((stack, after, workload));
        if !was_killed {
            outcome.succeeded();
            break;
        }
    }
    assert!(killed.len() > fewest_writes, "only {} runs were killed", killed.len() - 1);

    thread::scope(|scope| {
        for (stack, after, _) in &mut killed {
            scope.spawn(|| {
                stack.up(after).succeeded();
                assert_eq!(json!(stack.group().nodes.len()), after["scalingConfig"]["desiredSize"]);
                assert!(stack.condemned.is_empty());
            });
        }
    });
    assert_eq!(aws.node_groups().len(), killed.len());
    bed.assert_unharmed(&Vec::from_iter(killed.iter().map(|(_, _, workload)| (workload.as_str(), 1))));
    bed.assert_unmarked(&aws);
}

fn in_kubernetes(bed: &Bed, _: &Simulator, write: usize) {
    bed.inject(KubeFault::stall_write(write));
}

/// The write takes effect, and the plugin never hears so.
fn in_aws(_: &Bed, aws: &Simulator, write: usize) {
    aws.inject(Fault::on_write(write, Effect::StallReply));
}

#[test]
fn a_replacement_converges_after_a_kill_at_any_write_to_kubernetes() {
    sweep(&sized(1), &on_spot(&sized(1)), in_kubernetes, 6);
}

#[test]
fn a_replacement_converges_after_a_kill_at_any_write_to_aws() {
    // The fourth takes the pending mark off. A kill just after it is the gap that docs/troubleshooting.md
    // describes, so this one comes just before.
    let stall_write = |bed: &Bed, aws: &Simulator, write| match write {
        4 => aws.inject(Fault::on("UntagResource", Effect::Stall)),
        _ => in_aws(bed, aws, write),
    };
    sweep(&sized(1), &on_spot(&sized(1)), stall_write, 6);
}

#[test]
fn a_shrink_converges_after_a_kill_at_any_write_to_kubernetes() {
    sweep(&sized(2), &sized(1), in_kubernetes, 2);
}

#[test]
fn a_shrink_converges_after_a_kill_at_any_write_to_aws() {
    sweep(&sized(2), &sized(1), in_aws, 9);
}
