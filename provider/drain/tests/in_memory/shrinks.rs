//! Lowering a group's size.

use eksnodes_model::inputs::DrainMode;

use crate::moves::{has_evicted, ledger, web};
use crate::stack::{Spec, Stack, assert_mentions, spec};
use crate::world::{App, Interruption, Limit, Mishap, Outage, Service, State, seconds};

#[tokio::test(start_paused = true)]
async fn it_spares_protected_instances_then_blocked_pods_then_those_that_ask_to_stay() {
    for (size, spared) in [(3, &[0, 1, 2][..]), (2, &[0, 1]), (1, &[0])] {
        let one_zone = |nodes| Spec { zones: vec!["a"], ..spec(nodes) };
        let stack = Stack::running([("blue", one_zone(4))], vec![]).await;
        let nodes = stack.nodes("blue1");
        {
            let state = &mut *stack.world.state();
            state.machines.get_mut(&nodes[0]).unwrap().is_protected = true;
            state.deploy(if size > 1 { ledger() } else { App::new("ledger", 1) }, &[&nodes[1]]);
            state.deploy(App { asks_to_stay: true, ..App::new("runner", 1) }, &[&nodes[2]]);
            state.deploy(web(), &[&nodes[3]]);
        }

        stack.up([("blue", one_zone(size))]).await.unwrap();
        assert_eq!(
            stack.nodes("blue1"),
            Vec::from_iter(spared.iter().map(|position| nodes[*position].clone()))
        );
        stack.assert_whole_and_unmarked().await;
    }
}

#[tokio::test(start_paused = true)]
async fn it_moves_nothing_if_too_many_instances_are_protected() {
    let stack = Stack::running([("blue", spec(3))], vec![web()]).await;
    stack.world.state().machines.values_mut().take(2).for_each(|machine| machine.is_protected = true);

    let error = stack.up([("blue", spec(1))]).await.unwrap_err();
    assert_mentions(&error, &["protected from scale-in: blue1-a001, blue1-b002", "set-instance-protection"]);
    assert_eq!((stack.nodes("blue1").len(), stack.evictions().len()), (3, 0));
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn it_keeps_the_zones_level_even_if_that_means_waiting_for_a_budget() {
    let two_zones = |nodes| Spec { zones: vec!["a", "b"], ..spec(nodes) };
    let stack = Stack::running([("blue", two_zones(4))], vec![]).await;
    let nodes = stack.nodes("blue1");
    stack
        .world
        .state()
        .deploy(App::new("ledger", 2).under(Limit::MaxUnavailable(0)), &[&nodes[0], &nodes[1]]);

    assert_mentions(&stack.up([("blue", two_zones(2))]).await.unwrap_err(), &["budget shop/ledger"]);
    stack.world.state().strike(Mishap::BudgetDeleted(0));
    stack.up([("blue", two_zones(2))]).await.unwrap();
    assert_eq!(stack.world.state().spread("blue1"), [(1, "a"), (1, "b")]);
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn it_empties_the_zone_that_has_no_volume() {
    let stack = Stack::running([("blue", spec(3))], vec![App { zone: Some("c"), ..App::new("db", 1) }]).await;
    let nodes = stack.nodes("blue1");
    stack.world.state().deploy(App::new("cart", 4), &[&nodes[0], &nodes[1]]);
    tokio::time::sleep(seconds(1)).await;

    stack.up([("blue", spec(1))]).await.unwrap();
    assert_eq!(stack.nodes("blue1"), nodes[2..]);
}

#[tokio::test(start_paused = true)]
async fn once_pods_have_moved_aws_never_chooses_in_any_mode() {
    let refusals: [fn(&mut State); 2] = [
        |state| state.setting.may_end_instances = false,
        |state| state.strike(Mishap::Outage(Outage::of(Service::Aws, seconds(10_000)))),
    ];
    for mode in [DrainMode::Required, DrainMode::BestEffort] {
        for refuse in refusals {
            let mut stack = Stack::running([("blue", spec(4))], vec![App::new("cart", 8)]).await;
            stack.settings.mode = Some(mode);

            let error = stack.up_and([("blue", spec(1))], has_evicted(1), refuse).await.unwrap_err();
            assert_mentions(&error, &["the shrink did not finish", "EKSNODES_DRAIN=Off"]);
            assert_eq!((stack.nodes("blue1").len(), stack.harm().await), (4, vec![]));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nor_after_a_kill_when_kubernetes_cannot_be_reached() {
    let mut stack = Stack::running([("blue", spec(4))], vec![App::new("cart", 8)]).await;
    stack.settings.mode = Some(DrainMode::BestEffort);
    let kill = |state: &mut State| state.strike(Mishap::Interruption(Interruption::Kill));
    stack.up_and([("blue", spec(1))], has_evicted(5), kill).await.unwrap_err();

    stack.world.state().strike(Mishap::Outage(Outage::of(Service::Kubernetes, seconds(1000))));
    assert_mentions(&stack.up([("blue", spec(1))]).await.unwrap_err(), &["an earlier run has moved pods"]);
    assert_eq!((stack.nodes("blue1").len(), stack.harm().await), (4, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_smaller_shrink_after_a_kill_opens_the_nodes_that_it_spares() {
    let stack = Stack::running([("blue", spec(4))], vec![App::new("cart", 8)]).await;
    stack.world.state().setting.pods_per_node = 3;
    let kill = |state: &mut State| state.strike(Mishap::Interruption(Interruption::Kill));
    stack.up_and([("blue", spec(1))], has_evicted(1), kill).await.unwrap_err();

    stack.up([("blue", spec(3))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;
}

#[tokio::test(start_paused = true)]
async fn a_shrink_to_nothing_waits_for_the_group_that_grows_and_is_never_the_last() {
    let stack = Stack::running([("blue", spec(2)), ("green", spec(0))], vec![web()]).await;
    stack.up([("blue", spec(0)), ("green", spec(2))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;

    let stack = Stack::running([("blue", spec(2))], vec![web()]).await;
    assert_mentions(&stack.up([("blue", spec(0))]).await.unwrap_err(), &["fits no node"]);
    assert_eq!((stack.nodes("blue1").len(), stack.harm().await), (2, vec![]));
}
