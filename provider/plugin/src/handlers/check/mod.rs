//! Check: reports every problem at once, and adds the hidden inputs.
//!
//! The engine checks one resource at a time, so inputs that have not changed cost no AWS call.

mod hidden;
mod region;
mod unsettled;

use eksnodes_model::check;
use eksnodes_model::cloud::{Facts, TemplateVersion};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::hidden::{
    BASE_TEMPLATE, DEFAULT_TAGS, IMPORTED, LATEST_RELEASE, LAUNCH_TEMPLATE, ORIGINS, ROLLOUT, ZONE,
};
use eksnodes_model::inputs::{Draft, Place};
use eksnodes_model::resolve::{Prior, Resolver, UserTemplate};
use eksnodes_model::value::Problems;
use eksnodes_rpc::{CheckRequest, Checked, Error, Log, Properties, Value};
use serde_json::Value as Json;

use crate::discover::predecessor;
use crate::failure::Failure;
use crate::session::{LastCall, Operation, Session, compute};

pub async fn check(session: &Session, request: CheckRequest, log: &Log) -> Result<Checked, Error> {
    let mut inputs = request.inputs.clone();
    inputs.retain(|name, _| {
        !name.starts_with("__") || [ZONE, ORIGINS, ROLLOUT, IMPORTED].contains(&name.as_str())
    });
    let (draft, problems) = Draft::parse(&Value::reveal_all(&inputs));
    let old = Draft::checked(&Value::reveal_all(&request.old_inputs));
    let mut checking = Checking { session, request: &request, inputs, draft, old, problems };

    let was_not_diffed = checking.leave_notes();
    if was_not_diffed {
        checking.guard_a_move(log).await?;
    }
    if let Some(tags) = &session.default_tags {
        checking.draft.set_hidden(DEFAULT_TAGS, tags.reveal());
        checking.inputs.insert(DEFAULT_TAGS.into(), tags.clone());
    }
    checking.generate_name();
    checking.warn_of_secrets_in_the_id();
    let user_template =
        checking.resolve_template("launchTemplate", LAUNCH_TEMPLATE, UserTemplate::summarise).await?;
    checking.resolve_template("baseLaunchTemplate", BASE_TEMPLATE, UserTemplate::summarise_base).await?;
    checking.resolve_image().await?;
    checking.resolve_reservation().await?;
    checking.resolve_subnet_zones().await?;
    checking.resolve_latest_release(log).await?;
    for line in (Resolver { draft: &checking.draft, facts: &Facts::default(), prior: Prior::Unseen })
        .selection_report()
    {
        log.debug(&line).await;
    }
    let found = checking.apply_rules(user_template, log).await?;

    let Checking { mut inputs, draft, problems, .. } = checking;
    unsettled::leave_open(&mut inputs);
    let mut problems = problems.located_in(&draft);
    problems.append(found);
    let problems = problems.abridged();
    session.warn_once(&request.urn, problems.warnings, log).await;
    for template in
        [LAUNCH_TEMPLATE, BASE_TEMPLATE].into_iter().filter_map(|key| draft.known_part::<UserTemplate>(key))
    {
        session.handoff.shared().named_templates.insert(template.id, true);
    }
    Ok(Checked { inputs, failures: problems.failures.iter().map(ToString::to_string).collect() })
}

struct Checking<'a> {
    session: &'a Session,
    request: &'a CheckRequest,
    /// What goes back to the engine: the user's own spelling, and the hidden inputs.
    inputs: Properties,
    draft: Draft,
    old: Draft,
    problems: Problems,
}

