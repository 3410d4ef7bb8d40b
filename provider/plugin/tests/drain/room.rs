//! Edits that would leave a workload with no room: the preview names them, and the deployment stops before any harm.

use eksnodes_sim::{Effect, Fault, Workload, seed};
use serde_json::{Value as Json, json};

use crate::bed::{Bed, best_effort, sized, stack_on, web, while_running};
use crate::grpc::{Stack, assert_mentions, with};

const WILL_STOP: &str = "The deployment will stop";

/// It gives up after its second look.
fn hasty(inputs: &Json) -> Json {
    with(inputs, json!({"drain": {"stallTimeoutSeconds": 1, "soakSeconds": 0}}))
}

fn asking(workload: Workload, memory: &str) -> Workload {
    let main =
        json!({"name": "main", "image": "never-pulled", "resources": {"requests": {"memory": memory}}});
    workload.with("containers", &json!([main]))
}

fn of_type(name: &str) -> Json {
    hasty(&with(&sized(1), json!({"instanceTypes": [name], "launchTemplatePolicy": "Always"})))
}

fn of_team(team: &str) -> Json {
    hasty(&with(&sized(1), json!({"labels": {"team": team}})))
}

fn for_red(workload: Workload) -> Workload {
    workload.with("nodeSelector", &json!({"team": "red"}))
}

fn database() -> Workload {
    asking(Workload::stateful_set("shop/db", 1), "10Gi")
}

#[track_caller]
fn assert_stopped(bed: &Bed, stack: &mut Stack, edit: &Json, reason: &str) {
    assert_mentions(&stack.preview(edit).succeeded().warnings, &[reason, WILL_STOP]);
    stack.aws.clear_journal();
    stack.up(edit).failed_with(&[reason, "Undo the edit", "EKSNODES_DRAIN=BestEffort"]);
    assert_eq!((stack.written(), bed.writes().unwrap()), (vec![], vec![]));
}

#[test]
fn a_roll_to_smaller_machines_does_not_start_unless_something_could_add_a_larger_one() {
    let (bed, mut stack) = Bed::running(&of_type("r5.large"), &[database()]);
    let smaller = of_type("m6i.large");
    let reason = "shop/db (1 pod) will have no room, since each pod asks for 10Gi of memory, and the most that any node \
                  which suits it will have free is 7.34Gi of memory";
    assert_stopped(&bed, &mut stack, &smaller, reason);

    let gated = with(&smaller, json!({"drain": {"failPreviewOn": ["Downtime", "Blocked"]}}));
    stack.preview(&gated).failed_with(&["drain.failPreviewOn has Downtime, which"]);

    let mut spare = stack_on(&stack.aws, "spare");
    spare.up(&with(&sized(0), json!({"instanceTypes": ["r5.large"]}))).succeeded();
    let warnings = stack.preview(&smaller).succeeded().warnings;
    assert_mentions(&warnings, &["Needs nodes: shop/db fits if an autoscaler adds about 1 node."]);
    spare.destroy().succeeded();

    stack.aws.add_self_managed_group(&[("k8s.io/cluster-autoscaler/demo", "owned")], json!({}));
    let warnings = stack.preview(&smaller).succeeded().warnings;
    assert!(
        warnings.contains("only a self-managed group could add one") && !warnings.contains(WILL_STOP),
        "{warnings}"
    );

    stack.aws.add_fargate_profile(seed::CLUSTER, "shop", json!([{"namespace": "shop"}])).unwrap();
    assert_mentions(&stack.preview(&smaller).succeeded().warnings, &["only Fargate could add one"]);
    // The IAM policy of 0.1.0 has no right to them.
    stack.aws.inject(Fault::on("ListFargateProfiles", Effect::AccessDenied).always());
    assert_mentions(
        &stack.preview(&smaller).succeeded().warnings,
        &["only a self-managed group", "Allow eks:ListFargateProfiles"],
    );
}

/// <https://github.com/freelawproject/courtlistener/issues/3245>
#[test]
fn a_pod_whose_volume_is_in_a_lost_zone_is_never_evicted() {
    let in_zone = |zone: usize| hasty(&with(&sized(1), json!({"subnetIds": [seed::SUBNETS[zone]]})));
    let database = Workload::stateful_set("shop/db", 1).with_volume_in(seed::ZONES[0]);
    let (bed, mut stack) = Bed::running(&in_zone(0), &[database]);
    let reason = "shop/db (1 pod) will have no room, since its volume is in us-west-2a";

    assert_mentions(&stack.preview(&in_zone(1)).succeeded().warnings, &[reason, WILL_STOP]);
    stack.up(&in_zone(1)).failed_with(&[reason]);
    assert_eq!(bed.evictions(), []);
    bed.assert_unharmed(&[("shop/db", 1)]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_label_that_pods_select_and_a_taint_that_breaks_a_budget_are_not_edited() {
    let workloads = [for_red(web()), for_red(Workload::daemon_set("shop/agent", 1))];
    let (bed, mut stack) = Bed::running(&of_team("red"), &workloads);
    assert_stopped(
        &bed,
        &mut stack,
        &of_team("blue"),
        "shop/web (3 pods) will have no room, since it selects team=red",
    );

    // Our own user data gives an empty group no label that it does not ask for.
    let mut spare = stack_on(&stack.aws, "spare");
    spare.up(&with(&sized(0), json!({"maxPods": 20}))).succeeded();
    assert_mentions(&stack.preview(&of_team("blue")).succeeded().warnings, &[WILL_STOP]);

    let tainted = with(&of_team("red"), json!({"taints": [{"key": "k", "effect": "NO_EXECUTE"}]}));
    assert_stopped(
        &bed,
        &mut stack,
        &tainted,
        "k:NoExecute evicts pods of shop/web without honouring their disruption budgets",
    );
    stack
        .assert_refused(&with(&tainted, json!({"maxDisruption": "InPlace"})), &["set maxDisruption to Roll"]);

    let lenient = best_effort(&of_team("blue"));
    let warnings = stack.preview(&lenient).succeeded().warnings;
    assert_mentions(&warnings, &["Downtime: DaemonSet shop/agent loses 1 node, since it selects team=red."]);
    assert!(!warnings.contains(WILL_STOP), "{warnings}");
    assert_mentions(&stack.up(&lenient).succeeded().warnings, &["no room", "goes ahead all the same"]);
}

#[test]
fn a_workload_moves_to_a_group_that_the_same_run_makes_later() {
    let (bed, mut stack) = Bed::running(&of_type("r5.large"), &[database()]);
    let mut larger = stack_on(&stack.aws, "larger");
    let patient = with(&of_type("m6i.large"), json!({"drain": sized(1)["drain"]}));

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&patient),
        |plugin| {
            plugin.await_message("waiting for room: shop/db");
            larger.up(&of_type("r5.large")).succeeded();
        },
    );
    outcome.succeeded();
    assert_eq!((bed.pods()[0].node.clone(), bed.ready("shop/db")), (Some(larger.node().name), 1));
}

