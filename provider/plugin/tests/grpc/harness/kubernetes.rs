//! Just enough of Kubernetes for the plugin to drain the simulator's nodes, thousands of times.
//!
//! Each workload has one pod, which is Ready as soon as it has a node that suits it. How a drain copes with awkward workloads is
//! for the drain's own search, and for the tests on a real control plane.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::SystemTime;

use eksnodes_sim::{ApiServer, Node, NodeGroup, Simulator, seed};
use prost_types::Timestamp;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};

pub struct Kubernetes {
    cluster: Arc<Mutex<Cluster>>,
    address: String,
}

pub struct Cluster {
    aws: Arc<Simulator>,
    /// By instance, whose id is also the name of its node: the merged patches.
    patches: BTreeMap<String, Json>,
    /// By the prefix of the groups that it prefers.
    pub pods: BTreeMap<String, Pod>,
    /// The workload whose budget allows no eviction.
    pub blocked: Option<String>,
    pub events: Vec<Event>,
    /// The workloads whose pod was running on a group when that was deleted.
    pub killed: Vec<String>,
}

#[derive(Default)]
pub struct Pod {
    pub node: Option<Node>,
    generation: u32,
    /// When the last one was evicted.
    creation_time: Option<SystemTime>,
    pub sickness: Option<Sickness>,
    /// The node of a job that asks to finish, and does not.
    pub job: Option<Node>,
}

/// A pod's failure on every instance but the `good` ones.
pub struct Sickness {
    pub good: BTreeSet<String>,
    /// It is Ready whenever anybody looks, but never since the last look.
    pub flaps: bool,
}

impl Pod {
    pub fn is_well(&self) -> bool {
        let suits = |node: &Node| self.sickness.as_ref().is_none_or(|it| it.good.contains(&node.instance_id));
        self.node.as_ref().is_some_and(suits)
    }
}

#[derive(Debug)]
pub struct Event {
    pub kind: EventKind,
    pub group: String,
    /// How many calls the simulator's journal had by then.
    pub calls: usize,
    /// The groups that EKS was rolling or deleting, and all that there were.
    pub under_way: Vec<String>,
    pub groups: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum EventKind {
    Cordon,
    Uncordon,
    Eviction { workload: String },
}

/// A server's TLS settings under a certificate that nobody trusts, and that certificate.
pub fn self_signed() -> (Arc<ServerConfig>, String) {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = own.signing_key.serialize_der().try_into().unwrap();
    let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (Arc::new(tls.with_single_cert(vec![own.cert.der().clone()], key).unwrap()), own.cert.pem())
}

impl Kubernetes {
    pub fn serve(aws: &Arc<Simulator>) -> Self {
        let ((tls, certificate), listener) = (self_signed(), TcpListener::bind("127.0.0.1:0").unwrap());
        let address = listener.local_addr().unwrap().to_string();
        aws.set_api_server(seed::CLUSTER, ApiServer::new(&format!("https://{address}"), &certificate))
            .unwrap();
        let (patches, pods, events, killed) = Default::default();
        let cluster =
            Arc::new(Mutex::new(Cluster { aws: aws.clone(), patches, pods, blocked: None, events, killed }));
        let shared = Arc::downgrade(&cluster);
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| shared.strong_count() > 0) {
                client.set_nodelay(true).unwrap();
                let stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), client);
                let shared = shared.clone();
                thread::spawn(move || converse(BufReader::new(stream), &shared));
            }
        });
        Self { cluster, address }
    }

    /// With every pod on a node that still exists, if there is one for it.
    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.cluster.lock().unwrap();
        let groups = cluster.aws.node_groups();
        cluster.schedule(&groups);
        cluster
    }
}

impl Drop for Kubernetes {
    /// One more connection lets the listener see that it is no longer wanted.
    fn drop(&mut self) {
        let aws = self.cluster.lock().unwrap().aws.clone();
        let (patches, pods, events, killed) = Default::default();
        self.cluster = Arc::new(Mutex::new(Cluster { aws, patches, pods, blocked: None, events, killed }));
        drop(TcpStream::connect(&self.address));
    }
}

