//! How much a drain asks of the API server. These are counts on the virtual clock, and no timings.

use crate::moves::{has_said, ledger};
use crate::stack::{Stack, revised, spec};
use crate::world::{Ailment, App, Limit, Mishap, Outage, Service, State, seconds};

async fn objects_read(pods: usize, limit: Option<Limit>) -> usize {
    let app = |number| App {
        limit,
        time_to_start: seconds(1),
        time_to_stop: seconds(0),
        ..App::new(&format!("web-{number}"), 10)
    };
    let nodes = pods as i32 / 20;
    let stack = Stack::running([("blue", spec(nodes))], (0..pods / 10).map(app).collect()).await;
    stack.up([("blue", revised(nodes))]).await.unwrap();
    stack.assert_whole_and_unmarked().await;
    stack.world.state().objects_read
}

#[tokio::test(start_paused = true)]
async fn five_times_the_pods_take_less_than_seven_times_the_reading() {
    for limit in [Some(Limit::MaxUnavailable(1)), None] {
        let (few, many) = (objects_read(200, limit).await, objects_read(1000, limit).await);
        assert!(many < 7 * few, "{few} and {many} objects under {limit:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_drain_that_only_waits_makes_at_most_one_request_a_second() {
    let ailing = |ailment| App { ailment: Some(ailment), ..App::new("", 3) };
    let waits = [
        ledger(),
        App { time_to_stop: seconds(1000), ..App::new("", 3) },
        ailing(Ailment::NeverReady),
        ailing(Ailment::NeverReady).under(Limit::MaxUnavailable(1)),
        ailing(Ailment::Refused),
        ailing(Ailment::Guarded),
        ailing(Ailment::Stuck),
    ];
    let outage = Mishap::Outage(Outage::of(Service::Kubernetes, seconds(10_000)));
    for (wait, mishap) in waits.iter().map(|wait| (wait, None)).chain([(&waits[0], Some(outage))]) {
        for workloads in [1, 20] {
            let apps = (0..workloads).map(|number| App { name: format!("app-{number}"), ..wait.clone() });
            let stack = Stack::running([("blue", spec(3))], apps.collect()).await;
            let mut began = None;
            let is_over = |state: &mut State| {
                if began.is_none() && has_said("draining: ")(state) {
                    began = Some(state.clock() + seconds(100));
                    mishap.into_iter().for_each(|mishap| state.strike(mishap));
                }
                began.is_some_and(|time| state.clock() > time + seconds(400))
            };
            let kill =
                |state: &mut State| state.strike(Mishap::Interruption(crate::world::Interruption::Kill));
            stack.up_and([("blue", revised(3))], is_over, kill).await.unwrap_err();

            let calls = stack.world.state().calls.iter().filter(|(time, _)| Some(*time) > began).count();
            assert!(calls <= 400, "{calls} calls in 400 seconds, for {workloads} of {wait:?}");
        }
    }
}
