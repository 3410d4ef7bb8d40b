//! What each drain mode does about each trouble. No other code compares modes.

use crate::change::forecast::Gate;
use crate::inputs::{DRAIN_VARIABLE, Drain, DrainMode};

/// What stands between a change and the promise that every workload still runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// Nodes are to end, and Kubernetes cannot be reached or used.
    NoAccess,
    /// The same in a roll or an edit in place, where we would only look. Or the cluster is too large for a forecast.
    Unchecked,
    /// The forecast proves that a workload has no room, or that a taint would break a budget.
    Stranded,
    UnusableNodes,
    /// No pod has moved for the stall timeout.
    Stalled,
    /// The pods have left, and some workload has too few that are Ready elsewhere.
    NotBack,
    /// Pods that ask to finish have had their time, and nothing else is in the way.
    Jobs,
    /// EKS has replaced the nodes, and some workload has fewer Ready pods than before.
    NotBackAfterRoll,
    /// Deleting the group may cut off nodes that join with its role.
    CutOff,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The step fails, and no node ends.
    Stop,
    /// The step goes on, with a warning.
    Warn,
    /// The trouble is not even looked for, since Kubernetes is never called.
    Ignore,
}

pub fn on(mode: DrainMode, trouble: Trouble) -> Verdict {
    use Trouble::{
        CutOff, Jobs, NoAccess, NotBack, NotBackAfterRoll, Stalled, Stranded, Unchecked, UnusableNodes,
    };
    match (mode, trouble) {
        (
            DrainMode::Required,
            NoAccess | Stranded | UnusableNodes | Stalled | NotBack | Jobs | NotBackAfterRoll | CutOff,
        ) => Verdict::Stop,
        (DrainMode::Required, Unchecked) | (DrainMode::BestEffort, _) => Verdict::Warn,
        (DrainMode::Off, _) => Verdict::Ignore,
    }
}

pub fn calls_kubernetes(mode: DrainMode) -> bool {
    on(mode, Trouble::NoAccess) != Verdict::Ignore
}

/// What a preview makes of the forecast's findings. There is no forecast where Kubernetes is not called.
pub fn gate(drain: Drain) -> Option<Gate> {
    calls_kubernetes(drain.mode()).then(|| Gate {
        stops_the_deployment: on(drain.mode(), Trouble::Stranded) == Verdict::Stop,
        fails_the_preview: drain.fail_preview_on.unwrap_or_default(),
    })
}

/// The one of two modes that does more to keep the pods running.
pub fn stricter(one: DrainMode, other: DrainMode) -> DrainMode {
    match (one, other) {
        (DrainMode::Required, _) | (_, DrainMode::Required) => DrainMode::Required,
        (DrainMode::BestEffort, _) | (_, DrainMode::BestEffort) => DrainMode::BestEffort,
        (DrainMode::Off, DrainMode::Off) => DrainMode::Off,
    }
}

impl Trouble {
    /// The error for [`Verdict::Stop`]. `report` names the cause and its fix, in whole sentences.
    pub fn error(self, report: &str) -> String {
        let last_resort = format!("run again with {DRAIN_VARIABLE}=Off in the environment");
        match self {
            Self::NoAccess | Self::Unchecked => format!(
                "{report}\nNo node was ended. A drain needs an access entry whose Kubernetes group may list nodes, \
                 pods and poddisruptionbudgets, patch nodes and create pods/eviction.\nTo end the nodes with their \
                 pods instead, {last_resort}."
            ),
            Self::Stranded => format!(
                "{report}\nThis run has disturbed none of the group's pods. Undo the edit, or make room and run again. If \
                 another group of this run is to take the pods, put it in this one's dependsOn, or ahead of it in \
                 rollout.first. To go ahead all the same, run again with {DRAIN_VARIABLE}=BestEffort in the environment."
            ),
            Self::UnusableNodes | Self::Stalled | Self::NotBack => format!(
                "{report}\nNo node was ended. Fix that and run again, undo the edit, or raise \
                 drain.stallTimeoutSeconds. To end the nodes with their pods instead, {last_resort}."
            ),
            Self::Jobs => {
                format!(
                    "{report}\nNo node was ended. To end the nodes under those pods instead, {last_resort}."
                )
            }
            Self::NotBackAfterRoll => {
                format!("{report}\nTo accept the workloads as they are, {last_resort}.")
            }
            Self::CutOff => format!(
                "{report}\nNo node was ended. First deploy another group with that role, even an empty one, or move those nodes to \
                 another role. If they have another already, or are to go too, run again with \
                 {DRAIN_VARIABLE}=BestEffort in the environment."
            ),
        }
    }

    /// The warning for [`Verdict::Warn`].
    pub fn warning(self, report: &str) -> String {
        let consequence = match self {
            Self::Unchecked => return report.into(),
            Self::NoAccess => "the nodes end whatever the disruption budgets say",
            Self::Stranded => "the change goes ahead all the same",
            Self::UnusableNodes => "the old nodes are drained all the same",
            Self::Stalled => "the nodes end with the pods that are left",
            Self::NotBack => "the old nodes end all the same",
            Self::Jobs => "those pods end with their nodes",
            Self::NotBackAfterRoll => "the roll counts as done",
            Self::CutOff => "the group is deleted all the same",
        };
        format!("{report}\nThe drain mode is BestEffort, so {consequence}.")
    }
}

/// The report of [`Trouble::NoAccess`]. `reason` says why, and the fix.
pub fn no_access(cluster: &str, reason: &str) -> String {
    format!("The nodes of cluster {cluster} cannot be drained. {reason}")
}

/// The report of [`Trouble::Unchecked`].
pub fn unchecked(cluster: &str, reason: &str) -> String {
    format!("The pods of cluster {cluster} were not checked. {reason}")
}

/// For a forecast that had to do without something. `gap` says what, and the fix.
pub fn checked_in_part(cluster: &str, gap: &str) -> String {
    format!("The forecast for cluster {cluster} is incomplete. {gap}")
}
