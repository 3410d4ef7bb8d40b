//! The group that a resource had before this run, as far as the engine's calls have shown it.

use super::predecessor::Predecessor;
use super::unstated::what_would_be_lost;
use crate::change::{Changes, Comparison};
use crate::eks::naming::GroupId;
use crate::inputs::{Draft, Ignored};
use crate::state::{Shared, State};

#[derive(Clone, Debug, Default)]
pub enum Former {
    /// There is none, or `--replace` hides it.
    #[default]
    Unknown,
    /// There is one, since Check has had old inputs. Those give its id.
    Named(GroupId),
    Shown(Shown),
    /// It has been deleted ahead of its successor, so only this process remembers it.
    Deleted(Shown),
}

/// A group whose state a call has shown.
#[derive(Clone, Debug)]
pub struct Shown {
    pub state: Shared<State>,
    /// The resource's `ignoreChanges`, which only Diff and Update are told.
    pub ignored: Ignored,
    /// Whether it was Diff that has shown it.
    pub is_compared: bool,
    /// Without one, any replacement is Pulumi's own order, and no limit applies to it.
    pub request: Option<ReplaceRequest>,
}

/// A replacement that this provider has asked for.
#[derive(Clone, Debug)]
pub struct ReplaceRequest {
    pub changes: Changes,
}

impl Former {
    fn shown(&self) -> Option<&Shown> {
        match self {
            Self::Shown(shown) | Self::Deleted(shown) => Some(shown),
            Self::Unknown | Self::Named(_) => None,
        }
    }

    pub fn state(&self) -> Option<&State> {
        self.shown().map(|shown| &*shown.state)
    }

    pub fn request(&self) -> Option<&ReplaceRequest> {
        self.shown()?.request.as_ref()
    }

    pub fn is_compared(&self) -> bool {
        self.shown().is_some_and(|shown| shown.is_compared)
    }

    pub fn is_left_by_blue_green(&self) -> bool {
        self.request().is_some_and(|request| request.changes.is_blue_green)
    }

    /// With the `state` that a Delete has shown.
    pub fn with(&self, state: &Shared<State>) -> Shown {
        Shown { state: state.clone(), ..self.shown().cloned().unwrap_or_else(|| Shown::of(state)) }
    }

    /// The new group's `draft`, without what the program ignores and with what an import has found.
    pub fn completed(&self, draft: Draft, predecessor: Option<&mut Predecessor>) -> Draft {
        let Some(old) = predecessor.filter(|old| old.passes_something_on()) else { return draft };
        let draft = match self.shown() {
            Some(shown) => shown.ignored.left_to_the_live_group(draft),
            None => draft,
        };
        old.group.state.retained.adoption.as_mut().map_or(draft.clone(), |adoption| adoption.complete(&draft))
    }

    /// The `error` of a Create that gives the engine no state, with what the next run will not know.
    pub fn with_losses(&self, error: String) -> String {
        match self {
            Self::Deleted(old) => {
                format!(
                    "{error}\nThe old group was deleted first. {}",
                    what_would_be_lost(&old.state.retained)
                )
            }
            Self::Unknown | Self::Named(_) | Self::Shown(_) => error,
        }
    }
}

impl Shown {
    pub fn of(state: &Shared<State>) -> Self {
        Self { state: state.clone(), ignored: Ignored::default(), is_compared: false, request: None }
    }

    pub fn compared(Comparison { state, ignored, changes, .. }: &Comparison) -> Self {
        let request = changes.replaces().then(|| ReplaceRequest { changes: changes.clone() });
        Self { state: state.clone(), ignored: ignored.clone(), is_compared: true, request }
    }
}
