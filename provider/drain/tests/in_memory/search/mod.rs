//! Seeded histories of replacements, removals and shrinks in the default mode, each held to five invariants.
//!
//! 1. No instance ends under a running pod, unless the cluster's last nodes are being deleted.
//! 2. No budget is broken, and a workload without one is never more than one pod short. No marked job is evicted.
//! 3. A green run leaves every moved workload back.
//! 4. Once the trouble has passed, one more run finishes, and leaves no mark of ours.
//! 5. If only the new nodes are at fault, a replacement that fails by itself leaves every workload as Ready as it was.
//!
//! A failure prints its seed, and `make test-search SEARCH=drain SEED=n` replays it with all that happened.

mod history;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;
use std::{env, thread};

use tokio::time::sleep;

use self::history::{History, JOB_SECONDS};
use crate::retreats::AT_ONCE;
use crate::stack::{Program, Stack};
use crate::world::{App, Kind, Limit, Mishap, Setting, State, seconds};

const HISTORIES_IN_CI: u64 = 400;
const HISTORIES: u64 = 20_000;

/// What the invariants go by.
struct Oracle {
    /// How many Ready pods each workload had.
    before: Vec<usize>,
    /// The workloads that are Ready on the new image for longer than the soak, and fail only then.
    fail_unseen: Vec<String>,
    /// The last nodes have gone, with their pods.
    is_excused: bool,
}

impl Oracle {
    fn of(state: &State, soak: Duration) -> Self {
        let is_unseen = |app: &&App| soak < seconds(60) && app.allergy.is_some_and(|it| it != AT_ONCE);
        let fail_unseen = state.apps.iter().filter(is_unseen).map(|app| app.name.clone()).collect();
        Self { before: state.apps.iter().map(|app| app.ready()).collect(), fail_unseen, is_excused: false }
    }

    /// An undone edit answers only for what it moves itself.
    fn undo(&mut self, state: &mut State) {
        for (app, before) in state.apps.iter_mut().zip(&mut self.before) {
            (app.has_moved, *before) = (false, app.steady().min(*before));
            if app.limit.is_none() {
                app.floor = app.floor.min(before.saturating_sub(1));
            }
        }
    }

    /// The manual excepts a pod that its own budget will not let go while it is not Ready.
    fn is_as_it_was(&self, state: &State, history: &History) -> Result<(), String> {
        let said = |words| state.diary.iter().any(|line| line.contains(words));
        let is_guarded =
            |app: &App| app.limit.is_some() && app.allergy.is_some() && said("holds back pods that");
        let only_replaces = history.original.iter().all(|(key, old)| {
            history.edited.get(key).is_some_and(|new| new.revision > old.revision || new.nodes >= old.nodes)
        });
        let mut apps =
            state.apps.iter().zip(&self.before).filter(|(app, _)| only_replaces && app.kind != Kind::Job);
        let short = apps.find(|(app, before)| app.ready() < **before && !is_guarded(app));
        short.map_or(Ok(()), |(app, before)| {
            Err(format!("5: {} is left with {} of {before} pods", app.name, app.ready()))
        })
    }

    async fn judge(
        &mut self,
        stack: &Stack,
        program: &Program,
        outcome: &Result<(), String>,
    ) -> Result<(), String> {
        let not_back = {
            let state = stack.world.state();
            let can_grow = state.setting.has_auto_mode || state.setting.has_karpenter_on_fargate;
            let is_deleting =
                state.messages.iter().any(|(_, _, said)| said.contains("no other node is left"));
            self.is_excused |= program.is_empty() && !can_grow && is_deleting;
            let short = state.apps.iter().zip(&self.before).find(|(app, before)| {
                let fails_late = self.fail_unseen.contains(&app.name);
                let is_exempt =
                    app.kind == Kind::Job || fails_late || (app.ignores_cordons() && app.floor == 0);
                app.has_moved && !is_exempt && app.ready() < app.replicas.min(**before)
            });
            short.map(|(app, before)| format!("{} has {} of {before} Ready pods", app.name, app.ready()))
        };
        sleep(seconds(6)).await;
        let state = stack.world.state();
        match (state.losses.first(), state.dips.first(), not_back.filter(|_| outcome.is_ok())) {
            _ if self.is_excused => Ok(()),
            (Some(pod), _, _) => Err(format!("1: an instance ended under {pod}")),
            (_, Some(dip), _) => Err(format!("2: {dip}")),
            (_, _, Some(short)) => Err(format!("3: the run was green, and {short}")),
            _ => Ok(()),
        }
    }
}

/// A cluster that is to have pods gets room for them, and only that.
fn let_the_trouble_pass(state: &mut State, program: &Program) {
    state.note("=== the trouble passes");
    state.mishaps.clear();
    state.end_outage();
    let has_auto_mode = state.setting.has_auto_mode || !program.is_empty();
    let Setting { has_autoscaler, has_karpenter_on_fargate, slow_calls, .. } = state.setting;
    state.setting = Setting {
        has_auto_mode,
        has_autoscaler,
        has_karpenter_on_fargate,
        slow_calls,
        prefers_empty_nodes: false,
        ..Setting::default()
    };
    state.machines.values_mut().for_each(|machine| (machine.is_sick, machine.is_protected) = (false, false));
    for app in &mut state.apps {
        (app.ailment, app.allergy, app.zone) = (None, None, None);
        app.finishes_after = app.finishes_after.and(Some(seconds(0)));
        app.pods.iter_mut().for_each(|pod| pod.is_broken = false);
        if matches!(app.limit, Some(Limit::MaxUnavailable(0) | Limit::MinAvailable(_))) {
            (app.limit, app.floor) =
                (Some(Limit::MaxUnavailable(1)), app.floor.min(app.replicas.saturating_sub(1)));
        }
    }
}

