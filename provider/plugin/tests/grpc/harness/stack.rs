//! A stack with one `ManagedNodeGroup`, deployed with the calls, and in the order, of the engine.

use std::sync::Arc;

use eksnodes_rpc::pb::{self, diff_response::DiffChanges};
use eksnodes_sim::{Node, NodeGroup, Options, Simulator};
use prost::Message;
use serde_json::{Value as Json, json};
use tonic::Status;

use super::{Plugin, assert_mentions, decode, encode, required, with};

#[derive(Clone)]
pub struct Stack {
    pub plugin: Arc<Plugin>,
    pub aws: Arc<Simulator>,
    pub urn: String,
    pub provider_id: String,
    pub config: Json,
    pub ignore_changes: Vec<String>,
    pub timeout: f64,
    pub autonaming: Option<pb::check_request::AutonamingOptions>,
    pub resource: Option<Stored>,
    /// Replaced, and waiting for a deployment that gets far enough to delete them.
    pub condemned: Vec<Stored>,
    /// Counts the calls of Check, so that each draws another name.
    pub seed: u32,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub id: String,
    pub inputs: Json,
    pub outputs: Json,
    pub has_init_errors: bool,
}

impl Stored {
    /// The plugin's own bookkeeping, unless it is secret.
    pub fn state(&self) -> Json {
        self.outputs["__state"].as_str().unwrap().parse().unwrap()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Op {
    #[default]
    Same,
    Create,
    Update,
    Replace,
    DeleteAndReplace,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub op: Op,
    pub diff: pb::DiffResponse,
    pub outputs: Json,
    pub error: Option<String>,
    /// One a line.
    pub warnings: String,
    pub statuses: Vec<String>,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.error, None);
        self
    }

    #[track_caller]
    pub fn failed_with(self, parts: &[&str]) -> Self {
        assert_mentions(self.error.as_deref().expect("it succeeded"), parts);
        self
    }
}

impl Stack {
    pub fn new() -> Self {
        Self::with_options(Options::default())
    }

    pub fn with_options(options: Options) -> Self {
        Self::on(Arc::new(Simulator::start(options).unwrap()))
    }

    pub fn on(aws: Arc<Simulator>) -> Self {
        Self {
            plugin: Arc::new(Plugin::start(&aws)),
            aws,
            urn: "urn:pulumi:test::app::eksnodes:index:ManagedNodeGroup::workers".into(),
            provider_id: "provider-1".into(),
            // A fault that strikes once should be felt once.
            config: json!({"maxRetries": "0"}),
            ignore_changes: Vec::new(),
            timeout: 0.0,
            autonaming: None,
            resource: None,
            condemned: Vec::new(),
            seed: 0,
        }
    }

    /// A stack on which `inputs` are deployed, with the journal cleared.
    #[track_caller]
    pub fn deployed(inputs: &Json) -> Self {
        let mut stack = Self::new();
        stack.deploy(inputs);
        stack.aws.clear_journal();
        stack
    }

    /// `pulumi up`, which must succeed. Gives the preview, since that is what users decide on.
    #[track_caller]
    pub fn deploy(&mut self, inputs: &Json) -> Outcome {
        let preview = self.preview(inputs).succeeded();
        assert_eq!(
            self.up(inputs).succeeded().op,
            preview.op,
            "the deployment did not do what its preview said"
        );
        preview
    }

    /// The required inputs are filled in.
    pub fn preview(&mut self, inputs: &Json) -> Outcome {
        let (writes, resource, condemned) =
            (self.aws.writes().len(), self.resource.clone(), self.condemned.clone());
        let outcome = self.run(|stack, outcome| stack.register(inputs, true, false, outcome));
        assert_eq!(self.aws.writes().len(), writes, "a preview wrote to AWS");
        (self.resource, self.condemned) = (resource, condemned);
        outcome
    }

    /// `pulumi up --skip-preview`.
    pub fn up(&mut self, inputs: &Json) -> Outcome {
        self.run(|stack, outcome| {
            stack.register(inputs, false, false, outcome).and_then(|()| stack.delete_condemned())
        })
    }

    /// `pulumi up --skip-preview --replace`.
    pub fn replace(&mut self, inputs: &Json) -> Outcome {
        self.run(|stack, outcome| {
            stack.register(inputs, false, true, outcome).and_then(|()| stack.delete_condemned())
        })
    }

    pub fn destroy(&mut self) -> Outcome {
        self.run(|stack, _| {
            stack.delete_condemned()?;
            stack.resource.iter().try_for_each(|resource| stack.delete(resource))?;
            stack.resource = None;
            Ok(())
        })
    }

