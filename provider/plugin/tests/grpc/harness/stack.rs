//! A stack with one `ManagedNodeGroup`: its state, its options, and the commands that a user runs on it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use eksnodes_rpc::pb;
use eksnodes_sim::{Node, NodeGroup, Options, Simulator};
use serde_json::{Value as Json, json};

use super::{Flags, Op, Outcome, Plugin};

#[derive(Clone)]
pub struct Stack {
    pub plugin: Arc<Plugin>,
    pub aws: Arc<Simulator>,
    /// Added to the environment of each plugin that is started from now on.
    pub variables: Vec<(&'static str, String)>,
    pub urn: String,
    pub provider_id: String,
    /// Older engines do not.
    pub sends_provider_id: bool,
    pub config: Json,
    pub ignore_changes: Vec<String>,
    pub replace_on_changes: Vec<String>,
    /// The resource option, which overrides Diff either way.
    pub delete_before_replace: Option<bool>,
    /// What a policy pack does to the inputs between Check and Diff.
    pub remediation: Option<fn(&mut Json)>,
    pub timeout: f64,
    pub autonaming: Option<pb::check_request::AutonamingOptions>,
    pub resource: Option<Stored>,
    /// Replaced, and waiting for a deployment that gets far enough to delete them.
    pub condemned: Vec<Condemned>,
    /// Deleted ahead of a successor that then failed. The next Check and Diff still get it as the old state.
    pub pending_replacement: Option<Stored>,
    /// Counts the calls of Check, so that each draws another name.
    pub seed: u32,
    /// Some step of this run has failed, so the engine starts no other. It sends no Cancel.
    pub is_abandoned: Arc<AtomicBool>,
    /// Until a deployment has created the provider, a preview does not know its id.
    pub(super) has_new_provider: bool,
    /// What the state has, where the program has moved on.
    pub(super) former_provider: Option<Provider>,
    pub(super) former_urn: Option<String>,
    pub(super) condemned_urn: Option<String>,
    pub(super) second_plugin: Option<Arc<Plugin>>,
    /// What this run has configured the second process as.
    pub(super) second_provider: Option<Provider>,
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

/// An entry that has been replaced, with the provider that is to delete it.
#[derive(Clone, Debug)]
pub struct Condemned {
    pub stored: Stored,
    pub provider: Provider,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub id: String,
    pub config: Json,
}

impl Stack {
    pub fn new() -> Self {
        Self::with_options(Options::default())
    }

    pub fn with_options(options: Options) -> Self {
        Self::on(Arc::new(Simulator::start(options).unwrap()))
    }

    pub fn on(aws: Arc<Simulator>) -> Self {
        Self::started_with(aws, Vec::new())
    }

    pub fn started_with(aws: Arc<Simulator>, variables: Vec<(&'static str, String)>) -> Self {
        Self {
            plugin: Arc::new(Plugin::start_with(aws.env().into_iter().chain(variables.clone()))),
            aws,
            variables,
            is_abandoned: Arc::default(),
            urn: "urn:pulumi:test::app::eksnodes:index:ManagedNodeGroup::workers".into(),
            provider_id: "provider-1".into(),
            sends_provider_id: true,
            // A fault that strikes once should be felt once.
            config: json!({"maxRetries": "0"}),
            ignore_changes: Vec::new(),
            replace_on_changes: Vec::new(),
            delete_before_replace: None,
            remediation: None,
            timeout: 0.0,
            autonaming: None,
            resource: None,
            condemned: Vec::new(),
            pending_replacement: None,
            seed: 0,
            has_new_provider: false,
            former_provider: None,
            former_urn: None,
            condemned_urn: None,
            second_plugin: None,
            second_provider: None,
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
        self.up_with(inputs, Flags { preview: true, ..Flags::default() })
    }

    /// `pulumi up --skip-preview`.
    pub fn up(&mut self, inputs: &Json) -> Outcome {
        self.up_with(inputs, Flags::default())
    }

    /// `pulumi up --skip-preview --replace`.
    pub fn replace(&mut self, inputs: &Json) -> Outcome {
        self.up_with(inputs, Flags { replace: true, ..Flags::default() })
    }

    /// `pulumi up` of a program that has lost the resource, and keeps the provider.
    pub fn remove(&mut self) -> Outcome {
        self.run(|stack, _| stack.delete_all())
    }

    /// The provider goes too, so the next deployment's has another id.
    pub fn destroy(&mut self) -> Outcome {
        let outcome = self.remove();
        if outcome.error.is_none() {
            self.provider_id += "'";
            self.has_new_provider = true;
        }
        outcome
    }

    pub fn refresh(&mut self) -> Outcome {
        self.run(Self::read_all)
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
        (self.plugin, self.second_plugin) = (self.start_plugin(), None);
    }

    pub(super) fn start_plugin(&self) -> Arc<Plugin> {
        Arc::new(Plugin::start_with(self.aws.env().into_iter().chain(self.variables.clone())))
    }

    /// The process of the program's provider, and the one that serves providers which only the state has.
    pub fn plugins(&mut self) -> [Arc<Plugin>; 2] {
        let second = self.second_plugin.take().unwrap_or_else(|| self.start_plugin());
        [self.plugin.clone(), self.second_plugin.insert(second).clone()]
    }

    /// The processes that Ctrl-C or a kill would reach.
    pub fn plugins_of_the_next_run(&mut self) -> Vec<Arc<Plugin>> {
        let mut stored = self.condemned.iter().map(|old| &old.provider).chain(&self.former_provider);
        if stored.all(|it| *it == self.provider()) {
            vec![self.plugin.clone()]
        } else {
            self.plugins().into()
        }
    }

    /// Gives the program another provider. The state keeps the present one until a deployment stores the
    /// resource. A new region needs a new `id`, since the engine replaces the provider for it.
    pub fn change_provider(&mut self, id: &str, config: Json) {
        self.former_provider = Some(self.stored_provider());
        self.has_new_provider |= id != self.provider_id;
        (self.provider_id, self.config) = (id.into(), config);
    }

    pub fn is_changing_provider(&self) -> bool {
        self.stored_provider() != self.provider()
    }

    pub fn is_changing_name(&self) -> bool {
        self.former_urn.is_some()
    }

    pub(super) fn provider(&self) -> Provider {
        Provider { id: self.provider_id.clone(), config: self.config.clone() }
    }

    pub(super) fn stored_provider(&self) -> Provider {
        self.former_provider.clone().unwrap_or_else(|| self.provider())
    }

    /// `pulumi stack rename`, which rewrites the state's URNs and tells no provider.
    pub fn rename_stack(&mut self, name: &str) {
        for urn in [&mut self.urn].into_iter().chain(&mut self.former_urn).chain(&mut self.condemned_urn) {
            *urn = format!("urn:pulumi:{name}::{}", urn.split_once("::").unwrap().1);
        }
    }

    /// Renames the resource in the program, with an alias. The state keeps the old URN until a deployment
    /// stores the resource, and that deployment still reads and deletes under it.
    pub fn alias(&mut self, name: &str) {
        self.former_urn.get_or_insert(self.urn.clone());
        self.condemned_urn = self.former_urn.clone();
        self.urn = format!("{}::{name}", self.urn.rsplit_once("::").unwrap().0);
    }
}
