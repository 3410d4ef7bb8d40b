//! Drains that finish.

use eksnodes_drain::Level;
use eksnodes_model::inputs::{Drain, DrainMode};

use crate::stack::{Program, Spec, Stack, assert_mentions, revised, spec};
use crate::world::{App, EXCLUDED, Interruption, Kind, Limit, Mishap, NO_SCALE_DOWN, State, seconds};

pub fn web() -> App {
    App::new("web", 3).under(Limit::MinAvailable(2))
}

/// Its budget allows no eviction.
pub fn ledger() -> App {
    App::new("ledger", 1).under(Limit::MinAvailable(1))
}

pub fn has_evicted(pods: usize) -> impl Fn(&mut State) -> bool {
    move |state| state.evictions.len() >= pods
}

pub fn has_said(text: &str) -> impl Fn(&mut State) -> bool {
    move |state| state.messages.iter().any(|(_, _, said)| said.contains(text))
}

#[test]
fn the_defaults_are_required_ten_minutes_a_soak_of_one_and_an_hour_for_jobs() {
    let drain = Drain::default();
    assert_eq!(
        (drain.mode(), drain.stall_timeout(), drain.soak(), drain.job_timeout()),
        (DrainMode::Required, seconds(600), seconds(60), seconds(3600))
    );
}

