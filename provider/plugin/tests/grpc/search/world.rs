//! The stack, its twin and their AWS, and what a user would remember of them.

use std::collections::{BTreeMap, BTreeSet};

use eksnodes_sim::{Call, Effect, LaunchTemplate, NodeGroup, Status, seed};
use serde_json::{Value as Json, json};

use super::history::{Command, Edit, Start, Step, TwinCommand, Up};
use super::mishap::{Mishap, Place};
use super::refusals::{self, Refusal};
use super::{Verdict, convergence, safety};
use crate::harness::{Flags, Outcome, Stack, Stored, with};
use crate::released;

pub struct World {
    pub stack: Stack,
    pub program: Json,
    before_the_edit: Json,
    twin: Option<Stack>,
    /// The names of the groups and the ids of the templates that the twin's runs have made.
    twins: BTreeSet<String>,
    /// The stack's group when it was last seen. A successor keeps what the program leaves unset.
    pub kept: Option<NodeGroup>,
    /// A replaced group that still runs, and whose successor was made with no sight of it.
    pub unseen: Option<String>,
    pub is_autoscaled: bool,
    /// The programs of the runs that were killed since the last refresh. The state knows nothing of their work.
    pub killed: Vec<Json>,
    /// The leftovers that a warning or an error has named.
    pub named: BTreeSet<String>,
    /// The URN and the provider's id under which each of our groups was made, oldest first by number.
    pub births: BTreeMap<String, Birth>,
    changes: usize,
    pub transcript: String,
}

pub struct Birth {
    pub number: u64,
    pub urn: String,
    pub provider_id: String,
}

/// One stack's share of AWS.
#[derive(Debug, Default)]
pub struct Holdings {
    pub groups: Vec<NodeGroup>,
    pub templates: Vec<LaunchTemplate>,
}

/// One command, and what came of it.
pub struct Run {
    pub command: Command,
    pub mishap: Option<Mishap>,
    pub outcome: Outcome,
    pub calls: Vec<Call>,
    pub before: Holdings,
    pub after: Holdings,
    /// The name of the group that the state held before.
    pub held: Option<String>,
    pub condemned: Vec<String>,
    pub changes_provider: bool,
    pub changes_name: bool,
}

impl Holdings {
    pub fn group(&self, name: &str) -> Option<&NodeGroup> {
        self.groups.iter().find(|group| group.name == name)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.groups.iter().map(|it| it.name.clone()).chain(self.templates.iter().map(|it| it.id.clone()))
    }
}

impl Run {
    pub fn up(&self) -> Option<Up> {
        if let Command::Up(up) = self.command { Some(up) } else { None }
    }

    pub fn deleted(&self, group: Option<&str>) -> bool {
        let mut deletions =
            self.calls.iter().filter(|call| call.action == "DeleteNodegroup" && call.took_effect());
        deletions.any(|call| call.params["nodegroupName"].as_str() == group)
    }

    /// What stays on the screen.
    pub fn said(&self) -> String {
        format!("{}{}", self.outcome.warnings, self.outcome.error.as_deref().unwrap_or_default())
    }
}

pub fn is_healthy(group: &NodeGroup) -> bool {
    matches!(group.status, Status::Active | Status::Updating | Status::Degraded)
}

pub fn name_of(stored: &Stored) -> String {
    stored.id.split_once(':').unwrap().1.into()
}

/// No program of ours says any of this, and a successor keeps all of it.
fn twin_program() -> Json {
    json!({
        "operatingSystem": "Bottlerocket", "subnetIds": [seed::SUBNETS[2]], "instanceTypes": ["m6i.large"],
        "scalingConfig": {"minSize": 1, "maxSize": 3, "desiredSize": 1}, "enableIMDSv2": true,
    })
}

impl World {
    pub fn at(start: &Start) -> Self {
        let (mut stack, program) = match start.released {
            Some(name) => released::left_by("0.1.0", name),
            None => (Stack::new(), json!({})),
        };
        // The release's marks were made by an engine that sends the id.
        stack.sends_provider_id = start.sends_provider_id || start.released.is_some();
        stack.config =
            with(&stack.config, json!({"region": seed::REGION, "maxRetries": start.retries.to_string()}));
        // A wait that nothing ends becomes an error.
        stack.timeout = 90.0;
        let was_killed = start.released.is_some_and(|name| name.starts_with("pending"));
        let mut world = Self {
            transcript: format!("  {start:?}, {program}\n"),
            killed: Vec::from_iter(was_killed.then(|| program.clone())),
            before_the_edit: program.clone(),
            stack,
            program,
            twin: None,
            twins: BTreeSet::new(),
            kept: None,
            unseen: None,
            is_autoscaled: false,
            named: BTreeSet::new(),
            births: BTreeMap::new(),
            changes: 0,
        };
        let held = world.held();
        for group in world.ours().groups {
            world.note_birth(&group.name, u64::from(Some(&group.name) != held.as_ref()));
        }
        world.look();
        world
    }

