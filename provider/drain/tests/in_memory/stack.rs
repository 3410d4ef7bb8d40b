//! A stack of groups, and `pulumi up --refresh` on it. It takes the steps in the order of the model's plans.
//!
//! No two operations share any memory, so each might as well be in a process of its own.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use eksnodes_drain::{Backend, Drainer, Level};
use eksnodes_model::cloud::Size;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::shrink::Shrink;
use eksnodes_model::plan::drain::{self, DrainStep, Fault, Headcounts, hold};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt};
use tokio::time::{sleep, timeout};

use crate::world::{App, Client, Interruption, Setting, State, World, ZONES, seconds};

/// No run may take longer, however troubled.
const LONGEST_RUN: Duration = seconds(6 * 3600);

/// A resource. Another `revision` takes a replacement.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub revision: u32,
    pub nodes: i32,
    pub zones: Vec<&'static str>,
}

pub type Program = BTreeMap<&'static str, Spec>;

pub fn spec(nodes: i32) -> Spec {
    Spec { revision: 1, nodes, zones: ZONES.into() }
}

pub fn revised(nodes: i32) -> Spec {
    Spec { revision: 2, ..spec(nodes) }
}

impl Spec {
    fn size(&self) -> Size {
        Size { min: self.nodes, max: self.nodes + 2, desired: self.nodes }
    }
}

fn group_name(resource: &str, spec: &Spec) -> String {
    format!("{resource}{}", spec.revision)
}

pub struct Stack {
    pub world: World,
    pub settings: Drain,
    pub batch: usize,
    pub parallel: usize,
    /// What each resource was last deployed with.
    deployed: Mutex<Program>,
}

impl Stack {
    pub async fn new(seed: u64, setting: Setting, program: Program) -> Self {
        let world = World::new(seed, Setting { new_nodes_are_sick: false, ..setting.clone() });
        for (resource, spec) in &program {
            world.state().add_group(&group_name(resource, spec), spec.size(), &spec.zones);
        }
        sleep(setting.time_to_join * 2 + seconds(6)).await;
        world.state().setting = setting;
        Self { world, settings: Drain::default(), batch: 1, parallel: 8, deployed: program.into() }
    }

    /// With these `apps` on its groups.
    pub async fn running<const N: usize>(program: [(&'static str, Spec); N], apps: Vec<App>) -> Self {
        let stack = Self::new(0, Setting::default(), program.into()).await;
        apps.into_iter().for_each(|app| stack.world.state().deploy(app, &[]));
        stack
    }

    pub async fn up(&self, program: impl Into<Program>) -> Result<(), String> {
        let program = program.into();
        let mut interruption = {
            let mut state = self.world.state();
            state.note(format!("=== up {program:?}"));
            state.interruption.send_replace(None);
            state.interruption.subscribe()
        };
        let run = async {
            self.all(program.iter().map(|(resource, spec)| self.register(resource, spec).boxed_local()))
                .await?;
            self.deployed.lock().unwrap().retain(|resource, _| program.contains_key(resource));
            let kept = Vec::from_iter(program.iter().map(|(resource, spec)| group_name(resource, spec)));
            let mut condemned = Vec::from_iter(self.world.state().groups.keys().cloned());
            condemned.retain(|group| !kept.contains(group));
            let successor =
                |old: &str| kept.iter().find(|new| new[..new.len() - 1] == old[..old.len() - 1]).cloned();
            self.all(condemned.iter().map(|old| self.delete(old, successor(old)).boxed_local())).await
        };
        let outcome = tokio::select! {
            biased;
            _ = interruption.wait_for(|it| *it == Some(Interruption::Kill)) => Err("killed".into()),
            outcome = timeout(LONGEST_RUN, run) => outcome.expect("the run never ended"),
        };
        self.world.state().note(format!("=== {outcome:?}"));
        outcome
    }

    /// A failure keeps those that have not begun from beginning.
    async fn all<'a>(
        &self,
        calls: impl Iterator<Item = LocalBoxFuture<'a, Result<(), String>>>,
    ) -> Result<(), String> {
        let failure = &Mutex::new(None);
        let unless_failed = |call: LocalBoxFuture<'a, Result<(), String>>| async move {
            if failure.lock().unwrap().is_none()
                && let Err(error) = call.await
            {
                failure.lock().unwrap().get_or_insert(error);
            }
        };
        futures::stream::iter(calls).for_each_concurrent(self.parallel, unless_failed).await;
        failure.lock().unwrap().take().map_or(Ok(()), Err)
    }

    /// Runs `work` until Ctrl-C, and cleans up after any failure.
    async fn operation(
        &self,
        group: &str,
        work: impl AsyncFnOnce(&mut Drainer<'static, Client>, &Client) -> Result<(), String>,
    ) -> Result<(), String> {
        let client = Client { world: self.world.clone(), group: group.into() };
        let mut drainer = Drainer::new(client.clone(), GroupId::new("demo", group), self.settings);
        let mut interruption = self.world.state().interruption.subscribe();
        let outcome = tokio::select! {
            biased;
            _ = interruption.wait_for(Option::is_some) => Err("cancelled".into()),
            outcome = work(&mut drainer, &client) => outcome,
        };
        if outcome.is_err() {
            drainer.abort().await;
        }
        outcome
    }

    async fn register(&self, resource: &'static str, spec: &Spec) -> Result<(), String> {
        let (name, old) = (group_name(resource, spec), self.deployed.lock().unwrap().get(resource).cloned());
        let predecessor = old.as_ref().map(|old| group_name(resource, old)).filter(|old| *old != name);
        let work = async |drainer: &mut Drainer<'static, Client>, client: &Client| {
            let arrival = predecessor
                .clone()
                .map(|old| DrainStep::AwaitNodes { successor: name.clone(), predecessor: Some(old) });
            let mut shielding = pin!(match predecessor.clone() {
                Some(old) if drainer.connect().await.map_err(|stop| stop.to_string())? =>
                    drainer.shield_arrivals(old).boxed(),
                _ => std::future::pending().boxed(),
            });
            let converge = async {
                self.converge(drainer, client, spec, old.as_ref() != Some(spec), predecessor.is_some())
                    .await?;
                take(drainer, arrival).await
            };
            tokio::select! { biased; outcome = converge => outcome, never = &mut shielding => match never {} }
        };
        self.operation(&name, work).await?;
        self.deployed.lock().unwrap().insert(resource, spec.clone());
        Ok(())
    }

