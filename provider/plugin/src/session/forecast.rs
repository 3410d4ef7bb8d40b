//! Taking forecasts, for a preview's messages and for a deployment to act on.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use eksnodes_model::change::forecast::{
    Census, Disturbance, Edits, Forecast, Growth, Judgement, NodeLoss, Review,
};
use eksnodes_model::change::outlook::{Notice, Outlook, Promise};
use eksnodes_model::change::preview;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Finding;
use eksnodes_model::plan::drain::Fault;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
use eksnodes_model::resolve::Resolver;
use eksnodes_model::state::LiveGroup;
use eksnodes_wait::retry;

use super::rollout::FOR_A_TURN;
use super::{Operation, Session, locked};
use crate::failure::Failure;
use crate::lookups::{Lookups, NoCensus};

/// Groups that are deployed together share what has been read.
const FRESH: Duration = Duration::from_secs(1);
/// A preview reads each thing once.
const ONCE: Duration = Duration::MAX;
/// How long a preview waits for a group that would make room, before it warns or fails. A warning can be taken back.
const LULL_BEFORE_A_WARNING: Duration = Duration::from_secs(1);
const LULL_BEFORE_A_FAILURE: Duration = Duration::from_secs(5);
const GIVING_WAY: &str = "letting the rollout's other groups go first, since its pods have no room yet";

impl Session {
    pub fn edits(&self, cluster: &str) -> Arc<Mutex<Edits>> {
        locked(&self.edits).entry(cluster.into()).or_default().clone()
    }

    /// For a deployment's edit that is yet to have its turn.
    pub fn enqueue(&self, disturbance: &Disturbance) {
        locked(&self.edits(&disturbance.group.cluster)).enqueue(disturbance.clone(), false);
    }

    /// For one that has been made. It is still counted on, since a census may be from before it.
    pub fn dequeue(&self, group: &GroupId) {
        locked(&self.edits(&group.cluster)).dequeue(&group.name);
    }

    pub fn withdraw_the_edit_of(&self, group: &GroupId) {
        locked(&self.edits(&group.cluster)).withdraw(&group.name);
    }
}

/// Asks AWS only if some pod finds no place on the nodes that there will be. If that fails, the fault comes along.
pub async fn judge(
    lookups: &Lookups,
    edits: &Mutex<Edits>,
    (cluster, census): (&str, &Arc<Census>),
    max_age: Duration,
) -> (Arc<Judgement>, Option<Fault>) {
    let judgement = locked(edits).judge(census, None);
    if judgement.all_fit() {
        return (judgement, None);
    }
    let found = lookups.growth(cluster, census, max_age).await;
    let growth = found.clone().unwrap_or_else(|fault| Growth::unread(&fault.message).into());
    (locked(edits).judge(census, Some(&growth)), found.err())
}