    /// The steps, and then whatever a user would do to get the last program deployed.
    pub fn play(&mut self, steps: Vec<Step>) -> Verdict {
        steps.into_iter().try_for_each(|step| self.take(step))?;
        self.take(Step::Edit(vec![Edit("maxDisruption", "Outage".into())]))?;
        let flags = Flags { refresh: !self.is_retry(false), ..Flags::default() };
        let last = Command::Up(Up { flags, ..Up::default() });
        let run = self.announce(last)?;
        self.follow_the_ways_out(run)?;
        convergence::is_settled(self)
    }

    pub fn announce(&mut self, command: Command) -> Result<Run, String> {
        self.transcript += &format!("- {command}\n");
        self.run(command, None)
    }

    fn take(&mut self, step: Step) -> Verdict {
        self.transcript += &format!("- {step}\n");
        self.changes += 1;
        match step {
            Step::Edit(edits) => {
                self.before_the_edit = self.program.clone();
                edits.iter().for_each(|edit| edit.apply(&mut self.program));
            }
            Step::Undo => self.program = self.before_the_edit.clone(),
            Step::Run(command, mishap) => {
                let run = self.run(command, mishap)?;
                // For these the history's next edit is as good a way out, and it leaves more to go wrong.
                let is_plain = |error| {
                    matches!(Refusal::of(error), Some(Refusal::OverTheLimit | Refusal::NoSuchCluster))
                };
                if run.mishap.is_none()
                    && !(self.changes.is_multiple_of(2) && run.outcome.error.as_deref().is_some_and(is_plain))
                {
                    self.follow_the_ways_out(run)?;
                }
            }
            Step::Autoscale { nodes, leftovers_too } => self.autoscale(nodes, leftovers_too),
            Step::RenameStack => self.stack.rename_stack(&format!("stack-{}", self.changes)),
            Step::Alias => self.stack.alias(&format!("workers-{}", self.changes)),
            Step::NewProvider => self.change_provider(seed::REGION),
            Step::Twin(command) => self.run_twin(command)?,
        }
        Ok(())
    }

    fn change_provider(&mut self, region: &str) {
        let config = with(&self.stack.config, json!({"region": region}));
        self.stack.change_provider(&format!("provider-{}-{region}", self.changes), config);
    }

    fn autoscale(&mut self, nodes: i32, leftovers_too: bool) {
        self.stack.aws.settle();
        for group in self.ours().groups.iter().filter(|group| is_healthy(group)) {
            if leftovers_too || self.held().as_ref() == Some(&group.name) {
                let nodes = nodes.clamp(group.asg.size.min_size, group.asg.size.max_size);
                self.stack.aws.autoscale(&group.cluster, &group.name, nodes).unwrap();
            }
        }
        self.is_autoscaled = true;
        self.look();
    }

