//! The order of the engine's calls, and which provider's process gets each.

use std::sync::atomic::Ordering;

use eksnodes_rpc::pb::{self, diff_response::DiffChanges};
use serde_json::{Value as Json, json};

use super::{Op, Outcome, Provider, Stack, Stored, UNKNOWN, required, with};

/// The options of `pulumi up --skip-preview`, or with `preview` of `pulumi preview`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub preview: bool,
    pub refresh: bool,
    pub replace: bool,
}

impl Stack {
    /// The required inputs are filled in.
    pub fn up_with(&mut self, inputs: &Json, flags: Flags) -> Outcome {
        let (writes, before) = (self.aws.writes().len(), self.clone());
        let id =
            if flags.preview && self.has_new_provider { UNKNOWN.into() } else { self.provider_id.clone() };
        let outcome = self.run_as(&id, |stack, outcome| {
            if flags.refresh {
                stack.read_all(&mut Outcome::default())?;
            }
            stack.has_new_provider = false;
            stack.register(inputs, flags.preview, flags.replace, outcome)?;
            if flags.preview { Ok(()) } else { stack.delete_condemned() }
        });
        if flags.preview {
            assert_eq!(self.aws.writes().len(), writes, "a preview wrote to AWS");
            *self = Self { seed: self.seed, second_plugin: self.second_plugin.take(), ..before };
        }
        outcome
    }

    /// One run of the engine.
    pub fn run(&mut self, work: impl FnOnce(&mut Self, &mut Outcome) -> Result<(), String>) -> Outcome {
        self.run_as(&self.provider_id.clone(), work)
    }

    fn run_as(
        &mut self,
        id: &str,
        work: impl FnOnce(&mut Self, &mut Outcome) -> Result<(), String>,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        self.second_provider = None;
        self.is_abandoned.store(false, Ordering::SeqCst);
        outcome.error = self.configure(id).and_then(|()| work(self, &mut outcome)).err();
        // Saving the state moves replaced entries to the new URN too.
        if self.former_urn.is_none() {
            self.condemned_urn = None;
        }
        [&self.plugin].into_iter().chain(&self.second_plugin).for_each(|plugin| outcome.hear(plugin));
        outcome
    }

    pub(super) fn register(
        &mut self,
        program: &Json,
        preview: bool,
        force: bool,
        outcome: &mut Outcome,
    ) -> Result<(), String> {
        let program = with(&required(), program.clone());
        let Some(old) = self.resource.clone().or(self.pending_replacement.clone()) else {
            outcome.op = Op::Create;
            let inputs = self.first_check(&json!({}), &program)?;
            return self.create(inputs, preview, outcome);
        };
        let inputs = if force {
            self.first_check(&json!({}), &program)?
        } else {
            let inputs = self.first_check(&old.inputs, &self.ignoring(&program, &old.inputs))?;
            if !self.provider_asks_for_replacement()? {
                outcome.diff = self.diff(&old, &inputs)?;
                self.go_on()?;
                if self.resource.is_some() && !self.is_replacement(&outcome.diff, &old) {
                    if outcome.diff.changes() == DiffChanges::DiffNone && !old.has_init_errors {
                        outcome.outputs = old.outputs.clone();
                        self.store(Stored { inputs, ..old });
                        return Ok(());
                    }
                    outcome.op = Op::Update;
                    return self.update(old, inputs, preview, outcome);
                }
            }
            // Neither `ignoreChanges` nor a remediation is applied again.
            self.check(&json!({}), &program)?
        };
        let deletes_first = self.delete_before_replace.unwrap_or(outcome.diff.delete_before_replace);
        outcome.op = if deletes_first { Op::DeleteAndReplace } else { Op::Replace };
        if deletes_first && !preview && self.resource.is_some() {
            self.under(self.stored_provider(), self.former_urn.clone())?.delete(&old)?;
            self.pending_replacement = self.resource.take();
        }
        self.go_on()?;
        self.create(inputs, preview, outcome)
    }

    fn first_check(&mut self, olds: &Json, news: &Json) -> Result<Json, String> {
        self.go_on()?;
        let mut inputs = self.check(olds, news)?;
        self.remediation.iter().for_each(|remedy| remedy(&mut inputs));
        self.go_on().map(|()| inputs)
    }

