//! The tags by which a later run recognises what an earlier one made.
//!
//! Delete leaves alone an object with another [`CLAIM`]. The next Create resumes a group that is [`PENDING`], and deletes
//! its resource's templates that have lost their [`GROUP`]. If the state does not know the value of [`ADDED`], that run was
//! killed, and what it added counts as ours. An imported template gets no tag that would have it swept away.
//!
//! A tag of ours does not prove that nobody else uses a thing. Before a template, a version or a placement group is
//! deleted, the other groups are searched for one that does.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::value::{TextMap, json};

/// An [`Owner`]. A group and its replacement share it.
pub const OWNER: &str = "eksnodes:owner";
/// A random value that the stack's state also holds. No two groups share it.
pub const CLAIM: &str = "eksnodes:claim";
/// Present until Create hands the group to the engine.
pub const PENDING: &str = "eksnodes:pending";
/// Overwrites [`PENDING`] where that cannot be taken off.
pub const NOT_PENDING: &str = "false";
/// Hashes of the labels, taints and the like that the latest deployment set out to add.
pub const ADDED: &str = "eksnodes:added";
/// In place of the claim, on a group that was imported: a digest of the inputs that its user data
/// stands for. A replacement that is shown no state goes by it.
pub const IMPORTED: &str = "eksnodes:imported";
/// On a group that has been replaced: what its Delete needs to know, in whichever process that comes.
pub const SUCCESSOR: &str = "eksnodes:successor";
/// From just before a roll until its workloads are back: hashes of those that were short of pods already.
pub const UNCHECKED: &str = "eksnodes:unchecked";
/// On a launch template: the id of its group.
pub const GROUP: &str = "eksnodes:group";
/// On a launch template: the name of the placement group that was made with it, and goes with it.
pub const PLACEMENT_GROUP: &str = "eksnodes:placement-group";
/// EKS's own, on the Auto Scaling group of a managed group.
pub const EKS_GROUP: &str = "eks:nodegroup-name";
/// How many of an object's 50 tags ours take.
pub const RESERVED_TAGS: usize = 4;
/// Starts the claim of a Create that goes back to an imported group, whose old state has no claim to differ from.
const ON_AN_IMPORT: &str = "import-";

/// The resource that an object belongs to, as hashes: `URN PROVIDER NAME`.
///
/// A URN is neither unique nor stable: stacks in two backends can share it, and renaming a stack
/// changes it. Where the engine sends the provider's id, the [`Home`] is both.
///
/// Two notes may follow, which a group has no tag to spare for: `set=HASH` and `secret=INPUT/INPUT`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Owner {
    urn: String,
    home: Option<Home>,
    /// The set that the resource is a member of.
    pub set: Option<String>,
    /// The inputs whose values the group keeps, and which were secret. `--replace` shows no state that would tell.
    pub secret_inputs: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Home {
    provider: String,
    /// Of the URN without its stack and project.
    name: String,
}

impl Owner {
    pub fn new(urn: &str, provider_id: Option<&str>) -> Self {
        let home = provider_id.filter(|id| !id.is_empty()).map(|id| Home {
            provider: json::short_hash(id),
            name: json::short_hash(urn.splitn(3, "::").last().unwrap_or(urn)),
        });
        Self { urn: json::short_hash(urn), home, ..Self::default() }
    }

    pub fn of(tags: &TextMap) -> Option<Self> {
        tags.get(OWNER).cloned().map(Self::from)
    }

    pub fn urn_hash(&self) -> &str {
        &self.urn
    }

    /// A short hash of the provider's id, where the engine sends that.
    pub fn provider(&self) -> Option<&str> {
        self.home.as_ref()?.provider.get(..8)
    }

    /// Any other owner that can stand for the same resource shares one of these.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        [self.urn.as_str()].into_iter().chain(self.home.as_ref().map(|home| home.name.as_str()))
    }

    /// Whether it tells its resource from that of a stack with the same name.
    pub fn is_unique(&self) -> bool {
        self.home.is_some()
    }

    /// Whether both are known to have providers, and those differ.
    pub fn has_another_provider_than(&self, other: &Self) -> bool {
        matches!((&self.home, &other.home), (Some(own), Some(others)) if own.provider != others.provider)
    }

    /// Whether objects with this owner need the `current` one instead. A missing home is no reason.
    pub fn is_outdated_by(&self, current: &Self) -> bool {
        self.urn != current.urn || !self.may_be(current)
    }

    fn may_be(&self, other: &Self) -> bool {
        match (&self.home, &other.home) {
            (Some(own), Some(others)) => own == others,
            _ => self.urn == other.urn,
        }
    }

    /// The value of [`PENDING`] on what a Create of this resource makes.
    fn pending(&self) -> &str {
        self.home.as_ref().map_or("true", |home| &home.provider)
    }
}

