//! Listing and evicting, round after round, until the nodes are empty or nothing moves.

use std::time::Duration;

use eksnodes_kube::Kube;
use eksnodes_model::cloud::Group;
use eksnodes_model::cloud::kubernetes::{Node, PodScope};
use eksnodes_model::plan::drain::{self, Rounds, View};
use tokio::time::Instant;

use super::{now, pause, pods_in};
use crate::execute::Executor;
use crate::failure::Failure;

const TIME_BETWEEN_STATUSES: Duration = Duration::from_secs(1);

pub(super) enum Outcome {
    Drained,
    NowhereToGo,
    Stalled(String),
}

impl Executor<'_> {
    /// Losing the API for a while is a stall like any other.
    pub(super) async fn go_round(&mut self, api: &Kube, rounds: &mut Rounds) -> Result<Outcome, Failure> {
        let mut shown: Option<(String, Instant)> = None;
        loop {
            let began = Instant::now();
            match self.round(api, rounds, &mut shown).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => {}
                Err(Failure::Kubernetes(error)) if !error.is_denied() => {
                    if rounds.is_stalled(now()) || self.is_out_of_time() {
                        return Ok(Outcome::Stalled(format!("\n  {error}")));
                    }
                }
                Err(failure) => return Err(failure),
            }
            pause(rounds.quiet_time(now()), began).await;
        }
    }

    async fn round(
        &mut self,
        api: &Kube,
        rounds: &mut Rounds,
        shown: &mut Option<(String, Instant)>,
    ) -> Result<Option<Outcome>, Failure> {
        let (nodes, time) = (self.nodes(api).await?, now());
        let turn = rounds.turn(&nodes, time);
        self.run(turn.marks).await?;
        if rounds.is_done() {
            return Ok(Some(Outcome::Drained));
        } else if rounds.departure().leaves_no_node(&nodes) && !self.has_an_empty_successor(&nodes).await {
            return Ok(Some(Outcome::NowhereToGo));
        }

        let mut view = View::default();
        if !turn.nodes_to_list.is_empty() {
            let scopes = turn.nodes_to_list.iter().map(|name| PodScope::Node(name)).collect();
            (view.pods, view.budgets) = tokio::try_join!(pods_in(api, scopes), api.budgets())?;
            let namespaces = rounds.namespaces(&view, time);
            view.neighbours =
                pods_in(api, namespaces.iter().map(|name| PodScope::Namespace(name)).collect()).await?;
        }
        let (handoff, cluster) = (&self.operation.session.handoff, self.sighting.id.cluster.clone());
        let evictions = rounds.evictions(
            &turn.nodes_to_list,
            &view,
            handoff.shared().pacing.entry(cluster.clone()).or_default(),
            time,
        );
        let evicted = self.run(evictions).await;
        let answers = std::mem::take(&mut self.drain.answers);
        rounds.hear(answers, handoff.shared().pacing.entry(cluster).or_default(), now());
        evicted?;

        if rounds.is_stalled(time) || self.is_out_of_time() {
            return Ok(Some(Outcome::Stalled(rounds.stall_report(&view, time))));
        }
        if shown.as_ref().is_none_or(|(_, when)| when.elapsed() >= TIME_BETWEEN_STATUSES) {
            let status = rounds.status(&view, time);
            if shown.as_ref().is_none_or(|(last, _)| *last != status) {
                self.operation.log.status(&status).await;
                *shown = Some((status, Instant::now()));
            }
        }
        Ok(None)
    }

    /// From the cluster's groups, since after an upgrade it is another process that made the successor.
    async fn has_an_empty_successor(&self, nodes: &[Node]) -> bool {
        if let Some(name) = &self.drain.successor {
            return !nodes.iter().any(|node| node.is_in(name));
        }
        let listing = self.operation.lookups.groups(&self.sighting.id.cluster).await;
        let (Ok(listing), Some(old)) = (listing, self.sighting.group()) else { return false };
        let is_it = |group: &Group| drain::is_an_empty_successor(group, old, nodes);
        for listed in listing.all().iter().filter(|group| is_it(group)) {
            // This very run may have deleted it since. In doubt, it is still there.
            if self.aws().group(&listed.id()).await.map_or(true, |now| now.as_ref().is_some_and(is_it)) {
                return true;
            }
        }
        false
    }
}
