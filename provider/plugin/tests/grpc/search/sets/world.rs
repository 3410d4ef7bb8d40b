//! The stack, its AWS and its pods.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use eksnodes_sim::{Effect, Node, NodeGroup, Options, Pace, Simulator};

use super::history::{History, Program, Settings, Step, Trouble};
use super::turns::{self, Act, member_of};
use crate::harness::kubernetes::Kubernetes;
use crate::harness::{Outcome, SetFlags, SetStack};
use crate::search::mishap::Mishap;
use crate::search::refusals::{self, Refusal};
use crate::search::world::{is_healthy, name_of};
use crate::search::{Verdict, require};

/// Far beyond any run here. It only keeps a call that never returns from hanging the search.
const FOR_EVER: Duration = Duration::from_secs(300);

pub struct World {
    set: SetStack,
    aws: Arc<Simulator>,
    kubernetes: Kubernetes,
    drains: bool,
    program: Program,
    before_the_edit: Program,
    /// Those of the last run that succeeded and of each run since.
    programs: Vec<Program>,
    /// Since that run, a Create may have been blind to its predecessor, or a member may have become a canary.
    may_move_late: bool,
    /// A killed or failed run's work may be missing from the state.
    needs_a_refresh: bool,
    providers: usize,
    said: String,
    pub transcript: String,
}

impl World {
    pub fn at(History { drains, quota, program, .. }: &History) -> Self {
        let options = Options { pace: Pace::Polls(2), group_quota: *quota, ..Options::default() };
        let aws = Arc::new(Simulator::start(options).unwrap());
        let kubernetes = Kubernetes::serve(&aws);
        let mut set = SetStack::on(aws.clone(), if *drains { "" } else { "Off" });
        set.up(&program.inputs(), &SetFlags::default()).succeeded();
        let workloads = program.members().into_iter().filter(|_| *drains);
        kubernetes
            .cluster()
            .pods
            .extend(workloads.map(|(key, _)| (format!("set-{key}-"), Default::default())));
        drop(kubernetes.cluster());
        Self {
            transcript: format!("  drains: {drains}, quota: {quota}, {program:?}\n"),
            set,
            aws,
            kubernetes,
            drains: *drains,
            program: program.clone(),
            before_the_edit: program.clone(),
            programs: vec![program.clone()],
            may_move_late: false,
            needs_a_refresh: false,
            providers: 1,
            said: String::new(),
        }
    }

    /// The steps, and then whatever a user would do to get the last program deployed.
    pub fn play(&mut self, steps: Vec<Step>) -> Verdict {
        for step in steps {
            if let Step::Destroy(flags) = step {
                return self.destroy(&flags);
            }
            self.take(step)?;
        }
        if self.needs_a_refresh || self.programs != [self.program.clone()] {
            self.take(Step::Up(SetFlags { refresh: self.needs_a_refresh, ..SetFlags::default() }, None))?;
        }
        self.has_converged()
    }

    fn take(&mut self, step: Step) -> Verdict {
        match step {
            Step::Up(flags, None) => return self.deploy(flags),
            Step::Up(flags, trouble) => return self.up(flags, trouble).map(drop),
            Step::Edit(edit, keys) => {
                self.before_the_edit = self.program.clone();
                self.program.apply(edit, keys);
            }
            Step::Rollout(first, most) => {
                (self.program.first, self.program.max_concurrent, self.may_move_late) = (first, most, true);
            }
            Step::Undo => self.program.groups = self.before_the_edit.groups.clone(),
            Step::NewProvider => {
                self.providers += 1;
                self.set.change_provider(&format!("provider-{}", self.providers));
            }
            Step::Destroy(_) => unreachable!(),
        }
        self.transcript += &format!("- {step}\n");
        Ok(())
    }