impl Checking<'_> {
    /// A new resource, or the second check of a replacement.
    fn is_for_creation(&self) -> bool {
        self.request.old_inputs.is_empty()
    }

    fn named_by_old_inputs(&self) -> Option<GroupId> {
        let old = Resolver { draft: &self.old, facts: &Facts::default(), prior: Prior::New };
        Some(GroupId { cluster: old.cluster_name().ok()?, name: old.name().ok()? })
    }

    /// Says whether this is the second Check of a replacement that no Diff has held to the limit,
    /// as one for a change of provider.
    fn leave_notes(&self) -> bool {
        let (handoff, urn) = (&self.session.handoff, &self.request.urn);
        self.session.rollouts.enrol(urn, Place::of(&self.draft));
        handoff.account_for(self.session.owner(urn).urn_hash());
        handoff.with(urn, |notes| {
            notes.is_in_the_program = true;
            notes.drain = self.draft.known_part("drain").unwrap_or_default();
            notes.named_by_old_inputs = self.named_by_old_inputs().or(notes.named_by_old_inputs.take());
            let call = if self.is_for_creation() { LastCall::CheckForCreation } else { LastCall::Check };
            notes.last_call.replace(call) == Some(LastCall::Check) && self.is_for_creation()
        })
    }

    /// Adds a hidden input, as secret as the one that it follows from.
    fn hide(&mut self, key: &'static str, json: Json, source: &str) {
        let value = Value::from(json.clone());
        let is_secret_in = |inputs: &Properties, name| inputs.get(name).is_some_and(Value::has_secret);
        let also: &[&str] = if key == LATEST_RELEASE { &["amiType", "operatingSystem"] } else { &[] };
        // A group keeps the value of some inputs when they are removed.
        let is_secret = also.iter().chain([&source]).any(|input| is_secret_in(&self.inputs, *input))
            || (!self.inputs.contains_key(source) && is_secret_in(&self.request.old_inputs, key));
        self.inputs.insert(key.into(), value.concealed_if(is_secret));
        self.draft.set_hidden(key, json);
    }

    fn warn_of_secrets_in_the_id(&mut self) {
        for input in ["clusterName", "nodeGroupName", "nodeGroupNamePrefix"] {
            if self.is_for_creation() && self.inputs.get(input).is_some_and(Value::has_secret) {
                let what = "is secret, but it is part of the resource's id, which Pulumi stores in the clear";
                self.problems.warn(input, what, "Use a name that need not be secret");
            }
        }
    }

    async fn apply_rules(
        &self,
        user_template: Option<TemplateVersion>,
        log: &Log,
    ) -> Result<Problems, Failure> {
        let apply = async |facts: Facts, prior: Prior<'_>| {
            let facts = &Facts { user_template: user_template.clone(), ..facts };
            // Diff knows whether new nodes will start, and takes the excuse back if so.
            let old = (!self.is_for_creation()).then(|| self.old.clone());
            compute(&Resolver { draft: &self.draft, facts, prior }, move |resolver| {
                old.iter().fold(check::check(resolver), |problems, old| {
                    check::excuse(problems, old, resolver.prior)
                })
            })
            .await
        };
        if self.draft.is_equivalent_to(&self.old) {
            return Ok(apply(Facts::default(), Prior::Unseen).await);
        }

        let noted = self.session.handoff.with(&self.request.urn, |notes| notes.predecessor());
        let prior = match &noted {
            _ if !self.is_for_creation() => Prior::Unseen,
            Some(predecessor) => Prior::Replacing(&predecessor.retained),
            None => Prior::New,
        };
        let facts = async |prior| self.session.lookups().await?.facts(&self.draft, prior).await;
        let problems = match facts(prior).await {
            Ok(facts) => apply(facts, prior).await,
            Err(failure) => {
                // What is wrong regardless is more use to the user than that AWS is out of reach.
                let problems = apply(Facts::default(), prior).await;
                return if problems.failures.is_empty() && self.problems.failures.is_empty() {
                    Err(failure)
                } else {
                    Ok(problems)
                };
            }
        };

        // Under `--replace` nobody tells us of the old group, which may supply what seems amiss.
        if matches!(prior, Prior::New)
            && !problems.failures.is_empty()
            && let Ok(operation) = Operation::begin(self.session, log).await
            && let Ok(Some(state)) = predecessor::find(operation, &self.request.urn, &self.draft).await
            && let Ok(facts) = facts(Prior::Replacing(&state.retained)).await
        {
            return Ok(apply(facts, Prior::Replacing(&state.retained)).await);
        }
        Ok(problems)
    }
}
