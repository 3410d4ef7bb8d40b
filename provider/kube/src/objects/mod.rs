//! Kubernetes's objects, with only the fields that we read. Words stay text, so that a new one is no error.

mod budget;
mod controller;
mod daemon_set;
mod node;
mod pod;
mod spec;
mod volume;

use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use eksnodes_model::cloud::kubernetes as model;
use eksnodes_model::value::TextMap;
use serde::Deserialize;

pub(crate) use self::budget::Budget;
pub(crate) use self::controller::Controller;
pub(crate) use self::daemon_set::DaemonSet;
pub(crate) use self::node::Node;
pub(crate) use self::pod::Pod;
pub(crate) use self::volume::Volume;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    message: Option<String>,
    last_transition_time: Option<String>,
}

fn is_ready(conditions: &[Condition]) -> bool {
    conditions.iter().any(|condition| condition.r#type == "Ready" && condition.status == "True")
}

/// A label selector, or a term of a node selector.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: TextMap,
    match_expressions: Vec<Requirement>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl From<Selector> for model::Selector {
    fn from(selector: Selector) -> Self {
        let pair = |(key, value)| model::Requirement { key, operator: "In".into(), values: vec![value] };
        let expression = |Requirement { key, operator, values }| model::Requirement { key, operator, values };
        let expressions = selector.match_expressions.into_iter().map(expression);
        Self(selector.match_labels.into_iter().map(pair).chain(expressions).collect())
    }
}

/// A term's `matchFields` are not read, and so count as met.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeSelector {
    node_selector_terms: Vec<Selector>,
}

impl From<NodeSelector> for Vec<model::Selector> {
    fn from(selector: NodeSelector) -> Self {
        selector.node_selector_terms.into_iter().map(Into::into).collect()
    }
}

fn unless_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// Since the epoch.
fn seconds(time: &str) -> Option<i64> {
    DateTime::from_str(time, Format::DateTimeWithOffset).ok().map(|time| time.secs())
}
