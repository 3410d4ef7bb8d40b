//! Check: reports every problem at once, and adds the hidden inputs.
//!
//! The engine checks one resource at a time, so inputs that have not changed cost no AWS call.

use eksnodes_aws::TemplateKey;
use eksnodes_model::facts::Facts;
use eksnodes_model::inputs::LaunchTemplate;
use eksnodes_model::observed::TemplateVersion;
use eksnodes_model::{BorrowedTemplate, Draft, Prior, Problems, Subject, hidden, naming};
use eksnodes_rpc::{Autonaming, CheckRequest, Checked, Error, Log, Properties, Value};
use serde_json::Value as Json;

use super::family;
use crate::failure::{Failure, Trying};
use crate::session::Session;

pub async fn check(session: &Session, request: CheckRequest, log: &Log) -> Result<Checked, Error> {
    let mut inputs = request.inputs.clone();
    inputs.retain(|name, _| !name.starts_with("__"));
    let (draft, problems) = Draft::parse(&Value::reveal_all(&inputs));
    let old = Draft::checked(&Value::reveal_all(&request.old_inputs));
    let mut checking = Checking { session, request: &request, inputs, draft, old, problems };

    if let Some(tags) = &session.default_tags {
        checking.draft.set_hidden(hidden::DEFAULT_TAGS, tags.reveal());
        checking.inputs.insert(hidden::DEFAULT_TAGS.into(), tags.clone());
    }
    checking.generate_name();
    checking.warn_of_secrets_in_the_id();
    let borrowed_template = checking.resolve_template().await?;
    let found = checking.apply_rules(borrowed_template, log).await?;

    let Checking { inputs, mut problems, .. } = checking;
    problems.append(found);
    session.warn_once(&request.urn, problems.warnings, log).await;
    session.memory.note_checked(&request.urn, &Value::reveal_all(&inputs));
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

    /// Adds a hidden input, as secret as the one that it follows from.
    fn hide(&mut self, key: &'static str, json: Json, source: &str) {
        let value = Value::from(json.clone());
        let is_secret = self.inputs.get(source).is_some_and(Value::has_secret);
        self.inputs.insert(key.into(), if is_secret { value.concealed() } else { value });
        self.draft.set_hidden(key, json);
    }

    fn generate_name(&mut self) {
        const PREFIX: &str = "nodeGroupNamePrefix";
        if self.draft.is_set("nodeGroupName") {
            return;
        }
        let CheckRequest { urn, seed, autonaming, .. } = self.request;
        let prefix = self.draft.get::<String>(PREFIX);
        let earlier =
            self.old.known_part::<String>(hidden::GENERATED_NAME).filter(|_| self.old.get(PREFIX) == prefix);
        let fresh = match (prefix, autonaming) {
            (Err(_), _) => None,
            (Ok(Some(prefix)), _) => Some(naming::with_suffix(&prefix, seed)),
            (_, Autonaming::Proposed(name)) => Some(naming::from_proposal(name, seed)),
            (_, Autonaming::Enforced(name)) if naming::is_valid(name, naming::MAX_NAME) => Some(name.clone()),
            (_, Autonaming::Enforced(name)) if self.is_for_creation() => {
                let what = format!("the stack's autonaming enforces \"{name}\", which EKS would refuse");
                return self.problems.fail("nodeGroupName", what, "Change the pattern, or set a name");
            }
            (_, Autonaming::Disabled) if self.is_for_creation() && self.draft.is_unset("nodeGroupName") => {
                let what = "is not set, and the stack has autonaming turned off";
                return self.problems.fail("nodeGroupName", what, "Set it, or nodeGroupNamePrefix");
            }
            _ => Some(naming::generate(urn.name(), seed)),
        };
        let follows_a_pattern = matches!(autonaming, Autonaming::Proposed(_) | Autonaming::Enforced(_));
        if follows_a_pattern && self.draft.is_unset(PREFIX) && earlier.is_some() && earlier == fresh {
            self.hide(hidden::NAME_IS_FIXED, true.into(), PREFIX);
        }
        self.hide(hidden::GENERATED_NAME, earlier.or(fresh).into(), PREFIX);
    }

    fn warn_of_secrets_in_the_id(&mut self) {
        for input in ["clusterName", "nodeGroupName", "nodeGroupNamePrefix"] {
            if self.is_for_creation() && self.inputs.get(input).is_some_and(Value::has_secret) {
                let what = "is secret, but it is part of the resource's id, which Pulumi stores in the clear";
                self.problems.warn(input, what, "Use a name that need not be secret");
            }
        }
    }

    /// Pins the user's own template to an id and a number, and gives it if it had to be read.
    async fn resolve_template(&mut self) -> Result<Option<TemplateVersion>, Failure> {
        const INPUT: &str = "launchTemplate";
        let Some(given) = self.draft.known_part::<LaunchTemplate>(INPUT) else { return Ok(None) };
        let key = match (&given.id, &given.name) {
            (Some(id), None) => TemplateKey::Id(id.clone()),
            (None, Some(name)) => TemplateKey::Name(name.clone()),
            _ => return Ok(None),
        };
        let earlier = self
            .old
            .known_part::<LaunchTemplate>(INPUT)
            .filter(|old| (&old.id, &old.name) == (&given.id, &given.name));
        let resolved_earlier = earlier.as_ref().and(self.old.known_part::<Json>(hidden::LAUNCH_TEMPLATE));
        if self.draft.get::<String>("launchTemplate.version").is_err() {
            if let Some(Json::Object(mut resolved)) = resolved_earlier {
                resolved.insert("version".into(), Json::Null);
                self.hide(hidden::LAUNCH_TEMPLATE, resolved.into(), INPUT);
            }
            return Ok(None);
        }
        if let Some(resolved) =
            resolved_earlier.filter(|_| earlier.as_ref() == Some(&given) && !given.floats())
        {
            self.hide(hidden::LAUNCH_TEMPLATE, resolved, INPUT);
            return Ok(None);
        }
        if !given.is_well_formed() {
            return Ok(None);
        }

        let lookups = self.session.lookups().await.trying("set up the AWS clients")?;
        let found =
            lookups.borrowed_template(key, given.version()).await.trying("read the launch template")?;
        let what = format!("there is no such template with a version {}", given.version());
        match &found {
            Some(found) => self.hide(hidden::LAUNCH_TEMPLATE, BorrowedTemplate::summarise(found), INPUT),
            // A name, unlike an id, can be known before its template exists.
            None if given.name.is_some() && self.is_for_creation() => {
                self.problems.warn(INPUT, what, "The deployment will fail unless it makes one first");
            }
            None => self.problems.fail(INPUT, what, "Check the id or name, the version and the region"),
        }
        Ok(found)
    }

    async fn apply_rules(
        &self,
        borrowed_template: Option<TemplateVersion>,
        log: &Log,
    ) -> Result<Problems, Failure> {
        let apply = |facts: Facts, prior| {
            let facts = &Facts { borrowed_template: borrowed_template.clone(), ..facts };
            eksnodes_model::check::check(&Subject { draft: &self.draft, facts, prior })
        };
        if self.draft.is_equivalent_to(&self.old) {
            return Ok(apply(Facts::default(), Prior::Unseen));
        }

        let remembered = self.session.memory.predecessor(&self.request.urn);
        let prior = match &remembered {
            _ if !self.is_for_creation() => Prior::Unseen,
            Some(predecessor) => Prior::Predecessor(&predecessor.state.shape),
            None => Prior::Nothing,
        };
        let facts = async |prior| self.session.lookups().await?.facts(&self.draft, prior).await;
        let problems = match facts(prior).await.trying("look up what the inputs refer to") {
            Ok(facts) => apply(facts, prior),
            Err(failure) => {
                // What is wrong regardless is more use to the user than that AWS is out of reach.
                let problems = apply(Facts::default(), prior);
                return if problems.failures.is_empty() && self.problems.failures.is_empty() {
                    Err(failure)
                } else {
                    Ok(problems)
                };
            }
        };

        // Under `--replace` nobody tells us of the old group, which may supply what seems amiss.
        if matches!(prior, Prior::Nothing)
            && !problems.failures.is_empty()
            && let Ok(Some(state)) =
                family::predecessor_by_tag(self.session, &self.request.urn, &self.draft, log).await
            && let Ok(facts) = facts(Prior::Predecessor(&state.shape)).await
        {
            return Ok(apply(facts, Prior::Predecessor(&state.shape)));
        }
        Ok(problems)
    }
}
