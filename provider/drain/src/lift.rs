//! Taking our marks off the nodes, and our hold off the autoscaler.
//!
//! AWS is put right whether or not Kubernetes answers. The note on the Auto Scaling group goes only once the
//! nodes are clean, since it is what brings a later run back to them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use eksnodes_model::cloud::AutoScalingGroup;
use eksnodes_model::cloud::kubernetes::{GROUP_LABEL, Node, NodePatch, NodeScope};
use eksnodes_model::plan::drain::policy::{self, Verdict};
use eksnodes_model::plan::drain::{Fault, Headcounts, Members, hold, marks};
use tokio::time::timeout;

use crate::backend::{Backend, Level};
use crate::drain::{Contact, Drainer, Stop};
use crate::writes::UnderWay;

/// For each part of the clean-up, even after Ctrl-C: cordons that stay on cost the cluster those nodes.
const TIME_TO_READ: Duration = Duration::from_secs(10);
const TIME_TO_LIFT: Duration = Duration::from_secs(15);
const TIME_FOR_ANSWERS: Duration = Duration::from_secs(10);
const NEXT_RUN: &str = "The next `pulumi up --refresh` takes care of that";

/// By node group.
type Groups = BTreeMap<String, Option<AutoScalingGroup>>;

/// Of the groups whose marks were lifted, whether some headcount is still on their nodes.
type Remains = BTreeMap<String, bool>;

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    timeout(limit, work).await.unwrap_or(Err(Fault::passing("there was no answer in time.")))
}

