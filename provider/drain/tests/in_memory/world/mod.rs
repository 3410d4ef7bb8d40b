//! A cluster in memory: its groups, nodes and pods, and what happens to them as time passes.
//!
//! It uses the model's types as plain data, and none of its logic.

mod apps;
mod backend;
mod groups;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use eksnodes_drain::Level;
use tokio::sync::watch;
use tokio::time::Instant;

pub use self::apps::{Ailment, Allergy, App, Kind, Limit};
pub use self::backend::{Client, Mishap, Outage, Service};
pub use self::groups::{EXCLUDED, Group, Machine, NO_SCALE_DOWN, ZONES};

const EPOCH: Duration = Duration::from_secs(1_800_000_000);
const TICK: Duration = Duration::from_millis(200);

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

/// What ends a run from outside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruption {
    CtrlC,
    Kill,
}

pub struct State {
    pub random: fastrand::Rng,
    started: Instant,
    pub now: Duration,
    serial: usize,
    pub groups: BTreeMap<String, Group>,
    /// By name, which is also the instance's id.
    pub machines: BTreeMap<String, Machine>,
    pub apps: Vec<App>,
    pub setting: Setting,

    /// Each strikes at the call with this number.
    pub mishaps: BTreeMap<usize, Mishap>,
    outage: Option<(Outage, Duration)>,
    pub interruption: watch::Sender<Option<Interruption>>,

    /// When each call was made, and to what.
    pub calls: Vec<(Duration, Service)>,
    pub objects_read: usize,
    pub evictions: Vec<String>,
    pub messages: Vec<(Duration, Level, String)>,
    /// When each group's drain last listed its nodes.
    last_looks: BTreeMap<String, Duration>,
    /// The pods that were running when their instance ended, and each fall of a workload below its floor.
    pub losses: Vec<String>,
    pub dips: Vec<String>,
    /// What has happened, for the reader of a failure.
    pub diary: Vec<String>,
}

/// How the cluster is set up, and what is wrong with it.
#[derive(Clone, Debug)]
pub struct Setting {
    pub pods_per_node: usize,
    pub has_autoscaler: bool,
    pub has_auto_mode: bool,
    pub has_karpenter_on_fargate: bool,
    /// The released ClusterRole may not.
    pub may_read_controllers: bool,
    pub may_end_instances: bool,
    pub forbids_labels: bool,
    pub new_nodes_are_sick: bool,
    /// Otherwise only that of a second revision is.
    pub is_every_new_image_bad: bool,
    /// The scheduler likes an empty node, and so sends a pod that tolerates cordons to a drained one.
    pub prefers_empty_nodes: bool,
    pub time_to_join: Duration,
    pub time_to_unmount: Duration,
    /// One call in this many takes over a second.
    pub slow_calls: Option<u32>,
}

impl Default for Setting {
    fn default() -> Self {
        Self {
            pods_per_node: 110,
            has_autoscaler: false,
            has_auto_mode: false,
            has_karpenter_on_fargate: false,
            may_read_controllers: true,
            may_end_instances: true,
            forbids_labels: false,
            new_nodes_are_sick: false,
            is_every_new_image_bad: false,
            prefers_empty_nodes: true,
            time_to_join: seconds(20),
            time_to_unmount: seconds(4),
            slow_calls: None,
        }
    }
}

impl World {
    pub fn new(seed: u64, setting: Setting) -> Self {
        let (groups, machines, apps, mishaps, calls, evictions) = Default::default();
        let (messages, last_looks, losses, dips, diary) = Default::default();
        Self(Arc::new(Mutex::new(State {
            random: fastrand::Rng::with_seed(seed),
            started: Instant::now(),
            now: EPOCH,
            serial: 0,
            groups,
            machines,
            apps,
            setting,
            mishaps,
            outage: None,
            interruption: watch::Sender::new(None),
            calls,
            objects_read: 0,
            evictions,
            messages,
            last_looks,
            losses,
            dips,
            diary,
        })))
    }

    /// As it is by now.
    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap();
        while state.now + TICK <= state.clock() {
            state.now += TICK;
            state.tend_groups();
            state.tend_apps();
        }
        state
    }
}

impl State {
    pub fn clock(&self) -> Duration {
        EPOCH + self.started.elapsed()
    }

    fn draw_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    pub fn note(&mut self, event: impl std::fmt::Display) {
        self.diary.push(format!("{:7.2} {event}", (self.clock() - EPOCH).as_secs_f64()));
    }

    pub fn said(&self, level: Level) -> Vec<&str> {
        self.messages.iter().filter(|it| it.1 == level).map(|(_, _, text)| text.as_str()).collect()
    }
}
