//! A stack with one `NodeGroupSet`, under an engine that has several workers and a process for each provider.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread;

use eksnodes_rpc::pb;
use eksnodes_sim::Simulator;
use serde_json::Value as Json;
use tempfile::TempDir;

use super::construct::{Monitor, Set};
use super::{Outcome, Plugin, Provider, Stack, Stored};

pub struct SetStack {
    /// The program's provider and its process. It has no group of its own.
    pub engine: Stack,
    /// By resource name.
    pub members: BTreeMap<String, Stack>,
    /// By id: the processes of the providers that only the state has.
    former_plugins: BTreeMap<String, Arc<Plugin>>,
    _locks: TempDir,
}

#[derive(Clone, Debug)]
pub struct SetFlags {
    pub refresh: bool,
    pub replace: bool,
    pub parallel: usize,
    pub continue_on_error: bool,
    /// The URNs of `--target`.
    pub targets: Option<Vec<String>>,
    /// Decides the order of the steps that the engine takes in none.
    pub seed: u64,
}

impl Default for SetFlags {
    fn default() -> Self {
        Self { refresh: false, replace: false, parallel: 8, continue_on_error: false, targets: None, seed: 0 }
    }
}

type Step<'a> = Box<dyn FnOnce() -> Result<(), String> + Send + 'a>;

impl SetStack {
    /// `mode` is the value of `EKSNODES_DRAIN`.
    pub fn on(aws: Arc<Simulator>, mode: &str) -> Self {
        let locks = TempDir::new().unwrap();
        let variables =
            vec![("TMPDIR", locks.path().to_str().unwrap().into()), ("EKSNODES_DRAIN", mode.into())];
        let engine = Stack::started_with(aws, variables);
        Self { engine, members: BTreeMap::new(), former_plugins: BTreeMap::new(), _locks: locks }
    }

    /// As a new version of the default provider is.
    pub fn change_provider(&mut self, id: &str) {
        for stack in self.members.values_mut().chain([&mut self.engine]) {
            stack.change_provider(id, stack.config.clone());
        }
    }

    fn former_providers(&self) -> Vec<Provider> {
        let of = |member: &Stack| {
            let current = member.resource.as_ref().map(|_| member.stored_provider());
            Vec::from_iter(member.condemned.iter().map(|old| old.provider.clone()).chain(current))
        };
        self.members.values().flat_map(of).filter(|it| it.id != self.engine.provider_id).collect()
    }

    /// The processes of the next run.
    pub fn plugins(&mut self) -> Vec<Arc<Plugin>> {
        let needed = self.former_providers();
        self.former_plugins.retain(|id, _| needed.iter().any(|provider| provider.id == *id));
        for provider in needed {
            self.former_plugins.entry(provider.id).or_insert_with(|| self.engine.start_plugin());
        }
        self.former_plugins.values().cloned().chain([self.engine.plugin.clone()]).collect()
    }

    pub fn restart_plugins(&mut self) {
        self.engine.restart_plugin();
        self.former_plugins.clear();
    }

    /// `pulumi up --skip-preview`.
    pub fn up(&mut self, inputs: &Json, flags: &SetFlags) -> Outcome {
        self.run(|set, errors| {
            if flags.refresh {
                set.refresh(flags, errors);
            }
            let children =
                set.construct(inputs).map_err(|error| errors.lock().unwrap().push(error)).unwrap_or_default();
            set.register(&children, flags, errors);
            // Construct fails with its children, and so the program does, whatever the flags.
            if errors.lock().unwrap().is_empty() {
                set.delete(|name| !children.contains_key(name), flags, errors);
            }
        })
    }

    pub fn destroy(&mut self, flags: &SetFlags) -> Outcome {
        self.run(|set, errors| set.delete(|_| true, flags, errors))
    }

    fn run(&mut self, work: impl FnOnce(&mut Self, &Mutex<Vec<String>>)) -> Outcome {
        self.plugins();
        for (id, plugin) in &self.former_plugins {
            Stack { plugin: plugin.clone(), ..self.engine.clone() }.configure(id).unwrap();
        }
        let errors = Mutex::default();
        let mut outcome = self.engine.clone().run(|_, _| {
            self.attach_the_members();
            work(self, &errors);
            Ok(())
        });
        self.former_plugins.values().for_each(|plugin| outcome.hear(plugin));
        self.members.retain(|_, it| {
            it.resource.is_some() || it.pending_replacement.is_some() || !it.condemned.is_empty()
        });
        Outcome {
            error: errors.into_inner().unwrap().into_iter().reduce(|first, next| first + "\n" + &next),
            ..outcome
        }
    }

    fn attach_the_members(&mut self) {
        for member in self.members.values_mut() {
            let stored = member.stored_provider();
            (member.plugin, member.second_plugin) =
                (self.engine.plugin.clone(), self.former_plugins.get(&stored.id).cloned());
            member.second_provider = Some(stored);
        }
    }

