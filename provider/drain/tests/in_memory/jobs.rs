//! Pods that ask to finish.

use eksnodes_drain::Level;
use eksnodes_model::inputs::DrainMode;

use crate::moves::{has_said, ledger, web};
use crate::retreats::{AT_ONCE, allergic};
use crate::stack::{Stack, assert_mentions, revised, spec};
use crate::world::{App, Kind, State, seconds};

pub fn runner(finishes_after: u64) -> App {
    App {
        kind: Kind::Job,
        asks_to_stay: true,
        finishes_after: Some(seconds(finishes_after)),
        ..App::new("runner", 1)
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_finishes_on_its_cordoned_node_while_the_others_move() {
    let marked = App { asks_to_stay: true, ..App::new("cart", 1) };
    let stack = Stack::running([("blue", spec(1))], vec![runner(3000), web(), marked]).await;
    let has_moved_the_rest = |state: &mut State| {
        assert!(state.evictions.len() == 4 && state.machines["blue1-a001"].node.is_cordoned);
    };
    stack
        .up_and([("blue", revised(1))], has_said("for up to 30 more minutes"), has_moved_the_rest)
        .await
        .unwrap();
    stack.assert_whole_and_unmarked().await;
    let statuses = stack.world.state().said(Level::Status).join("\n");
    assert_mentions(
        &statuses,
        &["waiting for shop/runner-", "which asks to finish, for up to 59 more minutes"],
    );
}

#[tokio::test(start_paused = true)]
async fn one_that_outlasts_its_timeout_is_a_stall() {
    let mut stack = Stack::running([("blue", spec(1))], vec![runner(100_000)]).await;
    stack.settings.job_timeout_seconds = Some(120);
    let began = stack.world.state().clock();
    let error = stack.up([("blue", revised(1))]).await.unwrap_err();
    assert_mentions(
        &error,
        &["have not finished after 2m00s", "Held back: shop/runner-", "drain.jobTimeoutSeconds"],
    );
    assert!((seconds(120)..seconds(200)).contains(&(stack.world.state().clock() - began)));
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn it_does_not_delay_the_way_back_of_a_workload_that_fails() {
    let stack =
        Stack::running([("blue", spec(1))], vec![runner(3000), allergic(AT_ONCE, App::new("cart", 1))]).await;
    assert_mentions(&stack.up([("blue", revised(1))]).await.unwrap_err(), &["shop/cart were put back"]);
    assert_eq!(stack.world.state().app("runner").ready(), 1);
}

#[tokio::test(start_paused = true)]
async fn under_best_effort_another_stall_does_not_cut_it_short() {
    let mut stack = Stack::running([("blue", spec(1))], vec![runner(3000), ledger()]).await;
    stack.settings.mode = Some(DrainMode::BestEffort);
    stack.up([("blue", revised(1))]).await.unwrap();
    assert!(stack.harm().await.iter().all(|harm| harm.starts_with("ledger")));
}
