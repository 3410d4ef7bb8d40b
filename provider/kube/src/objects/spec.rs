//! The spec of a pod, or of a template for one. Of its containers only the sizes and ports are read, and so no secret.

use eksnodes_model::cloud::kubernetes::{self as model, PODS, Resources};
use eksnodes_model::value::TextMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{NodeSelector, Selector, unless_empty};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub node_name: String,
    pub restart_policy: String,
    pub priority_class_name: String,
    pub volumes: Vec<Volume>,
    priority: i32,
    node_selector: TextMap,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    host_network: bool,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    resources: Requirements,
    overhead: TextMap,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Volume {
    pub empty_dir: Option<IgnoredAny>,
    #[serde(rename = "persistentVolumeClaim")]
    pub claim: Option<Claim>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Claim {
    pub claim_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: Required<NodeSelector>,
    pod_anti_affinity: Required<Vec<PodTerm>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Required<T: Default> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    terms: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodTerm {
    label_selector: Option<Selector>,
    namespaces: Vec<String>,
    namespace_selector: Option<Selector>,
    topology_key: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
    toleration_seconds: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    restart_policy: String,
    resources: Requirements,
    ports: Vec<Port>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: TextMap,
    limits: TextMap,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    container_port: u32,
    host_port: u32,
    #[serde(rename = "hostIP")]
    host_ip: String,
    protocol: Option<String>,
}

impl Spec {
    pub fn into_needs(self, namespace: &str) -> model::Needs {
        let terms = self.affinity.pod_anti_affinity.terms;
        let lasting = self.init_containers.iter().filter(|it| it.is_a_sidecar()).chain(&self.containers);
        let ports = lasting.flat_map(|it| &it.ports).filter_map(|port| port.on_the_host(self.host_network));
        model::Needs {
            host_ports: ports.collect(),
            requests: requests(self.init_containers, self.containers, self.resources.requests, self.overhead),
            priority: self.priority,
            node_selector: self.node_selector,
            node_affinity: self.affinity.node_affinity.terms.into(),
            tolerations: self.tolerations.into_iter().map(Into::into).collect(),
            anti_affinity: terms.into_iter().filter_map(|term| term.of_a_pod_in(namespace)).collect(),
        }
    }
}

/// As the scheduler sums them. An init container runs beside the sidecars that come before it, and beside nothing else.
fn requests(
    init: Vec<Container>,
    containers: Vec<Container>,
    of_the_pod: TextMap,
    overhead: TextMap,
) -> Resources {
    let (mut lasting, mut starting) = (Resources::default(), Resources::default());
    for container in init {
        let (is_a_sidecar, mut beside) = (container.is_a_sidecar(), container.into_requests());
        beside.add(&lasting);
        if is_a_sidecar { lasting = beside } else { starting.raise_to(&beside) }
    }
    containers.into_iter().for_each(|container| lasting.add(&container.into_requests()));
    lasting.raise_to(&starting);
    Resources::parse(of_the_pod).iter().for_each(|(name, amount)| lasting.set(name, amount));
    lasting.add(&Resources::parse(overhead));
    lasting.set(PODS, 1);
    lasting
}

impl Container {
    fn is_a_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    /// A limit stands for a missing request. Kubernetes writes that into a pod, but not into a template.
    fn into_requests(self) -> Resources {
        Resources::parse(self.resources.limits.into_iter().chain(self.resources.requests))
    }
}

impl Port {
    /// Two that differ only in their address are taken not to clash.
    fn on_the_host(&self, has_host_network: bool) -> Option<String> {
        let port = Some(if has_host_network { self.container_port } else { self.host_port })
            .filter(|port| *port > 0)?;
        let address = if matches!(&*self.host_ip, "" | "0.0.0.0") {
            String::new()
        } else {
            format!("{}:", self.host_ip)
        };
        Some(format!("{address}{port}/{}", self.protocol.as_deref().unwrap_or("TCP")))
    }
}

impl PodTerm {
    /// The labels of namespaces are not read, so a selector of those counts only if it takes all of them.
    fn of_a_pod_in(self, own: &str) -> Option<model::AntiAffinity> {
        let namespaces = match self.namespace_selector.map(model::Selector::from) {
            Some(model::Selector(requirements)) if requirements.is_empty() => vec![String::new()],
            None if self.namespaces.is_empty() => vec![own.into()],
            _ => self.namespaces,
        };
        Some(model::AntiAffinity {
            selector: self.label_selector?.into(),
            namespaces,
            topology: self.topology_key,
        })
    }
}

impl From<Toleration> for model::Toleration {
    /// An operator that we do not know is taken to match any value, as `Exists` does.
    fn from(Toleration { key, operator, value, effect, toleration_seconds }: Toleration) -> Self {
        let value = matches!(&*operator, "" | "Equal").then_some(value);
        Self {
            key: unless_empty(key),
            value,
            effect: unless_empty(effect),
            expires: toleration_seconds.is_some(),
        }
    }
}
