//! Update: plans from the live group, never from the difference between two sets of inputs.

use eksnodes_model::change::{Changes, limit, preview, refresh};
use eksnodes_model::check;
use eksnodes_model::cloud::Status;
use eksnodes_model::eks::ownership::{self, Marks};
use eksnodes_model::inputs::{Disruption, Draft, ScalingConfig, UpdateConfig};
use eksnodes_model::plan::{self, Desired};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Adoption, State};
use eksnodes_rpc::{Error, Log, Properties, UpdateRequest};

use super::comparison::Comparison;
use crate::failure::Failure;
use crate::outputs;
use crate::run::{DEFAULT_UPDATE_TIMEOUT, Run};
use crate::session::Session;

/// How often to start over when EKS turns out to be busy with another update of the group.
const MOST_COLLISIONS: u32 = 5;

pub async fn update(session: &Session, request: UpdateRequest, log: &Log) -> Result<Properties, Error> {
    let inputs = &request.diff.inputs;
    let mut comparison = Comparison::of(&request.diff)?;
    let urn = request.diff.old.urn.as_str();
    if !(comparison.changes.reach_aws() || comparison.state.unfinished || comparison.state.is_renamed_to(urn))
    {
        return Ok(outputs::complete(inputs, &comparison.state, log));
    }

    let id = comparison.state.retained.id();
    let plain = |failure: Failure| Error::Plain(failure.about(&id));
    comparison.look_up(session).await.map_err(plain)?;
    let mut run = Run::of(session, comparison.state.clone(), log).await.map_err(plain)?;
    run.allow(request.timeout.unwrap_or(DEFAULT_UPDATE_TIMEOUT));
    let update = Update { session, comparison, owner: ownership::owner(urn), log };
    if request.preview {
        let live = update.preview(&mut run).await.map_err(plain)?;
        return Ok(outputs::foreseen(inputs, live, log));
    }

    update.check_limit().map_err(plain)?;
    match update.carry_out(&mut run).await {
        Ok(()) => Ok(outputs::complete(
            inputs,
            &State { unfinished: false, rolling: false, resizing: false, ..run.state },
            log,
        )),
        Err(failure @ (Failure::Refused(_) | Failure::Vanished)) if !run.has_written() => Err(plain(failure)),
        Err(failure) => {
            run.glance().await;
            Err(outputs::partial(failure.about(&id), inputs, &run.state, log))
        }
    }
}

struct Update<'a> {
    session: &'a Session,
    comparison: Comparison,
    owner: String,
    log: &'a Log,
}

