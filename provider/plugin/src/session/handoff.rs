//! What one call learns and a later call of the same run needs, since the engine does not pass it on.
//!
//! | Note | Written by | Read by | When it is absent |
//! |---|---|---|---|
//! | `last_call` | Check, Read; Diff clears Check's | Diff, Check | Diff does not fail, but leaves its refusal in `request` |
//! | `is_in_the_program` | Check, Diff | Delete | The resource is leaving the stack, and its leftovers go too |
//! | `is_imported` | Read | Diff | The first program needs no update in order to be stored |
//! | `ignored` | Diff | Create | No input is ignored |
//! | `current` | Diff, Delete | Check, Create | They go by `refreshed`, `named_by_old_inputs`, or the marks |
//! | `refreshed` | Read | Check, Create | The same, and also if it holds several |
//! | `named_by_old_inputs` | Check | Create | It goes by the marks |
//! | `is_deleted_first` | Delete | Create | A failure does not list what the old group had |
//! | `request` | Diff; Check for a new region | Create, Delete | Pulumi ordered the replacement, and no limit applies |
//! | `drain` | Check | Delete | The drain goes by the old inputs and the provider |
//! | `former_drain` | Diff | Create's preview | The forecast goes by the new inputs and the provider |
//! | `successor` | Diff, Create | Delete | The group is being removed, or is deleted first |
//! | `warnings` | Any | The same | The warning is shown |
//! | `region_move` | DiffConfig | Diff, Check | No group is replaced for its region |
//! | `urns` | Diff | Delete | The notes are those under the URN that Delete is given |
//! | `fresh_groups` | Create | Delete | A group with no `successor` has none under another URN either |
//! | `prospects` | The previews of Create and Update | The same | A forecast takes the other groups as they are |
//! | `deleted_groups` | Delete | Create | No group was deleted first under another URN |
//! | `leaving` | Delete | The same | The other groups with a role count as staying |
//! | `named_templates` | Check, Delete | Every removal | A template is deleted unless a group uses it |
//! | `accounted_for` | Any | The naming of leftovers | A pending or duplicate group is named |

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use eksnodes_model::change::Changes;
use eksnodes_model::change::forecast::Prospects;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::{Drain, Ignored};
use eksnodes_model::plan::succession::Unstated;
use eksnodes_model::state::State;
use eksnodes_model::value::Object;
use eksnodes_rpc::{Log, Urn};

#[derive(Default)]
pub struct Handoff {
    /// Boxed, since notes are large and a tree's nodes are often half empty.
    resources: Mutex<BTreeMap<Urn, Box<Notes>>>,
    shared: Mutex<SharedNotes>,
}

/// Of one resource.
#[derive(Default)]
pub struct Notes {
    pub last_call: Option<LastCall>,
    pub is_in_the_program: bool,
    /// By this very run.
    pub is_imported: bool,
    /// The resource's `ignoreChanges`, which only Diff and Update are told.
    pub ignored: Ignored,
    /// The group that the resource has had so far.
    pub current: Option<State>,
    /// The same, and any that were replaced and are yet to be deleted.
    pub refreshed: Vec<State>,
    pub named_by_old_inputs: Option<GroupId>,
    /// `current` has been deleted, or is about to be, ahead of its successor.
    pub is_deleted_first: bool,
    pub request: Option<Request>,
    /// As the program has it now.
    pub drain: Drain,
    /// As the old inputs have it.
    pub former_drain: Drain,
    pub successor: Option<Successor>,
    warnings: BTreeSet<u64>,
}

/// Of the whole run.
#[derive(Default)]
pub struct SharedNotes {
    /// From which region to which.
    pub region_move: Option<(String, String)>,
    /// By ARN. After a rename, the engine deletes a replaced group under its old URN.
    pub urns: BTreeMap<String, Urn>,
    /// Those that were made with no predecessor in sight, each with its inputs.
    pub fresh_groups: Vec<(Object, Successor)>,
    /// By cluster.
    pub prospects: BTreeMap<String, Prospects>,
    /// Those that were deleted with no successor in sight, each with its inputs.
    pub deleted_groups: Vec<(Object, State)>,
    /// The ARNs of the groups that are being deleted from clusters with a config map.
    pub leaving: BTreeSet<String>,
    /// Each template that some resource has as the user's own, and whether that resource stays.
    pub named_templates: BTreeMap<String, bool>,
    /// The ARNs, ids and claims of what this run holds or has named, and the URN hashes of its resources.
    pub accounted_for: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LastCall {
    /// With old inputs, so that a Diff is due.
    Check,
    CheckForCreation,
    Read,
}

/// A replacement that this provider has asked for.
#[derive(Clone)]
pub struct Request {
    pub changes: Changes,
    /// Only the log of the call that asked knows the old inputs' secrets.
    pub log: Log,
    /// Why the limit forbids it.
    pub refusal: Option<String>,
    /// What would keep the successor from being created right now.
    pub obstacle: Option<String>,
}

/// The group that the resource has after this run. Any other with its URN has been replaced.
#[derive(Clone)]
pub struct Successor {
    pub state: State,
    pub unstated: Unstated,
}

impl Notes {
    pub fn predecessor(&self) -> Option<State> {
        match &self.refreshed[..] {
            [only] if self.current.is_none() => Some(only.clone()),
            _ => self.current.clone(),
        }
    }

    pub fn is_news(&mut self, warning: &str) -> bool {
        let mut hasher = DefaultHasher::new();
        warning.hash(&mut hasher);
        self.warnings.insert(hasher.finish())
    }
}

impl Handoff {
    pub fn with<T>(&self, urn: &Urn, access: impl FnOnce(&mut Notes) -> T) -> T {
        access(self.resources.lock().unwrap_or_else(PoisonError::into_inner).entry(urn.clone()).or_default())
    }

    pub fn shared(&self) -> MutexGuard<'_, SharedNotes> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_a_diff_due(&self) -> bool {
        let resources = self.resources.lock().unwrap_or_else(PoisonError::into_inner);
        resources.values().any(|notes| notes.last_call == Some(LastCall::Check))
    }

    /// For a group in the stack's state. If the one that it replaced is still there, Pulumi has yet to delete it.
    pub fn account_for_group(&self, state: &State) {
        self.shared().accounted_for.extend([state.arn.clone()].into_iter().chain(state.replaces.clone()));
    }

    pub fn account_for(&self, key: &str) {
        self.shared().accounted_for.insert(key.into());
    }
}
