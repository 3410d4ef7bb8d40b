//! The moves, and the history that a seed makes of them.

use std::fmt;

use eksnodes_sim::Effect;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::mishap::{Mishap, Place};
use crate::harness::{Flags, secret};

/// Every secret starts with this.
pub const SECRET: &str = "hunter";

pub struct History {
    pub start: Start,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Start {
    /// The name of what the last release left, unless the stack starts empty.
    pub released: Option<&'static str>,
    pub sends_provider_id: bool,
    pub retries: u32,
}

pub enum Step {
    Edit(Vec<Edit>),
    /// Back to the program before the last edit.
    Undo,
    Run(Command, Option<Mishap>),
    Autoscale {
        nodes: i32,
        leftovers_too: bool,
    },
    RenameStack,
    Alias,
    /// As a plugin upgrade brings.
    NewProvider,
    Twin(TwinCommand),
}

/// A dotted path into the program, and its new value. A `null` removes it.
pub struct Edit(pub &'static str, pub Json);

#[derive(Clone, Copy)]
pub enum Command {
    Up(Up),
    Refresh,
    Remove,
    Destroy,
}

#[derive(Clone, Copy, Default)]
pub struct Up {
    pub flags: Flags,
    pub previews_first: bool,
    /// A policy pack adds a tag.
    pub has_policy: bool,
    pub replace_on_changes: Option<&'static str>,
    pub delete_before_replace: bool,
    /// For this run only.
    pub has_region_typo: bool,
}

/// What a stack with the same URN, in another backend, does.
#[derive(Clone, Copy, Debug)]
pub enum TwinCommand {
    Up,
    KilledUp,
    Replace,
    Destroy,
}

const RELEASED: [&str; 7] = [
    "rolled",
    "rolled",
    "update-failed",
    "update-cancelled",
    "pending-creating",
    "pending-active",
    "pending-replacement",
];

pub fn percent(rng: &mut Rng, chance: u32) -> bool {
    rng.u32(0..100) < chance
}

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(0..options.len())].clone()
}

impl History {
    pub fn drawn(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let start = Start {
            released: percent(rng, 20).then(|| pick(rng, &RELEASED)),
            sends_provider_id: percent(rng, 85),
            retries: pick(rng, &[0, 0, 1]),
        };
        let mut steps = Vec::new();
        if start.released.is_none() {
            let mut edits = vec![Edit("scalingConfig", json!({"maxSize": 20}))];
            edits.extend(percent(rng, 65).then(|| Edit("enableIMDSv2", true.into())));
            edits.extend(percent(rng, 35).then(|| Edit("operatingSystem", "Bottlerocket".into())));
            edits.extend((0..rng.u32(0..4)).map(|_| edit(rng)));
            steps.push(Step::Edit(edits));
            steps.push(Step::Run(Command::Up(Up::default()), percent(rng, 25).then(|| Mishap::drawn(rng))));
        }
        if percent(rng, 50) {
            steps.push(autoscale(rng));
        }
        for _ in 0..rng.u32(3..=5) {
            // Without the provider's id, nothing that the engine sends tells a twin's first `up` from our `--replace`.
            let has_twin = start.sends_provider_id;
            steps.extend(aside(rng, has_twin));
            run(rng, &mut steps);
        }
        if percent(rng, 30) {
            steps.extend(second_thoughts(rng));
        }
        Self { start, steps }
    }
}

/// An addition that is killed halfway and then undone. Left to chance, that takes hundreds of histories.
fn second_thoughts(rng: &mut Rng) -> [Step; 3] {
    let additions = vec![Edit("labels.c", "1".into()), Edit("tags.c", "1".into()), edit(rng)];
    let kill = Mishap::Kill(Place::Write(rng.usize(1..=4)), Effect::StallReply);
    [Step::Edit(additions), Step::Run(Command::Up(Up::default()), Some(kill)), Step::Undo]
}

fn autoscale(rng: &mut Rng) -> Step {
    Step::Autoscale { nodes: pick(rng, &[1, 5, 7, 9]), leftovers_too: rng.bool() }
}

/// What happens between two commands.
fn aside(rng: &mut Rng, has_twin: bool) -> Option<Step> {
    use TwinCommand::{Destroy, KilledUp, Replace, Up};
    match rng.u32(0..100) {
        0..10 => Some(autoscale(rng)),
        10..19 => Some(Step::RenameStack),
        19..25 => Some(Step::Alias),
        25..31 => Some(Step::NewProvider),
        31..47 if has_twin => Some(Step::Twin(pick(rng, &[Up, Up, Up, KilledUp, Replace, Destroy]))),
        _ => None,
    }
}