fn converse(mut stream: BufReader<impl Read + Write>, cluster: &Weak<Mutex<Cluster>>) -> io::Result<()> {
    loop {
        let head: Vec<String> =
            stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let (Some(target), Some(cluster)) =
            (head.first().and_then(|line| line.split(' ').nth(1)), cluster.upgrade())
        else {
            return Ok(());
        };
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body)?;
        let (status, reply) =
            cluster.lock().unwrap().answer(target, serde_json::from_slice(&body).unwrap_or_default());
        let reply = reply.to_string();
        stream.get_mut().write_all(
            format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{reply}", reply.len()).as_bytes(),
        )?;
    }
}

impl Cluster {
    pub fn is_cordoned(&self, node: &Node) -> bool {
        self.patches.get(&node.instance_id).is_some_and(|patch| patch["spec"]["unschedulable"] == true)
    }

    /// Has the workload fail on any node that comes from now on.
    pub fn spoil_new_nodes(&mut self, workload: &str, flaps: bool) {
        let nodes = self.aws.node_groups().into_iter().flat_map(|group| group.nodes);
        let sickness = Sickness { good: nodes.map(|node| node.instance_id).collect(), flaps };
        self.pods.entry(workload.into()).or_default().sickness = Some(sickness);
    }

    pub fn heal(&mut self) {
        self.pods.values_mut().for_each(|pod| (pod.sickness, pod.job) = (None, None));
    }

    /// A pod goes to the newest open node of its own groups, or else to any.
    fn schedule(&mut self, groups: &[NodeGroup]) {
        let nodes = Vec::from_iter(groups.iter().flat_map(|group| &group.nodes));
        let created = Vec::from_iter(self.aws.launch_templates().into_iter().map(|template| template.id));
        let age = |node: &Node| created.iter().position(|id| node.labels.values().any(|value| value == id));
        let mut pods = std::mem::take(&mut self.pods);
        for (workload, pod) in &mut pods {
            if let Some(gone) =
                pod.node.take_if(|own| nodes.iter().all(|node| node.instance_id != own.instance_id))
            {
                self.killed.extend(groups.iter().all(|it| it.name != gone.group).then(|| workload.clone()));
                pod.generation += 1;
            }
            let open = nodes.iter().filter(|node| !self.is_cordoned(node));
            let best = || {
                open.max_by_key(|node| (node.group.starts_with(workload), age(node))).map(|it| (*it).clone())
            };
            pod.node = pod.node.take().or_else(best);
        }
        self.pods = pods;
    }

    fn answer(&mut self, target: &str, body: Json) -> (u16, Json) {
        let groups = self.aws.node_groups();
        self.schedule(&groups);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let nodes = || groups.iter().flat_map(|group| &group.nodes);
        let items = match Vec::from_iter(path.rsplit('/'))[..] {
            ["selfsubjectaccessreviews", ..] => return (201, json!({"status": {"allowed": true}})),
            ["eviction", pod, ..] => return self.evict(pod, &groups),
            [name, "nodes", ..] => match nodes().find(|node| node.instance_id == name) {
                Some(node) => return (200, self.patch(node, &body, &groups)),
                None => return (404, json!({})),
            },
            ["nodes", ..] => Vec::from_iter(nodes().map(|node| self.node(node))),
            ["pods", ..] => Vec::from_iter(self.pods.iter().flat_map(pods)),
            ["poddisruptionbudgets", ..] => Vec::from_iter(self.blocked.as_deref().map(budget)),
            ["daemonsets" | "persistentvolumes", ..] => vec![],
            _ => vec![json!({"metadata": {}, "spec": {"replicas": 1}})],
        };
        let is_controller = path.contains("/apps/");
        let selected = items.into_iter().filter(|item| is_controller || is_selected(item, query));
        (200, json!({"metadata": {}, "items": Vec::from_iter(selected)}))
    }

