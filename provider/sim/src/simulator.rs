//! The handle through which tests start, watch and disturb the simulator.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::catalog::{AmiType, Image, Minor};
use crate::eks::{self, Script};
use crate::error::Result;
use crate::fault::Faults;
use crate::region::Region;
use crate::server::{self, Shared};
use crate::wire::Request;
use crate::{
    ApiServer, Call, Failure, Fault, LaunchTemplate, Node, NodeGroup, Operation, Options, PlacementGroup,
    Service, seed,
};

/// A running simulator. It serves on its own thread, so it can be used inside or outside an async
/// runtime, and it stops when dropped.
///
/// Views are copies of the seeded region, and taking one does not count as a poll.
pub struct Simulator {
    endpoint: String,
    shared: Arc<Shared>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// One release of a stock AMI type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// What EKS calls `releaseVersion`.
    pub version: String,
    pub image_id: String,
}

impl From<&Image> for Release {
    fn from(image: &Image) -> Self {
        Self { version: image.release().to_owned(), image_id: image.id.clone() }
    }
}

impl Simulator {
    /// Starts serving on the loopback interface.
    pub fn start(options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))?;
        listener.set_nonblocking(true)?;
        let endpoint = format!("http://{}", listener.local_addr()?);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let shared = Arc::new(Shared::new(options));
        runtime.spawn(server::serve(listener, Arc::clone(&shared)));

        let (stop, stopped) = oneshot::channel();
        let run = move || drop(runtime.block_on(stopped));
        let thread = thread::Builder::new().name("eksnodes-sim".to_owned()).spawn(run)?;
        Ok(Self { endpoint, shared, server: Some((stop, thread)) })
    }

    /// The URL of every service, such as `http://127.0.0.1:40123`.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The environment variables that point an AWS SDK at this simulator.
    pub fn env(&self) -> [(&'static str, String); 5] {
        seed::environment(&self.endpoint)
    }

    pub(crate) fn downgrade(&self) -> Weak<Shared> {
        Arc::downgrade(&self.shared)
    }

    fn home<T>(&self, action: impl FnOnce(&mut Region) -> T) -> T {
        action(self.shared.world().cloud.home())
    }
}

/// Looking.
impl Simulator {
    /// The calls received since the journal was last cleared, oldest first.
    pub fn journal(&self) -> Vec<Call> {
        self.shared.world().journal.calls.clone()
    }

    /// The journal's writes, refused ones included.
    pub fn writes(&self) -> Vec<Call> {
        self.journal().into_iter().filter(|call| call.write).collect()
    }

    /// The journal's calls of one action.
    pub fn calls(&self, action: &str) -> Vec<Call> {
        self.journal().into_iter().filter(|call| call.action == action).collect()
    }

    pub fn clear_journal(&self) {
        self.shared.world().journal.calls.clear();
    }

    /// The node groups of all clusters, by cluster and name.
    pub fn node_groups(&self) -> Vec<NodeGroup> {
        self.home(|region| region.groups().cloned().collect())
    }

    pub fn node_group(&self, cluster: &str, group: &str) -> Option<NodeGroup> {
        self.home(|region| eks::group_mut(region, cluster, group).ok().cloned())
    }

    /// A group's nodes, oldest first; none if there is no such group.
    pub fn nodes(&self, cluster: &str, group: &str) -> Vec<Node> {
        self.node_group(cluster, group).map(|group| group.nodes).unwrap_or_default()
    }

    /// All launch templates, oldest first.
    pub fn launch_templates(&self) -> Vec<LaunchTemplate> {
        self.home(|region| region.templates.all.clone())
    }

    pub fn launch_template(&self, id_or_name: &str) -> Option<LaunchTemplate> {
        self.launch_templates().into_iter().find(|it| it.id == id_or_name || it.name == id_or_name)
    }