impl Update<'_> {
    fn changes(&self) -> &Changes {
        &self.comparison.changes
    }

    /// Sizes that drifted are put right only once a refresh has shown them, since that takes
    /// nodes away.
    fn sets_the_size(&self) -> bool {
        self.changes().touches("scalingConfig") || self.comparison.state.resizing
    }

    async fn preview(&self, run: &mut Run<'_>) -> Result<eksnodes_model::value::Object, Failure> {
        let resolver = self.comparison.resolver();
        if self.changes().disruption() == Disruption::Roll || self.sets_the_size() {
            run.observe().await?;
            let (group, live) = (run.group()?, run.state.retained.size);
            let wish = resolver.size_wish().ok().filter(|_| self.sets_the_size()).unwrap_or_default();
            let nodes = live.fitted_to(wish).desired;
            self.check_sizes(live.desired, nodes)?;

            let resize = preview::resize(live.desired, nodes, wish.desired_size.is_some());
            let roll = (self.changes().disruption() == Disruption::Roll).then(|| {
                let pace: Option<UpdateConfig> = resolver.draft.known_part("updateConfig");
                let kept = group.update_config.clone().filter(|_| !run.state.owned.update_config);
                preview::roll(self.changes(), nodes, &pace.or(kept).unwrap_or_default())
            });
            if resize.is_some() || roll.is_some() {
                self.log.warn(&resize.into_iter().chain(roll).collect::<Vec<_>>().join("; then ")).await;
            }
        }
        Ok(eksnodes_model::change::outputs::before_update(&self.comparison.state, &resolver, self.changes()))
    }

    fn check_limit(&self) -> Result<(), Failure> {
        let (changes, limit) = (self.changes(), self.session.max_disruption(&self.comparison.new)?);
        if let Some(refusal) = limit::refusal(changes, changes.disruption(), limit) {
            return Err(Failure::Refused(refusal));
        }
        match changes.replaces() {
            true => Err(Failure::Refused(
                "this change takes a replacement, not an update. Run `pulumi up` again.".into(),
            )),
            false => Ok(()),
        }
    }

    /// Whether the group may go `from` one number of nodes `to` another, and roll at that.
    fn check_sizes(&self, from: i32, to: i32) -> Result<(), Failure> {
        let limit = self.session.max_disruption(&self.comparison.new).ok();
        let rolled = self
            .comparison
            .resolver()
            .capacity_type()
            .ok()
            .filter(|_| self.changes().disruption() == Disruption::Roll);
        let refusal = limit
            .and_then(|limit| limit::refusal_to_shrink(from, to, limit))
            .or_else(|| limit::refusal_to_roll(rolled?, to));
        refusal.map_or(Ok(()), |why| Err(Failure::Refused(why)))
    }

    async fn carry_out(&self, run: &mut Run<'_>) -> Result<(), Failure> {
        run.state.resizing = self.sets_the_size();
        let mut collisions = 0;
        loop {
            run.settle(collisions > 0 || run.state.rolling).await?;
            let desired = self.desired(run).await?;
            if !desired.may_roll && plan::needs_roll(&desired, &run.observed) {
                let news = "the nodes' version or template was changed outside this program, and is left as it is \
                            for now. The next `pulumi up` previews the roll that puts it back.";
                self.log.warn(news).await;
            }
            match run.converge(&desired).await {
                Err(failure) if failure.is_collision() && collisions < MOST_COLLISIONS => collisions += 1,
                outcome => break outcome?,
            }
            run.back_off(collisions).await?;
        }
        run.observe().await?;
        run.identify_image().await;
        run.state.hint_basis =
            Resolver { prior: Prior::Updating(&run.state.retained), ..self.comparison.resolver() }
                .hint_basis()?;
        let group = run.group()?;
        if group.tags.contains_key(ownership::PENDING) {
            run.clear_pending().await;
        }
        if group.status == Status::Degraded {
            self.log.warn(&Failure::unhealthy(group).about(&run.id)).await;
        }
        Ok(())
    }

    /// The desired group, given the live one, or the reason not to write anything.
    async fn desired(&self, run: &Run<'_>) -> Result<Desired, Failure> {
        let (group, retained) = (run.group()?, &run.state.retained);
        if group.status.is_beyond_repair() {
            return Err(Failure::unhealthy(group));
        }
        let Comparison { new, ignored, .. } = &self.comparison;
        let live = Draft::checked(&refresh::drifted(new.as_object(), retained, &run.observed));
        let (draft, prior) = (&ignored.frozen(new, &live), Prior::Updating(retained));

        let facts = run.lookups.facts_for_writing(draft, prior).await?;
        let resolver = Resolver { draft, facts: &facts, prior };
        check::before_updating(&resolver).into_result().map_err(Failure::Refused)?;

        let claim = run.state.claim.clone();
        let imported = retained.adoption.as_ref().filter(|_| claim.is_none()).map(Adoption::mark);
        let marks = Marks { owner: self.owner.clone(), claim, pending: None, imported };
        let mut desired = Desired::of(&resolver, marks)?;
        desired.previously_owned = run.state.owned.clone();
        desired.may_roll = self.changes().disruption() == Disruption::Roll;
        if !self.sets_the_size() {
            desired.size_wish = ScalingConfig::default();
        }
        self.check_sizes(retained.size.desired, retained.size.fitted_to(desired.size_wish).desired)?;
        if desired.may_roll && retained.built_template().is_some_and(|in_use| in_use.missing) {
            return Err(Failure::TemplateVanished);
        }
        Ok(desired)
    }
}
