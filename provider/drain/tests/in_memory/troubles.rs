//! Drains that meet trouble: what they say, what they leave, and the ways out.

use std::time::Duration;

use eksnodes_drain::Level;
use eksnodes_model::inputs::DrainMode;

use crate::moves::{has_evicted, has_said, ledger, web};
use crate::stack::{Spec, Stack, assert_mentions, revised, spec};
use crate::world::{Ailment, App, Interruption, Kind, Limit, Mishap, Outage, Service, State, seconds};

fn ailing(ailment: Ailment, app: App) -> App {
    App { ailment: Some(ailment), ..app }
}

fn outage(of: Service, lasts: u64) -> impl Fn(&mut State) {
    move |state| state.strike(Mishap::Outage(Outage::of(of, seconds(lasts))))
}

/// The replacement fails with these words, and every old node still serves.
async fn assert_stops(stack: &Stack, successor: Spec, parts: &[&str]) {
    let old = stack.nodes("blue1");
    let error = stack.up([("blue", successor)]).await.unwrap_err();
    assert_mentions(&error, &[parts, &["No node was ended", "EKSNODES_DRAIN=Off"]].concat());
    assert_eq!((stack.nodes("blue1"), stack.harm().await), (old, vec![]));
    assert!(stack.world.state().machines.values().all(|machine| !machine.node.is_cordoned));
}