    pub fn placement_groups(&self) -> Vec<PlacementGroup> {
        self.home(|region| region.placement_groups.clone())
    }

    /// The releases of an AMI type for a Kubernetes version. The last is the recommended one.
    pub fn releases(&self, ami_type: &str, version: &str) -> Vec<Release> {
        let (Ok(ami_type), Ok(minor)) = (AmiType::named(ami_type), version.parse()) else {
            return Vec::new();
        };
        self.home(|region| region.images.releases(ami_type, minor).map(Release::from).collect())
    }
}

/// Making things go wrong.
impl Simulator {
    pub fn inject(&self, fault: Fault) {
        self.shared.world().faults.add(fault);
    }

    /// Waits until some call has stalled since the last release. False if none does in time.
    pub fn wait_for_stall(&self, timeout: Duration) -> bool {
        let start = Instant::now();
        while self.shared.world().stalled == 0 {
            if start.elapsed() >= timeout {
                return false;
            }
            thread::sleep(Duration::from_millis(2));
        }
        true
    }

    /// Lets the calls that are stalled now go on.
    pub fn release_stalls(&self) {
        self.shared.world().stalled = 0;
        self.shared.stalls_released.notify_waiters();
    }

    /// Makes the next operation of this kind be accepted and then end in failure.
    pub fn fail_next(&self, operation: Operation, failure: impl Into<Failure>) {
        self.home(|region| region.script.failures.push((operation, failure.into())));
    }

    /// Keeps operations of this kind from ending until [`release`](Self::release).
    pub fn hold(&self, operation: Operation) {
        self.home(|region| region.script.held.insert(operation));
    }

    /// Lets held operations go on at their usual pace.
    pub fn release(&self) {
        self.home(|region| region.script.held.clear());
    }

    /// Ends every operation that is under way, held or not.
    pub fn settle(&self) {
        self.home(eks::settle);
    }

    /// Gives a group a health issue, which makes it `DEGRADED`.
    pub fn degrade(&self, cluster: &str, group: &str, issue: impl Into<Failure>) -> Result<()> {
        self.home(|region| eks::group_mut(region, cluster, group).map(|group| group.degrade(issue.into())))
    }

    /// Takes a group's health issues away.
    pub fn heal(&self, cluster: &str, group: &str) -> Result<()> {
        self.home(|region| eks::group_mut(region, cluster, group).map(NodeGroup::heal))
    }

    /// Has `DescribeNodegroup` say `value` at a JSON pointer into this group's description, such as
    /// `/status` or `/taints/0/effect`, until the faults are cleared. The group behaves as before.
    pub fn reword(&self, cluster: &str, group: &str, pointer: &str, value: impl Into<Value>) -> Result<()> {
        self.home(|region| {
            let arn = eks::group_mut(region, cluster, group)?.arn.clone();
            region.script.rewordings.push((arn, pointer.to_owned(), value.into()));
            Ok(())
        })
    }

    /// Drops all faults, planned failures, holds and rewordings, and releases stalled calls.
    pub fn clear_faults(&self) {
        self.shared.world().faults = Faults::default();
        self.home(|region| region.script = Script::default());
        self.release_stalls();
    }
}

/// Acting as someone else. None of this is journalled or meets a [`Fault`].
impl Simulator {
    /// Makes any AWS call. `params` has the shape of [`Call::params`], and the reply has AWS's wire
    /// names. The usual rules apply, and an operation that it starts may need [`settle`](Self::settle).
    pub fn call(&self, service: Service, action: &str, params: Value) -> Result<Value> {
        let (region, access_key) = (seed::REGION.to_owned(), seed::ACCESS_KEY.to_owned());
        let request = Request { service, action: action.to_owned(), params, region, access_key };
        self.shared.world().cloud.answer(&request)
    }