    /// An `up` in which nothing goes wrong, and the way out of each refusal.
    fn deploy(&mut self, mut flags: SetFlags) -> Verdict {
        for _ in 0..refusals::MOST_IN_A_ROW {
            let Some(error) = self.up(flags.clone(), None)?.error else { return Ok(()) };
            match Refusal::of(&error).ok_or("5: a clean `up` failed")? {
                Refusal::NeedsARefresh => flags.refresh = true,
                Refusal::NameIsHeld | Refusal::Ambiguous => self.delete_by_hand(&error),
                Refusal::OverQuota if error.contains("--target") => {
                    let targets = refusals::targets(&error);
                    let edited = self.program.clone();
                    // One of the programs since the last success has the inputs that began them.
                    for program in self.programs.clone().into_iter().rev() {
                        self.program = program;
                        let targeted = SetFlags { targets: Some(targets.clone()), ..SetFlags::default() };
                        if self.up(targeted, None)?.error.is_none() {
                            break;
                        }
                    }
                    self.program = edited;
                }
                Refusal::OverQuota => self.delete_by_hand(&self.said.clone()),
                Refusal::DeletesFirstUnderANewProvider => {
                    let edited = self.program.clone();
                    self.program
                        .groups
                        .iter_mut()
                        .for_each(|(key, settings)| settings.is_spot = is_spot(&self.aws, key));
                    self.deploy(SetFlags { refresh: true, ..SetFlags::default() })?;
                    self.program = edited;
                }
                Refusal::SuccessorIsNotServing => flags.refresh = true,
                // On a busy machine a drain can outlast the short timeout that is meant for a budget.
                Refusal::Stalled => {}
                other => return Err(format!("5: {other:?} has no cause here")),
            }
            flags.replace = false;
        }
        Err("5: the ways out lead nowhere".into())
    }

    /// The groups that `text` names, and that belong to no stack.
    fn delete_by_hand(&mut self, text: &str) {
        let stored = self.stored();
        for group in
            self.aws.node_groups().iter().filter(|it| text.contains(&it.name) && !stored.contains(&it.name))
        {
            self.transcript += &refusals::delete_by_hand(&self.aws, &group.name);
        }
        self.kubernetes.cluster().killed.clear();
    }

    fn up(&mut self, flags: SetFlags, trouble: Option<Trouble>) -> Result<Outcome, String> {
        let step = Step::Up(flags.clone(), trouble);
        self.transcript += &format!("- {step}\n");
        let Step::Up(_, trouble) = &step else { unreachable!() };
        let is_moving = self.set.members.values().any(|member| member.is_changing_provider());
        self.may_move_late |= flags.replace && is_moving;
        self.programs.push(self.program.clone());
        let (mut inputs, before) = (self.program.inputs(), self.aws.node_groups());
        if let Some(Trouble::BadNodes { flaps: true, .. }) = trouble {
            inputs["defaults"]["drain"]["soakSeconds"] = 2.into();
        }
        let afflicted = trouble.as_ref().filter(|_| self.drains).and_then(|it| self.afflict(it));
        let (outcome, acts) = self.run(trouble.as_ref(), |set| set.up(&inputs, &flags))?;
        afflicted.iter().try_for_each(|workload| self.has_come_through(workload, &outcome))?;
        self.kubernetes.cluster().heal();

        let was_serving = |name: &str| before.iter().any(|group| group.name == name && is_healthy(group));
        let is_held = |name: &str| was_serving(name) && !self.is_a_leftover(name, &before);
        turns::keep_the_limit(&acts, &self.programs, is_held)?;
        if flags.targets.is_none() {
            let disturbing = Vec::from_iter(
                acts.into_iter().filter(|act| act.kind == turns::Kind::Create || is_held(&act.group)),
            );
            let is_unknown = self.needs_a_refresh && !flags.refresh;
            turns::follow_the_canaries(
                &disturbing,
                &self.program,
                |key| is_unknown || self.is_done(key),
                self.may_move_late,
            )?;
        }
        let killed = std::mem::take(&mut self.kubernetes.cluster().killed);
        require(killed.is_empty(), || format!("9: the pods of {killed:?} ended with their group"))?;

        self.needs_a_refresh &= !(flags.refresh && outcome.error.is_none());
        self.needs_a_refresh |= outcome.error.is_some();
        if outcome.error.is_none() && flags.targets.is_none() {
            (self.programs, self.may_move_late) = (vec![self.program.clone()], false);
        }
        Ok(outcome)
    }