    /// The inputs of each member, by its resource name.
    fn construct(&self, inputs: &Json) -> Result<BTreeMap<String, Json>, String> {
        self.engine.go_on()?;
        let options =
            pb::ConstructRequest { stack: "test".into(), project: "app".into(), ..Default::default() };
        Set::construct_in(&self.engine, inputs, options, &Monitor::default()).members()
    }

    fn register(&mut self, children: &BTreeMap<String, Json>, flags: &SetFlags, errors: &Mutex<Vec<String>>) {
        for name in children.keys() {
            let urn = format!(
                "urn:pulumi:test::app::eksnodes:index:NodeGroupSet$eksnodes:index:ManagedNodeGroup::{name}"
            );
            let mut new = Stack {
                urn,
                seed: fastrand::Rng::with_seed(flags.seed).u32(..1 << 30),
                ..self.engine.clone()
            };
            new.former_provider = None;
            self.members.entry(name.clone()).or_insert(new);
        }
        let mut stages = BTreeMap::<_, Vec<Step>>::new();
        for (name, member) in self.members.iter_mut().filter(|(_, member)| is_targeted(member, flags)) {
            let Some(inputs) = children.get(name) else { continue };
            let step = || member.register(inputs, false, flags.replace, &mut Outcome::default());
            stages.entry(inputs["__rollout"]["stage"].as_u64()).or_default().push(Box::new(step));
        }
        stages.into_values().for_each(|steps| take(steps, &self.engine, flags, errors));
    }

    /// The member as its entry under `provider` is called on.
    fn under(&self, member: &Stack, provider: &Provider) -> Stack {
        Stack {
            plugin: self.former_plugins.get(&provider.id).unwrap_or(&self.engine.plugin).clone(),
            ..member.clone()
        }
    }

    fn refresh(&mut self, flags: &SetFlags, errors: &Mutex<Vec<String>>) {
        let read = |view: &Stack, old: &Stored| {
            let found = view.read(old)?;
            found.iter().try_for_each(|found| view.diff(found, &old.inputs).map(drop)).map(|()| found)
        };
        self.visit(|_| true, flags, errors, read);
    }

    /// Deletes what has been replaced, and the members that are `leaving`.
    fn delete(&mut self, is_leaving: impl Fn(&str) -> bool, flags: &SetFlags, errors: &Mutex<Vec<String>>) {
        self.visit(&is_leaving, flags, errors, |view, old| view.delete(old).map(|()| None));
        if errors.lock().unwrap().is_empty() {
            let gone = self
                .members
                .iter_mut()
                .filter(|(name, member)| is_leaving(name) && is_targeted(member, flags));
            gone.for_each(|(_, member)| member.pending_replacement = None);
        }
    }

    /// Makes a `call` for each replaced entry, and for the current one of the members that are `chosen`. The entry
    /// gives way to what the call returns.
    fn visit(
        &mut self,
        is_chosen: impl Fn(&str) -> bool,
        flags: &SetFlags,
        errors: &Mutex<Vec<String>>,
        call: impl Fn(&Stack, &Stored) -> Result<Option<Stored>, String> + Sync,
    ) {
        let mut entries = Vec::new();
        for (name, member) in self.members.iter().filter(|(_, member)| is_targeted(member, flags)) {
            let current =
                member.resource.iter().filter(|_| is_chosen(name)).map(|it| (it, member.stored_provider()));
            for (old, provider) in
                member.condemned.iter().map(|it| (&it.stored, it.provider.clone())).chain(current)
            {
                entries.push((name.clone(), self.under(member, &provider), old.clone(), Some(old.clone())));
            }
        }
        let call = &call;
        let steps = entries
            .iter_mut()
            .map(|(_, view, old, new)| Box::new(move || call(view, old).map(|it| *new = it)) as Step);
        take(steps.collect(), &self.engine, flags, errors);
        for (name, _, old, new) in entries {
            let member = self.members.get_mut(&name).unwrap();
            match (member.condemned.iter().position(|it| it.stored.outputs == old.outputs), new) {
                (Some(index), Some(new)) => member.condemned[index].stored = new,
                (Some(index), None) => drop(member.condemned.remove(index)),
                (None, new) => member.resource = new,
            }
        }
    }
}

fn is_targeted(member: &Stack, flags: &SetFlags) -> bool {
    flags.targets.as_ref().is_none_or(|targets| targets.contains(&member.urn))
}

/// After a failure the engine starts no further step, and tells no provider.
fn take(mut steps: Vec<Step>, engine: &Stack, flags: &SetFlags, errors: &Mutex<Vec<String>>) {
    fastrand::Rng::with_seed(flags.seed).shuffle(&mut steps);
    let (workers, queue) = (flags.parallel.min(steps.len()), Mutex::new(steps));
    let next = || queue.lock().unwrap().pop();
    let work = || {
        while let Some(step) = next() {
            if let Err(error) = engine.go_on().and_then(|()| step()) {
                errors.lock().unwrap().push(error);
                engine.is_abandoned.fetch_or(!flags.continue_on_error, Ordering::SeqCst);
            }
        }
    };
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
}