    pub fn refresh(&mut self) -> Outcome {
        self.run(|stack, outcome| {
            let old = stack.resource.clone().unwrap();
            stack.resource = stack.read(&old)?;
            if let Some(read) = stack.resource.clone() {
                outcome.diff = stack.diff(&read, &old.inputs)?;
                outcome.op =
                    if outcome.diff.changes() == DiffChanges::DiffSome { Op::Update } else { Op::Same };
            }
            Ok(())
        })
    }

    pub fn import(&mut self, id: &str) -> Outcome {
        let blank = Stored { id: id.into(), inputs: json!({}), outputs: json!({}), has_init_errors: false };
        self.run(|stack, _| stack.read(&blank).map(|found| stack.resource = found))
    }

    /// The preview must fail with these words in its error, and a deployment too, without a write.
    #[track_caller]
    pub fn assert_refused(&mut self, inputs: &Json, parts: &[&str]) {
        let writes = self.aws.writes().len();
        self.preview(inputs).failed_with(parts);
        self.up(inputs).failed_with(parts);
        assert_eq!(self.aws.writes().len(), writes, "a refused deployment wrote to AWS");
    }

    /// Neither the program nor a refresh finds anything to do.
    #[track_caller]
    pub fn assert_settled(&mut self, inputs: &Json) {
        let writes = self.aws.writes().len();
        let drift = self.refresh().succeeded();
        assert_eq!(drift.op, Op::Same, "a refresh found {:?}", drift.diff.detailed_diff);
        let again = self.deploy(inputs);
        assert_eq!(again.op, Op::Same, "another deployment found {:?}", again.diff.detailed_diff);
        assert_eq!(self.aws.writes().len(), writes);
    }

    #[track_caller]
    pub fn group(&self) -> NodeGroup {
        let (cluster, name) = self.resource.as_ref().unwrap().id.split_once(':').unwrap();
        self.aws.node_group(cluster, name).unwrap()
    }

    #[track_caller]
    pub fn node(&self) -> Node {
        self.group().nodes[0].clone()
    }

    pub fn output(&self, name: &str) -> &Json {
        &self.resource.as_ref().unwrap().outputs[name]
    }

    /// The parameters of the one call of `action` in the journal.
    #[track_caller]
    pub fn request(&self, action: &str) -> Json {
        let calls = self.aws.calls(action);
        assert_eq!(calls.len(), 1, "calls of {action}");
        calls[0].params.clone()
    }

    pub fn written(&self) -> Vec<String> {
        self.aws.writes().into_iter().map(|call| call.action).collect()
    }

    pub fn restart_plugin(&mut self) {
        self.plugin = Arc::new(Plugin::start(&self.aws));
    }

    /// One run of the engine. Configure makes the plugin forget the last, as a new process would.
    pub fn run(&mut self, work: impl FnOnce(&mut Self, &mut Outcome) -> Result<(), String>) -> Outcome {
        let mut outcome = Outcome::default();
        let request = pb::ConfigureRequest { args: encode(&self.config), id: Some(self.provider_id.clone()) };
        let configured = self.plugin.call(async |client| client.configure(request).await).map_err(text);
        outcome.error = configured.and_then(|_| work(self, &mut outcome)).err();
        for said in self.plugin.take_messages() {
            match said.severity() {
                pb::LogSeverity::Warning => outcome.warnings += &format!("{}\n", said.message),
                _ => outcome.statuses.push(said.message),
            }
        }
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
        let Some(old) = self.resource.clone() else {
            outcome.op = Op::Create;
            let inputs = self.check(&json!({}), &program)?;
            return self.create(inputs, preview, outcome);
        };
        if !force {
            let inputs = self.check(&old.inputs, &self.ignoring(&program, &old.inputs))?;
            outcome.diff = self.diff(&old, &inputs)?;
            if outcome.diff.changes() == DiffChanges::DiffNone && !old.has_init_errors {
                outcome.outputs = old.outputs.clone();
                self.resource = Some(Stored { inputs, ..old });
                return Ok(());
            }
            if outcome.diff.replaces.is_empty() {
                outcome.op = Op::Update;
                return self.update(old, inputs, preview, outcome);
            }
        }
        outcome.op = if outcome.diff.delete_before_replace { Op::DeleteAndReplace } else { Op::Replace };
        let inputs = self.check(&json!({}), &program)?;
        if outcome.op == Op::DeleteAndReplace && !preview {
            self.delete(&old)?;
            self.resource = None;
        }
        self.create(inputs, preview, outcome)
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

    pub fn check(&mut self, olds: &Json, news: &Json) -> Result<Json, String> {
        self.seed += 1;
        let request = pb::CheckRequest {
            urn: self.urn.clone(),
            olds: encode(olds),
            news: encode(news),
            random_seed: format!("{} {}", self.provider_id, self.seed).into(),
            autonaming: self.autonaming.clone(),
        };
        let checked = self.plugin.call(async |client| client.check(request).await).map_err(text)?;
        let reasons: Vec<String> = checked.failures.into_iter().map(|failure| failure.reason).collect();
        if reasons.is_empty() { Ok(decode(checked.inputs)) } else { Err(reasons.join("\n")) }
    }

    pub fn diff(&self, old: &Stored, news: &Json) -> Result<pb::DiffResponse, String> {
        let request = pb::DiffRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            olds: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            news: encode(news),
            ignore_changes: self.ignore_changes.clone(),
        };
        self.plugin.call(async |client| client.diff(request).await).map_err(text)
    }

