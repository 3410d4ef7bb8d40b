//! What one process knows of one resource, and how each of the engine's calls moves that on.

use super::{Former, Program, Shown};
use crate::eks::naming::GroupId;
use crate::inputs::Draft;
use crate::state::{Shared, State};

/// `docs/architecture.md` has these states as a diagram.
#[derive(Clone, Debug, Default)]
pub enum Progress {
    /// No call has come. The resource may still be in the program, under another provider.
    #[default]
    Unseen,
    /// Read has come with no state.
    Imported,
    /// The resource's group, and any that it has replaced and that are yet to be deleted.
    Refreshed(Vec<Shared<State>>),
    /// Check has come with old inputs, so a Diff is due.
    Checked { program: Program, former: Former, is_import: bool },
    /// Diff has followed. Unless another Check comes, this is the group that stays.
    Compared { program: Program, current: Shown },
    /// Diff has come with no Check, as when the engine is about to delete something that the group depends on.
    Probed { current: Shown, refusal: Option<String> },
    /// Check has come with no old inputs, so a Create is due.
    Creating { program: Program, former: Former, draft: Draft },
    /// Create has given the engine a group. If that has failed, a hook may ask for another Create.
    Created { program: Program, former: Former, group: Shared<State> },
    /// Delete has come for these groups, with no Check before it.
    Removed(Vec<Shown>),
}

#[derive(Clone, Debug)]
pub enum Event {
    Import,
    Refresh(Shared<State>),
    /// `old_id` is what the old inputs name.
    Check {
        program: Box<Program>,
        old_id: Option<GroupId>,
    },
    CheckForCreation(Draft),
    /// `refusal` says why `maxDisruption` forbids the replacement.
    Diff {
        current: Shown,
        refusal: Option<String>,
    },
    Create(Shared<State>),
    /// The group as it is just before it goes.
    Delete(Shared<State>),
}

pub fn advance(progress: Progress, event: Event) -> Progress {
    use Progress::{Checked, Compared, Created, Creating, Imported, Probed, Refreshed, Removed, Unseen};
    match (progress, event) {
        (Unseen, Event::Import) => Imported,
        (Unseen | Imported, Event::Refresh(state)) => Refreshed(vec![state]),
        (Refreshed(earlier), Event::Refresh(state)) => Refreshed([earlier, vec![state]].concat()),
        (progress, Event::Import | Event::Refresh(_)) => progress,

        (progress, Event::Check { program, old_id }) => {
            let former = match (progress.former(), old_id) {
                (Former::Unknown, Some(id)) => Former::Named(id),
                (former, _) => former,
            };
            Checked { program: *program, former, is_import: matches!(progress, Imported) }
        }
        (progress, Event::CheckForCreation(draft)) => {
            Creating { program: Program::of_a_creation(&draft, &progress), former: progress.former(), draft }
        }

        (Checked { program, .. } | Compared { program, .. }, Event::Diff { current, .. }) => {
            Compared { program, current }
        }
        (Creating { program, draft, .. }, Event::Diff { current, .. }) => {
            Creating { program, former: Former::Shown(current), draft }
        }
        (Unseen | Imported | Refreshed(_) | Probed { .. }, Event::Diff { current, refusal }) => {
            Probed { current, refusal }
        }
        (progress @ (Created { .. } | Removed(_)), Event::Diff { .. }) => progress,

        (progress, Event::Create(group)) => Created {
            program: progress.program().cloned().unwrap_or_default(),
            former: progress.former(),
            group,
        },

        (progress, Event::Delete(state)) if progress.successor_of(&state).is_some() => progress,
        (Creating { program, former, draft }, Event::Delete(state)) => {
            Creating { program, former: Former::Deleted(former.with(&state)), draft }
        }
        (Checked { program, former, is_import }, Event::Delete(state)) => {
            Checked { program, former: Former::Deleted(former.with(&state)), is_import }
        }
        (Compared { program, current }, Event::Delete(state)) => {
            Checked { program, former: Former::Deleted(Shown { state, ..current }), is_import: false }
        }
        (Unseen | Imported, Event::Delete(state)) => Removed(vec![Shown::of(&state)]),
        (Probed { current, .. }, Event::Delete(state)) => Removed(vec![Shown { state, ..current }]),
        (Refreshed(earlier), Event::Delete(state)) => {
            Removed(earlier.iter().chain([&state]).map(Shown::of).collect())
        }
        (Removed(earlier), Event::Delete(state)) => Removed([earlier, vec![Shown::of(&state)]].concat()),
        (progress @ Created { .. }, Event::Delete(_)) => progress,
    }
}

