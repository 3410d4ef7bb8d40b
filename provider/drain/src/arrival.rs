//! Waiting for a successor's nodes, and keeping the autoscaler from removing them meanwhile.

use std::convert::Infallible;
use std::time::Duration;

use eksnodes_model::cloud::kubernetes::{Node, NodePatch, NodeScope};
use eksnodes_model::plan::drain::arrival::Arrival;
use eksnodes_model::plan::drain::policy::Trouble;
use eksnodes_model::plan::drain::{Fault, Members, hold, marks, rest_after};
use eksnodes_wait::{Pace, Status};
use tokio::time::Instant;

use crate::backend::Backend;
use crate::drain::{Drainer, Stop};
use crate::patience::show;

const LOOKS: Pace = Pace::every(Duration::from_secs(1));
/// The autoscaler leaves a new node alone for minutes.
const SHIELDINGS: Pace = Pace::every(Duration::from_secs(5));

fn shields(members: &Members, nodes: &[Node], predecessor: &str) -> Vec<NodePatch> {
    nodes
        .iter()
        .filter(|node| members.has(node))
        .filter_map(|node| marks::shield(node, predecessor))
        .collect()
}

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    /// Shields the group's nodes as they join. It is to run beside the creation of the group, since EKS
    /// calls that done only when the slowest has joined. The step that awaits them makes up for any fault.
    pub fn shield_arrivals(
        &mut self,
        predecessor: String,
    ) -> impl Future<Output = Infallible> + Send + use<'a, B> {
        self.marked.insert(self.id.name.clone());
        let (backend, members) = (self.backend.clone(), Members::of(&self.id.name, None));
        let writes = self.kube_writes.share();
        async move {
            let (mut shieldings, mut rest) = (SHIELDINGS.attempts(), Duration::ZERO);
            loop {
                shieldings.pause(rest).await;
                let nodes = backend.nodes(NodeScope::Cluster).await.unwrap_or_default();
                writes.patch(&backend, shields(&members, &nodes, &predecessor)).await;
                rest = rest_after(nodes.len());
            }
        }
    }

    pub(crate) async fn await_nodes(
        &mut self,
        successor: String,
        predecessor: Option<String>,
    ) -> Result<(), Stop> {
        if !self.connect().await? {
            return Ok(());
        }
        let live = self.read(&successor).await?;
        if predecessor.is_some() {
            self.marked.insert(successor.clone());
            if let Some(live) = &live {
                // If IAM denies this, the hold of the old group warns of it.
                let noted = self.write(live, Vec::from_iter(hold::note(live))).await;
                noted.or_else(|fault| if fault.is_passing { Err(fault) } else { Ok(()) })?;
            }
        }

        let mut watch = Watch { successor, predecessor, wanted: usize::MAX, is_refused: false };
        let (mut status, mut fewest, mut last_progress) = (Status::default(), usize::MAX, Instant::now());
        let mut looks = LOOKS.attempts();
        loop {
            let (news, report, rest) = match self.look(&mut watch).await {
                Ok((Arrival { missing: 0, .. }, _)) => return Ok(()),
                Ok((arrival, rest)) => {
                    if arrival.missing < fewest {
                        (fewest, last_progress) = (arrival.missing, Instant::now());
                    }
                    (arrival.status(), arrival.report(last_progress.elapsed()), rest)
                }
                Err(fault) => {
                    let unseen = format!("the new nodes cannot be seen: {}", fault.message);
                    (unseen.clone(), unseen, fault.pause())
                }
            };
            if last_progress.elapsed() > self.settings.stall_timeout() {
                return self.meet(Trouble::UnusableNodes, &report).await;
            }
            show(&self.backend, &mut status, || Some(news)).await;
            looks.pause(rest).await;
        }
    }

    /// Also gives the least time until the next look.
    async fn look(&self, watch: &mut Watch) -> Result<(Arrival, Duration), Fault> {
        let live = self.backend.auto_scaling_group(&watch.successor).await?;
        let live = live.ok_or(Fault::passing("Auto Scaling does not list their group."))?;
        // An autoscaler may shrink the group, and what it adds is not waited for.
        watch.wanted = watch.wanted.min(live.desired.unsigned_abs() as usize);
        let (members, nodes) =
            (Members::of(&watch.successor, Some(&live)), self.backend.nodes(NodeScope::Cluster).await?);
        // An earlier run may have moved pods back from them.
        let is_ours = |node: &&Node| members.has(node) || marks::is_avoided_for(node, &self.id.name);
        let reopenings = nodes.iter().filter(is_ours).filter_map(marks::reopen).collect();
        self.kube_writes.patch_all(&self.backend, reopenings).await?;
        if let Some(predecessor) = watch.predecessor.as_ref().filter(|_| !watch.is_refused) {
            let shielded =
                self.kube_writes.patch_all(&self.backend, shields(&members, &nodes, predecessor)).await;
            watch.is_refused = shielded.is_err_and(|fault| !fault.is_passing);
        }
        Ok((Arrival::of(&members, watch.wanted, &nodes), rest_after(nodes.len())))
    }
}

struct Watch {
    successor: String,
    predecessor: Option<String>,
    wanted: usize,
    /// Kubernetes will not let the nodes be shielded. The drain is safe without that.
    is_refused: bool,
}