    fn run(&mut self, command: Command, mishap: Option<Mishap>) -> Result<Run, String> {
        let up = if let Command::Up(up) = command { up } else { Up::default() };
        self.stack.remediation = up.has_policy.then_some(|inputs| inputs["tags"]["policy"] = "on".into());
        self.stack.replace_on_changes = Vec::from_iter(up.replace_on_changes.map(String::from));
        self.stack.delete_before_replace = up.delete_before_replace.then_some(true);
        if up.has_region_typo {
            self.change_provider("us-west-1");
        }
        if up.previews_first {
            let preview = self.stack.up_with(&self.program, Flags { preview: true, ..up.flags });
            safety::keeps_secrets(&self.stack, &preview)?;
        }

        let aws = self.stack.aws.clone();
        // The simulator's time passes only with looks at a group, and Delete waits without any.
        if matches!(command, Command::Remove | Command::Destroy)
            && self.ours().groups.iter().any(|it| it.status == Status::Updating)
        {
            aws.settle();
        }
        aws.clear_journal();
        let (before, twins, held) = (self.ours(), self.twins(), self.held());
        let condemned = self.stack.condemned.iter().map(|old| name_of(&old.stored)).collect();
        let (changes_provider, changes_name) =
            (self.stack.is_changing_provider(), self.stack.is_changing_name());
        let plugins = self.stack.plugins_of_the_next_run();
        let mut work = || match command {
            Command::Up(up) => self.stack.up_with(&self.program, up.flags),
            Command::Refresh => self.stack.refresh(),
            Command::Remove => self.stack.remove(),
            Command::Destroy => self.stack.destroy(),
        };
        let (outcome, was_killed) = match &mishap {
            Some(mishap) => mishap.befall(&aws, &plugins, work),
            None => (work(), false),
        };
        let run = Run {
            command,
            mishap,
            outcome,
            calls: aws.journal(),
            before,
            after: self.ours(),
            held,
            condemned,
            changes_provider,
            changes_name,
        };
        self.record(&run);
        if was_killed {
            self.stack.restart_plugin();
        }
        // Like a kill, a Delete that fails has no way to tell the engine how far it got.
        let is_half_deleted =
            run.deleted(run.held.as_deref()) && self.held() == run.held && run.outcome.error.is_some();
        if was_killed || is_half_deleted {
            // No later `up` is sure to repeat a removal, or a replacement that the engine ordered.
            let is_repeatable = run.up().is_some() && !safety::is_the_engines_order(&run);
            let killed = if is_repeatable { self.program_as_run(up.has_policy) } else { Json::Null };
            self.killed.push(killed);
        }

        safety::loses_no_group(self, &run)?;
        safety::keeps_the_limit(self, &run)?;
        safety::leaves_alone(&twins, &self.twins(), &run.calls)?;
        safety::copies_nothing(&run.after)?;
        safety::keeps_secrets(&self.stack, &run.outcome)?;
        convergence::check(self, &run)?;

        if up.has_region_typo {
            self.change_provider(seed::REGION);
        }
        // Now and then the next command finds EKS still at work.
        if !self.changes.is_multiple_of(3) {
            aws.settle();
        }
        self.look();
        Ok(run)
    }

    fn run_twin(&mut self, command: TwinCommand) -> Verdict {
        let aws = self.stack.aws.clone();
        aws.settle();
        aws.clear_journal();
        self.look();
        let ours = self.ours();
        let twin = self.twin.get_or_insert_with(|| {
            let mut twin = Stack::on(aws.clone());
            (twin.urn, twin.provider_id) = (self.stack.urn.clone(), "the twin's provider".into());
            twin
        });
        let outcome = match command {
            TwinCommand::Up => twin.up(&twin_program()),
            TwinCommand::Replace => twin.replace(&twin_program()),
            TwinCommand::Destroy => twin.destroy(),
            TwinCommand::KilledUp => {
                let kill = Mishap::Kill(Place::First("CreateNodegroup"), Effect::StallReply);
                let (outcome, _) =
                    kill.befall(&aws, &twin.plugins_of_the_next_run(), || twin.up(&twin_program()));
                twin.restart_plugin();
                outcome
            }
        };
        self.transcript += &format!("    {:?} {}\n", outcome.op, outcome.error.unwrap_or_default());
        aws.settle();
        let known = BTreeSet::from_iter(ours.names());
        self.twins.extend(self.ours().names().filter(|name| !known.contains(name)).collect::<Vec<_>>());
        safety::leaves_alone(&ours, &self.ours(), &aws.journal())
    }

