//! The contract between the protocol and a provider: one request and one result type per call.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::engine::Log;
use crate::traced::{Dependencies, Traced};
use crate::urn::Urn;
use crate::value::Properties;

/// A resource provider. Each resource call runs in a task of its own, to its end, even if the
/// engine hangs up.
pub trait Provider: Send + Sync + 'static {
    const VERSION: &'static str;
    const SCHEMA: &'static str;

    /// Whether `key` is a property name in the schema, and so no secret even inside a secret.
    fn is_property_name(key: &str) -> bool;
    /// The secrets that stored `outputs` tell of, marked as such. The stored inputs may lack them.
    fn remembered_secrets(_outputs: &Properties) -> Properties {
        Properties::new()
    }

    /// What is wrong with the configuration. It is stored as it was given.
    fn check_config(&self, config: &Properties) -> Vec<String>;
    fn diff_config(&self, olds: &Properties, news: &Properties) -> Diff;
    /// Starts a run. An attached provider sees many, so this also undoes [`Provider::cancel`].
    fn configure(&self, config: Properties, instance: Instance) -> Result<(), Error>;
    /// Asks running operations to stop at the next safe point. It must not block.
    fn cancel(&self);

    fn check(&self, request: CheckRequest, log: Log) -> impl Reply<Checked>;
    fn diff(&self, request: DiffRequest, log: Log) -> impl Reply<Diff>;
    fn create(&self, request: CreateRequest, log: Log) -> impl Reply<Resource>;
    /// `None` means that the resource is gone.
    fn read(&self, request: Stored, log: Log) -> impl Reply<Option<Resource>>;
    fn update(&self, request: UpdateRequest, log: Log) -> impl Reply<Properties>;
    fn delete(&self, request: DeleteRequest, log: Log) -> impl Reply<()>;

    /// Says what a component is made of. Registering it is the protocol's job.
    fn construct(&self, request: &ConstructRequest) -> Result<Component, Error>;
    fn invoke(&self, function: String, arguments: Properties) -> impl Reply<Properties>;
}

/// What an `async fn` handler returns.
pub trait Reply<T>: Future<Output = Result<T, Error>> + Send {}
impl<T, F: Future<Output = Result<T, Error>> + Send> Reply<T> for F {}

#[derive(Debug)]
pub enum Error {
    /// Nothing to record: the stack's state stays as it was.
    Plain(String),
    /// The resource exists or has changed. The engine stores it, and calls Update on the next run.
    Partial { reason: String, resource: Resource },
}

/// Which of a stack's providers a process serves, as far as the engine tells.
#[derive(Default)]
pub struct Instance {
    pub id: Option<String>,
    pub urn: Option<Urn>,
}

impl Instance {
    /// Whether the engine made it from the stack's configuration. Only such a one may have this name.
    pub fn is_default(&self) -> Option<bool> {
        self.urn.as_ref().map(|urn| urn.name().starts_with("default"))
    }
}

pub struct CheckRequest {
    pub urn: Urn,
    /// Empty for a new resource, and for the second check of a replacement.
    pub old_inputs: Properties,
    pub inputs: Properties,
    /// Fresh on every run, unless an update plan pins it.
    pub seed: Vec<u8>,
    pub autonaming: Autonaming,
}

/// The stack's `pulumi:autonaming` setting.
#[derive(Clone, Debug, PartialEq)]
pub enum Autonaming {
    ProviderChooses,
    Proposed(String),
    Enforced(String),
    Disabled,
}

pub struct Checked {
    pub inputs: Properties,
    /// Each starts with the path that it is about.
    pub failures: Vec<String>,
}

/// A resource as the stack's state has it. On import it has only its URN and id.
pub struct Stored {
    pub urn: Urn,
    pub id: String,
    pub inputs: Properties,
    pub outputs: Properties,
}

pub struct DiffRequest {
    pub old: Stored,
    pub inputs: Properties,
    pub ignore_changes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Diff {
    pub changes: Vec<PropertyChange>,
    pub delete_first: bool,
}

#[derive(Debug)]
pub struct PropertyChange {
    /// The top-level key under which `path` lies.
    pub property: String,
    pub path: String,
    pub kind: ChangeKind,
    pub replaces: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Added,
    Removed,
    Updated,
}

impl ChangeKind {
    pub fn between(was_set: bool, is_set: bool) -> Self {
        match (was_set, is_set) {
            (false, _) => Self::Added,
            (true, false) => Self::Removed,
            (true, true) => Self::Updated,
        }
    }
}

pub struct CreateRequest {
    pub urn: Urn,
    pub inputs: Properties,
    pub timeout: Option<Duration>,
    pub preview: bool,
}

pub struct UpdateRequest {
    pub diff: DiffRequest,
    pub timeout: Option<Duration>,
    pub preview: bool,
}

pub struct DeleteRequest {
    pub old: Stored,
    pub timeout: Option<Duration>,
}

#[derive(Debug, Default)]
pub struct Resource {
    /// Empty in a preview.
    pub id: String,
    pub outputs: Properties,
    /// Only Read gives inputs back.
    pub inputs: Option<Properties>,
}

pub struct ConstructRequest {
    pub type_token: String,
    pub urn: Urn,
    pub inputs: Traced,
    pub retain_on_delete: bool,
    pub delete_before_replace: bool,
    pub path_options: PathOptions,
}

/// The resource options that name inputs. Those of a component mean nothing to its children.
#[derive(Clone, Debug, Default)]
pub struct PathOptions {
    pub ignore_changes: Vec<String>,
    pub replace_on_changes: Vec<String>,
}

pub struct Component {
    /// By key. A child's name is the component's, a hyphen and its key, which is how the engine
    /// works out its aliases when the component is renamed.
    pub children: BTreeMap<String, Child>,
    /// The one output, which maps each key to its child.
    pub output: &'static str,
    pub warnings: Vec<String>,
}

/// A custom resource of this provider.
pub struct Child {
    pub type_token: &'static str,
    /// It is registered once those of all lower stages have been deployed.
    pub stage: usize,
    /// The URNs that it may have in the state.
    pub aliases: Vec<String>,
    pub inputs: Properties,
    /// By top-level input.
    pub dependencies: BTreeMap<String, Dependencies>,
    pub path_options: PathOptions,
}