impl From<String> for Owner {
    fn from(text: String) -> Self {
        let (notes, hashes): (Vec<_>, Vec<_>) = text.split(' ').partition(|word| word.contains('='));
        let note = |key| notes.iter().find_map(|word| word.strip_prefix(key));
        let (urn, home) = match hashes[..] {
            [urn, provider, name] => {
                (urn.into(), Some(Home { provider: provider.into(), name: name.into() }))
            }
            _ => (hashes.join(" "), None),
        };
        let secret_inputs = note("secret=").into_iter().flat_map(|inputs| inputs.split('/'));
        Self {
            urn,
            home,
            set: note("set=").map(String::from),
            secret_inputs: secret_inputs.map(String::from).collect(),
        }
    }
}

impl From<Owner> for String {
    fn from(Owner { urn, home, set, secret_inputs }: Owner) -> Self {
        let home = home.map(|Home { provider, name }| format!("{provider} {name}"));
        let secret = secret_inputs.into_iter().reduce(|first, second| format!("{first}/{second}"));
        let words =
            [Some(urn), home, set.map(|set| format!("set={set}")), secret.map(|it| format!("secret={it}"))];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerTags {
    pub owner: Owner,
    /// The owner in the resource's state. It differs after a rename, or a change of provider.
    pub former_owner: Option<Owner>,
    /// An imported group has none, unless an undone edit has gone back to it.
    pub claim: Option<String>,
    pub is_pending: bool,
    pub imported: Option<String>,
}

impl OwnerTags {
    /// For recognising the objects of a resource.
    pub fn of(owner: Owner, former_owner: Option<Owner>) -> Self {
        Self { owner, former_owner, ..Self::default() }
    }

    pub fn for_create(self, claim: String) -> Self {
        Self { claim: Some(claim), is_pending: true, ..self }
    }

    /// For a Create that goes back to a group which was imported, and whose user data stands for `baseline`.
    pub fn back_on_an_import(self, baseline: String) -> Self {
        let claim = self.claim.map(|claim| format!("{ON_AN_IMPORT}{claim}"));
        Self { claim, imported: Some(baseline), ..self }
    }

    pub fn tags(&self) -> TextMap {
        let owner_tags = [
            (OWNER, Some(self.owner.clone().into())),
            (CLAIM, self.claim.clone()),
            (PENDING, self.is_pending.then(|| self.owner.pending().into())),
            (IMPORTED, self.imported.clone()),
        ];
        owner_tags.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        [&self.owner].into_iter().chain(&self.former_owner)
    }

    /// How an object with these `tags` stands to the resource.
    pub fn relation(&self, tags: &TextMap) -> Relation {
        let Some(theirs) = Owner::of(tags) else { return Relation::Foreign };
        let mut matching = self.owners().filter(|own| own.may_be(&theirs));
        match pending(tags) {
            Some(value) if matching.any(|own| own.pending() == value) => Relation::Unfinished,
            None if matching.next().is_some() => Relation::Finished,
            _ => Relation::Foreign,
        }
    }

    /// Whether no stack of the same name can have made a finished object with these `tags`.
    pub fn surely_own(&self, tags: &TextMap) -> bool {
        let Some(theirs) = Owner::of(tags).and_then(|owner| owner.home) else { return false };
        let homes = || self.owners().filter_map(|own| own.home.as_ref());
        // The name and the provider may have changed in different runs.
        homes().any(|own| own.provider == theirs.provider) && homes().any(|own| own.name == theirs.name)
    }

    /// Whether a resource of the same name, or one with the same provider, made a pending object.
    pub fn are_near(&self, tags: &TextMap) -> bool {
        let is_namesake =
            |theirs: Owner| self.owners().flat_map(Owner::keys).any(|key| theirs.keys().any(|it| it == key));
        Owner::of(tags).is_some_and(is_namesake)
            || self.owners().any(|own| pending(tags) == Some(own.pending()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// An earlier Create of this resource made it, and did not live to report it.
    Unfinished,
    /// An earlier Create of this resource made it and reported it.
    Finished,
    Foreign,
}

/// The pending tag, if it is on.
pub fn pending(tags: &TextMap) -> Option<&str> {
    tags.get(PENDING).map(String::as_str).filter(|value| *value != NOT_PENDING)
}

/// EKS makes a copy of each group's template, which may carry our tags beside its own.
pub fn belongs_to_eks(tags: &TextMap) -> bool {
    tags.keys().any(|key| key.starts_with("eks:"))
}

/// The prefix that puts a tag key out of users' reach. EKS's service role may change or delete
/// any launch template that carries its `eks:` tags.
pub fn reserved_prefix(key: &str) -> Option<&'static str> {
    ["aws:", "eks:", "eksnodes:"].into_iter().find(|prefix| key.to_lowercase().starts_with(prefix))
}

/// Whether another Create has taken the object over since `claim` was stored. A claim that was
/// merely stripped off proves nothing.
pub fn claimed_by_another(tags: &TextMap, claim: Option<&str>) -> bool {
    tags.get(CLAIM).is_some_and(|live| claim.map_or(is_claim_on_an_import(live), |stored| live != stored))
}

pub fn is_claim_on_an_import(claim: &str) -> bool {
    claim.starts_with(ON_AN_IMPORT)
}