fn run(rng: &mut Rng, steps: &mut Vec<Step>) {
    let mishap = percent(rng, 55).then(|| Mishap::drawn(rng));
    let command = match rng.u32(0..100) {
        0..10 => Command::Refresh,
        10..13 => Command::Remove,
        13..17 => Command::Destroy,
        _ => Command::Up(up(rng)),
    };
    let is_edited =
        matches!(command, Command::Up(up) if percent(rng, if up.flags.replace { 40 } else { 90 }));
    if is_edited {
        let mut edits = Vec::from_iter((0..rng.u32(1..=4)).map(|_| edit(rng)));
        if percent(rng, 30) {
            let limits = json!(["InPlace", "InPlace", "Roll", "Outage", "Outage", null]);
            edits.push(Edit("maxDisruption", pick(rng, limits.as_array().unwrap())));
        }
        steps.push(Step::Edit(edits));
    }
    let is_undone = is_edited && percent(rng, if mishap.is_some() { 40 } else { 15 });
    steps.push(Step::Run(command, mishap));
    steps.extend(is_undone.then_some(Step::Undo));
}

fn up(rng: &mut Rng) -> Up {
    Up {
        flags: Flags { preview: false, refresh: percent(rng, 20), replace: percent(rng, 18) },
        previews_first: percent(rng, 15),
        has_policy: percent(rng, 20),
        replace_on_changes: percent(rng, 10).then(|| pick(rng, &["labels", "diskSize", "*"])),
        delete_before_replace: percent(rng, 10),
        has_region_typo: percent(rng, 4),
    }
}

fn edit(rng: &mut Rng) -> Edit {
    let taint = |key: &str| json!({"key": key, "value": "1", "effect": "NO_SCHEDULE"});
    let (path, values) = match rng.u32(0..100) {
        0..14 => (pick(rng, &["labels.a", "labels.b"]), json!(["1", "2", null])),
        14..22 => ("labels.token", json!([secret(format!("{SECRET}1")), secret(format!("{SECRET}2")), null])),
        22..32 => ("taints", json!([[taint("a")], [taint("b")], [taint("a"), taint("b")], null])),
        32..43 => (pick(rng, &["tags.a", "tags.b"]), json!(["1", "2", null])),
        43..47 => ("suspendedProcesses", json!([["AZRebalance"], ["HealthCheck"], null])),
        47..56 => (
            "scalingConfig",
            json!([
                {"minSize": 0, "maxSize": 20}, {"minSize": 2, "maxSize": 30}, {"minSize": 1, "maxSize": 4}, null,
                {"minSize": 1, "maxSize": 20, "desiredSize": 3}, {"minSize": 1, "maxSize": 20, "desiredSize": 6},
            ]),
        ),
        56..58 => ("ignoreScalingChanges", json!([true, null])),
        58..71 => ("diskSize", json!([30, 40, 50, null])),
        71..74 => ("enableIMDSv2", json!([true, null])),
        74..85 => ("capacityType", json!(["SPOT", "SPOT", "ON_DEMAND", null])),
        85..94 => ("operatingSystem", json!(["Bottlerocket", "AL2023", null, null])),
        _ => ("nodeGroupName", json!(["fixed", "fixed", null])),
    };
    Edit(path, pick(rng, values.as_array().unwrap()))
}

impl Edit {
    pub fn apply(&self, program: &mut Json) {
        let (parent, key) = match self.0.split_once('.') {
            Some((map, key)) => (&mut program[map], key),
            None => (program, self.0),
        };
        parent[key] = self.1.clone();
        parent.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Edit(edits) => {
                let shown = |Edit(path, value): &Edit| match value["value"].as_str() {
                    Some(text) => format!("{path} = secret({text})"),
                    None => format!("{path} = {value}"),
                };
                write!(f, "edit {}", Vec::from_iter(edits.iter().map(shown)).join(", "))
            }
            Self::Undo => write!(f, "undo the edit"),
            Self::Run(command, None) => write!(f, "{command}"),
            Self::Run(command, Some(mishap)) => write!(f, "{command}, with {mishap}"),
            Self::Autoscale { nodes, leftovers_too } => {
                write!(
                    f,
                    "autoscale {} to {nodes}",
                    if *leftovers_too { "all our groups" } else { "the group" }
                )
            }
            Self::RenameStack => write!(f, "stack rename"),
            Self::Alias => write!(f, "rename the resource, with an alias"),
            Self::NewProvider => write!(f, "change to a provider with another id"),
            Self::Twin(command) => write!(f, "the twin: {command:?}"),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let up = match self {
            Self::Up(up) => up,
            Self::Refresh => return write!(f, "refresh"),
            Self::Remove => return write!(f, "up without the resource"),
            Self::Destroy => return write!(f, "destroy"),
        };
        let words = [
            (up.previews_first, "preview and "),
            (true, "up"),
            (up.flags.refresh, " --refresh"),
            (up.flags.replace, " --replace"),
            (up.has_policy, " --policy-pack"),
            (up.delete_before_replace, ", deleteBeforeReplace"),
            (up.has_region_typo, ", a typo in the region"),
        ];
        words.into_iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, word)| f.write_str(word))?;
        up.replace_on_changes.iter().try_for_each(|path| write!(f, ", replaceOnChanges {path}"))
    }
}
