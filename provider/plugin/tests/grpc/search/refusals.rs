//! The reasons for which an `up` may fail although nothing has gone wrong. The manual has each of them, and a
//! history goes on by the way out that the message gives.

use eksnodes_sim::{Service, Simulator, seed};
use serde_json::json;

/// One way out may lead to another refusal.
pub const MOST_IN_A_ROW: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    OverTheLimit,
    NoSuchCluster,
    /// By a group that the resource has had, and that Pulumi has yet to delete.
    NameIsStillHeld,
    NameIsHeld,
    Ambiguous,
    MayBeRenamed,
    SuccessorIsBlind,
    SuccessorIsNotServing,
    WasStillPending,
    OverQuota,
    DeletesFirstUnderANewProvider,
    Stalled,
    NeedsARefresh,
}

/// By the words that the message and the manual's table share.
const DOCUMENTED: [(&str, Refusal); 13] = [
    ("there is no cluster named", Refusal::NoSuchCluster),
    ("maxDisruption is", Refusal::OverTheLimit),
    ("Pulumi has yet to delete it", Refusal::NameIsStillHeld),
    ("already has a group named", Refusal::NameIsHeld),
    ("all carry this resource's tags", Refusal::Ambiguous),
    ("may be meant to take its place", Refusal::MayBeRenamed),
    ("was made without", Refusal::SuccessorIsBlind),
    ("to repair or replace that one first", Refusal::SuccessorIsNotServing),
    ("was not replaced", Refusal::WasStillPending),
    ("quota of managed node groups", Refusal::OverQuota),
    ("also moves it to another provider", Refusal::DeletesFirstUnderANewProvider),
    ("No node was ended", Refusal::Stalled),
    ("it no longer exists", Refusal::NeedsARefresh),
];

impl Refusal {
    pub fn of(error: &str) -> Option<Self> {
        DOCUMENTED.into_iter().find(|(words, _)| error.contains(words)).map(|(_, refusal)| refusal)
    }
}

/// The URNs of the first command that an error of the quota gives.
pub fn targets(error: &str) -> Vec<String> {
    let command = error.lines().find(|line| line.contains("pulumi up --target")).unwrap();
    command.split('\'').skip(1).step_by(2).map(String::from).collect()
}

/// Gives the line for the transcript.
pub fn delete_by_hand(aws: &Simulator, group: &str) -> String {
    aws.settle();
    let request = json!({"clusterName": seed::CLUSTER, "nodegroupName": group});
    let _already_gone = aws.call(Service::Eks, "DeleteNodegroup", request);
    aws.settle();
    format!("- delete {group} by hand\n")
}

#[test]
fn the_manual_has_every_refusal() {
    let manual = include_str!("../../../../../docs/troubleshooting.md");
    for (words, _) in DOCUMENTED {
        assert!(manual.contains(&format!("| `{words}`")), "{words}");
    }
}
