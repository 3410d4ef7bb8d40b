//! Doing what [`Rounds`] says, until it has an outcome.

use eksnodes_model::cloud::AutoScalingGroup;
use eksnodes_model::cloud::kubernetes::{BudgetScope, KARPENTER_LABEL, NodeScope, PodScope};
use eksnodes_model::plan::drain::{
    Action, Departure, Extent, Fault, Goal, Members, Outcome, Reading, Rounds, Topic,
};
use eksnodes_model::value::TextMap;
use eksnodes_wait::Status;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use tokio::time::sleep;

use crate::backend::{Backend, Level};
use crate::drain::{Drainer, Stop};
use crate::patience::show;
use crate::writes::{Answer, CALLS_AT_ONCE};

const LAST_NODES: &str =
    "no other node is left in the cluster and none can come in time, so these nodes end with their pods";

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    pub(crate) async fn begin(
        &mut self,
        live: Option<&AutoScalingGroup>,
        extent: Extent,
        batch: usize,
    ) -> Result<(), Stop> {
        self.marked.insert(self.id.name.clone());
        if let Some(live) = live {
            self.hold(live).await?;
        }
        let departure = Departure { members: Members::of(&self.id.name, live), extent, batch };
        let rounds = Rounds::new(departure, self.settings, self.backend.now());
        self.rounds = Some(Box::new(rounds.owing(self.owed.clone())));
        Ok(())
    }

    /// Comes after [`Drainer::begin`].
    pub(crate) async fn await_workloads(&mut self) -> Result<(), Stop> {
        let outcome = self.outcome(Goal::Back).await;
        self.accept(outcome).await.map(drop)
    }

    /// Gives `false` if the goal was missed, and the nodes may end all the same.
    pub(crate) async fn accept(&mut self, outcome: Outcome) -> Result<bool, Stop> {
        match &outcome {
            Outcome::Reached => {}
            Outcome::LastNodes => self.backend.tell(Level::Warning, LAST_NODES).await,
            Outcome::Trouble(trouble, report) => {
                if self.meet(*trouble, report).await.is_err() {
                    return Err(Box::pin(self.move_back(*trouble, report)).await);
                }
            }
        }
        Ok(outcome == Outcome::Reached)
    }

    pub(crate) async fn outcome(&mut self, goal: Goal) -> Outcome {
        let Self { backend, id, rounds: Some(rounds), kube_writes: writes, .. } = self else {
            return Outcome::Reached;
        };
        let mut status = Status::default();
        loop {
            let news = || rounds.status(backend.now()).filter(|_| !matches!(goal, Goal::Idle(_)));
            show(backend, &mut status, news).await;
            let answers = match rounds.next(goal, backend.now()) {
                Action::Finish(outcome) => return outcome,
                Action::Patch(patches) => writes.patch(backend, patches).await,
                Action::Evict(pods) => writes.evict(backend, pods).await,
                Action::Read(topics) => {
                    let reads = topics.into_iter().map(|topic| read(backend, &id.name, rounds, topic));
                    let reads = futures::stream::iter(Vec::from_iter(reads)).buffered(CALLS_AT_ONCE);
                    let readings = reads.try_collect().await;
                    rounds.learn(readings, backend.now());
                    continue;
                }
                Action::Pause(pause) => {
                    sleep(pause).await;
                    continue;
                }
            };
            for answer in answers {
                match answer {
                    Answer::Eviction(pod, answer) => rounds.hear_eviction(&pod, answer, backend.now()),
                    Answer::Patch(patch, outcome) => {
                        if let Some(warning) = rounds.hear_patch(&patch, outcome, backend.now()) {
                            backend.tell(Level::Warning, &warning).await;
                        }
                    }
                }
            }
        }
    }
}

async fn read(
    backend: &impl Backend,
    group: &str,
    rounds: &Rounds,
    topic: Topic,
) -> Result<(Topic, Reading), Fault> {
    let nodes = |scope| backend.nodes(scope).map_ok(Reading::Nodes);
    let budgets = |scope| backend.budgets(scope).map_ok(Reading::Budgets);
    let reading = match &topic {
        Topic::Nodes => nodes(NodeScope::Cluster).await?,
        Topic::Node(name) => nodes(NodeScope::Named(name)).await?,
        Topic::Rivals => nodes(NodeScope::CordonedOutside(group)).await?,
        Topic::Budgets => budgets(BudgetScope::Cluster).await?,
        Topic::Budget { namespace, name } => budgets(BudgetScope::Named { namespace, name }).await?,
        Topic::PodsOn(node) => Reading::Pods(backend.pods(PodScope::Node(node)).await?),
        Topic::Namespace(name) => labelled(backend, Some(name), TextMap::new()).await?,
        Topic::Peers(workload) => {
            labelled(backend, Some(&workload.namespace), rounds.labels(workload)).await?
        }
        Topic::Karpenter => {
            labelled(backend, None, [(KARPENTER_LABEL.0.into(), KARPENTER_LABEL.1.into())].into()).await?
        }
        Topic::Controller(workload) => Reading::Replicas(backend.replicas(workload).await?),
        // The drain itself needs no answer, and with none the nodes do not count as the last.
        Topic::Neighbours => Reading::Neighbours(backend.neighbours().await.ok()),
        Topic::Instances => Reading::Instances(
            Members::of(group, backend.auto_scaling_group(group).await?.as_ref()).instances,
        ),
    };
    Ok((topic, reading))
}

async fn labelled(
    backend: &impl Backend,
    namespace: Option<&str>,
    labels: TextMap,
) -> Result<Reading, Fault> {
    backend.pods(PodScope::Labelled { namespace, labels: &labels }).await.map(Reading::Pods)
}