    fn create(&mut self, inputs: Json, preview: bool, outcome: &mut Outcome) -> Result<(), String> {
        let request = pb::CreateRequest {
            urn: self.urn.clone(),
            properties: encode(&inputs),
            timeout: self.timeout,
            preview,
        };
        let (id, properties, error) = match self.plugin.call(async |client| client.create(request).await) {
            Ok(created) => (created.id, created.properties, None),
            Err(status) => {
                partial(status).map(|left| (left.id, left.properties, Some(left.reasons.concat())))?
            }
        };
        assert_eq!(id.is_empty(), preview);
        outcome.outputs = decode(properties);
        let stored =
            Stored { id, inputs, outputs: outcome.outputs.clone(), has_init_errors: error.is_some() };
        self.condemned.extend(self.resource.replace(stored));
        error.map_or(Ok(()), Err)
    }

    pub fn update(
        &mut self,
        old: Stored,
        inputs: Json,
        preview: bool,
        outcome: &mut Outcome,
    ) -> Result<(), String> {
        let request = pb::UpdateRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            olds: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            news: encode(&inputs),
            ignore_changes: self.ignore_changes.clone(),
            timeout: self.timeout,
            preview,
        };
        let (inputs, properties, error) = match self.plugin.call(async |client| client.update(request).await)
        {
            Ok(updated) => (inputs, updated.properties, None),
            Err(status) => {
                partial(status).map(|left| (old.inputs, left.properties, Some(left.reasons.concat())))?
            }
        };
        outcome.outputs = decode(properties);
        self.resource = Some(Stored {
            id: old.id,
            inputs,
            outputs: outcome.outputs.clone(),
            has_init_errors: error.is_some(),
        });
        error.map_or(Ok(()), Err)
    }

    pub(super) fn read(&self, old: &Stored) -> Result<Option<Stored>, String> {
        let (id, urn) = (old.id.clone(), self.urn.clone());
        let request =
            pb::ReadRequest { id, urn, properties: encode(&old.outputs), inputs: encode(&old.inputs) };
        let (id, inputs, outputs, has_init_errors) =
            match self.plugin.call(async |client| client.read(request).await) {
                Ok(read) => (read.id, read.inputs, read.properties, false),
                Err(status) => partial(status).map(|left| (left.id, left.inputs, left.properties, true))?,
            };
        Ok((!id.is_empty()).then(|| Stored {
            id,
            inputs: decode(inputs),
            outputs: decode(outputs),
            has_init_errors,
        }))
    }

    pub(super) fn delete(&self, old: &Stored) -> Result<(), String> {
        let request = pb::DeleteRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            properties: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            timeout: self.timeout,
        };
        self.plugin.call(async |client| client.delete(request).await).map_err(text)
    }

    fn delete_condemned(&mut self) -> Result<(), String> {
        while let Some(old) = self.condemned.last() {
            self.delete(old)?;
            self.condemned.pop();
        }
        Ok(())
    }
}

fn text(status: Status) -> String {
    assert_ne!(status.code(), tonic::Code::Internal, "{status}");
    status.message().into()
}

/// The state that came with an error, or else the error's text.
fn partial(status: Status) -> Result<pb::ErrorResourceInitFailed, String> {
    let details = tonic_types::Status::decode(status.details()).unwrap();
    let Some(detail) = details.details.first() else { return Err(text(status)) };
    assert_eq!(details.code, status.code() as i32, "grpc-go would drop the details");
    assert_eq!(detail.type_url, "type.googleapis.com/pulumirpc.ErrorResourceInitFailed");
    Ok(pb::ErrorResourceInitFailed::decode(&*detail.value).unwrap())
}
