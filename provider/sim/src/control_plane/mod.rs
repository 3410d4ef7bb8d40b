//! A real Kubernetes control plane on loopback, whose nodes are the simulator's instances.

mod api;
mod audit;
mod autoscalers;
mod gate;
mod kubelet;
mod nodes;
mod objects;
mod pods;
mod programs;
mod roll;
mod token;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Notify;

use api::Api;
pub use audit::KubeCall;
pub use gate::KubeFault;
pub use kubelet::Kubelets;
pub use objects::Workload;
pub use pods::Pod;
use programs::Programs;

use crate::eks::{self, Cluster};
use crate::server::Shared;
use crate::{ApiServer, Simulator};

const TICK: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(120);

/// etcd, the API server, the controller manager and the scheduler. They stop when this is dropped,
/// or when the process ends in any way.
///
/// ```no_run
/// # use eksnodes_sim::{ControlPlane, Options, Simulator, Workload, seed};
/// let kubernetes = ControlPlane::start("build/kubernetes/bin".as_ref())?;
/// let aws = Simulator::start(Options::default())?;
/// kubernetes.attach(&aws, seed::CLUSTER)?;
/// kubernetes.set_access_entry(seed::CALLER, &[ControlPlane::ADMINS]);
/// kubernetes.deploy(&Workload::new("shop/web", 3).min_available(2))?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ControlPlane {
    plane: Arc<Plane>,
    programs: Programs,
    _gate: gate::Server,
}

/// What the threads of a [`ControlPlane`] share.
struct Plane {
    api: Api,
    state: Mutex<State>,
    pods: Mutex<pods::Pods>,
    /// Held while the Nodes or their pods are being brought up to date.
    registry: Mutex<nodes::Registry>,
    stalls_released: Notify,
    is_stopping: AtomicBool,
}

#[derive(Default)]
struct State {
    attachment: Option<Attachment>,
    access_entries: BTreeMap<String, Vec<String>>,
    kubelets: Kubelets,
    has_autoscaler: bool,
    faults: Vec<KubeFault>,
    stalled: usize,
    /// The namespaces that a reset empties.
    namespaces: BTreeSet<String>,
    /// How much of the audit log has been cleared.
    journal_start: u64,
}

#[derive(Clone)]
struct Attachment {
    simulator: Weak<Shared>,
    cluster: String,
}

impl Attachment {
    /// `None` once the simulator has gone.
    fn with<T>(&self, action: impl FnOnce(&mut Cluster) -> T) -> Option<T> {
        let simulator = self.simulator.upgrade()?;
        let mut world = simulator.world();
        eks::cluster_mut(world.cloud.home(), &self.cluster).ok().map(action)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_for(what: &str, mut is_done: impl FnMut() -> bool) -> io::Result<()> {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > PATIENCE {
            return Err(io::Error::new(io::ErrorKind::TimedOut, format!("gave up waiting for {what}")));
        }
        thread::sleep(TICK * 2);
    }
    Ok(())
}

impl Plane {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn attachment(&self) -> Option<Attachment> {
        self.state().attachment.clone()
    }

    /// A round that fails is tried again in the next.
    fn repeat(self: &Arc<Self>, round: fn(&Arc<Self>) -> io::Result<()>) {
        let plane = Arc::clone(self);
        thread::spawn(move || {
            while !plane.is_stopping.load(Ordering::Relaxed) {
                let _ = round(&plane);
                thread::sleep(TICK);
            }
        });
    }
}

impl ControlPlane {
    /// A group for access entries, whose members may do anything.
    pub const ADMINS: &str = "cluster-admins";
    /// A group that grants nothing. The journal counts the objects in its members' lists, which slows them.
    pub const METERED: &str = "metered";

    /// Starts the programs in the folder `bin`, and waits until they work. That takes about ten seconds.
    pub fn start(bin: &Path) -> io::Result<Self> {
        let mut programs = Programs::prepare(bin)?;
        let plane = Arc::new(Plane {
            api: Api::new(&programs)?,
            state: Mutex::default(),
            pods: Mutex::default(),
            registry: Mutex::default(),
            stalls_released: Notify::new(),
            is_stopping: AtomicBool::new(false),
        });
        let gate = gate::Server::start(Arc::clone(&plane))?;
        programs.start(&gate.url, &plane.api)?;
        plane.repeat(pods::follow);
        plane.repeat(kubelet::tick);
        plane.repeat(roll::start_those_due);

        let control_plane = Self { plane, programs, _gate: gate };
        control_plane.bind("cluster-admin", Self::ADMINS)?;
        Ok(control_plane)
    }

    /// Becomes the control plane of a cluster that has no node group yet, and of no other.
    pub fn attach(&self, simulator: &Simulator, cluster: &str) -> io::Result<()> {
        let attachment = Attachment { simulator: simulator.downgrade(), cluster: cluster.to_owned() };
        if attachment.with(|cluster| cluster.attach(self.api_server())) != Some(true) {
            return Err(io::Error::other(format!("the cluster {cluster} must exist and have no node group")));
        }
        self.plane.state().attachment = Some(attachment);
        Ok(())
    }

    pub fn api_server(&self) -> ApiServer {
        ApiServer::new(&self.programs.endpoint, &self.programs.authority)
    }

    /// An administrator's kubeconfig. What is done with it is not journalled.
    pub fn kubeconfig(&self) -> PathBuf {
        self.programs.file(programs::KUBECONFIG)
    }

    /// Lets an IAM user or role in, as a member of these groups.
    pub fn set_access_entry(&self, principal: &str, groups: &[&str]) {
        let groups = groups.iter().map(|group| (*group).to_owned()).collect();
        self.plane.state().access_entries.insert(principal.to_owned(), groups);
    }

    /// A token that was accepted stays good for ten more seconds.
    pub fn remove_access_entry(&self, principal: &str) {
        self.plane.state().access_entries.remove(principal);
    }

    /// Gives a ClusterRole to a group.
    pub fn bind(&self, role: &str, group: &str) -> io::Result<()> {
        let rbac = "rbac.authorization.k8s.io";
        self.apply(&json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": { "name": format!("{role}-for-{group}") },
            "roleRef": { "apiGroup": rbac, "kind": "ClusterRole", "name": role },
            "subjects": [{ "apiGroup": rbac, "kind": "Group", "name": group }],
        }))
    }

    /// Makes it ready for another test: detached, and with no node, workload, budget, access entry, fault
    /// or record. Namespaces and roles stay.
    pub fn reset(&self) -> io::Result<()> {
        let State { namespaces, .. } = std::mem::take(&mut *self.plane.state());
        self.plane.state().namespaces.clone_from(&namespaces);
        self.release_stalls();
        let mut registry = lock(&self.plane.registry);
        self.plane.api.delete("/api/v1/nodes")?;
        wait_for("the pods to go", || {
            let emptied = namespaces.iter().all(|it| objects::empty(&self.plane.api, it).is_ok());
            emptied && self.pods().is_empty()
        })?;
        *registry = nodes::Registry::default();
        self.forget_lowest_ready();
        self.clear_journal()
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.plane.is_stopping.store(true, Ordering::Relaxed);
    }
}