async fn await_answers<A>(writes: &UnderWay<'_, A>) -> Result<(), Fault> {
    let answered = timeout(TIME_FOR_ANSWERS, writes.finish()).await;
    answered.or(Err(Fault::passing("a write has had no answer, and may yet be carried out.")))
}

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    /// Lifts the marks of `group`, and every shield that was waiting for our own group's pods.
    pub(crate) async fn release(
        &mut self,
        group: Option<String>,
        headcounts: Headcounts,
    ) -> Result<(), Stop> {
        if !policy::calls_kubernetes(self.settings.mode()) {
            return self.release_without_kubernetes(group).await;
        }
        let mut groups = Groups::new();
        if let Some(group) = group {
            let live = self.read(&group).await?;
            self.restore(live.as_ref()).await?;
            groups.insert(group, live);
        }
        if self.connect().await? {
            match self.patiently(|| self.lift(&groups, headcounts)).await {
                Ok(remains) => self.forget(remains).await?,
                Err(fault) => self.leave_marks(&fault).await?,
            }
        }
        self.marked.retain(|group| !groups.contains_key(group));
        Ok(())
    }

    async fn leave_marks(&self, fault: &Fault) -> Result<(), Stop> {
        let report = format!("the drain's marks could not be taken off the nodes: {}", fault.message);
        match policy::on(self.settings.mode(), policy::Trouble::NoAccess) {
            Verdict::Stop => return Err(Stop(format!("{report} Run again once that is fixed."))),
            Verdict::Warn | Verdict::Ignore => {
                self.backend.tell(Level::Warning, &format!("{report} {NEXT_RUN}.")).await
            }
        }
        Ok(())
    }

    /// Nothing will ever come back for the nodes in this mode, so the note goes too.
    async fn release_without_kubernetes(&self, group: Option<String>) -> Result<(), Stop> {
        let Some(group) = group else { return Ok(()) };
        let Some(live) = self.backend.auto_scaling_group(&group).await?.filter(hold::is_noted) else {
            return Ok(());
        };
        for write in hold::restore(&live, &self.id.cluster).into_iter().chain([hold::forget()]) {
            self.backend.write(&live, &write).await?;
        }
        let warning = format!(
            "an earlier drain may have left marks on the nodes of {group}, and the drain mode Off forbids taking \
             them off. Look for cordons and for annotations that start with eksnodes/, and undo what they list."
        );
        self.backend.tell(Level::Warning, &warning).await;
        Ok(())
    }

    /// After a failure, Ctrl-C or a timeout. The headcounts stay, since a workload that has moved may yet fail, and
    /// the next run must then not end its old nodes. It takes a bounded time, and a failure only warns.
    pub async fn abort(&mut self) {
        let marked = std::mem::take(&mut self.marked);
        if marked.is_empty() || self.contact != Contact::Made {
            return;
        }
        // Those that get no answer must not hold up the writes that follow.
        let (kube_writes, aws_writes) =
            (std::mem::take(&mut self.kube_writes), std::mem::take(&mut self.aws_writes));
        let this = &*self;
        let answered = await_answers(&aws_writes).await;
        let reads = marked.iter().map(|group| within(TIME_TO_READ, this.read(group)));
        let reads = futures::future::join_all(Vec::from_iter(reads)).await;
        let groups =
            Groups::from_iter(marked.iter().cloned().zip(reads.iter().map(|it| it.clone().ok().flatten())));

        let in_aws = async {
            let writes = if answered.is_ok() { hold::restore } else { hold::put_back };
            for live in &reads {
                if let Some(live) = live.clone()? {
                    this.write(&live, writes(&live, &this.id.cluster)).await?;
                }
            }
            answered
        };
        let in_kubernetes = async {
            let answered = await_answers(&kube_writes).await;
            let remains =
                within(TIME_TO_LIFT, this.patiently(|| this.lift(&groups, Headcounts::Keep))).await?;
            answered.map(|()| remains)
        };
        let (restored, lifted) = tokio::join!(within(TIME_TO_LIFT, in_aws), in_kubernetes);
        if lifted.is_ok() && this.rounds.is_some() && this.avoided.is_none() {
            this.backend.tell(Level::Info, "the drain has stopped, and has taken its cordons off").await;
        }
        let restored = match (restored, lifted) {
            (Ok(()), Ok(remains)) => within(TIME_TO_READ, this.forget(remains)).await,
            (restored, Ok(_)) => restored,
            (restored, Err(Fault { message, .. })) => {
                let warning = format!("the drained nodes may still be cordoned: {message} {NEXT_RUN}.");
                this.backend.tell(Level::Warning, &warning).await;
                restored
            }
        };
        if let Err(Fault { message, .. }) = restored {
            let warning = format!(
                "the Auto Scaling group may not be as it was before the drain: {message} {NEXT_RUN}."
            );
            this.backend.tell(Level::Warning, &warning).await;
        }
    }

    async fn restore(&self, live: Option<&AutoScalingGroup>) -> Result<(), Fault> {
        let Some(live) = live else { return Ok(()) };
        self.write(live, hold::restore(live, &self.id.cluster)).await
    }

    async fn lift(&self, groups: &Groups, headcounts: Headcounts) -> Result<Remains, Fault> {
        let nodes = self.backend.nodes(NodeScope::Cluster).await?;
        let (mut patches, mut remains) = (BTreeMap::<&String, NodePatch>::new(), Remains::new());
        // A Delete in another process than the Create knows the successor only by its shields.
        for node in nodes.iter().filter(|node| marks::is_shielded_for(node, &self.id.name)) {
            patches.extend(marks::unshield(node).map(|patch| (&node.name, patch)));
            let group = node.labels.get(GROUP_LABEL).cloned();
            *remains.entry(group.unwrap_or_default()).or_default() |= !marks::headcounts(node).is_empty();
        }
        // Pods that have failed may have been kept off the new nodes of other groups too.
        let waiting = marks::groups_in_waiting(&nodes);
        let stays_cordoned = |node: &Node| {
            let is_waiting = node.labels.get(GROUP_LABEL).is_some_and(|group| waiting.contains(group));
            self.avoided.as_ref().is_some_and(|successor| node.is_in(successor) || is_waiting)
        };
        for node in
            nodes.iter().filter(|node| marks::is_avoided_for(node, &self.id.name) && !stays_cordoned(node))
        {
            patches.extend(marks::reopen(node).map(|patch| (&node.name, patch)));
        }
        for (group, live) in groups.iter().filter(|(group, _)| self.avoided.as_ref() != Some(group)) {
            let (members, ending) = (Members::of(group, live.as_ref()), self.ending(live.as_ref()));
            let own =
                Vec::from_iter(nodes.iter().filter(|node| members.has(node) && !node.is_among(&ending)));
            patches.extend(own.iter().filter_map(|node| Some((&node.name, marks::lift(node, headcounts)?))));
            let has_some = own.iter().any(|node| !marks::headcounts(node).is_empty());
            remains.insert(group.clone(), headcounts == Headcounts::Keep && has_some);
        }
        self.kube_writes.patch_all(&self.backend, patches.into_values().collect()).await?;
        Ok(remains)
    }

    /// Their nodes keep their cordons, or pods would land on them.
    fn ending(&self, live: Option<&AutoScalingGroup>) -> BTreeSet<String> {
        let Some(live) = live else { return self.ended.clone() };
        let unwanted = live.instances.iter().filter(|_| live.desired == 0).map(|instance| &instance.id);
        self.ended.iter().chain(&live.ending).chain(unwanted).cloned().collect()
    }

    /// Takes the note off each group that has nothing left to put right.
    async fn forget(&self, remains: Remains) -> Result<(), Fault> {
        for (group, _) in remains.iter().filter(|(group, remains)| !group.is_empty() && !**remains) {
            if let Some(live) = self.read(group).await?.filter(hold::is_noted) {
                self.restore(Some(&live)).await?;
                self.write(&live, vec![hold::forget()]).await?;
            }
        }
        Ok(())
    }
}
