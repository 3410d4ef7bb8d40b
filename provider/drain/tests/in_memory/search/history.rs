//! What a seed stands for: a cluster, an edit, and what goes wrong. To a drain, blue-green is a replacement like any
//! other, and here every replacement brings the image that some workloads fail on.

use std::time::Duration;

use eksnodes_model::inputs::Drain;
use fastrand::Rng;

use crate::stack::{Program, Spec};
use crate::world::{
    Ailment, Allergy, App, Interruption, Kind, Limit, Mishap, Outage, Service, Setting, ZONES, seconds,
};

/// Long enough for the slowest pod, and for the lock of a drain that was killed.
const STALL_SECONDS: u32 = 120;
pub const JOB_SECONDS: u32 = 300;

#[derive(Debug)]
pub struct History {
    pub setting: Setting,
    pub settings: Drain,
    pub batch: usize,
    pub parallel: usize,
    pub original: Program,
    pub apps: Vec<App>,
    /// One node in this many is protected from scale-in, and as many have somebody else's cordon.
    pub odd_nodes: u32,
    pub edited: Program,
    /// The runs while the trouble lasts.
    pub runs: Vec<Run>,
    /// Whether the last run, once the trouble has passed, undoes the edit.
    pub ends_undone: bool,
}

#[derive(Debug)]
pub struct Run {
    pub undoes: bool,
    /// Each with the number of the call that it strikes.
    pub mishaps: Vec<(usize, Mishap)>,
    pub pause: Duration,
}

fn one_in(random: &mut Rng, odds: u32) -> bool {
    random.u32(0..odds) == 0
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(0..choices.len())]
}

impl History {
    pub fn of(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let resources = &["blue", "green", "red"][..random.usize(1..=3)];
        let mut original = Program::from_iter(resources.iter().map(|resource| (*resource, spec(random, 1))));
        original.entry("blue").and_modify(|blue| blue.nodes = blue.nodes.max(1));
        let apps = Vec::from_iter((0..random.usize(1..=5)).map(|number| app(random, number)));
        let run = |random: &mut Rng, undoes| Run {
            undoes,
            mishaps: (0..pick(random, &[0, 1, 1, 1, 2])).map(|_| mishap(random, apps.len())).collect(),
            pause: seconds(pick(random, &[3, 4, 10, 200])),
        };
        let mut runs = vec![run(random, false)];
        if random.bool() {
            let undoes = one_in(random, 3);
            runs.push(run(random, undoes));
        }
        Self {
            setting: setting(random),
            settings: Drain {
                fail_preview_on: None,
                mode: None,
                stall_timeout_seconds: Some(STALL_SECONDS),
                soak_seconds: pick(random, &[None, Some(0), Some(5)]),
                job_timeout_seconds: Some(JOB_SECONDS),
            },
            batch: pick(random, &[1, 1, 2, 4]),
            parallel: pick(random, &[1, 8, 8, 8]),
            odd_nodes: pick(random, &[4, 1000, 1000]),
            edited: edit(random, &original),
            ends_undone: runs.last().unwrap().undoes || one_in(random, 3),
            original,
            apps,
            runs,
        }
    }
}

fn setting(random: &mut Rng) -> Setting {
    Setting {
        pods_per_node: pick(random, &[4, 8, 110, 110]),
        has_autoscaler: one_in(random, 3),
        has_auto_mode: one_in(random, 6),
        has_karpenter_on_fargate: one_in(random, 12),
        may_read_controllers: !one_in(random, 4),
        may_end_instances: !one_in(random, 12),
        forbids_labels: one_in(random, 10),
        new_nodes_are_sick: one_in(random, 15),
        slow_calls: pick(random, &[None, Some(30)]),
        ..Setting::default()
    }
}

fn spec(random: &mut Rng, revision: u32) -> Spec {
    let zones = pick(random, &[&ZONES[..], &ZONES[..], &ZONES[..2], &ZONES[1..], &ZONES[..1]]);
    Spec { revision, nodes: random.i32(0..=4), zones: zones.into() }
}

fn edit(random: &mut Rng, original: &Program) -> Program {
    if one_in(random, 8) {
        return Program::new();
    }
    let edit = |(resource, old): (&&'static str, &Spec)| {
        let new = match random.u32(0..8) {
            0 => return None,
            1..=3 => spec(random, 2),
            4..=6 => Spec { nodes: random.i32(0..=old.nodes), ..old.clone() },
            _ => Spec { nodes: old.nodes + 2, ..old.clone() },
        };
        Some((*resource, new))
    };
    original.iter().filter_map(edit).collect()
}

fn app(random: &mut Rng, number: usize) -> App {
    let replicas = random.usize(1..=4);
    let mut app = App::new(["web", "db", "cart", "dns", "mail"][number], replicas);
    app.kind =
        pick(random, &[Kind::Deployment, Kind::Deployment, Kind::Deployment, Kind::StatefulSet, Kind::Job]);
    let limits = [Limit::MaxUnavailable(1), Limit::MaxUnavailable(2), Limit::MinAvailable(replicas - 1)];
    app.limit = match random.u32(0..20) {
        0 => Some(Limit::MaxUnavailable(0)),
        1..=8 => Some(pick(random, &limits)),
        _ => None,
    };
    app.time_to_start = seconds(pick(random, &[0, 2, 10, 45]));
    app.time_to_stop = seconds(pick(random, &[0, 1, 5, 30]));
    app.zone = (app.kind == Kind::StatefulSet && random.bool()).then(|| pick(random, &ZONES[..2]));
    (app.tolerates_everything, app.is_critical) = (one_in(random, 12), one_in(random, 6));
    let ailments = [Ailment::Refused, Ailment::NeverReady, Ailment::Guarded, Ailment::Stuck, Ailment::Pinned];
    app.ailment = one_in(random, 6).then(|| pick(random, &ailments));
    let allergies = [
        Allergy::Crashes(seconds(0)),
        Allergy::Crashes(seconds(0)),
        Allergy::Crashes(seconds(20)),
        Allergy::Flaps(seconds(15), seconds(10)),
        Allergy::Flaps(seconds(15), seconds(1) / 5),
    ];
    app.allergy = one_in(random, 7).then(|| pick(random, &allergies));
    app.asks_to_stay = one_in(random, if app.kind == Kind::Job { 2 } else { 10 });
    let is_marked_job = app.kind == Kind::Job && app.asks_to_stay;
    app.finishes_after = is_marked_job.then(|| seconds(pick(random, &[100, 250, 100_000])));
    app.broken = usize::from(one_in(random, 12));
    app
}

fn mishap(random: &mut Rng, apps: usize) -> (usize, Mishap) {
    let mishap = match random.u32(0..10) {
        0..=3 => Mishap::Outage(Outage {
            of: pick(random, &[Service::Kubernetes, Service::Kubernetes, Service::Aws]),
            lasts: seconds(pick(random, &[1, 3, 3, 20, 1000])),
            loses_answers: one_in(random, 3),
            retry_after: seconds(pick(random, &[0, 0, 5])),
        }),
        4..=5 => Mishap::Interruption(Interruption::Kill),
        6..=7 => Mishap::Interruption(Interruption::CtrlC),
        8 => Mishap::BudgetDeleted(random.usize(0..apps)),
        _ => Mishap::ScaledDown(random.usize(0..apps)),
    };
    let calls = pick(random, &[6, 40, 150, 400]);
    (random.usize(0..calls), mishap)
}
