//! Check: reports every problem at once, and adds the hidden inputs.
//!
//! The engine checks one resource at a time, so inputs that have not changed cost no AWS call.

mod hidden;
mod unsettled;

use eksnodes_model::check;
use eksnodes_model::cloud::{Facts, TemplateVersion};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Draft;
use eksnodes_model::inputs::hidden::{BASE_TEMPLATE, DEFAULT_TAGS, GIVEN, LATEST_RELEASE, LAUNCH_TEMPLATE};
use eksnodes_model::lifecycle::{Event, Former, Program};
use eksnodes_model::resolve::{Prior, Resolver, UserTemplate};
use eksnodes_model::state::State;
use eksnodes_model::value::Problems;
use eksnodes_rpc::{CheckRequest, Checked, Error, Log, Properties, Value};
use serde_json::Value as Json;

use crate::discover::predecessor;
use crate::failure::Failure;
use crate::session::{Operation, Session, compute};

pub async fn check(session: &Session, request: CheckRequest, log: &Log) -> Result<Checked, Error> {
    let mut inputs = request.inputs.clone();
    inputs.retain(|name, _| !name.starts_with("__") || GIVEN.contains(&name.as_str()));
    let (draft, problems) = Draft::parse(&Value::reveal_all(&inputs));
    let old = Draft::checked(&Value::reveal_all(&request.old_inputs));
    let former = session.progress(&request.urn).former();
    let mut checking = Checking { session, request: &request, log, former, inputs, draft, old, problems };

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
    checking.resolve_latest_release().await?;
    for line in (Resolver { draft: &checking.draft, facts: &Facts::default(), prior: Prior::Unseen })
        .selection_report()
    {
        log.debug(&line).await;
    }
    let found = checking.apply_rules(user_template).await?;
    let event = match checking.is_for_creation() {
        true => Event::CheckForCreation(checking.draft.clone()),
        false => Event::Check {
            program: Program::of(&checking.draft, &checking.old).into(),
            old_id: checking.old_id(),
        },
    };
    session.record(&request.urn, event);

    let Checking { mut inputs, draft, problems, .. } = checking;
    unsettled::leave_open(&mut inputs);
    let mut problems = problems.located_in(&draft);
    problems.append(found);
    let problems = problems.abridged();
    session.warn_once(&request.urn, problems.warnings, log).await;
    Ok(Checked { inputs, failures: problems.failures.iter().map(ToString::to_string).collect() })
}

struct Checking<'a> {
    session: &'a Session,
    request: &'a CheckRequest,
    log: &'a Log,
    former: Former,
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

    fn old_id(&self) -> Option<GroupId> {
        let old = Resolver { draft: &self.old, facts: &Facts::default(), prior: Prior::New };
        Some(GroupId { cluster: old.cluster_name().ok()?, name: old.name().ok()? })
    }

    /// Adds a hidden input, as secret as the one that it follows from.
    fn hide(&mut self, key: &'static str, json: Json, source: &str) {
        let value = Value::from(json.clone());
        let is_secret_in = |inputs: &Properties, name| inputs.get(name).is_some_and(Value::has_secret);
        let also: &[&str] = if key == LATEST_RELEASE { &["amiType", "operatingSystem"] } else { &[] };
        // A group keeps the value of some inputs when they are removed.
        let was_secret = is_secret_in(&self.request.old_inputs, key) || self.log.secrets().covers(source);
        let is_secret = also.iter().chain([&source]).any(|input| is_secret_in(&self.inputs, *input))
            || (!self.inputs.contains_key(source) && was_secret);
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

    async fn apply_rules(&self, user_template: Option<TemplateVersion>) -> Result<Problems, Failure> {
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

        let prior = match self.predecessor() {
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
            && let Ok(Some(old)) = self.search_for_a_predecessor().await
            && let Ok(facts) = facts(Prior::Replacing(&old.retained)).await
        {
            return Ok(apply(facts, Prior::Replacing(&old.retained)).await);
        }
        Ok(problems)
    }

    /// The group that the resource has had so far, if a call has shown it and it has values to pass on.
    fn predecessor(&self) -> Option<&State> {
        self.former.state().filter(|state| self.session.region_move(state).is_none())
    }

    async fn search_for_a_predecessor(&self) -> Result<Option<State>, Failure> {
        let operation = Operation::begin(self.session, self.log).await?;
        let found = predecessor::find(operation, &self.request.urn, &self.draft, &self.former).await?;
        Ok(found.filter(|old| matches!(old.prior(), Prior::Replacing(_))).map(|old| old.group.into_state()))
    }
}