/// Whether nothing in the history gives a run any reason to fail, unless it is the new image.
fn is_mild(history: &History) -> bool {
    let History { setting, apps, runs, edited, odd_nodes, .. } = history;
    let is_brief = |mishap: &Mishap| matches!(mishap, Mishap::Outage(it) if it.lasts <= seconds(20) && it.of == crate::world::Service::Kubernetes);
    let is_sound = |app: &App| {
        (app.ailment.is_none() && app.zone.is_none() && app.broken == 0 && !app.tolerates_everything)
            && app.limit != Some(Limit::MaxUnavailable(0))
            && app.finishes_after.is_none_or(|time| time < seconds(JOB_SECONDS.into()))
    };
    (setting.pods_per_node == 110
        && setting.may_end_instances
        && !setting.new_nodes_are_sick
        && *odd_nodes > 4)
        && (history.parallel > 1 && edited.values().any(|spec| spec.nodes > 0))
        && apps.iter().all(is_sound)
        && runs[0].mishaps.iter().all(|(_, mishap)| is_brief(mishap))
}

async fn play(history: &History, stack: &mut Stack) -> Result<(), String> {
    let mut oracle = Oracle::of(&stack.world.state(), history.settings.soak());
    let (world, mut is_undone) = (stack.world.clone(), false);
    let mut program_of = |undoes: bool, oracle: &mut Oracle| {
        if undoes && !std::mem::replace(&mut is_undone, true) {
            oracle.undo(&mut world.state());
        }
        if undoes { &history.original } else { &history.edited }
    };
    for (number, run) in history.runs.iter().enumerate() {
        let program = program_of(run.undoes, &mut oracle);
        {
            let mut state = stack.world.state();
            let first = state.calls.len();
            state.mishaps = run.mishaps.iter().map(|(call, mishap)| (first + call, *mishap)).collect();
        }
        let outcome = stack.up(program.clone()).await;
        if let Some(error) = outcome.as_ref().err().filter(|_| number == 0 && is_mild(history)) {
            if history.apps.iter().all(|app| app.allergy.is_none()) {
                return Err(format!(
                    "4: the trouble passed within the run, which failed all the same: {error}"
                ));
            }
            oracle.is_as_it_was(&stack.world.state(), history)?;
        }
        oracle.judge(stack, program, &outcome).await?;
        sleep(run.pause).await;
    }

    let program = program_of(history.ends_undone, &mut oracle);
    let_the_trouble_pass(&mut stack.world.state(), program);
    // For the kubelets to notice.
    sleep(seconds(1)).await;
    // One Delete at a time cannot know that a group which takes no pods is to go too. The manual says so.
    if program.is_empty() {
        stack.parallel = usize::MAX;
    }
    let outcome = stack.up(program.clone()).await;
    oracle.judge(stack, program, &outcome).await?;
    outcome.map_err(|error| format!("4: the last run failed: {error}"))?;
    stack.marks().first().map_or(Ok(()), |marks| Err(format!("4: a mark is left on {marks}")))
}

/// The broken invariant, if any, and what happened.
fn run(seed: u64) -> (Result<(), String>, Stack) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let history = History::of(seed);
        let mut stack = Stack::new(seed, history.setting.clone(), history.original.clone()).await;
        (stack.settings, stack.batch, stack.parallel) = (history.settings, history.batch, history.parallel);
        {
            let state = &mut *stack.world.state();
            history.apps.iter().for_each(|app| state.deploy(app.clone(), &[]));
            for machine in state.machines.values_mut() {
                machine.is_protected = state.random.u32(0..history.odd_nodes) == 0;
                machine.has_foreign_cordon = state.random.u32(0..history.odd_nodes) == 0;
                machine.node.is_cordoned = machine.has_foreign_cordon;
            }
        }
        (play(&history, &mut stack).await, stack)
    })
}

fn search(seeds: Range<u64>) {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let share = |first| {
        let play = |seed| {
            let (verdict, stack) = run(seed);
            (seed, verdict, stack.evictions().len())
        };
        Vec::from_iter(seeds.clone().skip(first).step_by(threads).map(play))
    };
    let played = thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|first| scope.spawn(move || share(first))));
        Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().unwrap()))
    });
    let evictions: usize = played.iter().map(|(_, _, evictions)| evictions).sum();
    let failures = BTreeMap::from_iter(
        played.iter().filter_map(|(seed, verdict, _)| Some((seed, verdict.as_ref().err()?))),
    );
    println!(
        "{} histories made {evictions} evictions, and {} broke an invariant",
        played.len(),
        failures.len()
    );
    let told =
        failures.iter().take(30).map(|(seed, broken)| format!("seed {seed} broke invariant {broken}\n"));
    assert!(failures.is_empty(), "{}", String::from_iter(told));
    assert!(evictions > 2 * played.len(), "the histories hardly move a pod");
}

#[test]
fn some_hundreds_of_histories_keep_the_invariants() {
    search(0..HISTORIES_IN_CI);
}

#[test]
#[ignore = "`make test-search` runs it"]
fn many_histories_keep_the_invariants() {
    let number = |name| env::var(name).ok().and_then(|text| text.parse::<u64>().ok());
    match (number("EKSNODES_SEED"), number("EKSNODES_HISTORIES")) {
        (Some(seed), None) => {
            let (verdict, stack) = run(seed);
            println!("{:#?}\n{}", History::of(seed), stack.diary());
            assert_eq!(verdict, Ok(()));
        }
        (first, count) => search(first.unwrap_or(0)..first.unwrap_or(0) + count.unwrap_or(HISTORIES)),
    }
}
