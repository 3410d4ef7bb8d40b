//! What one command did and said.

use eksnodes_rpc::pb;
use serde_json::Value as Json;

use super::{Plugin, assert_mentions};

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
    pub notices: String,
    pub statuses: Vec<String>,
}

impl Outcome {
    /// Adds what the `plugin` has logged.
    pub(super) fn hear(&mut self, plugin: &Plugin) {
        for said in plugin.take_messages() {
            match said.severity() {
                pb::LogSeverity::Warning => self.warnings += &format!("{}\n", said.message),
                pb::LogSeverity::Info if !said.ephemeral => self.notices += &format!("{}\n", said.message),
                _ => self.statuses.push(said.message),
            }
        }
    }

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
