//! What one call learns and a later call of the same run needs, since the engine does not pass it on.
//!
//! | Note | Written by | Read by | When it is absent |
//! |---|---|---|---|
//! | `checked` | Check | Diff | Diff is a refresh, or with unknowns the delete-first probe |
//! | `ignored` | Diff | Create | No input is ignored |
//! | `checked` or `ignored` | Check, Diff | Delete | The resource is leaving the program, and its leftovers go too |
//! | `is_imported` | Read | Diff | The first program needs no update in order to be stored |
//! | `replacement.state` | Diff, Delete | Check, Create | They look for the predecessor by its marks |
//! | `replacement.reason` | Diff | Create's preview | The message says that the group takes over from another |
//! | `replacement.obstacle` | Diff; Create clears it | Delete | The old group may go |
//! | `warnings` | Check, Diff, Create | The same | The warning is shown |
//! | `named_templates` | Check, Delete | Every removal | An imported template is deleted unless a group uses it |

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use eksnodes_model::change::Changes;
use eksnodes_model::inputs::Ignored;
use eksnodes_model::state::State;
use eksnodes_model::value::Object;
use eksnodes_rpc::{Log, Urn};

#[derive(Default)]
pub struct Handoff {
    resources: Mutex<BTreeMap<Urn, Notes>>,
    named_templates: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Notes {
    is_imported: bool,
    checked: Option<u64>,
    ignored: Option<Ignored>,
    replacement: Option<Replacement>,
    warnings: BTreeSet<u64>,
}

/// What is known of the group that the next Create of a URN replaces.
#[derive(Clone, Default)]
pub struct Replacement {
    pub state: State,
    /// Why, if it was Diff that asked for the replacement. Only that call's log knows the old
    /// inputs' secrets.
    pub reason: Option<(Changes, Log)>,
    /// What would keep the successor from being created right now.
    pub obstacle: Option<String>,
}

impl Handoff {
    fn with<T>(&self, urn: &Urn, access: impl FnOnce(&mut Notes) -> T) -> T {
        access(self.resources.lock().unwrap_or_else(PoisonError::into_inner).entry(urn.clone()).or_default())
    }

    /// Notes a launch template that some resource has as the user's own.
    pub fn note_named_template(&self, id: &str) {
        self.named_templates.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into());
    }

    pub fn is_named_template(&self, id: &str) -> bool {
        self.named_templates.lock().unwrap_or_else(PoisonError::into_inner).contains(id)
    }

    pub fn note_import(&self, urn: &Urn) {
        self.with(urn, |notes| notes.is_imported = true);
    }

    /// Whether it is this very run that has imported the resource.
    pub fn has_imported(&self, urn: &Urn) -> bool {
        self.with(urn, |notes| notes.is_imported)
    }

    pub fn note_checked(&self, urn: &Urn, inputs: &Object) {
        self.with(urn, |notes| notes.checked = Some(fingerprint(inputs)));
    }

    /// Whether these are the inputs that Check has just passed. Asking forgets them.
    pub fn take_checked(&self, urn: &Urn, inputs: &Object) -> bool {
        self.with(urn, |notes| notes.checked.take_if(|checked| *checked == fingerprint(inputs)).is_some())
    }

    pub fn note_ignored(&self, urn: &Urn, ignored: Ignored) {
        self.with(urn, |notes| notes.ignored = Some(ignored));
    }

    /// The resource's `ignoreChanges`, which only Diff and Update are told.
    pub fn ignored(&self, urn: &Urn) -> Option<Ignored> {
        self.with(urn, |notes| notes.ignored.clone())
    }

    /// Whether the program has the resource, as far as this run has shown.
    pub fn is_in_the_program(&self, urn: &Urn) -> bool {
        self.with(urn, |notes| notes.checked.is_some() || notes.ignored.is_some())
    }

    pub fn note_replacement(&self, urn: &Urn, replacement: Replacement) {
        self.with(urn, |notes| notes.replacement = Some(replacement));
    }

    /// Keeps the last sight of a group that is about to be deleted, and what Diff said of it.
    pub fn note_last_sight(&self, urn: &Urn, state: State) {
        self.with(urn, |notes| notes.replacement.get_or_insert_default().state = state);
    }

    /// The successor has passed its checks after all, so the predecessor may go.
    pub fn clear_obstacle(&self, urn: &Urn) {
        self.with(urn, |notes| notes.replacement.iter_mut().for_each(|old| old.obstacle = None));
    }

    pub fn replacement(&self, urn: &Urn) -> Option<Replacement> {
        self.with(urn, |notes| notes.replacement.clone())
    }

    pub fn is_news(&self, urn: &Urn, warning: &str) -> bool {
        self.with(urn, |notes| notes.warnings.insert(fingerprint(&warning)))
    }
}

fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