    /// Gives the workload, if the trouble is with one that its member still has a node for.
    fn afflict(&self, trouble: &Trouble) -> Option<String> {
        let (Trouble::BadNodes { member, .. } | Trouble::Job(member)) = trouble else { return None };
        let (workload, mut cluster) = (format!("set-{member}-"), self.kubernetes.cluster());
        let is_in_the_program = self.program.members().iter().any(|(key, _)| key == member);
        let pod = cluster.pods.get_mut(&workload).filter(|_| is_in_the_program)?;
        let is_at_rest = |node: &Node| {
            self.aws.node_groups().iter().any(|it| it.name == node.group && !it.is_losing_its_nodes())
        };
        let node = pod.node.clone().filter(|node| node.group.starts_with(&workload) && is_at_rest(node))?;
        match trouble {
            // A Delete that has heard nothing of the program goes by the stored soak, which is none.
            Trouble::BadNodes { flaps, .. } => {
                cluster.spoil_new_nodes(&workload, *flaps && !self.may_move_late)
            }
            _ => pod.job = Some(node),
        }
        Some(workload)
    }

    fn has_come_through(&self, workload: &str, outcome: &Outcome) -> Verdict {
        let (cluster, groups) = (self.kubernetes.cluster(), self.aws.node_groups());
        let (pod, nodes) = (&cluster.pods[workload], || groups.iter().flat_map(|group| &group.nodes));
        let runs = |own: &Node| nodes().any(|node| node.instance_id == own.instance_id);
        require(pod.job.as_ref().is_none_or(runs), || "9: a node has ended under a job".into())?;
        let is_good = |node: &Node| pod.sickness.iter().any(|it| it.good.contains(&node.instance_id));
        let has_a_way_back = nodes().any(|node| node.group.starts_with(workload) && is_good(node));
        let was_told = outcome.error.as_ref().is_some_and(|it| it.contains("the nodes were rolled"));
        let is_excused = was_told || (outcome.error.is_some() && !has_a_way_back);
        require(pod.is_well() || is_excused, || format!("10: {workload} is left on a node that it fails on"))
    }

    /// One that never reached the state.
    fn is_a_leftover(&self, name: &str, groups: &[NodeGroup]) -> bool {
        groups.iter().any(|group| group.name == name && group.tags.contains_key("eksnodes:pending"))
    }

    fn destroy(&mut self, flags: &SetFlags) -> Verdict {
        self.transcript += "- destroy\n";
        self.aws.settle();
        // The short timeout is for the budgets that a history shuts. Here a group waits for all the others to go.
        for stored in self.set.members.values_mut().filter_map(|member| member.resource.as_mut()) {
            stored.inputs["drain"]["stallTimeoutSeconds"] = 30.into();
        }
        // A cluster in which some group stays needs room for the pods, and this one always has it.
        let (mut outcome, _) = self.run(None, |set| set.destroy(flags))?;
        if let Some(Refusal::SuccessorIsNotServing | Refusal::Stalled) =
            outcome.error.as_deref().and_then(Refusal::of)
        {
            self.transcript += "- destroy, with EKSNODES_DRAIN=Off\n";
            self.set.engine.variables.push(("EKSNODES_DRAIN", "Off".into()));
            self.set.restart_plugins();
            (outcome, _) = self.run(None, |set| set.destroy(flags))?;
        }
        require(outcome.error.is_none(), || "5: the destroy failed".into())?;
        self.nothing_is_unnamed()
    }

    fn run(
        &mut self,
        trouble: Option<&Trouble>,
        command: impl FnOnce(&mut SetStack) -> Outcome,
    ) -> Result<(Outcome, Vec<Act>), String> {
        let (aws, plugins, is_abandoned) =
            (self.aws.clone(), self.set.plugins(), self.set.engine.is_abandoned.clone());
        aws.clear_journal();
        self.kubernetes.cluster().blocked = match trouble {
            Some(Trouble::Blocked(member)) => Some(format!("set-{member}-")),
            _ => None,
        };
        let (running, ended) = mpsc::channel::<()>();
        let (outcome, was_killed, has_hung) = thread::scope(|scope| {
            let all = &plugins;
            let watchdog = scope.spawn(move || {
                let has_hung = ended.recv_timeout(FOR_EVER) == Err(RecvTimeoutError::Timeout);
                all.iter().filter(|_| has_hung).for_each(|plugin| plugin.kill());
                has_hung
            });
            let command = || command(&mut self.set);
            let (outcome, was_killed) = match trouble {
                Some(Trouble::Mishap(mishap)) => mishap.befall(&aws, &plugins, command),
                Some(Trouble::UnrelatedFailure(place)) => {
                    let abandon = || {
                        is_abandoned.store(true, Ordering::SeqCst);
                        aws.release_stalls();
                    };
                    (Mishap::Cancel(*place, Effect::StallReply).strike(&aws, abandon, command).0, false)
                }
                Some(Trouble::Blocked(_) | Trouble::BadNodes { .. } | Trouble::Job(_)) | None => {
                    (command(), false)
                }
            };
            drop(running);
            (outcome, was_killed, watchdog.join().unwrap())
        });
        if was_killed {
            self.set.restart_plugins();
        }
        let acts = turns::acts(&aws.journal(), &std::mem::take(&mut self.kubernetes.cluster().events));
        let said = format!("{}{}\n", outcome.warnings, outcome.error.as_deref().unwrap_or_default());
        let done = Vec::from_iter(acts.iter().map(|act| format!("{:?} {}", act.kind, act.group)));
        let groups =
            Vec::from_iter(aws.node_groups().into_iter().map(|it| format!("{} {:?}", it.name, it.status)));
        self.transcript += &format!("    {}\n", done.join(", "));
        said.lines()
            .filter(|line| !line.is_empty())
            .for_each(|line| self.transcript += &format!("    | {line}\n"));
        self.transcript += &format!("    groups: {}\n", groups.join("; "));
        self.said += &said;
        require(!has_hung, || "8: a call has not returned".into()).map(|()| (outcome, acts))
    }

