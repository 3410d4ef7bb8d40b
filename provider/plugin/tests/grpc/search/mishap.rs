//! What goes wrong in one command.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, thread};

use eksnodes_sim::{Effect, Fault, NODES_PATH, Operation, Simulator};
use fastrand::Rng;

use super::history::{percent, pick};
use crate::harness::{Outcome, Plugin};

#[derive(Clone)]
pub enum Mishap {
    Aws(Place, Effect),
    /// From then on, as when IAM lacks a permission.
    Denied(&'static str),
    /// EKS accepts the operation, and it fails.
    Fails(Operation),
    /// While the call is stalled in this way: before its effect, or after it.
    Cancel(Place, Effect),
    Kill(Place, Effect),
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Read(usize),
    Write(usize),
    First(&'static str),
}

/// Late in a run, where a count seldom lands.
const LATE_WRITES: [&str; 8] = [
    "UntagResource",
    "ec2:DeleteTags",
    "CreateNodegroup",
    "CreateOrUpdateTags",
    "UpdateNodegroupConfig",
    "UpdateNodegroupVersion",
    "DeleteNodegroup",
    "DeleteLaunchTemplate",
];

impl Mishap {
    pub fn drawn(rng: &mut Rng) -> Self {
        // Short runs are the commonest, so low counts are too.
        let mut count = |most| rng.usize(1..=most).min(rng.usize(1..=most));
        let (read, write) = (Place::Read(count(24)), Place::Write(count(8)));
        let write = if percent(rng, 30) { Place::First(pick(rng, &LATE_WRITES)) } else { write };
        let place = if percent(rng, 35) { read } else { write };
        let stall = pick(rng, &[Effect::Stall, Effect::StallReply]);
        let errors = [
            Effect::error("InternalFailure"),
            Effect::AccessDenied,
            Effect::Throttle,
            Effect::ThrottleAsBadRequest,
            Effect::LoseReply,
            Effect::LoseReply,
            Effect::CutShort,
            Effect::CutOff,
        ];
        match rng.u32(0..100) {
            0..26 => Self::Kill(place, stall),
            26..44 => Self::Cancel(place, stall),
            44..70 => Self::Aws(place, pick(rng, &errors)),
            70..78 => Self::Aws(if percent(rng, 75) { read } else { write }, Effect::Stale),
            78..86 => Self::Aws(read, Effect::Missing),
            86..91 => Self::Denied(pick(rng, &LATE_WRITES)),
            _ => {
                use Operation::{ConfigUpdate, Create, Delete, VersionUpdate};
                Self::Fails(pick(rng, &[Create, Create, VersionUpdate, VersionUpdate, ConfigUpdate, Delete]))
            }
        }
    }

    /// Runs `command` under this mishap. Also says whether it came to a kill, which ends `plugins`.
    pub fn befall(
        &self,
        aws: &Simulator,
        plugins: &[Arc<Plugin>],
        command: impl FnOnce() -> Outcome,
    ) -> (Outcome, bool) {
        let is_kill = matches!(self, Self::Kill(..));
        let interrupt =
            || plugins.iter().for_each(|plugin| if is_kill { plugin.kill() } else { plugin.cancel() });
        let (outcome, has_interrupted) = self.strike(aws, interrupt, command);
        (outcome, is_kill && has_interrupted)
    }

    /// The same, with `interrupt` in place of Ctrl-C or the kill. Also says whether it came to that.
    pub fn strike(
        &self,
        aws: &Simulator,
        interrupt: impl FnOnce() + Send,
        command: impl FnOnce() -> Outcome,
    ) -> (Outcome, bool) {
        match self {
            Self::Aws(place, effect) | Self::Cancel(place, effect) | Self::Kill(place, effect) => {
                aws.inject(match *place {
                    Place::Read(n) => Fault::on_read(n, effect.clone()),
                    Place::Write(n) => Fault::on_write(n, effect.clone()),
                    Place::First(action) => Fault::on(action, effect.clone()),
                })
            }
            Self::Denied(action) => aws.inject(Fault::on(*action, Effect::AccessDenied).always()),
            Self::Fails(Operation::Create) => aws.fail_next(Operation::Create, "NodeCreationFailure"),
            Self::Fails(Operation::Delete) => {
                aws.fail_next(Operation::Delete, "Ec2SecurityGroupDeletionFailure")
            }
            Self::Fails(update) => aws.fail_next(*update, "PodEvictionFailure"),
        }
        let (running, ended) = mpsc::channel::<()>();
        let interrupt = move || {
            while !aws.wait_for_stall(Duration::ZERO) {
                if ended.recv_timeout(Duration::from_millis(15)) != Err(RecvTimeoutError::Timeout) {
                    return false;
                }
            }
            interrupt();
            true
        };
        let result = thread::scope(|scope| {
            let watcher = matches!(self, Self::Cancel(..) | Self::Kill(..)).then(|| scope.spawn(interrupt));
            let outcome = command();
            drop(running);
            (outcome, watcher.is_some_and(|watcher| watcher.join().unwrap()))
        });
        // The simulator has one thread. Once it has answered, it has dealt with what came before: first
        // the callers that hung up, and then the calls that were released.
        let catch_up = || {
            drop(
                ureq::get(format!("{}{NODES_PATH}", aws.endpoint()))
                    .config()
                    .proxy(None)
                    .build()
                    .call()
                    .unwrap(),
            )
        };
        let has_stalled = aws.wait_for_stall(Duration::ZERO);
        has_stalled.then(catch_up);
        aws.clear_faults();
        has_stalled.then(catch_up);
        result
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let when = |stall: &Effect| if *stall == Effect::Stall { "before" } else { "after" };
        match self {
            Self::Aws(place, effect) => write!(f, "{effect:?} at {place:?}"),
            Self::Denied(action) => write!(f, "{action} denied"),
            Self::Fails(operation) => write!(f, "a {operation:?} that fails"),
            Self::Cancel(place, stall) => write!(f, "Ctrl-C {} {place:?}", when(stall)),
            Self::Kill(place, stall) => write!(f, "a kill {} {place:?}", when(stall)),
        }
    }
}
