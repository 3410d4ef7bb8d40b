//! Looking at the pods before and after a roll by EKS. It takes only the right to list.

use std::time::Duration;

use eksnodes_model::cloud::kubernetes::{Node, NodeScope, Pod, PodScope, Tally};
use eksnodes_model::plan::drain::policy::{self, Trouble};
use eksnodes_model::plan::drain::roll::{self, Count};
use eksnodes_model::plan::drain::{Departure, Extent, Fault, Goal, Members, Outcome, Rounds, rest_after};
use eksnodes_model::value::TextMap;
use eksnodes_wait::{Pace, Status};
use futures::{StreamExt, TryStreamExt};
use tokio::time::Instant;

use crate::backend::Backend;
use crate::drain::{Drainer, Stop, TIME_TO_CONNECT};
use crate::patience::{persist_aloud, show};
use crate::writes::CALLS_AT_ONCE;

const LOOKS: Pace = Pace::every(Duration::from_secs(2));
/// Each look makes a request for each node.
const REST_PER_NODE: Duration = Duration::from_secs(1);

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    /// Waits for the pods that ask to finish, and then counts the others. There is no count without Kubernetes.
    pub async fn before_roll(&mut self) -> Result<Option<Count>, Stop> {
        if !self.may_look() {
            return Ok(None);
        }
        let (mut nodes, mut pods) =
            match persist_aloud(&self.backend, TIME_TO_CONNECT, || self.own_pods()).await {
                Ok(found) => found,
                Err(fault) => return self.go_unchecked(&fault).await.map(|()| None),
            };
        let (began, mut status, mut looks) = (Instant::now(), Status::default(), LOOKS.attempts());
        loop {
            let jobs = Vec::from_iter(pods.iter().filter(|pod| pod.asks_to_finish()));
            let left = self.settings.job_timeout().saturating_sub(began.elapsed());
            if !jobs.is_empty() && !left.is_zero() {
                show(&self.backend, &mut status, || Some(roll::waiting_for_jobs(&jobs, left))).await;
                let rest = REST_PER_NODE.saturating_mul(nodes.len().try_into().unwrap_or(u32::MAX));
                looks.pause(rest.max(rest_after(pods.len())).min(left)).await;
                (nodes, pods) = self.patiently(|| self.own_pods()).await?;
                continue;
            } else if !jobs.is_empty() {
                self.meet(Trouble::Jobs, &roll::report_of_jobs(&jobs, self.settings.job_timeout())).await?;
            }
            return Ok(Some(self.count(&pods).await?));
        }
    }

    /// The headcounts for a roll whose run was killed, and has left only this `tag`.
    pub async fn count_in_hindsight(&self, tag: &str) -> Result<Tally, Stop> {
        if !policy::calls_kubernetes(self.settings.mode()) {
            return Ok(Tally::new());
        }
        let counting = async {
            let (nodes, mut pods) = self.patiently(|| self.own_pods()).await?;
            let all = self.patiently(|| self.backend.pods(PodScope::Cluster)).await?;
            pods.extend(all.into_iter().filter(|pod| roll::may_be_displaced(pod, &nodes)));
            self.count(&pods).await
        };
        match counting.await {
            Ok(count) => Ok(count.headcounts_in_hindsight(tag)),
            Err(fault) => {
                let report = policy::unchecked(&self.id.cluster, &fault.message);
                self.meet(Trouble::NotBackAfterRoll, &report).await.map(|()| Tally::new())
            }
        }
    }

    /// `way_back` says how to undo the roll.
    pub async fn after_roll(&mut self, headcounts: Tally, way_back: &str) -> Result<(), Stop> {
        if headcounts.is_empty() || !policy::calls_kubernetes(self.settings.mode()) {
            return Ok(());
        }
        let departure =
            Departure { members: Members::of(&self.id.name, None), extent: Extent::Rolled, batch: 0 };
        self.rounds =
            Some(Box::new(Rounds::new(departure, self.settings, self.backend.now()).owing(headcounts)));
        match self.outcome(Goal::Back).await {
            Outcome::Trouble(trouble, report) => self.meet(trouble, &format!("{report}\n{way_back}")).await,
            Outcome::Reached | Outcome::LastNodes => Ok(()),
        }
    }

    async fn own_pods(&self) -> Result<(Vec<Node>, Vec<Pod>), Fault> {
        let mut nodes = self.backend.nodes(NodeScope::Cluster).await?;
        nodes.retain(|node| node.is_in(&self.id.name));
        let pods = self.pods_on(&nodes).await?;
        Ok((nodes, pods))
    }

    pub(crate) async fn pods_on(&self, nodes: &[Node]) -> Result<Vec<Pod>, Fault> {
        let lists = Vec::from_iter(nodes.iter().map(|node| self.backend.pods(PodScope::Node(&node.name))));
        futures::stream::iter(lists).buffered(CALLS_AT_ONCE).try_concat().await
    }

    /// All the pods of the workloads that these `pods` belong to.
    async fn count(&self, pods: &[Pod]) -> Result<Count, Fault> {
        let (mut count, labels) = (Count::of(pods), &TextMap::new());
        for namespace in count.namespaces() {
            let scope = PodScope::Labelled { namespace: Some(&namespace), labels };
            count.add(&self.patiently(|| self.backend.pods(scope)).await?, self.backend.now());
        }
        Ok(count)
    }
}
