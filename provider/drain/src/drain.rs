//! One operation's drain: its steps, its way into Kubernetes, and what it does about trouble.

use std::collections::BTreeSet;
use std::time::Duration;

use eksnodes_model::change::forecast::Disturbance;
use eksnodes_model::change::outlook;
use eksnodes_model::cloud::AutoScalingGroup;
use eksnodes_model::cloud::kubernetes::Tally;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
use eksnodes_model::plan::drain::{DrainStep, Extent, Fault, Goal, Headcounts, Outcome, Rounds, hold};
use eksnodes_model::value::counted;

use crate::backend::{Backend, Level};
use crate::patience::persist_aloud;
use crate::room::Meanwhile;
use crate::writes::{AwsWrites, KubeWrites};

/// A new access entry takes some seconds to work, and so does an API server that is being replaced.
pub const TIME_TO_CONNECT: Duration = Duration::from_secs(30);

/// Why a step failed, already worded for the user and with the ways out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stop(pub(crate) String);

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self(fault.message)
    }
}

/// Takes the [`DrainStep`]s of one group. After a failure, or if a step was dropped, call [`Drainer::abort`].
pub struct Drainer<'a, B> {
    pub(crate) backend: B,
    pub(crate) id: GroupId,
    pub(crate) settings: Drain,
    pub(crate) contact: Contact,
    /// A step that only lists has waited for Kubernetes, and the next need not do so again.
    pub(crate) has_looked_in_vain: bool,
    /// The groups whose nodes may bear marks that this drain has written.
    pub(crate) marked: BTreeSet<String>,
    /// Kept from one step to the next, and for the clean-up.
    pub(crate) rounds: Option<Box<Rounds>>,
    /// Headcounts that the next drain takes over.
    pub(crate) owed: Tally,
    /// The successor that pods have failed on. The clean-up leaves it cordoned, and the new groups that come after it.
    pub(crate) avoided: Option<String>,
    /// Whether the step that checks workloads has any to check.
    has_emptied: bool,
    pub(crate) kube_writes: KubeWrites<'a>,
    pub(crate) aws_writes: AwsWrites<'a>,
    /// The instances that have been told to end. A read that lags may still show them in service.
    pub(crate) ended: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contact {
    Untried,
    Made,
    /// The mode lets the operation go on without Kubernetes.
    DoneWithout,
}

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    pub fn new(backend: B, id: GroupId, settings: Drain) -> Self {
        let contact =
            if policy::calls_kubernetes(settings.mode()) { Contact::Untried } else { Contact::DoneWithout };
        Self {
            backend,
            id,
            settings,
            contact,
            has_looked_in_vain: false,
            marked: BTreeSet::new(),
            rounds: None,
            owed: Tally::new(),
            avoided: None,
            has_emptied: false,
            kube_writes: KubeWrites::default(),
            aws_writes: AwsWrites::default(),
            ended: BTreeSet::new(),
        }
    }

    pub async fn take(&mut self, step: DrainStep) -> Result<(), Stop> {
        match step {
            DrainStep::Connect => self.connect().await.map(drop),
            DrainStep::AwaitRoom(disturbance) => {
                self.await_room(&disturbance, Meanwhile::Rest).await.map(drop)
            }
            DrainStep::AwaitNodes { successor, predecessor } => {
                self.await_nodes(successor, predecessor).await
            }
            DrainStep::Owe(headcounts) => {
                self.owed = headcounts;
                Ok(())
            }
            DrainStep::OweInHindsight(tag) => {
                self.owed = self.count_in_hindsight(&tag).await?;
                Ok(())
            }
            DrainStep::Empty { nodes, batch, successor } => self.empty(nodes, batch, successor).await,
            DrainStep::CheckWorkloads if self.has_emptied => self.await_workloads().await,
            DrainStep::CheckWorkloads => Ok(()),
            DrainStep::Shrink(shrink) => self.shrink(shrink).await,
            DrainStep::Unshield { successor } => self.release(successor, Headcounts::Drop).await,
            DrainStep::Release(headcounts) => self.release(Some(self.id.name.clone()), headcounts).await,
        }
    }

    pub fn is_connected(&self) -> bool {
        self.contact == Contact::Made
    }

    /// Whether Kubernetes can be used. Every step asks.
    pub async fn connect(&mut self) -> Result<bool, Stop> {
        if self.contact == Contact::Untried {
            self.contact =
                match persist_aloud(&self.backend, TIME_TO_CONNECT, || self.backend.connect()).await {
                    Ok(()) => Contact::Made,
                    Err(fault) => {
                        self.meet(Trouble::NoAccess, &policy::no_access(&self.id.cluster, &fault.message))
                            .await?;
                        Contact::DoneWithout
                    }
                };
        }
        Ok(self.is_connected())
    }

    /// The group's nodes are ending, and keep their cordons whatever happens now.
    pub fn let_go(&mut self) {
        self.marked.remove(&self.id.name);
    }

    /// Returns only if the mode lets the step go on.
    pub(crate) async fn meet(&self, trouble: Trouble, report: &str) -> Result<(), Stop> {
        let is_of_the_cluster = matches!(trouble, Trouble::NoAccess | Trouble::Unchecked);
        let level = if is_of_the_cluster { Level::ClusterWarning } else { Level::Warning };
        match policy::on(self.settings.mode(), trouble) {
            Verdict::Stop => return Err(Stop(trouble.error(report))),
            Verdict::Warn => self.backend.tell(level, &trouble.warning(report)).await,
            Verdict::Ignore => {}
        }
        Ok(())
    }

    /// An error is a pause, until the stall timeout.
    pub(crate) async fn patiently<T, F>(&self, call: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        persist_aloud(&self.backend, self.settings.stall_timeout(), call).await
    }

    pub(crate) async fn read(&self, group: &str) -> Result<Option<AutoScalingGroup>, Fault> {
        self.patiently(|| self.backend.auto_scaling_group(group)).await
    }

    async fn empty(&mut self, nodes: usize, batch: usize, successor: Option<String>) -> Result<(), Stop> {
        if !self.connect().await? {
            self.backend.tell(Level::Info, &outlook::undrained(&counted(nodes, "node"))).await;
            return Ok(());
        }
        let (live, extent) =
            (self.read(&self.id.name).await?, Extent::Whole { successor: successor.clone() });
        self.begin(live.as_ref(), extent, batch).await?;
        let meanwhile = if successor.is_some() { Meanwhile::Rest } else { Meanwhile::WatchForTheLastNodes };
        let outcome = match self.await_room(&Disturbance::removal(self.id.clone()), meanwhile).await? {
            Outcome::Reached => {
                let now = self.backend.now();
                self.rounds.iter_mut().for_each(|rounds| rounds.restart_the_clock(now));
                self.outcome(Goal::Empty).await
            }
            last_nodes => last_nodes,
        };
        self.has_emptied = self.accept(outcome).await?;
        Ok(())
    }

    /// A drain is of use without the hold too, so a refusal only warns.
    pub(crate) async fn hold(&mut self, live: &AutoScalingGroup) -> Result<(), Stop> {
        match self.write(live, hold::take(live, &self.id.cluster)).await {
            Err(fault) if !fault.is_passing => {
                let warning =
                    format!("an autoscaler may grow the group while it is drained: {}", fault.message);
                self.backend.tell(Level::Warning, &warning).await;
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    pub(crate) async fn write(&self, live: &AutoScalingGroup, writes: Vec<hold::Write>) -> Result<(), Fault> {
        for write in &writes {
            let call = || {
                let (backend, live, write) = (self.backend.clone(), live.clone(), write.clone());
                self.aws_writes.call(async move { backend.write(&live, &write).await })
            };
            self.patiently(call).await?;
        }
        Ok(())
    }
}
