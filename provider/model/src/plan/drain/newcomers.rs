//! The nodes that a change has brought, and the moved pods that have not stayed Ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Departure, Extent, marks, seconds};
use crate::cloud::kubernetes::{GROUP_LABEL, Node, Pod, Workload};

const IMAGE_LABEL: &str = "eks.amazonaws.com/nodegroup-image";

#[derive(Debug, Default)]
pub(super) struct Newcomers {
    /// The successor and the groups like it, since an edit often brings several and pods may go to any: those that
    /// are waiting for the pods of another drain, and those that have the successor's new image.
    pub groups: BTreeSet<String>,
    /// The group of each node that pods may have gone to.
    homes: BTreeMap<String, String>,
    /// For each workload, how often a pod has stopped being Ready, and the last that did.
    pub lapses: BTreeMap<Workload, (usize, Pod)>,
    /// Whether one has since the soak last asked.
    pub has_relapsed: bool,
}

impl Newcomers {
    pub fn learn_nodes(&mut self, departure: &Departure, nodes: &[Node]) {
        let (own, is_rolled) = (&departure.members.group, matches!(departure.extent, Extent::Rolled));
        let images = |group: &str| {
            BTreeSet::from_iter(
                nodes.iter().filter(|it| it.is_in(group)).filter_map(|it| it.labels.get(IMAGE_LABEL)),
            )
        };
        let new_images = &departure.successor().map(images).unwrap_or_default() - &images(own);
        self.groups.extend(departure.successor().map(String::from));
        self.homes.clear();
        for node in nodes {
            let Some(group) = node.labels.get(GROUP_LABEL).filter(|it| (*it == own) == is_rolled) else {
                continue;
            };
            let has_a_new_image = node.labels.get(IMAGE_LABEL).is_some_and(|it| new_images.contains(it));
            if is_rolled || has_a_new_image || marks::is_shielded(node) || marks::is_avoided(node) {
                self.groups.insert(group.clone());
            }
            self.homes.insert(node.name.clone(), group.clone());
        }
    }

    /// A pod that was there before the drain `began`, and on no new node, has not been moved.
    fn may_have_moved(&self, pod: &Pod, began: Duration) -> bool {
        self.home(pod).is_some_and(|group| self.groups.contains(group)) || pod.creation_time >= seconds(began)
    }

    fn home(&self, pod: &Pod) -> Option<&String> {
        self.homes.get(pod.node.as_ref()?)
    }

    /// The group that it has been moved to, if any.
    pub fn destination(&self, pod: &Pod, began: Duration) -> Option<&String> {
        self.home(pod).filter(|_| self.may_have_moved(pod, began))
    }

    pub fn note_lapses(&mut self, workload: &Workload, lapsed: Vec<&Pod>, began: Duration) {
        for pod in lapsed {
            if self.may_have_moved(pod, began) {
                let earlier = self.lapses.get(workload).map_or(0, |(count, _)| *count);
                self.lapses.insert(workload.clone(), (earlier + 1, pod.clone()));
                self.has_relapsed = true;
            }
        }
    }
}
