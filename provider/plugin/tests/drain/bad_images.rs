//! Nodes that are Ready while pods fail on them, and pods that ask to finish.

use eksnodes_sim::Workload;
use serde_json::{Value as Json, json};

use crate::bed::{Bed, on_spot, sized, wait_until, web, while_running};
use crate::grpc::with;

const GOOD: &str = "1.33.3-20260120";
const BAD: &str = "1.33.9-20260520";

fn at(release: &str, strategy: &str, soak: u32) -> Json {
    let drain = json!({"stallTimeoutSeconds": 6, "soakSeconds": soak});
    with(&sized(1), json!({"releaseVersion": release, "rollStrategy": strategy, "drain": drain}))
}

#[test]
fn a_pod_that_crashes_in_the_soak_goes_back_and_the_next_run_tries_again() {
    let cart = Workload::new("shop/cart", 1);
    let (bed, mut stack) = Bed::running(&at(GOOD, "BlueGreen", 0), &[cart.clone().crashing_on(BAD, 2)]);
    let old = stack.node().name;
    stack.up(&at(BAD, "BlueGreen", 8)).failed_with(&[
        "CrashLoopBackOff",
        "exit code 139",
        "shop/cart were put back",
    ]);
    let returned = bed.pods().into_iter().find(|pod| pod.node.as_ref() == Some(&old)).unwrap();

    bed.submit(&cart.crashing_on("another", 0)).unwrap();
    wait_until(
        "it is mended",
        || matches!(&bed.pods()[..], [pod] if pod.is_ready && pod.uid != returned.uid),
    );
    stack.up(&with(&at(BAD, "BlueGreen", 0), json!({"drain": sized(1)["drain"]}))).succeeded();
    bed.assert_unharmed(&[]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_roll_fails_while_a_workload_is_down_and_rolling_back_mends_it() {
    let (bed, mut stack) =
        Bed::running(&at(GOOD, "Rolling", 0), &[Workload::new("shop/cart", 2).crashing_on(BAD, 0)]);
    stack.up(&at(BAD, "Rolling", 0)).failed_with(&[
        "shop/cart has 0 of 2 pods Ready",
        "CrashLoopBackOff",
        GOOD,
    ]);
    stack.up(&with(&at(GOOD, "Rolling", 0), json!({"drain": sized(1)["drain"]}))).succeeded();
    bed.wait_until_ready("shop/cart", 2).unwrap();
    bed.assert_unharmed(&[]);
}

#[test]
fn a_marked_pod_finishes_on_its_cordoned_node_while_the_others_move() {
    let (bed, mut stack) = Bed::running(&sized(1), &[web()]);
    let old = stack.node().name;
    let marks = json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"});
    bed.apply(&json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "runner", "annotations": marks},
        "spec": {"nodeName": old, "restartPolicy": "Never", "containers": [{"name": "main", "image": "never-pulled"}]},
    }))
    .unwrap();

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(1))),
        |plugin| {
            plugin.await_message(
                "1 node and 1 pod left; waiting for shop/runner, which asks to finish, for up to 60 more",
            );
            bed.patch(
                "/api/v1/namespaces/shop/pods/runner/status",
                &json!({"status": {"phase": "Succeeded"}}),
            )
            .unwrap();
        },
    );
    outcome.succeeded();
    assert!(bed.evictions().iter().all(|call| call.name != "shop/runner"));
    bed.assert_unharmed(&[("shop/web", 2)]);
}
