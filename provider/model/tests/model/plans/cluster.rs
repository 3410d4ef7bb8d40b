//! Nodes and pods as Kubernetes would show them, and the forecast of a run on those.

use std::collections::BTreeMap;

use eksnodes_model::change::damage::Damage;
use eksnodes_model::change::forecast::{Census, Disturbance, Forecast, Growth, Judgement, Objects, Prospect};
use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetStatus, GROUP_LABEL, Needs, Node, Pod, Requirement, Resources, Selector, Toleration,
};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::{Taint, TaintEffect};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::value::TextMap;
use serde_json::Value as Json;

use super::world::{compare, deployed};
use crate::fixtures::{facts, parse};

pub const GROUP: &str = "workers-1";
pub const ARCH: &str = "kubernetes.io/arch";
pub const ZONE: &str = "topology.kubernetes.io/zone";

pub fn map(pairs: &[(&str, &str)]) -> TextMap {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

pub fn node(name: &str, group: &str, labels: &[(&str, &str)]) -> Node {
    let labels = map(&[&[(GROUP_LABEL, group), (ARCH, "amd64"), (ZONE, "us-west-2a")], labels].concat());
    let allocatable = amounts(&[("cpu", "1930m"), ("memory", "7Gi"), ("pods", "29")]);
    Node {
        name: name.into(),
        instance_id: Some(name.into()),
        labels,
        allocatable,
        is_ready: true,
        ..Node::default()
    }
}

pub fn tainted(node: Node, key: &str, effect: TaintEffect) -> Node {
    Node { taints: vec![Taint { key: key.into(), value: None, effect }], ..node }
}

/// Of the Deployment `app`, on the node `old`.
pub fn pod(app: &str, number: usize) -> Pod {
    Pod {
        namespace: "shop".into(),
        name: format!("{app}-{number}"),
        node: Some("old".into()),
        labels: map(&[("app", app), ("pod-template-hash", "5d9")]),
        controller: Some(("ReplicaSet".into(), format!("{app}-5d9"))),
        is_ready: true,
        ..Pod::default()
    }
}

pub fn selecting(key: &str, value: &str) -> Pod {
    needing(Needs { node_selector: map(&[(key, value)]), ..Needs::default() })
}

pub fn term(key: &str, operator: &str, values: &[&str]) -> Selector {
    let values = values.iter().map(|&value| value.into()).collect();
    Selector(vec![Requirement { key: key.into(), operator: operator.into(), values }])
}

pub fn requiring(terms: &[Selector]) -> Pod {
    needing(Needs { node_affinity: terms.to_vec(), ..Needs::default() })
}

/// With the expected, the desired and the healthy pods.
pub fn budget(app: &str, [expected_pods, desired_healthy, current_healthy]: [i32; 3]) -> Budget {
    let disruptions_allowed = (current_healthy - desired_healthy).max(0);
    Budget {
        namespace: "shop".into(),
        name: app.into(),
        revision: String::new(),
        selector: Some(term("app", "In", &[app])),
        status: Some(BudgetStatus { expected_pods, desired_healthy, current_healthy, disruptions_allowed }),
        lets_unready_pods_go: false,
    }
}

pub fn amounts(pairs: &[(&str, &str)]) -> Resources {
    Resources::parse(map(pairs))
}

pub fn needing(needs: Needs) -> Pod {
    Pod { needs, ..pod("web", 1) }
}

/// Of the taints with this `key`, or of all.
pub fn tolerant(key: Option<&str>) -> Pod {
    let tolerations = vec![Toleration { key: key.map(String::from), ..Toleration::default() }];
    needing(Needs { tolerations, ..Needs::default() })
}

/// A cluster that has the node `old` besides the `others`.
pub fn objects(others: &[Node], pods: &[Pod]) -> Objects {
    let nodes = [&[node("old", GROUP, &[])], others].concat();
    Objects { nodes, pods: pods.to_vec(), budgets: vec![], daemon_sets: Some(vec![]), volumes: Some(vec![]) }
}

pub fn cluster(others: &[Node], pods: &[Pod], budgets: &[Budget]) -> Census {
    Census::new(Objects { budgets: budgets.to_vec(), ..objects(others, pods) })
}

pub fn removing(group: &str) -> Disturbance {
    Disturbance::removal(GroupId::new("demo", group))
}

pub fn creating(group: &str, inputs: &Json) -> Disturbance {
    let prospect =
        Prospect::of(&Resolver { draft: &parse(inputs).0, facts: &facts(), prior: Prior::New }, None);
    Disturbance::creation(GroupId::new("demo", group), prospect)
}

pub fn replacing(old: &Json, new: &Json) -> Disturbance {
    let (state, mut new) = (deployed(old).state, new.clone());
    new["__generatedName"] = "workers-2".into();
    let successor =
        Resolver { draft: &parse(&new).0, facts: &facts(), prior: Prior::Replacing(&state.retained) };
    Disturbance::of(&state, Some(Prospect::of(&successor, Some(&state))))
}

pub fn updating(old: &Json, new: &Json) -> Disturbance {
    let live = deployed(old);
    Damage::of(&compare(&live, old, new), &live, None).unwrap().disturbance()
}

/// That of the first disturbance in the `run`.
pub fn forecast_with(run: &[Disturbance], census: &Census, growth: &Growth) -> Forecast {
    let all = BTreeMap::from_iter(run.iter().map(|it| (it.group.name.clone(), it.clone())));
    Forecast::of(&run[0], census, &Judgement::of(&all, census, growth))
}

pub fn forecast(disturbance: Disturbance, census: &Census) -> Forecast {
    forecast_with(&[disturbance], census, &Growth::default())
}

/// Why the first workload is stranded, if any is.
pub fn reason(forecast: Forecast) -> Option<String> {
    forecast.fits.stranded().next().map(|(_, _, reason)| reason.into())
}
