//! The moves on a set, and the history that a seed makes of them.

use std::fmt;

use eksnodes_sim::{Effect, Operation, seed};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::harness::SetFlags;
use crate::search::history::{percent, pick};
use crate::search::mishap::{Mishap, Place};

pub struct History {
    pub drains: bool,
    /// The most groups that the cluster may have.
    pub quota: usize,
    pub program: Program,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub first: &'static [&'static str],
    pub max_concurrent: Option<usize>,
    /// Then every replacement deletes first.
    pub has_fixed_names: bool,
    pub is_blue_green: bool,
    /// By the group's key.
    pub groups: Vec<(&'static str, Settings)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub disk_size: u32,
    pub is_spot: bool,
    pub nodes: usize,
    pub zones: usize,
}

pub enum Step {
    /// Of the groups with these keys.
    Edit(Edit, &'static [&'static str]),
    Rollout(&'static [&'static str], Option<usize>),
    /// Back to the program before the last edit.
    Undo,
    /// As a new version of the default provider is.
    NewProvider,
    Up(SetFlags, Option<Trouble>),
    Destroy(SetFlags),
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Roll,
    Replace,
    Shrink,
    Remove,
}

pub enum Trouble {
    Mishap(Mishap),
    /// The budget of this member's workload allows no eviction.
    Blocked(&'static str),
    /// This member's workload fails on every new node, or only `flaps` there.
    BadNodes {
        member: &'static str,
        flaps: bool,
    },
    /// A job on its node asks to finish, and does not.
    Job(&'static str),
    /// Some other resource fails while this write is under way. The engine drops its steps, and sends no Cancel.
    UnrelatedFailure(Place),
}

pub const ALL: &[&str] = &["canary", "data", "web", "jobs"];
pub const REST: &[&str] = &["data", "web", "jobs"];

fn rollout(rng: &mut Rng) -> (&'static [&'static str], Option<usize>) {
    let first: [&[&str]; 5] = [&["canary"], &["canary"], &["canary"], &["canary", "web"], &[]];
    (pick(rng, &first), pick(rng, &[Some(1), Some(1), Some(2), None]))
}

impl History {
    pub fn drawn(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let ((first, max_concurrent), has_fixed_names) = (rollout(rng), percent(rng, 12));
        let settings = Settings { disk_size: 30, is_spot: false, nodes: 2, zones: 0 };
        let mut groups = vec![("canary", settings), ("web", settings)];
        groups.push(("data", Settings { zones: if has_fixed_names { 0 } else { 2 }, nodes: 1, ..settings }));
        groups.extend(percent(rng, 25).then_some(("jobs", settings)));

        let mut steps = Vec::new();
        for _ in 0..rng.u32(1..=3) {
            steps.extend(percent(rng, 25).then_some(Step::NewProvider));
            if percent(rng, 8) {
                let (first, max_concurrent) = rollout(rng);
                steps.push(Step::Rollout(first, max_concurrent));
            }
            let edits = Vec::from_iter((0..pick(rng, &[0, 1, 1, 1, 2])).map(|_| edit(rng)));
            let flags =
                SetFlags { replace: edits.is_empty() && !has_fixed_names && percent(rng, 50), ..flags(rng) };
            let trouble = percent(rng, 60).then(|| trouble(rng, &edits));
            let is_undone = !edits.is_empty() && trouble.is_some() && percent(rng, 25);
            steps.extend(
                edits.into_iter().chain([Step::Up(flags, trouble)]).chain(is_undone.then_some(Step::Undo)),
            );
        }
        steps.extend(percent(rng, 10).then(|| Step::Destroy(SetFlags { parallel: 16, ..flags(rng) })));
        let is_blue_green = !has_fixed_names && percent(rng, 25);
        let program = Program { first, max_concurrent, has_fixed_names, is_blue_green, groups };
        Self { drains: percent(rng, 60), quota: if percent(rng, 8) { 7 } else { 30 }, program, steps }
    }
}

fn edit(rng: &mut Rng) -> Step {
    use Edit::{Remove, Replace, Roll, Shrink};
    let scopes: [&[&str]; 6] = [ALL, ALL, ALL, REST, &["canary"], &["data"]];
    match pick(rng, &[Roll, Roll, Roll, Replace, Replace, Replace, Replace, Shrink, Remove]) {
        Remove => Step::Edit(Remove, &["data", "jobs"]),
        other => Step::Edit(other, pick(rng, &scopes)),
    }
}

fn flags(rng: &mut Rng) -> SetFlags {
    SetFlags {
        refresh: percent(rng, 15),
        parallel: pick(rng, &[1, 2, 8, 8, 8]),
        continue_on_error: percent(rng, 15),
        seed: rng.u64(..),
        ..SetFlags::default()
    }
}

fn trouble(rng: &mut Rng, edits: &[Step]) -> Trouble {
    // Most troubles miss most edits, so some are aimed.
    match edits.first().filter(|_| percent(rng, 40)) {
        Some(Step::Edit(Edit::Replace, _)) => return Trouble::Blocked("canary"),
        Some(Step::Edit(Edit::Roll, _)) => {
            return Trouble::Mishap(Mishap::Cancel(
                Place::First("UpdateNodegroupVersion"),
                Effect::StallReply,
            ));
        }
        _ => {}
    }
    let member = pick(rng, &["canary", "web", "data-us-west-2a"]);
    let first = Place::First(pick(
        rng,
        &["UpdateNodegroupVersion", "DeleteNodegroup", "CreateNodegroup", "UntagResource"],
    ));
    let place = if rng.bool() { first } else { Place::Write(rng.usize(1..=24)) };
    match rng.u32(0..135) {
        0..15 => Trouble::Blocked(member),
        100..125 => Trouble::BadNodes { member, flaps: percent(rng, 30) },
        125.. => Trouble::Job(member),
        15..35 => Trouble::UnrelatedFailure(place),
        35..55 => Trouble::Mishap(Mishap::Cancel(place, Effect::StallReply)),
        55..70 => Trouble::Mishap(Mishap::Kill(place, Effect::StallReply)),
        70..80 => Trouble::Mishap(Mishap::Fails(pick(
            rng,
            &[Operation::Create, Operation::VersionUpdate, Operation::Delete],
        ))),
        _ => Trouble::Mishap(Mishap::drawn(rng)),
    }
}

impl Program {
    pub fn apply(&mut self, edit: Edit, keys: &[&str]) {
        self.groups.retain_mut(|(key, settings)| {
            match edit {
                _ if !keys.contains(key) => {}
                Edit::Roll => settings.disk_size += 10,
                Edit::Replace => settings.is_spot ^= true,
                Edit::Shrink => settings.nodes = 1,
                Edit::Remove => return false,
            }
            true
        });
    }