#[tokio::test(start_paused = true)]
async fn a_replacement_moves_each_pod_once_and_says_how_it_is_going() {
    let database = App { kind: Kind::StatefulSet, ..App::new("db", 2) };
    let stack = Stack::running([("blue", spec(3))], vec![web(), App::new("cart", 4), database]).await;

    stack.up([("blue", revised(3))]).await.unwrap();
    assert_eq!((stack.evictions().len(), stack.warnings()), (9, String::new()));
    stack.assert_whole_and_unmarked().await;
    let statuses = stack.world.state().said(Level::Status).join("\n");
    assert_mentions(
        &statuses,
        &[
            "draining: 3 nodes and 9 pods left",
            "shop/cart, which has no budget, is waiting for pod shop/cart-",
            "soaking: 3 moved workloads must stay back for 1m00s",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn a_workload_with_no_budget_has_one_pod_on_the_move_across_processes() {
    for seed in 0..20 {
        let groups = [("blue", spec(2)), ("green", spec(2)), ("red", spec(2))];
        let mut stack = Stack::new(seed, Default::default(), groups.into()).await;
        stack.world.state().deploy(App::new("cart", 6), &[]);
        stack.batch = 2;

        stack.up([("blue", revised(2)), ("green", revised(2)), ("red", revised(2))]).await.unwrap();
        stack.assert_whole_and_unmarked().await;
    }
}

#[tokio::test(start_paused = true)]
async fn no_more_nodes_than_the_batch_have_pods_terminating() {
    for batch in [1, 2] {
        let job = App { kind: Kind::Job, time_to_stop: seconds(30), ..App::new("job", 4) };
        let mut stack = Stack::running([("blue", spec(4))], vec![job]).await;
        stack.batch = batch;

        let is_due =
            |state: &mut State| state.messages.iter().any(|(_, _, said)| said.contains("to terminate"));
        stack
            .up_and([("blue", revised(1))], is_due, |state| assert_eq!(state.evictions.len(), batch))
            .await
            .unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn critical_pods_go_when_the_others_have_left() {
    let dns = App { is_critical: true, ..App::new("dns", 1) };
    let stack = Stack::running(
        [("blue", spec(1))],
        vec![dns, App { time_to_stop: seconds(20), ..App::new("cart", 1) }],
    )
    .await;

    let is_gone = |state: &mut State| {
        assert!(state.app("cart").pods.iter().all(|it| it.node.as_ref().unwrap().starts_with("blue2")))
    };
    stack.up_and([("blue", revised(1))], has_evicted(2), is_gone).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_pod_may_take_its_whole_grace_period_and_a_volume_two_minutes() {
    let slow = App { time_to_stop: seconds(3000), zone: Some("a"), ..App::new("db", 1) };
    let stack = Stack::running([("blue", spec(1))], vec![slow]).await;
    stack.world.state().setting.time_to_unmount = seconds(100_000);

    let began = stack.world.state().clock();
    stack.up([("blue", revised(1))]).await.unwrap();
    assert!((seconds(3120)..seconds(3300)).contains(&(stack.world.state().clock() - began)));
    assert!(has_said("waiting for the volumes of blue1-a001 to unmount")(&mut stack.world.state()));
}

#[tokio::test(start_paused = true)]
async fn what_was_broken_before_blocks_nothing() {
    let stack = Stack::running([("blue", spec(2))], vec![App { broken: 1, ..App::new("cart", 3) }]).await;
    let old = stack.nodes("blue1");
    stack.world.state().add_group(
        "other1",
        eksnodes_model::cloud::Size { min: 1, max: 1, desired: 1 },
        &["a"],
    );
    let other = stack.nodes("other1").remove(0);
    stack.world.state().deploy(App { broken: 1, ..App::new("mail", 2) }, &[&other, &old[0]]);

    stack.up([("blue", revised(2)), ("other", Spec { zones: vec!["a"], ..spec(1) })]).await.unwrap();
    assert_eq!(stack.world.state().app("mail").ready(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_workload_that_is_scaled_down_is_not_waited_for_if_its_controller_can_be_read() {
    for may_read_controllers in [true, false] {
        let stack = Stack::running([("blue", spec(1))], vec![App::new("cart", 3)]).await;
        stack.world.state().setting.may_read_controllers = may_read_controllers;

        let scale_down = |state: &mut State| state.strike(Mishap::ScaledDown(0));
        match stack.up_and([("blue", revised(1))], has_evicted(1), scale_down).await {
            Ok(()) => assert!(may_read_controllers),
            Err(error) => assert_mentions(&error, &["only if it may list those", "eksnodes/headcounts-"]),
        }
        assert_eq!(stack.nodes("blue1").is_empty(), may_read_controllers);
    }
}

#[tokio::test(start_paused = true)]
async fn deleting_a_shut_budget_lets_its_pods_go_one_at_a_time() {
    let stack =
        Stack::running([("blue", spec(1))], vec![App::new("cart", 4).under(Limit::MaxUnavailable(0))]).await;

    let delete = |state: &mut State| state.strike(Mishap::BudgetDeleted(0));
    stack.up_and([("blue", revised(1))], has_said("allows no eviction"), delete).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_joins_or_is_uncordoned_is_drained_too() {
    let stack =
        Stack::running([("blue", spec(1))], vec![App { time_to_start: seconds(60), ..App::new("cart", 3) }])
            .await;

    let meddle = |state: &mut State| {
        state.machines.get_mut("blue1-a001").unwrap().node.is_cordoned = false;
        state.groups.get_mut("blue1").unwrap().size.desired += 1;
        state.scale("blue1");
    };
    stack.up_and([("blue", revised(1))], has_evicted(1), meddle).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_launched_during_the_drain_ends_only_after_it_has_joined_and_is_cordoned() {
    let mut stack = Stack::running([("blue", spec(1))], vec![App::new("cart", 3)]).await;
    stack.settings.soak_seconds = Some(0);

    let grow = |state: &mut State| {
        state.setting.time_to_join = seconds(70);
        state.groups.get_mut("blue1").unwrap().size.desired += 1;
        state.scale("blue1");
    };
    stack.up_and([("blue", revised(1))], has_evicted(1), grow).await.unwrap();
    let diary = stack.diary();
    let ended = Vec::from_iter(diary.lines().filter_map(|line| Some(line.split_once(" ending ")?.1)));
    assert_eq!(ended.len(), 2, "{diary}");
    assert!(ended.iter().all(|node| diary.contains(&format!("patched {node}: Some(true)"))), "{diary}");
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn a_node_leaves_load_balancers_only_when_nothing_is_held_back_and_ends_a_soak_later() {
    let stack = Stack::running([("blue", spec(1))], vec![ledger(), App::new("cart", 1)]).await;
    let is_excluded = |state: &mut State| state.machines["blue1-a001"].node.labels.contains_key(EXCLUDED);

    let mut excluded_at = None;
    let is_ending = |state: &mut State| {
        if has_said("(for 1m")(state) && state.app("ledger").limit.is_some() {
            assert!(!is_excluded(state) && state.evictions.len() == 1);
            state.strike(Mishap::BudgetDeleted(0));
        }
        excluded_at = excluded_at.or(is_excluded(state).then(|| state.clock()));
        state.machines["blue1-a001"]
            .ends_at
            .is_some()
            .then(|| assert!(state.clock() >= excluded_at.unwrap() + seconds(60)))
            .is_some()
    };
    stack.up_and([("blue", revised(1))], is_ending, |_| ()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn new_nodes_are_shielded_as_they_join_and_until_the_drain_is_over() {
    let stack = Stack::running([("blue", spec(1))], vec![web()]).await;
    stack.world.state().setting.time_to_join = seconds(600);

    let has_joined =
        |state: &mut State| state.machines_of("blue2").any(|it| state.now > it.joins_at + seconds(6));
    let is_shielded = |state: &mut State| {
        assert!(state.machines_of("blue2").any(|it| it.node.annotations.contains_key(NO_SCALE_DOWN)));
        assert!(state.machines_of("blue2").any(|it| !it.node.is_ready), "the slowest has yet to join");
    };
    stack.up_and([("blue", revised(6))], has_joined, is_shielded).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn pods_move_to_nodes_that_come_only_once_they_are_pending() {
    let ways: [fn(&mut State); 3] = [
        |state| state.setting.has_auto_mode = true,
        |state| state.setting.has_karpenter_on_fargate = true,
        |state| {
            state.setting.has_autoscaler = true;
            state.add_group("green1", eksnodes_model::cloud::Size { min: 0, max: 2, desired: 0 }, &["a"]);
        },
    ];
    for (number, make_room) in ways.into_iter().enumerate() {
        let stack = Stack::running([("blue", spec(2))], vec![web()]).await;
        make_room(&mut stack.world.state());

        stack.up(Program::from_iter((number == 2).then(|| ("green", spec(0))))).await.unwrap();
        assert_eq!(stack.world.state().app("web").ready(), 3);
        stack.assert_whole_and_unmarked().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_clusters_last_nodes_go_with_a_warning_together_or_in_turn() {
    for parallel in [1, 8] {
        let mut stack = Stack::running([("blue", spec(2)), ("green", spec(1))], vec![web()]).await;
        stack.parallel = parallel;

        stack.up([]).await.unwrap();
        assert_mentions(&stack.warnings(), &["no other node is left"]);
        assert!(stack.world.state().groups.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn they_are_not_the_last_while_a_group_stays_at_any_size_or_a_node_is_only_unwell() {
    let ways: [fn(&mut State); 3] = [
        |_| (),
        |state| state.machines.values_mut().last().unwrap().is_sick = true,
        |state| state.machines.values_mut().last().unwrap().node.is_cordoned = true,
    ];
    for (nodes, spoil) in [0, 1, 1].into_iter().zip(ways) {
        let stack = Stack::running([("blue", spec(2)), ("green", spec(nodes))], vec![]).await;
        let blue = stack.nodes("blue1");
        stack.world.state().deploy(web(), &[&blue[0], &blue[1]]);
        spoil(&mut stack.world.state());

        assert_mentions(
            &stack.up([("green", spec(nodes))]).await.unwrap_err(),
            &["fits no node", "EKSNODES_DRAIN=Off"],
        );
        assert_eq!(stack.harm().await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn nor_are_they_the_last_beside_the_cordons_that_a_killed_removal_has_left() {
    let both = [("blue", spec(2)), ("green", spec(1))];
    // One removal, or a destroy that is killed just as its two removals have told each other.
    for (first, sign) in [(&both[..1], "eksnodes/draining"), (&[], "eksnodes/removing-at")] {
        let stack = Stack::running(both.clone(), vec![]).await;
        let (blue, green) = (stack.nodes("blue1"), stack.nodes("green1"));
        stack.world.state().deploy(web(), &[&blue[0], &blue[1]]);
        stack.world.state().deploy(ledger(), &[&green[0]]);
        let is_marked = |state: &mut State| state.machines[&green[0]].node.annotations.contains_key(sign);
        let kill = |state: &mut State| state.strike(Mishap::Interruption(Interruption::Kill));
        stack.up_and(Program::from_iter(first.iter().cloned()), is_marked, kill).await.unwrap_err();

        // Green is back in the program, and with no refresh nothing looks at it.
        stack.world.state().interruption.send_replace(None);
        assert_mentions(&stack.delete("blue1", None).await.unwrap_err(), &["No node was ended"]);
        assert_eq!(stack.harm().await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_in_the_soak_soaks_again() {
    let stack = Stack::running([("blue", spec(1))], vec![web()]).await;
    let stop = |state: &mut State| state.strike(Mishap::Interruption(Interruption::CtrlC));
    stack.up_and([("blue", revised(1))], has_said("soaking"), stop).await.unwrap_err();

    stack.world.state().messages.clear();
    stack.up([("blue", revised(1))]).await.unwrap();
    assert!(has_said("soaking")(&mut stack.world.state()));
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_still_booting_is_cordoned_before_it_ends() {
    let mut stack = Stack::running([("blue", spec(1))], vec![]).await;
    stack.settings.soak_seconds = Some(0);
    stack.up([("blue", spec(2))]).await.unwrap();

    let is_ending = |state: &mut State| state.machines.values().any(|machine| machine.ends_at.is_some());
    let is_cordoned = |state: &mut State| {
        assert!(state.machines.values().all(|it| it.node.is_cordoned == it.ends_at.is_some()));
    };
    stack.up_and([("blue", spec(1))], is_ending, is_cordoned).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_is_slow_to_find_a_node_still_gets_its_time_to_start() {
    let mut stack =
        Stack::running([("blue", spec(1))], vec![App { time_to_start: seconds(90), ..App::new("cart", 1) }])
            .await;
    stack.settings.stall_timeout_seconds = Some(120);
    stack.world.state().setting.has_auto_mode = true;
    stack.world.state().setting.time_to_join = seconds(70);
    stack.up([]).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}
