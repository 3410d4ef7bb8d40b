//! What a command cost in AWS calls.

use std::collections::BTreeMap;
use std::fmt;

use eksnodes_sim::Simulator;

/// How often each action was called.
pub struct Calls {
    by_action: BTreeMap<String, usize>,
    groups: usize,
}

impl Calls {
    /// Empties the journal of a command that dealt with this many `groups`.
    pub fn take(aws: &Simulator, groups: usize) -> Self {
        let mut by_action = BTreeMap::new();
        for call in aws.journal() {
            *by_action.entry(call.iam_action()).or_default() += 1;
        }
        aws.clear_journal();
        Self { by_action, groups }
    }

    /// For a creation, in which a look at the group is a poll.
    pub fn polls_aside(mut self) -> Self {
        self.by_action.remove("eks:DescribeNodegroup");
        self
    }

    pub fn total(&self) -> usize {
        self.by_action.values().sum()
    }

    pub fn for_each_group(&self) -> usize {
        self.by_action.values().map(|count| count / self.groups).sum()
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.for_each_group();
        write!(f, "{each}, and {} a run", self.total() - each * self.groups)
    }
}