#[tokio::test(start_paused = true)]
async fn by_default_a_shut_budget_a_closed_api_and_sick_nodes_each_stop_the_run() {
    let stack = Stack::running([("blue", spec(2))], vec![ledger(), web()]).await;
    assert_stops(&stack, revised(2), &["nothing moved for 10m00s", "budget shop/ledger allows no eviction"])
        .await;
    assert!(stack.world.state().machines.values().all(|it| !it.node.is_cordoned));
    stack.up([("blue", spec(2))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;

    let stack = Stack::running([("blue", spec(2))], vec![web()]).await;
    outage(Service::Kubernetes, 10_000)(&mut stack.world.state());
    assert_stops(&stack, revised(2), &["cannot be drained", "access entry"]).await;

    let stack = Stack::running([("blue", spec(2))], vec![web()]).await;
    stack.world.state().setting.new_nodes_are_sick = true;
    assert_stops(&stack, revised(2), &["2 of the 2 nodes of blue2 cannot take pods", "is not Ready"]).await;
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn a_pod_whose_volume_is_in_a_lost_zone_returns_to_its_node() {
    let database = App { kind: Kind::StatefulSet, zone: Some("a"), ..App::new("db", 1) };
    let stack = Stack::running([("blue", spec(1))], vec![database]).await;

    let elsewhere = Spec { zones: vec!["b"], ..revised(1) };
    let words = [
        "are not Ready elsewhere",
        "shop/db has 0 of 1 pods Ready on other nodes",
        "fits no node (0/3 nodes",
    ];
    assert_stops(&stack, elsewhere, &words).await;
    assert_eq!(stack.world.state().app("db").ready(), 1);
    stack.up([("blue", spec(1))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn running_again_never_turns_a_failed_check_into_a_pass() {
    for ailment in [Ailment::NeverReady, Ailment::Refused] {
        for replicas in [1, 3] {
            let stack =
                Stack::running([("blue", spec(1))], vec![ailing(ailment, App::new("cart", replicas))]).await;
            for _ in 0..3 {
                assert_stops(&stack, revised(1), &["shop/cart", "is waiting for"]).await;
            }
            assert_eq!(stack.world.state().app("cart").ready(), replicas - 1);

            stack.world.state().app("cart").ailment = None;
            stack.up([("blue", revised(1))]).await.unwrap();
            stack.assert_whole_and_unmarked().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_pace_holds_across_ctrl_c_a_kill_and_a_run_that_left_no_headcount() {
    for (how, keeps_marks) in
        [(Interruption::CtrlC, true), (Interruption::Kill, true), (Interruption::Kill, false)]
    {
        let stack = Stack::running(
            [("blue", spec(1))],
            vec![App { time_to_start: seconds(90), ..App::new("cart", 2) }],
        )
        .await;
        let stop = |state: &mut State| state.strike(Mishap::Interruption(how));
        stack.up_and([("blue", revised(1))], has_evicted(1), stop).await.unwrap_err();
        if !keeps_marks {
            stack
                .world
                .state()
                .machines
                .values_mut()
                .for_each(|it| drop(it.node.annotations.remove("eksnodes/headcounts")));
        }

        stack.up([("blue", revised(1))]).await.unwrap();
        stack.assert_whole_and_unmarked().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_sat_out_at_any_call_in_any_mode() {
    for mode in [DrainMode::Required, DrainMode::BestEffort] {
        for call in 0..60 {
            let mut stack = Stack::running([("blue", spec(1))], vec![web(), App::new("cart", 1)]).await;
            stack.settings.mode = Some(mode);
            let outage =
                Outage { loses_answers: call % 2 == 0, ..Outage::of(Service::Kubernetes, seconds(25)) };
            stack.world.state().mishaps.insert(call, Mishap::Outage(outage));

            stack.up([("blue", revised(1))]).await.unwrap();
            assert_eq!(stack.warnings(), "");
            stack.assert_whole_and_unmarked().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed() {
    let stack = Stack::running([("blue", spec(1))], vec![ledger()]).await;
    let mut struck = Duration::ZERO;
    let throttle = |state: &mut State| {
        state.strike(Mishap::Outage(Outage {
            retry_after: seconds(45),
            ..Outage::of(Service::Kubernetes, seconds(5))
        }));
        struck = state.clock();
    };
    stack.up_and([("blue", revised(1))], has_said("(for 1m"), throttle).await.unwrap_err();
    let calls = stack
        .world
        .state()
        .calls
        .iter()
        .filter(|(time, _)| (struck..struck + seconds(45)).contains(time))
        .count();
    assert!(calls <= 1, "only the call that is throttled may fall in the pause, and {calls} do");
}

#[tokio::test(start_paused = true)]
async fn one_obstacle_holds_back_nothing_else() {
    let obstacles = [
        (ledger(), "budget shop/ledger allows no eviction"),
        (ailing(Ailment::Guarded, App::new("ledger", 1)), "admission webhook \"guard\" denied"),
        (ailing(Ailment::Stuck, App::new("ledger", 1)), "Look at their finalizers"),
    ];
    for (obstacle, words) in obstacles {
        let dns = App { is_critical: true, ..App::new("dns", 3) };
        let stack = Stack::running([("blue", spec(3))], vec![obstacle, dns, web()]).await;
        assert_stops(&stack, revised(3), &[words, "Held back: shop/ledger-"]).await;
        assert_eq!(stack.evictions().iter().filter(|pod| !pod.starts_with("ledger")).count(), 6);
    }

    let stack = Stack::running([("blue", spec(3))], vec![web()]).await;
    stack.world.state().setting.forbids_labels = true;
    stack.up([("blue", revised(3))]).await.unwrap();
    assert_eq!(stack.warnings().matches("the nodes stay in load balancers").count(), 1);
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn pods_that_come_back_to_a_cordoned_node_get_a_few_chances_and_then_stall_the_drain() {
    let tolerant = App { tolerates_everything: true, ..App::new("probe", 4).under(Limit::MaxUnavailable(1)) };
    for (app, most_evictions) in [(tolerant, 12), (ailing(Ailment::Pinned, App::new("probe", 1)), 3)] {
        let stack = Stack::running([("blue", spec(5))], vec![app]).await;
        assert_stops(&stack, revised(1), &["the pods of shop/probe keep coming back", "BestEffort"]).await;
        assert!(stack.evictions().len() <= most_evictions, "{}", stack.diary());
    }
}

#[tokio::test(start_paused = true)]
async fn best_effort_moves_what_can_move_and_names_the_rest() {
    let mut stack = Stack::running([("blue", spec(3))], vec![ledger(), web()]).await;
    stack.settings.mode = Some(DrainMode::BestEffort);

    stack.up([("blue", revised(3))]).await.unwrap();
    assert_mentions(
        &stack.warnings(),
        &["Held back: shop/ledger-", "the nodes end with the pods that are left"],
    );
    assert!(stack.harm().await.iter().all(|harm| harm.starts_with("ledger")));
    assert_eq!(stack.marks(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn off_never_calls_kubernetes_and_counts_the_nodes_that_end_undrained() {
    let mut stack = Stack::running([("blue", spec(3))], vec![web()]).await;
    stack.settings.mode = Some(DrainMode::Off);

    stack.up([("blue", revised(3))]).await.unwrap();
    let state = stack.world.state();
    assert!(state.calls.iter().all(|(_, service)| *service == Service::Aws));
    assert_mentions(&state.said(Level::Info).concat(), &["EKS ends 3 nodes undrained"]);
}

#[tokio::test(start_paused = true)]
async fn the_note_outlives_the_marks_and_aws_is_put_right_while_kubernetes_is_down() {
    let stack =
        Stack::running([("blue", spec(2))], vec![App::new("cart", 2).under(Limit::MaxUnavailable(0))]).await;
    let stop = |state: &mut State| {
        outage(Service::Kubernetes, 1000)(state);
        state.strike(Mishap::Interruption(Interruption::CtrlC));
    };
    stack.up_and([("blue", spec(1))], has_said("allows no eviction"), stop).await.unwrap_err();
    assert_mentions(&stack.warnings(), &["may still be cordoned", "pulumi up --refresh"]);
    {
        let state = &mut *stack.world.state();
        let group = &state.groups["blue1"];
        assert_eq!((group.tags.len(), group.propagated.len(), group.suspended.len()), (3, 2, 0));
        state.end_outage();
    }

    stack.up([("blue", spec(2))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_at_any_call_leaves_no_cordon_and_no_hold_even_if_a_write_lands_late() {
    for call in 0..50 {
        let stack = Stack::running([("blue", spec(3))], vec![ledger()]).await;
        stack.world.state().setting.slow_calls = Some(4);
        stack.world.state().mishaps.insert(call, Mishap::Interruption(Interruption::CtrlC));

        stack.up([("blue", revised(1))]).await.unwrap_err();
        assert_eq!(stack.harm().await, [""; 0]);
        assert!(
            stack.world.state().groups.values().all(|it| it.propagated.len() == 2 && it.suspended.is_empty())
        );
        assert!(stack.world.state().machines.values().all(|it| !it.node.is_cordoned), "{}", stack.diary());
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_gives_its_cause_at_once_and_then_each_minute() {
    let stack = Stack::running([("blue", spec(1))], vec![ledger()]).await;
    stack.up([("blue", revised(1))]).await.unwrap_err();

    let state = stack.world.state();
    let about_it =
        state.messages.iter().filter(|(_, _, said)| said.contains("budget shop/ledger allows no eviction"));
    let times = Vec::from_iter(about_it.map(|(time, _, _)| *time));
    let (first, _, _) = state.messages.iter().find(|(_, _, said)| said.starts_with("draining")).unwrap();
    assert!(times[0] <= *first + seconds(2) && times.len() == 10, "{:#?}", state.messages);
    assert!(times.windows(2).all(|pair| (seconds(60)..seconds(63)).contains(&(pair[1] - pair[0]))));
}