#[test]
fn in_whichever_order_two_groups_come_one_may_take_a_label_over_and_they_may_not_both_lose_it() {
    let (bed, scenario) = Bed::with_cli();
    let gated = |team| {
        with(&of_team(team), json!({"drain": {"failPreviewOn": ["Stranded"], "stallTimeoutSeconds": 60}}))
    };
    scenario.declare_all(&json!({"a": of_team("red"), "b": of_team("red")})).up().succeeded();
    bed.fill(&[for_red(Workload::new("shop/web", 1))]);

    for (first, second) in [("a", "b"), ("b", "a")] {
        let later = with(&gated("blue"), json!({"options": {"dependsOn": [first]}}));
        scenario
            .declare_all(&json!({first: gated("blue"), second: later}))
            .preview()
            .failed()
            .printed("shop/web (1 pod) will have no room")
            .printed("failPreviewOn has Stranded");
    }
    // Whichever has the pod, the second to come takes its last node.
    for (first, second) in [("a", "b"), ("b", "a")] {
        scenario.declare_all(&json!({"a": of_team("red"), "b": of_team("red")})).up().succeeded();
        let later = with(&of_team("blue"), json!({"options": {"dependsOn": [first]}}));
        scenario
            .declare_all(&json!({first: of_team("blue"), second: later}))
            .up()
            .failed()
            .printed("it selects team=red");
        assert!(scenario.aws.node_groups().iter().any(|group| group.labels["team"] == "red"));
    }

    scenario.declare_all(&json!({"a": gated("blue"), "b": gated("blue"), "c": of_team("red")}));
    scenario.stack.up().never_printed("Stranded");
    assert_eq!(bed.writes().unwrap(), []);
}

#[test]
fn no_zone_of_a_set_rolls_on_the_strength_of_the_zones_that_are_yet_to_have_their_turn() {
    let (bed, scenario) = Bed::with_cli();
    let set = |machine| json!({"defaults": of_type(machine), "groups": {"db": {"zones": seed::ZONES}}});
    scenario.declare_set(&set("r5.large")).up().succeeded();
    bed.fill(&[asking(Workload::stateful_set("shop/db", 3), "10Gi")]);

    scenario.declare_set(&set("m6i.large")).up().failed().printed("shop/db (1 pod) will have no room");
    assert_eq!((scenario.aws.calls("UpdateNodegroupVersion").len(), bed.ready("shop/db")), (0, 3));
}

#[test]
fn in_a_rollout_the_group_that_makes_room_has_its_turn_first() {
    let (bed, scenario) = Bed::with_cli();
    let set = |a, b| {
        let patient = |machine| with(&of_type(machine), json!({"drain": sized(1)["drain"]}));
        json!({"groups": {"a": patient(a), "b": patient(b)}, "rollout": {"maxConcurrent": 1}})
    };
    scenario.declare_set(&set("r5.large", "m6i.large")).up().succeeded();
    bed.fill(&[database()]);

    scenario.declare_set(&set("m6i.large", "r5.large")).up().succeeded();
    scenario.declare_set(&set("r5.large", "m6i.large")).up().succeeded();
    assert_eq!(scenario.members_in("UpdateNodegroupVersion"), ["b", "a", "a", "b"]);
}

#[test]
fn a_group_that_is_deleted_first_cannot_count_on_its_successor() {
    let fixed = with(&of_team("red"), json!({"nodeGroupName": "workers", "maxDisruption": "Outage"}));
    let (_bed, mut stack) = Bed::running(&fixed, &[for_red(web())]);
    let spot = with(&fixed, json!({"capacityType": "SPOT"}));
    assert!(
        !stack.preview(&spot).succeeded().warnings.contains(WILL_STOP),
        "they are the cluster's last nodes"
    );

    stack_on(&stack.aws, "others").up(&sized(1)).succeeded();
    assert_mentions(&stack.preview(&spot).succeeded().warnings, &["it selects team=red", WILL_STOP]);
}