    /// The names of the groups that the state holds, replaced ones too.
    fn stored(&self) -> BTreeSet<String> {
        let entries = |member: &'_ crate::harness::Stack| {
            Vec::from_iter(
                member.resource.iter().chain(member.condemned.iter().map(|old| &old.stored)).map(name_of),
            )
        };
        self.set.members.values().flat_map(entries).collect()
    }

    fn group_of(&self, key: &str) -> Option<NodeGroup> {
        let name = name_of(self.set.members.get(&format!("set-{key}"))?.resource.as_ref()?);
        self.aws.node_groups().into_iter().find(|group| group.name == name)
    }

    fn fits(&self, key: &str, settings: Settings) -> bool {
        self.group_of(key).is_some_and(|group| {
            let has_its_disks = group.nodes.iter().all(|node| node.disks[0].size == settings.disk_size);
            has_its_disks
                && (group.capacity_type == "SPOT") == settings.is_spot
                && group.nodes.len() == settings.nodes
        })
    }

    fn is_done(&self, canary: &str) -> bool {
        let pod =
            self.kubernetes.cluster().pods.get(&format!("set-{canary}-")).and_then(|pod| pod.node.clone());
        let is_on_an_old_group = |group: &String| {
            let member = &self.set.members[&format!("set-{canary}")];
            member.condemned.iter().any(|old| name_of(&old.stored) == *group)
                && self.group_of(canary).is_some_and(|it| it.name != *group)
        };
        let has_moved = self.may_move_late || !pod.is_some_and(|node| is_on_an_old_group(&node.group));
        self.program.members().iter().any(|(key, settings)| key == canary && self.fits(key, *settings))
            && has_moved
    }

    fn has_converged(&self) -> Verdict {
        let members = self.program.members();
        require(self.stored().len() == members.len(), || format!("5: the state has {:?}", self.stored()))?;
        for (key, settings) in members {
            require(self.fits(&key, settings), || format!("5: {key} is not as the program says"))?;
            let (nodes, cluster) = (self.group_of(&key).unwrap().nodes, self.kubernetes.cluster());
            require(!self.drains || !nodes.iter().any(|node| cluster.is_cordoned(node)), || {
                format!("9: {key} is cordoned")
            })?;
        }
        self.nothing_is_unnamed()
    }

    /// With nothing of a member in the state or the program, no call comes that could name what it has left.
    fn nothing_is_unnamed(&self) -> Verdict {
        let is_called =
            |group: &NodeGroup| self.set.members.contains_key(&format!("set-{}", member_of(&group.name)));
        let groups = self.aws.node_groups().into_iter().filter(is_called).map(|group| group.name);
        let mut unnamed = groups.filter(|name| !self.stored().contains(name) && !self.said.contains(name));
        unnamed.next().map_or(Ok(()), |name| Err(format!("5: {name} is left over, and no run has named it")))
    }
}

fn is_spot(aws: &Simulator, key: &str) -> bool {
    aws.node_groups().iter().any(|group| member_of(&group.name) == key && group.capacity_type == "SPOT")
}
