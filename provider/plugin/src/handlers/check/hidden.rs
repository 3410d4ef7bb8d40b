//! The hidden inputs: what can move without an edit, and what need be looked up only once.

use eksnodes_aws::TemplateKey;
use eksnodes_model::check;
use eksnodes_model::cloud::TemplateVersion;
use eksnodes_model::eks::naming;
use eksnodes_model::inputs::{LaunchTemplate, hidden};
use eksnodes_model::resolve::{CustomImage, LatestRelease, Prior, Resolver, effects};
use eksnodes_model::state::{LiveGroup, State, TemplateOwner};
use eksnodes_model::value::Path;
use eksnodes_rpc::{Autonaming, CheckRequest};
use serde_json::{Value as Json, json};

use super::Checking;
use crate::discover::import;
use crate::failure::{Failure, Trying};
use crate::session::Operation;

impl Checking<'_> {
    pub(super) fn generate_name(&mut self) {
        const PREFIX: &str = "nodeGroupNamePrefix";
        if self.draft.is_set("nodeGroupName") {
            return;
        }
        let CheckRequest { urn, seed, autonaming, .. } = self.request;
        let prefix = self.draft.get::<String>(PREFIX);
        let still_fits = |name: &String| match &prefix {
            Ok(Some(prefix)) if self.old.is_imported() => name.starts_with(prefix),
            _ => self.old.get(PREFIX) == prefix,
        };
        let earlier = self.old.known_part(hidden::GENERATED_NAME).filter(still_fits);
        let fresh = match (prefix, autonaming) {
            (Err(_), _) => None,
            // The earlier name wins, so there is no need to draw another.
            (_, Autonaming::ProviderChooses) if earlier.is_some() => None,
            (Ok(Some(prefix)), _) => Some(naming::with_suffix(&prefix, seed)),
            (_, Autonaming::Proposed(name)) => Some(naming::from_proposal(name, seed)),
            (_, Autonaming::Enforced(name)) if naming::is_valid(name, naming::MAX_NAME) => Some(name.clone()),
            (_, Autonaming::Enforced(name)) if self.is_for_creation() => {
                let what = format!(
                    "the stack's pulumi:autonaming setting enforces \"{name}\", which EKS would refuse"
                );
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

    /// Pins the template in `input` to an id and a number under the hidden `key`, and gives it if it had to be read.
    pub(super) async fn resolve_template(
        &mut self,
        input: &'static str,
        key: &'static str,
        summarise: fn(&TemplateVersion) -> Json,
    ) -> Result<Option<TemplateVersion>, Failure> {
        let Some(given) = self.draft.known_part::<LaunchTemplate>(input) else { return Ok(None) };
        let (by_id, by_name) =
            (given.id.clone().map(TemplateKey::Id), given.name.clone().map(TemplateKey::Name));
        let Some(template) = by_id.clone().or(by_name.clone()) else { return Ok(None) };
        let earlier = self
            .old
            .known_part::<LaunchTemplate>(input)
            .filter(|old| (&old.id, &old.name) == (&given.id, &given.name));
        let resolved_earlier = earlier.as_ref().and(self.old.known_part::<Json>(key));
        if self.draft.get::<String>(Path::from(input).key("version")).is_err() {
            if let Some(Json::Object(mut resolved)) = resolved_earlier {
                resolved.insert("version".into(), Json::Null);
                self.hide(key, resolved.into(), input);
            }
            return Ok(None);
        }
        let pinned = resolved_earlier.filter(|_| earlier.as_ref() == Some(&given) && !given.floats());
        // A name may have passed to another template since. Only an edit that starts nodes anyway follows it there.
        let is_in_place = |resolved: &Json| {
            let mut as_before = self.draft.clone();
            as_before.set_hidden(key, resolved.clone());
            effects::stays_in_place(&self.old, &as_before)
        };
        if let Some(resolved) = pinned.clone().filter(|it| by_id.is_some() || is_in_place(it)) {
            self.hide(key, resolved, input);
            return Ok(None);
        }
        if !given.is_well_formed() {
            return Ok(None);
        }

        let lookups = self.session.lookups().await?;
        let read =
            async |key| lookups.user_template(key, given.version()).await.trying("read the launch template");
        let found = read(template).await?;
        if let (Some(found), Some(name), Some(_)) = (&found, by_name, &by_id)
            && read(name).await?.is_none_or(|named| named.template_id != found.template_id)
        {
            self.problems.fail(
                input,
                "has the id of one template and the name of another",
                "Keep one of them",
            );
        }
        let what = format!("there is no such template with a version {}", given.version());
        match found.as_ref().map(summarise).or(pinned) {
            Some(resolved) => self.hide(key, resolved, input),
            // A name, unlike an id, can be known before its template exists.
            None if by_id.is_none() && self.is_for_creation() => {
                self.problems.warn(input, what, "The deployment will fail unless it makes one first");
            }
            None => self.problems.fail(input, what, "Check the id or name, the version and the region"),
        }
        Ok(found)
    }

    pub(super) async fn resolve_image(&mut self) -> Result<(), Failure> {
        const INPUT: &str = "amiId";
        let Some(id) = self.draft.known_part::<String>(INPUT) else { return Ok(()) };
        if self.keep(hidden::IMAGE, &[INPUT]) {
            return Ok(());
        }
        match self.session.lookups().await?.image(&id).await.trying("look up the image")? {
            Some(image) => self.hide(hidden::IMAGE, CustomImage::summarise(&image), INPUT),
            None => self.problems.fail(
                INPUT,
                format!("there is no image \"{id}\" that this account can use in this region"),
                "Pass an AMI's id; each region has its own",
            ),
        }
        Ok(())
    }

    pub(super) async fn resolve_reservation(&mut self) -> Result<(), Failure> {
        const INPUT: &str = "capacityReservationId";
        const ENDED: [&str; 4] = ["expired", "cancelled", "failed", "payment-failed"];
        let Some(id) = self.draft.known_part::<String>(INPUT).filter(|id| check::is_id(id, "cr-")) else {
            return Ok(());
        };
        if self.keep(hidden::RESERVATION, &[INPUT]) {
            return Ok(());
        }
        match self.session.lookups().await?.reservation(&id).await.trying("look up the reservation")? {
            Some((_, state)) if ENDED.contains(&&*state) => {
                self.problems.fail(
                    INPUT,
                    format!("reservation {id} is {state}"),
                    "Use one that is active or scheduled",
                );
            }
            Some((reservation, _)) => self.hide(hidden::RESERVATION, json!(reservation), INPUT),
            None => self.problems.fail(
                INPUT,
                format!("there is no reservation {id} that this account can use in this region"),
                "Check the id and the region",
            ),
        }
        Ok(())
    }

    /// With these at hand, Diff can tell which subnets are in the group's zone without asking AWS.
    pub(super) async fn resolve_subnet_zones(&mut self) -> Result<(), Failure> {
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: Prior::New };
        if !matches!(resolver.zone_limit(), Ok(Some(_)))
            || self.keep(hidden::SUBNET_ZONES, &["subnetIds", "clusterName"])
        {
            return Ok(());
        }
        let facts = self.session.lookups().await?.facts(&self.draft, Prior::New).await?;
        self.hide(hidden::SUBNET_ZONES, facts.subnet_zones(), "subnetIds");
        Ok(())
    }

    /// Takes over the hidden input `key` from the last run, if the inputs behind it are the same.
    fn keep(&mut self, key: &'static str, sources: &[&str]) -> bool {
        let is_same = |input: &&str| self.draft.get::<Json>(*input) == self.old.get(*input);
        let earlier = self.old.known_part(key).filter(|_| sources.iter().all(is_same));
        let Some((earlier, source)) = earlier.zip(sources.first()) else { return false };
        self.hide(key, earlier, source);
        true
    }

    pub(super) async fn resolve_latest_release(&mut self) -> Result<(), Failure> {
        const INPUT: &str = "followLatestRelease";
        if self.draft.known_part(INPUT) != Some(true) {
            return Ok(());
        }
        // Unless the inputs name them, the AMI type and the version are the live group's.
        let current = self.current_group().await?;
        let prior = match &current {
            Some(state) if self.is_for_creation() => Prior::Replacing(&state.retained),
            Some(state) => Prior::Updating(&state.retained),
            None => Prior::New,
        };
        let lookups = self.session.lookups().await?;
        let resolver =
            Resolver { draft: &self.draft, facts: &lookups.facts(&self.draft, prior).await?, prior };
        if let (Ok(Some(ami_type)), Ok(version)) = (resolver.stock_type(), resolver.version())
            && let Some(newest) =
                lookups.stock_image(ami_type, version, None).await.trying("look up the newest release")?
        {
            self.hide(hidden::LATEST_RELEASE, LatestRelease::summarise(ami_type, version, newest), "version");
        }
        Ok(())
    }

    /// The group that this resource has, or is replacing. Check is not shown the state.
    async fn current_group(&self) -> Result<Option<State>, Failure> {
        if let Some(shown) = self.predecessor() {
            return Ok(Some(shown.clone()));
        }
        let operation = Operation::begin(self.session, self.log).await?;
        if let Some(id) = self.old_id() {
            let mut live = operation.observe(LiveGroup::at(id, TemplateOwner::Provider)).await?;
            if live.group().is_some() {
                import::recognise_image(operation.lookups, &mut live.state).await?;
                return Ok(Some(live.into_state()));
            }
        }
        self.search_for_a_predecessor().await
    }
}