    /// By the member's key.
    pub fn members(&self) -> Vec<(String, Settings)> {
        let of = |(key, settings): &(&str, Settings)| match settings.zones {
            0 => vec![(key.to_string(), *settings)],
            zones => {
                Vec::from_iter(seed::ZONES[..zones].iter().map(|zone| (format!("{key}-{zone}"), *settings)))
            }
        };
        self.groups.iter().flat_map(of).collect()
    }

    pub fn inputs(&self) -> Json {
        let group = |(key, settings): &(&'static str, Settings)| {
            let inputs = json!({
                "diskSize": settings.disk_size, "capacityType": if settings.is_spot { "SPOT" } else { "ON_DEMAND" },
                "scalingConfig": {"minSize": 1, "maxSize": 2, "desiredSize": settings.nodes},
                "zones": seed::ZONES[..settings.zones],
                "nodeGroupName": if self.has_fixed_names { format!("set-{key}-fixed") } else { String::new() },
            });
            (*key, inputs)
        };
        let drain = json!({"stallTimeoutSeconds": 3, "soakSeconds": 0, "jobTimeoutSeconds": 1});
        let strategy = if self.is_blue_green { "BlueGreen" } else { "Rolling" };
        let defaults = json!({"enableIMDSv2": true, "maxDisruption": "Outage", "drain": drain, "rollStrategy": strategy});
        let mut inputs =
            crate::harness::construct::inputs(defaults, Json::from_iter(self.groups.iter().map(group)));
        inputs["rollout"] = crate::harness::with(
            &json!({}),
            json!({"first": self.first, "maxConcurrent": self.max_concurrent}),
        );
        inputs
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (flags, trouble) = match self {
            Self::Edit(edit, keys) => return write!(f, "edit: {edit:?} {keys:?}"),
            Self::Rollout(first, most) => return write!(f, "edit: first {first:?}, maxConcurrent {most:?}"),
            Self::Undo => return write!(f, "undo the edit"),
            Self::NewProvider => return write!(f, "upgrade the plugin"),
            Self::Destroy(_) => return write!(f, "destroy"),
            Self::Up(flags, trouble) => (flags, trouble),
        };
        write!(f, "up --parallel {}", flags.parallel)?;
        let words = [
            (flags.refresh, " --refresh"),
            (flags.replace, " --replace '**'"),
            (flags.continue_on_error, " --continue-on-error"),
            (flags.targets.is_some(), " --target"),
        ];
        words.into_iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, word)| f.write_str(word))?;
        match trouble {
            None => Ok(()),
            Some(Trouble::Mishap(mishap)) => write!(f, ", with {mishap}"),
            Some(Trouble::Blocked(member)) => write!(f, ", with a budget that blocks {member}"),
            Some(Trouble::BadNodes { member, flaps }) => {
                write!(f, ", with {member} sick on new nodes, flapping: {flaps}")
            }
            Some(Trouble::Job(member)) => write!(f, ", with a job on {member} that asks to finish"),
            Some(Trouble::UnrelatedFailure(place)) => write!(f, ", and another resource fails at {place:?}"),
        }
    }
}