impl Operation<'_> {
    pub fn may_call_kubernetes(self) -> bool {
        policy::calls_kubernetes(self.drain.mode())
    }

    /// For where there is nothing to ask Kubernetes.
    pub fn blind_outlook(self) -> Outlook {
        Outlook::without_forecast(if self.may_call_kubernetes() { Promise::Drain } else { Promise::NoDrain })
    }

    /// For a preview. It fails if a drain is required, surely needed, and cannot be had. It asks only for the right
    /// to list, since CI often previews with a weaker role than it deploys with.
    pub async fn outlook(self, disturbance: &Disturbance) -> Result<Outlook, Failure> {
        let GroupId { cluster, name } = &disturbance.group;
        let (edits, gate) =
            (self.session.edits(cluster), policy::gate(self.drain).filter(|_| disturbance.concerns_pods()));
        locked(&edits).note(disturbance, gate);
        if gate.is_none() && !locked(&edits).has_told_anything() {
            return Ok(self.blind_outlook());
        }
        let census = match (self.lookups.census(cluster, ONCE).await, gate) {
            (Ok(census), _) => census,
            (Err(_), None) => return Ok(self.blind_outlook()),
            (Err(why), Some(gate)) => {
                let promise = self.promise_without_a_census(disturbance, &why).await?;
                return Ok(Outlook { promise, forecast: None, review: Review::unavailable(gate) });
            }
        };
        let judging = async || judge(self.lookups, &edits, (cluster, &census), ONCE).await.0;
        let mut judgement = judging().await;
        let gates = locked(&edits).gates_of_new_strandings(name, &judgement);
        if !gates.is_empty() {
            let would_fail = gates.iter().any(|gate| gate.fails_the_preview.has(Finding::Stranded));
            let _resting = self.session.calls.rest();
            self.session
                .calls
                .lull(if would_fail { LULL_BEFORE_A_FAILURE } else { LULL_BEFORE_A_WARNING })
                .await;
            judgement = judging().await;
        }
        let forecast = gate.map(|_| Forecast::of(disturbance, &census, &judgement));
        let review = locked(&edits).review(name, forecast.as_ref(), &judgement);
        if let Some(forecast) = &forecast {
            for gap in &forecast.gaps {
                self.warn_of_cluster(&policy::checked_in_part(cluster, gap)).await;
            }
            self.log.debug(&forecast.fits.verdicts()).await;
        }
        Ok(Outlook { forecast, review, ..self.blind_outlook() })
    }

    async fn promise_without_a_census(
        self,
        disturbance: &Disturbance,
        why: &NoCensus,
    ) -> Result<Promise, Failure> {
        let (cluster, reason) = (&disturbance.group.cluster, &why.fault.message);
        if why.is_too_large || disturbance.node_loss == NodeLoss::No {
            self.warn_of_cluster(&policy::unchecked(cluster, reason)).await;
            return Ok(if why.is_too_large { Promise::Drain } else { Promise::NoDrain });
        }
        let report = policy::no_access(cluster, reason);
        match self.verdict(Trouble::NoAccess) {
            Verdict::Stop if disturbance.node_loss == NodeLoss::Perhaps => Ok(Promise::Refusal),
            Verdict::Stop => Err(Failure::Refused(Trouble::NoAccess.error(&report))),
            Verdict::Warn | Verdict::Ignore => {
                self.warn_of_cluster(&Trouble::NoAccess.warning(&report)).await;
                Ok(Promise::NoDrain)
            }
        }
    }

    /// Gives a preview's one message, before a refusal too, which does not say what the drain is for.
    pub async fn tell(
        self,
        outlook: Result<Outlook, Failure>,
        notice: impl FnOnce(&Outlook) -> Option<Notice>,
    ) -> Result<Outlook, Failure> {
        self.give(notice(outlook.as_ref().unwrap_or(&self.blind_outlook()))).await;
        let outlook = outlook?;
        outlook.review.refusal().map_or(Ok(outlook), |refusal| Err(Failure::Refused(refusal)))
    }

    async fn give(self, notice: Option<Notice>) {
        match notice {
            Some(Notice::Info(text)) => self.log.info(&text).await,
            Some(Notice::Warning(text)) => self.log.warn(&text).await,
            None => {}
        }
    }

    /// For a preview in which the group starts so many more `nodes`.
    pub async fn count_addresses(self, id: &GroupId, nodes: i32, resolver: &Resolver<'_>) {
        let warnings = self.session.supplies().add_nodes(id, nodes, resolver);
        for warning in warnings {
            self.log.warn(&warning).await;
        }
    }

    /// For a deployment, whose edit is under way from now on, until it is withdrawn. The pods must have room both now and
    /// once the edits that wait for their turn have been made.
    pub async fn forecast(self, disturbance: &Disturbance) -> Result<Forecast, Fault> {
        let edits = self.session.edits(&disturbance.group.cluster);
        let is_the_first_look = locked(&edits).note(disturbance, None);
        let mut now = self.forecast_under(&edits, disturbance).await?;
        // The pods count on groups to grow, whose own edits may be about to come.
        if is_the_first_look && now.fits.added_nodes > 0 {
            self.session.calls.lull(LULL_BEFORE_A_WARNING).await;
            now = self.forecast_under(&edits, disturbance).await?;
        }
        let Some(eventually) = locked(&edits).eventually().filter(|_| now.objection().is_none()) else {
            return Ok(now);
        };
        self.forecast_under(&eventually.into(), disturbance).await
    }

    async fn forecast_under(
        self,
        edits: &Mutex<Edits>,
        disturbance: &Disturbance,
    ) -> Result<Forecast, Fault> {
        let cluster = &disturbance.group.cluster;
        let census = self.lookups.census(cluster, FRESH).await.map_err(|why| why.fault)?;
        match judge(self.lookups, edits, (cluster, &census), FRESH).await {
            (_, Some(fault)) if fault.is_passing => Err(fault),
            (judgement, _) => Ok(Forecast::of(disturbance, &census, &judgement)),
        }
    }

    /// Before a queued edit asks for its turn. If its pods have no room yet, it would keep the turn from a group that may
    /// make some, so it waits until the others have had theirs.
    pub async fn give_way_if_need_be(self, disturbance: &Disturbance) -> Result<(), Failure> {
        let edits = self.session.edits(&disturbance.group.cluster);
        let has_no_room = async {
            let at_once = locked(&edits).with(disturbance).into();
            Ok(self.forecast_under(&at_once, disturbance).await.is_ok_and(|it| it.fits.has_strandings()))
        };
        if self.verdict(Trouble::Stranded) != Verdict::Stop
            || !self.clock.race(GIVING_WAY, has_no_room).await?
        {
            return Ok(());
        }
        locked(&edits).enqueue(disturbance.clone(), true);
        let others = async {
            self.session.calls.lull(LULL_BEFORE_A_WARNING).await;
            retry(FOR_A_TURN, || async { locked(&edits).has_one_in_line() }, |is_so| *is_so).await;
            Ok(())
        };
        self.untimed().wait(GIVING_WAY, || async { None }, others).await
    }

    /// Delete's first message, unless the group has no node or cannot be drained.
    pub async fn announce_a_removal(self, old: &LiveGroup) {
        let nodes = old.observed.auto_scaling_group.as_ref().map_or(0, |live| live.instances.len());
        if nodes > 0
            && self.may_call_kubernetes()
            && self.lookups.right_to_drain(&old.id.cluster).await.is_ok()
            && let Ok(forecast) = self.forecast(&Disturbance::removal(old.id.clone())).await
        {
            self.give(preview::removal(nodes, forecast)).await;
        }
    }

    /// For what is worth saying, but not worth a warning if it cannot be said.
    pub async fn census_if_any(self, cluster: &str, max_age: Duration) -> Option<Arc<Census>> {
        if !self.may_call_kubernetes() {
            return None;
        }
        self.lookups.census(cluster, max_age).await.ok()
    }
}