    /// Does as each refusal says, until the `up` succeeds.
    fn follow_the_ways_out(&mut self, mut run: Run) -> Verdict {
        for _ in 0..refusals::MOST_IN_A_ROW {
            let (Some(mut up), Some(error)) = (run.up(), &run.outcome.error) else { return Ok(()) };
            let after = |words: &str| {
                error.split(words).nth(1).unwrap_or_default().split(['.', ' ']).next().unwrap_or_default()
            };
            match Refusal::of(error).ok_or("5: a clean `up` failed")? {
                Refusal::OverTheLimit => self.edit("maxDisruption", after("set maxDisruption to ").into())?,
                Refusal::NoSuchCluster => up.has_region_typo = false,
                Refusal::NameIsStillHeld => {
                    let inputs = self.stack.resource.as_ref().unwrap().inputs.as_object().unwrap().clone();
                    let deployed =
                        Json::from_iter(inputs.into_iter().filter(|(name, _)| !name.starts_with("__")));
                    let edited = std::mem::replace(&mut self.program, deployed);
                    let finished = self.announce(Command::Up(Up::default()))?;
                    self.follow_the_ways_out(finished)?;
                    self.program = edited;
                }
                Refusal::NameIsHeld => {
                    let strays = convergence::in_the_way(self, &run);
                    up.delete_before_replace |= strays.is_empty();
                    strays.iter().for_each(|group| {
                        self.transcript += &refusals::delete_by_hand(&self.stack.aws, group)
                    });
                }
                Refusal::Ambiguous if up.flags.refresh || run.held.is_none() => {
                    let strays = convergence::in_the_way(self, &run);
                    strays.iter().for_each(|group| {
                        self.transcript += &refusals::delete_by_hand(&self.stack.aws, group)
                    });
                }
                Refusal::SuccessorIsBlind => {
                    let old = run
                        .after
                        .groups
                        .iter()
                        .find(|it| error.contains(&format!("kept node group demo:{}", it.name)))
                        .unwrap();
                    let size = old.asg.size;
                    let sizes = json!({"minSize": size.min_size, "maxSize": size.max_size, "desiredSize": size.desired_size});
                    let values = [("scalingConfig", sizes), ("operatingSystem", convergence::os(old).into())];
                    let asked = error.split("Set ").nth(1).unwrap().split(" to what").next().unwrap();
                    values
                        .into_iter()
                        .filter(|(input, _)| asked.contains(input))
                        .try_for_each(|(input, value)| self.edit(input, value))?;
                    self.edit("ignoreScalingChanges", Json::Null)?;
                    up = Up::default();
                }
                Refusal::MayBeRenamed => up = Up::default(),
                Refusal::WasStillPending => drop(self.announce(Command::Up(Up::default()))?),
                _ => up.flags.refresh = true,
            }
            run = self.announce(Command::Up(up))?;
        }
        Err("5: the ways out lead nowhere".into())
    }

    fn edit(&mut self, input: &'static str, value: Json) -> Verdict {
        self.take(Step::Edit(vec![Edit(input, value)]))
    }

    fn record(&mut self, run: &Run) {
        for call in run.calls.iter().filter(|call| call.action == "CreateNodegroup" && call.took_effect()) {
            self.note_birth(call.params["nodegroupName"].as_str().unwrap(), call.number + 1);
        }
        let shown = |call: &Call| match call.took_effect() {
            true => call.action.clone(),
            false => format!("{} ({})", call.action, call.error_code().unwrap_or("not carried out")),
        };
        let writes = Vec::from_iter(run.calls.iter().filter(|call| call.write).map(shown));
        let groups = Vec::from_iter(run.after.groups.iter().map(|group| {
            let place = if self.held().as_ref() == Some(&group.name) { " (in the state)" } else { "" };
            format!("{}{place} {:?} {} x{}", group.name, group.status, group.ami_type, group.nodes.len())
        }));
        self.transcript += &format!("    {:?}: {}\n", run.outcome.op, writes.join(", "));
        run.said().lines().for_each(|line| self.transcript += &format!("    | {line}\n"));
        self.transcript += &format!("    groups: {}\n", groups.join("; "));
    }

    fn note_birth(&mut self, name: &str, number: u64) {
        let (urn, provider_id) = (self.stack.urn.clone(), self.stack.provider_id.clone());
        self.births.insert(name.into(), Birth { number, urn, provider_id });
    }

    fn look(&mut self) {
        let group = self.held().and_then(|name| self.stack.aws.node_group(seed::CLUSTER, &name));
        if let Some(group) =
            group.filter(|group| !matches!(group.status, Status::Deleting | Status::DeleteFailed))
        {
            self.kept = Some(group);
        }
    }

    fn program_as_run(&self, has_policy: bool) -> Json {
        with(&self.program, json!({"maxDisruption": null, "policy": has_policy.then_some(true)}))
    }

    /// Whether every killed run had today's program. If not, it takes a refresh to learn what they did,
    /// since a deployment that finds no change calls no AWS.
    pub fn is_retry(&self, has_policy: bool) -> bool {
        self.killed.iter().all(|killed| *killed == self.program_as_run(has_policy))
    }

    /// The name of the group that the state holds.
    pub fn held(&self) -> Option<String> {
        self.stack.resource.as_ref().map(name_of)
    }

    pub fn ours(&self) -> Holdings {
        self.holdings(false)
    }

    pub fn twins(&self) -> Holdings {
        self.holdings(true)
    }

    fn holdings(&self, of_the_twin: bool) -> Holdings {
        let (mut groups, mut templates) = (self.stack.aws.node_groups(), self.stack.aws.launch_templates());
        groups.retain(|group| self.twins.contains(&group.name) == of_the_twin);
        templates.retain(|template| self.twins.contains(&template.id) == of_the_twin);
        Holdings { groups, templates }
    }
}