    /// After Ctrl-C or a failure the engine waits for the calls under way, and makes no more.
    pub(super) fn go_on(&self) -> Result<(), String> {
        if self.plugin.is_cancelled() || self.is_abandoned.load(Ordering::SeqCst) {
            Err("update canceled".into())
        } else {
            Ok(())
        }
    }

    fn provider_asks_for_replacement(&self) -> Result<bool, String> {
        let stored = self.stored_provider();
        if stored == self.provider() {
            return Ok(false);
        }
        let replaces = !self.diff_config(&stored.config)?.replaces.is_empty();
        assert!(!replaces || stored.id != self.provider_id, "a provider that is replaced gets a new id");
        Ok(replaces)
    }

    fn is_replacement(&self, diff: &pb::DiffResponse, old: &Stored) -> bool {
        let is_listed = |path: &str| {
            self.replace_on_changes.iter().any(|listed| {
                let rest = path.strip_prefix(listed.as_str());
                listed == "*" || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            })
        };
        !diff.replaces.is_empty()
            || diff.detailed_diff.keys().chain(&diff.diffs).any(|path| is_listed(path))
            || old.has_init_errors && is_listed("#initerror")
    }

    /// The engine's half of `ignoreChanges`, for paths without brackets.
    fn ignoring(&self, program: &Json, old: &Json) -> Json {
        let mut inputs = program.clone();
        for path in &self.ignore_changes {
            let old = path.split('.').fold(old, |value, key| &value[key]);
            *path.split('.').fold(&mut inputs, |value, key| &mut value[key]) = old.clone();
        }
        inputs
    }

    /// Puts `stored` in the state, under the program's URN and provider.
    pub(super) fn store(&mut self, stored: Stored) {
        self.resource = Some(stored);
        (self.pending_replacement, self.former_provider, self.former_urn) = (None, None, None);
    }

    /// The stack as an entry of the state is called on: with the URN and the provider that the state has for it.
    fn under(&mut self, provider: Provider, urn: Option<String>) -> Result<Self, String> {
        self.go_on()?;
        let urn = urn.unwrap_or(self.urn.clone());
        if provider == self.provider() {
            return Ok(Self { urn, ..self.clone() });
        }
        let [_, plugin] = self.plugins();
        let view = Self { urn, plugin, config: provider.config.clone(), ..self.clone() };
        if self.second_provider.as_ref() != Some(&provider) {
            view.configure(&provider.id)?;
            self.second_provider = Some(provider);
        }
        Ok(view)
    }

    /// Each Read is followed by a Diff that runs backwards. The outcome is that of the live entry.
    pub(super) fn read_all(&mut self, outcome: &mut Outcome) -> Result<(), String> {
        if let Some(old) = self.resource.clone() {
            let view = self.under(self.stored_provider(), self.former_urn.clone())?;
            self.resource = view.read(&old)?;
            if let Some(read) = &self.resource {
                outcome.diff = view.diff(read, &old.inputs)?;
                outcome.op =
                    if outcome.diff.changes() == DiffChanges::DiffSome { Op::Update } else { Op::Same };
            }
        }
        for (index, old) in self.condemned.clone().into_iter().enumerate().rev() {
            let view = self.under(old.provider, self.condemned_urn.clone())?;
            match view.read(&old.stored)? {
                Some(read) => {
                    self.condemned[index].stored = read.clone();
                    view.diff(&read, &old.stored.inputs)?;
                }
                None => drop(self.condemned.remove(index)),
            }
        }
        Ok(())
    }

    pub(super) fn delete_condemned(&mut self) -> Result<(), String> {
        while let Some(old) = self.condemned.last().cloned() {
            self.under(old.provider, self.condemned_urn.clone())?.delete(&old.stored)?;
            self.condemned.pop();
        }
        Ok(())
    }

    pub(super) fn delete_all(&mut self) -> Result<(), String> {
        self.delete_condemned()?;
        if let Some(old) = self.resource.clone() {
            self.under(self.stored_provider(), self.former_urn.clone())?.delete(&old)?;
        }
        (self.resource, self.pending_replacement) = (None, None);
        (self.former_provider, self.former_urn) = (None, None);
        Ok(())
    }
}