    /// Sets the Auto Scaling group's size as the cluster autoscaler does. Nodes come or go at once,
    /// while EKS reports the old `desiredSize` until its next update or [`sync_sizes`](Self::sync_sizes).
    pub fn autoscale(&self, cluster: &str, group: &str, desired: i32) -> Result<()> {
        let name =
            self.home(|region| eks::group_mut(region, cluster, group).map(|it| it.asg.name.clone()))?;
        let params = json!({ "AutoScalingGroupName": name, "DesiredCapacity": desired });
        self.call(Service::AutoScaling, "SetDesiredCapacity", params).map(drop)
    }

    /// Lets EKS catch up with the sizes of the Auto Scaling groups.
    pub fn sync_sizes(&self) {
        self.home(|region| region.groups_mut().for_each(|group| group.scaling = group.asg.size));
    }

    /// Makes `release` the recommended one, adding it if it is new. Naming an older release moves
    /// the recommendation backwards, as AWS has done.
    pub fn publish_release(&self, ami_type: &str, version: &str, release: &str) -> Result<Release> {
        let image = Image::stock(AmiType::named(ami_type)?, version.parse()?, release);
        let published = Release::from(&image);
        self.home(|region| region.images.publish(image));
        Ok(published)
    }

    /// Takes an image back, as AWS does with those of Windows after about four months.
    pub fn withdraw_image(&self, id: &str) {
        self.home(|region| region.images.withdraw(id));
    }

    /// Gives a subnet a route table of its own, whose default route leads to `gateway`, or which has none.
    pub fn set_default_route(&self, subnet: &'static str, gateway: Option<&'static str>) {
        self.home(|region| region.network.default_routes.insert(subnet, gateway));
    }

    /// What a subnet says that it has left. Launches take none of them.
    pub fn set_free_addresses(&self, subnet: &'static str, addresses: u32) {
        self.home(|region| region.network.free_addresses.insert(subnet, addresses));
    }

    /// Adds an empty Auto Scaling group that belongs to no node group, with these further `fields` in its description.
    pub fn add_self_managed_group(&self, tags: &[(&str, &str)], fields: Value) {
        let tags = tags.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        self.home(|region| region.self_managed.push((tags, fields)));
    }

    /// The profile can be read, but no pod is started for it.
    pub fn add_fargate_profile(&self, cluster: &str, name: &str, selectors: Value) -> Result<()> {
        self.home(|region| {
            eks::cluster_mut(region, cluster).map(|it| it.fargate_profiles.extend([(name.into(), selectors)]))
        })
    }

    /// `API`, `API_AND_CONFIG_MAP` or `CONFIG_MAP`.
    pub fn set_authentication_mode(&self, cluster: &str, mode: &'static str) -> Result<()> {
        self.home(|region| eks::cluster_mut(region, cluster).map(|it| it.authentication_mode = mode))
    }

    /// With a control plane attached, EKS then adds a node for a pod that has none.
    pub fn enable_auto_mode(&self, cluster: &str) -> Result<()> {
        self.home(|region| eks::cluster_mut(region, cluster).map(|it| it.has_auto_mode = true))
    }

    /// Moves a cluster's control plane to another Kubernetes version, at once.
    pub fn upgrade_cluster(&self, cluster: &str, version: &str) -> Result<()> {
        let version: Minor = version.parse()?;
        self.home(|region| eks::cluster_mut(region, cluster).map(|cluster| cluster.version = version))
    }

    /// Changes what `DescribeCluster` says of a cluster's API server, and what its nodes' user data must say.
    pub fn set_api_server(&self, cluster: &str, api_server: ApiServer) -> Result<()> {
        self.home(|region| eks::cluster_mut(region, cluster).map(|it| it.api_server = api_server))
    }

    /// Sets a cluster's status. Only an `ACTIVE` cluster takes new node groups.
    pub fn set_cluster_status(&self, cluster: &str, status: &str) -> Result<()> {
        self.home(|region| eks::cluster_mut(region, cluster).map(|it| it.status = status.to_owned()))
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
