//! What comes before and after a roll by EKS.

use eksnodes_drain::Level;
use eksnodes_model::inputs::DrainMode;

use crate::jobs::runner;
use crate::moves::{has_said, web};
use crate::retreats::{AT_ONCE, allergic};
use crate::stack::{Stack, assert_mentions, spec};
use crate::world::{Allergy, App, Mishap, Outage, Service, seconds};

async fn before_a_bad_image(apps: Vec<App>) -> Stack {
    let stack = Stack::running([("blue", spec(2))], apps).await;
    stack.world.state().setting.is_every_new_image_bad = true;
    stack
}

#[tokio::test(start_paused = true)]
async fn a_roll_is_done_when_its_workloads_have_stayed_back() {
    let stack =
        before_a_bad_image(vec![web(), App { broken: 1, allergy: Some(AT_ONCE), ..App::new("mail", 1) }])
            .await;
    stack.roll("blue1").await.unwrap();
    assert!(has_said("soaking: 1 moved workload must stay back for 1m00s")(&mut stack.world.state()));
    assert_eq!(stack.marks(), [""; 0]);

    let empty = before_a_bad_image(vec![]).await;
    empty.roll("blue1").await.unwrap();
    assert_eq!(empty.world.state().messages, []);
}

#[tokio::test(start_paused = true)]
async fn it_fails_if_one_crashes_or_flaps_and_under_best_effort_warns() {
    let flaps = Allergy::Flaps(seconds(50), seconds(1) / 5);
    for (allergy, cause) in
        [(AT_ONCE, "shop/web has 0 of 3 pods Ready, and"), (flaps, "shop/web has not stayed back")]
    {
        let stack = before_a_bad_image(vec![allergic(allergy, web())]).await;
        assert_mentions(
            &stack.roll("blue1").await.unwrap_err(),
            &["the nodes were rolled", cause, "Roll back."],
        );

        let mut stack = before_a_bad_image(vec![allergic(allergy, web())]).await;
        stack.settings.mode = Some(DrainMode::BestEffort);
        stack.roll("blue1").await.unwrap();
        assert_mentions(&stack.warnings(), &[cause, "the roll counts as done"]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_does_not_begin_while_a_job_asks_to_finish() {
    let stack = before_a_bad_image(vec![runner(5000)]).await;
    let old = stack.nodes("blue1");
    assert_mentions(&stack.roll("blue1").await.unwrap_err(), &["has not begun", "shop/runner-", "BlueGreen"]);
    assert_eq!(stack.nodes("blue1"), old);

    stack.roll("blue1").await.unwrap();
    assert_eq!(stack.harm().await, [""; 0]);
    assert_mentions(
        &stack.world.state().said(Level::Status).concat(),
        &["for up to 59 more minutes", "BlueGreen"],
    );
}

#[tokio::test(start_paused = true)]
async fn without_kubernetes_it_goes_ahead_with_a_warning_but_a_brief_outage_is_sat_out() {
    for (outage, is_checked) in [(20, true), (10_000, false)] {
        let stack = before_a_bad_image(vec![allergic(AT_ONCE, web())]).await;
        stack.world.state().strike(Mishap::Outage(Outage::of(Service::Kubernetes, seconds(outage))));
        assert_eq!(stack.roll("blue1").await.is_err(), is_checked);
        assert_eq!(stack.warnings().contains("were not checked"), !is_checked);
    }
}