    async fn converge(
        &self,
        drainer: &mut Drainer<'static, Client>,
        client: &Client,
        spec: &Spec,
        is_edited: bool,
        is_create: bool,
    ) -> Result<(), String> {
        while self.world.state().groups.get(&client.group).is_some_and(|group| group.is_deleting) {
            sleep(seconds(1)).await;
        }
        let Some(live) = client.auto_scaling_group(&client.group).await.map_err(text)? else {
            self.world.state().add_group(&client.group, spec.size(), &spec.zones);
            let time_to_join = self.world.state().setting.time_to_join;
            sleep(time_to_join).await;
            return Ok(());
        };
        let (size, target) = (self.world.state().groups[&client.group].size, spec.size());
        let resizes = is_edited || size.min != target.min || size.desired < target.desired;
        let shrink = Some(Shrink { size, target, batch: self.batch })
            .filter(|it| resizes && it.surplus(&live.instances) > 0);
        take(drainer, shrink.map(DrainStep::Shrink)).await?;
        if resizes {
            client.resize(target).await.map_err(text)?;
        }
        let headcounts = if is_create { Headcounts::Keep } else { Headcounts::Drop };
        take(drainer, (shrink.is_some() || hold::is_noted(&live)).then_some(DrainStep::Release(headcounts)))
            .await
    }

    pub async fn delete(&self, group: &str, successor: Option<String>) -> Result<(), String> {
        self.operation(group, async |drainer, client| {
            let steps = match self.nodes(group).len() {
                0 => Vec::from_iter(successor.map(|new| DrainStep::Unshield { successor: Some(new) })),
                nodes => drain::whole_group(group, nodes, self.batch, successor),
            };
            take(drainer, steps).await?;
            if self.world.state().groups.contains_key(group) {
                client.delete_group().await.map_err(text)?;
            }
            drainer.let_go();
            while self.world.state().groups.contains_key(group) {
                sleep(seconds(1)).await;
            }
            Ok(())
        })
        .await
    }

    /// As EKS does it, with the product's steps before and after.
    pub async fn roll(&self, group: &str) -> Result<(), String> {
        self.operation(group, async |drainer, _| {
            let count = drainer.before_roll().await.map_err(|stop| stop.to_string())?;
            for old in self.nodes(group) {
                self.world.state().end(&old);
                self.world.state().scale(group);
                sleep(seconds(60)).await;
            }
            let headcounts = count.map(|it| it.headcounts()).unwrap_or_default();
            drainer.after_roll(headcounts, "Roll back.").await.map_err(|stop| stop.to_string())
        })
        .await
    }

    /// Every cordon, label, annotation, tag and suspended process that is ours.
    pub fn marks(&self) -> Vec<String> {
        let state = self.world.state();
        let of_groups =
            state.groups.iter().filter_map(|(name, group)| Some(format!("{name}: {}", group.marks()?)));
        let staying = state.machines.iter().filter(|(_, machine)| machine.ends_at.is_none());
        of_groups.chain(staying.filter_map(|(name, it)| Some(format!("{name}: {}", it.marks()?)))).collect()
    }

    /// Once the instances that are ending have ended.
    pub async fn harm(&self) -> Vec<String> {
        sleep(seconds(6)).await;
        let state = self.world.state();
        [state.losses.clone(), state.dips.clone()].concat()
    }

    pub async fn assert_whole_and_unmarked(&self) {
        let found = [self.harm().await, self.marks()].concat();
        assert_eq!(found, [""; 0], "{}", self.diary());
    }

    pub fn diary(&self) -> String {
        self.world.state().diary.join("\n")
    }

    pub fn nodes(&self, group: &str) -> Vec<String> {
        self.world.state().machines_of(group).map(|machine| machine.node.name.clone()).collect()
    }

    pub fn warnings(&self) -> String {
        let state = self.world.state();
        [state.said(Level::Warning), state.said(Level::ClusterWarning)].concat().join("\n")
    }

    pub fn evictions(&self) -> Vec<String> {
        self.world.state().evictions.clone()
    }

    /// Runs `up`, and does `act` as soon as `is_due`.
    pub async fn up_and(
        &self,
        program: impl Into<Program>,
        mut is_due: impl FnMut(&mut State) -> bool,
        act: impl FnOnce(&mut State),
    ) -> Result<(), String> {
        let mut run = pin!(self.up(program));
        while !is_due(&mut self.world.state()) {
            if let Ok(outcome) = timeout(Duration::from_millis(20), &mut run).await {
                panic!("the run ended too soon, with {outcome:?}:\n{}", self.diary());
            }
        }
        act(&mut self.world.state());
        run.await
    }
}

async fn take(
    drainer: &mut Drainer<'static, Client>,
    steps: impl IntoIterator<Item = DrainStep>,
) -> Result<(), String> {
    for step in steps {
        drainer.take(step).await.map_err(|stop| stop.to_string())?;
    }
    Ok(())
}

fn text(fault: Fault) -> String {
    fault.message
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
