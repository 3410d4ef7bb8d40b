//! Pods that fail on new nodes, and their way back.

use eksnodes_model::inputs::DrainMode;
use tokio::time::sleep;

use crate::moves::{has_said, ledger, web};
use crate::stack::{Stack, assert_mentions, revised, spec};
use crate::world::{Ailment, Allergy, App, Interruption, Limit, Mishap, State, seconds};

pub const AT_ONCE: Allergy = Allergy::Crashes(seconds(0));

pub fn allergic(allergy: Allergy, app: App) -> App {
    App { allergy: Some(allergy), ..app }
}

#[track_caller]
fn assert_all_ready_on(stack: &Stack, groups: &[&str]) {
    let diary = stack.diary();
    for app in &stack.world.state().apps {
        let is_home = |node: &String| groups.iter().any(|group| node.starts_with(group));
        let home = app.pods.iter().filter(|pod| pod.is_ready && pod.node.as_ref().is_some_and(is_home));
        assert_eq!(home.count(), app.replicas, "{}:\n{diary}", app.name);
    }
}

fn cordoned(stack: &Stack) -> Vec<String> {
    let state = stack.world.state();
    state.machines.values().filter(|it| it.node.is_cordoned).map(|it| it.node.name.clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn pods_that_fail_at_once_or_in_the_soak_go_back_and_take_the_others_along() {
    let cases = [
        (allergic(AT_ONCE, App::new("cart", 3)), "is waiting for pod shop/cart-"),
        (
            allergic(AT_ONCE, App::new("cart", 3).under(Limit::MinAvailable(2))),
            "budget shop/cart is waiting for pod",
        ),
        (allergic(Allergy::Crashes(seconds(45)), App::new("cart", 3)), "CrashLoopBackOff"),
        (
            allergic(Allergy::Flaps(seconds(30), seconds(10)), App::new("cart", 3)),
            "shop/cart has not stayed back",
        ),
        // Too brief for any poll to see it down.
        (
            allergic(Allergy::Flaps(seconds(30), seconds(1) / 5), App::new("cart", 1)),
            "shop/cart has not stayed back",
        ),
    ];
    for (app, cause) in cases {
        let stack = Stack::running([("blue", spec(2))], vec![app, web()]).await;
        let error = stack.up([("blue", revised(2))]).await.unwrap_err();
        assert_mentions(
            &error,
            &[cause, "shop/cart and shop/web were put back", "those of blue2 stay cordoned"],
        );
        assert_all_ready_on(&stack, &["blue1"]);
        assert_eq!((cordoned(&stack), stack.harm().await), (stack.nodes("blue2"), vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_workload_that_flapped_during_a_stopped_drain_is_soaked_by_the_next_run() {
    let cart = allergic(Allergy::Flaps(seconds(30), seconds(1) / 5), App::new("cart", 1));
    let stack = Stack::running([("blue", spec(1))], vec![cart, ledger()]).await;
    let stop = |state: &mut State| state.strike(Mishap::Interruption(Interruption::CtrlC));
    // By then the ledger has held the drain up for several of the cart's flaps, and the cart is Ready.
    stack.up_and([("blue", revised(1))], |state| state.now > seconds(250), stop).await.unwrap_err();

    stack.world.state().strike(Mishap::BudgetDeleted(1));
    let error = stack.up([("blue", revised(1))]).await.unwrap_err();
    assert_mentions(&error, &["shop/cart has not stayed back"]);
}

#[tokio::test(start_paused = true)]
async fn a_moved_workload_that_fails_after_the_drain_has_stopped_fails_the_next_run() {
    for is_interrupted in [true, false] {
        let cart = allergic(Allergy::Crashes(seconds(150)), App::new("cart", 1));
        let mut stack = Stack::running([("blue", spec(1))], vec![cart, App::new("mail", 2), ledger()]).await;
        if is_interrupted {
            let due = stack.world.state().now + seconds(100);
            let stop = |state: &mut State| state.strike(Mishap::Interruption(Interruption::CtrlC));
            stack.up_and([("blue", revised(1))], |state| state.now > due, stop).await.unwrap_err();
        } else {
            stack.settings.stall_timeout_seconds = Some(30);
            assert_mentions(&stack.up([("blue", revised(1))]).await.unwrap_err(), &["budget shop/ledger"]);
        }

        sleep(seconds(150)).await;
        stack.world.state().strike(Mishap::BudgetDeleted(2));
        let error = stack.up([("blue", revised(1))]).await.unwrap_err();
        assert_mentions(&error, &["shop/cart has 0 of 1 pods Ready", "put back"]);
    }
}

#[tokio::test(start_paused = true)]
async fn running_again_retries_and_undoing_keeps_the_original_nodes() {
    for undoes in [false, true] {
        let stack = Stack::running([("blue", spec(2))], vec![allergic(AT_ONCE, web())]).await;
        let old = stack.nodes("blue1");
        for _ in 0..2 {
            assert_mentions(&stack.up([("blue", revised(2))]).await.unwrap_err(), &["were put back"]);
        }
        stack.world.state().app("web").allergy.take_if(|_| !undoes);
        stack.up([("blue", if undoes { spec(2) } else { revised(2) })]).await.unwrap();
        assert_eq!(stack.nodes("blue1"), if undoes { old } else { vec![] });
        stack.assert_whole_and_unmarked().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_kill_or_ctrl_c_at_any_call_of_the_way_back_leaves_nothing_that_the_next_run_cannot_clear() {
    for (call, how) in (0..60).flat_map(|it| [(it, Interruption::Kill), (it, Interruption::CtrlC)]) {
        let apps = vec![allergic(AT_ONCE, App::new("cart", 2)), App::new("mail", 1)];
        let mut stack = Stack::running([("blue", spec(1))], apps).await;
        stack.settings.stall_timeout_seconds = Some(90);
        let interrupt = |state: &mut State| {
            state.mishaps = [(state.calls.len() + call, Mishap::Interruption(how))].into()
        };
        stack.up_and([("blue", revised(1))], has_said("they go back"), interrupt).await.unwrap_err();
        stack.world.state().mishaps.clear();

        let undoes = call % 2 == 0;
        stack.world.state().app("cart").allergy.take_if(|_| !undoes);
        stack.up([("blue", if undoes { spec(1) } else { revised(1) })]).await.unwrap();
        stack.assert_whole_and_unmarked().await;
        assert_all_ready_on(&stack, &["blue"]);
    }
}

#[tokio::test(start_paused = true)]
async fn pods_are_kept_off_the_other_new_groups_too_and_those_that_never_moved_stay() {
    for parallel in [1, 8] {
        let mut stack =
            Stack::running([("blue", spec(1)), ("green", spec(1)), ("red", spec(1))], vec![]).await;
        stack.parallel = parallel;
        let (green, red) = (stack.nodes("green1").remove(0), stack.nodes("red1").remove(0));
        stack.world.state().deploy(allergic(AT_ONCE, App::new("cart", 4)), &[&green, &red]);

        let program = [("blue", revised(2)), ("green", revised(1)), ("red", spec(1))];
        assert_mentions(&stack.up(program).await.unwrap_err(), &["shop/cart were put back"]);
        assert_all_ready_on(&stack, &["green1", "red1"]);
        assert_eq!((cordoned(&stack), stack.evictions().len()), (stack.nodes("green2"), 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_budget_that_guards_failed_pods_is_named_and_deleting_them_brings_them_back() {
    let stack =
        Stack::running([("blue", spec(2))], vec![allergic(Allergy::Crashes(seconds(45)), web())]).await;
    let error = stack.up([("blue", revised(2))]).await.unwrap_err();
    assert_mentions(
        &error,
        &["not every pod has returned", "holds back pods that are not Ready", "delete those pods"],
    );

    stack.world.state().app("web").pods.clear();
    tokio::time::sleep(seconds(30)).await;
    assert_all_ready_on(&stack, &["blue1"]);
}

#[tokio::test(start_paused = true)]
async fn a_workload_that_fails_on_the_old_nodes_too_moves_no_other_and_leaves_no_cordon() {
    let apps = vec![App { ailment: Some(Ailment::NeverReady), ..App::new("cart", 1) }, web()];
    let stack = Stack::running([("blue", spec(1))], apps).await;
    assert_mentions(&stack.up([("blue", revised(1))]).await.unwrap_err(), &["not Ready on those either"]);
    assert_eq!((cordoned(&stack), stack.evictions().len()), (vec![], 5));
}

#[tokio::test(start_paused = true)]
async fn best_effort_moves_nothing_back() {
    let mut stack = Stack::running([("blue", spec(1))], vec![allergic(AT_ONCE, App::new("cart", 1))]).await;
    stack.up([("blue", revised(1))]).await.unwrap_err();
    stack.settings.mode = Some(DrainMode::BestEffort);
    stack.up([("blue", revised(1))]).await.unwrap();
    assert_mentions(&stack.warnings(), &["shop/cart has 0 of 1", "the old nodes end all the same"]);
    assert_eq!(stack.marks(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_was_in_a_crash_loop_before_blocks_nothing() {
    let mut stack = Stack::running([("blue", spec(1))], vec![]).await;
    stack.settings.soak_seconds = Some(90);
    stack.world.state().machines.values_mut().for_each(|it| it.has_a_bad_image = true);
    stack.world.state().deploy(allergic(Allergy::Flaps(seconds(40), seconds(1)), App::new("cart", 1)), &[]);
    tokio::time::sleep(seconds(200)).await;
    stack.up([("blue", revised(1))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_new_groups_that_are_waiting_stay_cordoned_and_one_undo_clears_them_all_after_any_stop() {
    for interruption in [None, Some(Interruption::CtrlC), Some(Interruption::Kill)] {
        let original = [("blue", spec(1)), ("green", spec(1))];
        let mut stack = Stack::running(original.clone(), vec![]).await;
        stack.parallel = 1;
        let blue = stack.nodes("blue1").remove(0);
        stack.world.state().deploy(allergic(AT_ONCE, App::new("cart", 2)), &[&blue]);
        // The failing pod lands on the other resource's new group.
        let edited = [("blue", revised(0)), ("green", revised(1))];
        let stop = |state: &mut State| {
            interruption.into_iter().for_each(|how| state.strike(Mishap::Interruption(how)))
        };
        stack.world.state().machines.values_mut().last().unwrap().is_sick = true;
        stack.up_and(edited, has_said("they go back"), stop).await.unwrap_err();
        if interruption.is_none() {
            assert_eq!(cordoned(&stack), stack.nodes("green2"));
        }

        stack.world.state().machines.values_mut().for_each(|it| it.is_sick = false);
        stack.up(original).await.unwrap();
        stack.assert_whole_and_unmarked().await;
        assert_all_ready_on(&stack, &["blue1", "green1"]);
    }
}