/// Who is calling Diff. The request does not say, but the call before it gives that away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    /// A preview or a deployment, after Check. A policy pack may have changed the inputs since.
    Deployment,
    /// The engine is about to delete something that the group depends on, and has made the inputs
    /// that come from it unknown. If we answer "replace", it deletes the group at once.
    DeleteFirstProbe,
    /// A refresh, comparing backwards for display. It must never fail.
    Refresh,
    /// It may be a refresh, so it does not fail either. Whatever writes next holds it to the limit.
    Unrecognised,
}

impl Progress {
    pub fn caller_of_diff(&self, has_unknowns: bool) -> Caller {
        match self {
            Self::Checked { .. } => Caller::Deployment,
            _ if has_unknowns => Caller::DeleteFirstProbe,
            Self::Creating { .. } => Caller::Deployment,
            Self::Imported | Self::Refreshed(_) => Caller::Refresh,
            _ => Caller::Unrecognised,
        }
    }

    /// There is none unless this process has checked the resource.
    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Checked { program, .. }
            | Self::Compared { program, .. }
            | Self::Creating { program, .. }
            | Self::Created { program, .. } => Some(program),
            Self::Unseen | Self::Imported | Self::Refreshed(_) | Self::Probed { .. } | Self::Removed(_) => {
                None
            }
        }
    }

    /// What a Create would take the place of.
    pub fn former(&self) -> Former {
        match self {
            Self::Unseen | Self::Imported => Former::Unknown,
            Self::Refreshed(states) => in_use(states).map(Shown::of).map_or(Former::Unknown, Former::Shown),
            Self::Compared { current, .. } | Self::Probed { current, .. } => Former::Shown(current.clone()),
            Self::Checked { former, .. } | Self::Creating { former, .. } | Self::Created { former, .. } => {
                former.clone()
            }
            Self::Removed(groups) => groups.last().cloned().map_or(Former::Unknown, Former::Deleted),
        }
    }

    /// The group that the resource has now, if the calls have shown one and it is not the entry `old`.
    pub fn successor_of(&self, old: &State) -> Option<&State> {
        let current = match self {
            Self::Created { group, .. } => group,
            Self::Compared { current, .. }
            | Self::Probed { current, .. }
            | Self::Creating { former: Former::Shown(current), .. } => &current.state,
            _ => return None,
        };
        // A Create that goes back to a group gives it a second entry in the state, with another claim.
        ((&current.arn, &current.claim) != (&old.arn, &old.claim)).then_some(current)
    }

    /// The groups that the stack's state holds for the resource, or held when the run began.
    pub(super) fn states(&self) -> Vec<&State> {
        match self {
            Self::Unseen | Self::Imported => vec![],
            Self::Refreshed(states) => states.iter().map(|state| &**state).collect(),
            Self::Removed(groups) => groups.iter().map(|group| &*group.state).collect(),
            Self::Compared { current, .. } | Self::Probed { current, .. } => vec![&current.state],
            Self::Checked { former, .. } | Self::Creating { former, .. } => Vec::from_iter(former.state()),
            Self::Created { former, group, .. } => former.state().into_iter().chain([&**group]).collect(),
        }
    }
}

/// Of the `states` that a refresh has shown, the one that no other has replaced. If a group was made with no sight
/// of an imported one, neither has replaced the other, and it is the import that has something to pass on.
fn in_use(states: &[Shared<State>]) -> Option<&Shared<State>> {
    let is_replaced = |state: &State| states.iter().any(|it| it.replaces.as_ref() == Some(&state.arn));
    let mut latest = Vec::from_iter(states.iter().filter(|state| !is_replaced(state)));
    if latest.len() > 1 {
        latest.retain(|state| state.retained.adoption.is_some());
    }
    latest.first().copied().filter(|_| latest.len() == 1)
}
