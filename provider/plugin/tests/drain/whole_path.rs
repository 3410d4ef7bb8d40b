//! Drains under the real Pulumi CLI.

use eksnodes_sim::Workload;
use serde_json::json;

use crate::bed::{Bed, on_spot, sized};
use crate::cli::toolchain::{self, PLUGIN, VERSION};
use crate::cli::{Run, Sandbox};

/// <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2905>
#[test]
fn a_replacement_moves_every_pod_before_the_old_group_goes() {
    let (bed, scenario) = Bed::with_cli();
    scenario.declare(&sized(3)).up().succeeded();
    bed.fill(&[
        Workload::new("shop/web", 4).min_available(3),
        Workload::stateful_set("shop/db", 2).max_unavailable(1),
        Workload::new("shop/cart", 2),
        Workload::daemon_set("kube-system/agent", 3),
    ]);

    scenario.declare(&on_spot(&sized(3)));
    scenario.stack.up().printed("drains 8 pods of 3 workloads").printed("draining: 3 nodes and 8 pods left");
    assert_eq!(scenario.converged().capacity_type, "SPOT");
    bed.assert_unharmed(&[("shop/web", 3), ("shop/db", 1), ("shop/cart", 1)]);
    bed.assert_unmarked(&scenario.aws);
    bed.wait_until_ready("shop/web", 4).unwrap();
}

/// <https://github.com/eksctl-io/eksctl/issues/7719>
#[test]
fn a_whole_stack_is_destroyed_with_no_flag_despite_the_budget_of_coredns() {
    // Together, and one after the other, when the last group is given the pods of the first.
    for parallel in ["4", "1"] {
        let (bed, scenario) = Bed::with_cli();
        scenario.declare_all(&json!({"system": sized(1), "workers": sized(1)})).up().succeeded();
        let coredns = Workload::new("kube-system/coredns", 2).max_unavailable(1);
        bed.fill(&[coredns.with("priorityClassName", &json!("system-cluster-critical"))]);

        scenario.run(&["destroy", "--parallel", parallel]).succeeded().printed("no other node is left");
        scenario.assert_nothing_left();
    }
}

#[test]
fn the_demo_moves_the_shop_back_from_a_bad_image_and_then_to_a_good_one() {
    let sandbox = Sandbox::new();
    let mut demo = sandbox.command(toolchain::source("scripts/demo-drain"));
    demo.arg(toolchain::built("examples/yaml")).args([PLUGIN, VERSION]);
    demo.args([toolchain::simulator(), toolchain::built("kubernetes/bin")]);
    (Run::start(&mut demo).finish().succeeded())
        .printed("CrashLoopBackOff")
        .printed("The pods of shop/cart and shop/web were put back")
        .printed("The shop is whole, on its old nodes.")
        .printed("cart: at least 2 of 3")
        .printed("web: at least 3 of 4")
        .printed("No instance ended under a pod.");
}