    fn node(&self, node: &Node) -> Json {
        let mut object = json!({
            "metadata": {"name": node.instance_id, "labels": node.labels},
            "spec": {"providerID": format!("aws:///{}/{}", node.zone, node.instance_id)},
            "status": {"allocatable": {"pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]},
        });
        self.patches.get(&node.instance_id).into_iter().for_each(|patch| merge(&mut object, patch));
        object
    }

    fn patch(&mut self, node: &Node, patch: &Json, groups: &[NodeGroup]) -> Json {
        merge(self.patches.entry(node.instance_id.clone()).or_insert(json!({})), patch);
        // Keeping pods off a new node disturbs none.
        let is_avoided = patch["metadata"]["annotations"]["eksnodes/avoided"].is_string();
        if let Some(is_cordoned) = patch["spec"]["unschedulable"].as_bool().filter(|_| !is_avoided) {
            self.note(if is_cordoned { EventKind::Cordon } else { EventKind::Uncordon }, &node.group, groups);
        }
        json!({})
    }

    fn evict(&mut self, name: &str, groups: &[NodeGroup]) -> (u16, Json) {
        let is_it = |(workload, pod): &(&String, &mut Pod)| name == format!("{workload}{}", pod.generation);
        let Some((workload, pod)) = self.pods.iter_mut().find(is_it) else { return (404, json!({})) };
        if self.blocked.as_ref() == Some(workload) {
            return (429, json!({"details": {"causes": [{"reason": "DisruptionBudget"}]}}));
        }
        (pod.generation, pod.creation_time) = (pod.generation + 1, Some(SystemTime::now()));
        let (workload, node) = (workload.clone(), pod.node.take());
        self.note(EventKind::Eviction { workload }, &node.unwrap().group, groups);
        (201, json!({}))
    }

    fn note(&mut self, kind: EventKind, group: &str, groups: &[NodeGroup]) {
        let names = |wanted: fn(&NodeGroup) -> bool| {
            Vec::from_iter(groups.iter().filter(|it| wanted(it)).map(|it| it.name.clone()))
        };
        let (under_way, all) = (names(NodeGroup::is_losing_its_nodes), names(|_| true));
        self.events.push(Event {
            kind,
            group: group.into(),
            calls: self.aws.journal().len(),
            under_way,
            groups: all,
        });
    }
}

fn pods((workload, pod): (&String, &Pod)) -> Vec<Json> {
    static SECONDS: AtomicU32 = AtomicU32::new(0);
    let flaps = !pod.is_well() && pod.node.is_some() && pod.sickness.as_ref().is_some_and(|it| it.flaps);
    let second = if flaps { SECONDS.fetch_add(1, Ordering::Relaxed) % 3600 } else { 0 };
    let readiness = json!({
        "type": "Ready", "status": if pod.is_well() || flaps { "True" } else { "False" },
        "lastTransitionTime": format!("2026-01-01T00:{:02}:{:02}Z", second / 60, second % 60),
    });
    let (name, node) =
        (format!("{workload}{}", pod.generation), pod.node.as_ref().map_or("", |it| &it.instance_id));
    let owner = json!({"kind": "StatefulSet", "name": workload, "controller": true});
    let created = pod.creation_time.map(|time| Timestamp::from(time).to_string());
    let own = json!({
        "metadata": {
            "namespace": "shop", "name": name, "uid": name, "labels": {"app": workload}, "ownerReferences": [owner],
            "creationTimestamp": created,
        },
        "spec": {"nodeName": node, "restartPolicy": "Always"},
        "status": {"conditions": [readiness]},
    });
    let job = |node: &Node| {
        json!({
            "metadata": {"namespace": "ci", "name": "job", "uid": "job", "annotations": {"karpenter.sh/do-not-disrupt": "true"}},
            "spec": {"nodeName": node.instance_id, "restartPolicy": "Never"},
        })
    };
    [own].into_iter().chain(pod.job.as_ref().map(job)).collect()
}

fn budget(workload: &str) -> Json {
    json!({
        "metadata": {"namespace": "shop", "name": workload},
        "spec": {"selector": {"matchLabels": {"app": workload}}},
        "status": {"observedGeneration": 0, "expectedPods": 1, "desiredHealthy": 1, "currentHealthy": 1},
    })
}

fn is_selected(item: &Json, query: &str) -> bool {
    form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name.ends_with("Selector")).all(
        |(name, terms)| {
            terms.split(',').all(|term| {
                let (key, wanted) = term.split_once('=').unwrap();
                let (key, is_negated) = key.strip_suffix('!').map_or((key, false), |key| (key, true));
                let found = match &*name {
                    "labelSelector" => &item["metadata"]["labels"][key],
                    _ => key.split('.').fold(item, |value, key| &value[key]),
                };
                (found.as_str().map_or(found.to_string(), String::from) == wanted) != is_negated
            })
        },
    )
}

fn merge(target: &mut Json, patch: &Json) {
    let Some(entries) = patch.as_object() else { return *target = patch.clone() };
    for (key, value) in entries {
        merge(&mut target[key], value);
    }
    target.as_object_mut().into_iter().for_each(|entries| entries.retain(|_, value| !value.is_null()));
}
