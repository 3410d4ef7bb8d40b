//! How much a node that does not exist yet will have for pods.

use super::prospect::Likeness;
use crate::cloud::InstanceType;
use crate::cloud::kubernetes::{CPU, MEMORY, PODS, Resources, STORAGE};
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::resolve::hints::{NodeProfile, Room};
use crate::value::Known;

pub(super) const GPU: &str = "nvidia.com/gpu";
const MIB: i64 = 1 << 20;

/// A pod is said to fit by the `least` that the node can have, and to be stranded only by the `most`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Offer {
    least: Resources,
    /// Nothing is known of what is absent.
    most: Resources,
}

/// What the group's present nodes have of one resource.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub least: i64,
    pub most: i64,
    /// Whether each of the group's instance types is among them.
    pub has_every_type: bool,
}

impl Offer {
    pub fn of(resolver: &Resolver, profile: &NodeProfile, is_opaque: bool) -> Known<Self> {
        let machines = Vec::from_iter(resolver.machines()?.into_iter().map(|(_, machine)| machine));
        let mut offer =
            Self { least: Resources::parse(profile.resources.clone()), ..Self::of_machines(&machines) };
        // Only of these is it known what they keep back.
        let is_stock_linux = resolver.stock_type()?.is_some_and(|it| it.os() != OperatingSystem::Windows);
        if is_stock_linux && !is_opaque {
            let rooms = Room::of_each(resolver, &resolver.kubelet_settings()?)?;
            let most =
                |amount: fn(&Room) -> Option<i64>| rooms.iter().map(|(_, room)| amount(room)).max().flatten();
            // A hook may mount another disk for the pods.
            let has_one_disk = resolver.draft.is_unset("extraVolumes")
                && machines.iter().all(|it| it.instance_store_gb == 0);
            let bounds = [
                // The room is rounded down.
                (CPU, most(|room| room.millicores.checked_add(1))),
                (MEMORY, most(|room| room.most_memory_mib.checked_mul(MIB))),
                (PODS, most(|room| Some(room.most_pods))),
                (STORAGE, most(|room| room.most_storage_mib?.checked_mul(MIB)).filter(|_| has_one_disk)),
            ];
            for (name, amount) in bounds {
                amount.into_iter().for_each(|amount| offer.most.set(name, amount.max(0)));
            }
        }
        Ok(offer)
    }

    /// From the hardware alone. The least is a guess at what any image leaves of it.
    pub fn of_machines(machines: &[&InstanceType]) -> Self {
        type Amount = fn(&InstanceType) -> i64;
        let amounts: [(&str, Amount); 7] = [
            (CPU, |it| i64::from(it.vcpus) * 1000),
            (MEMORY, |it| it.memory_mib.saturating_mul(MIB)),
            (GPU, |it| it.nvidia_gpus.into()),
            ("amd.com/gpu", |it| it.amd_gpus.into()),
            ("aws.amazon.com/neuron", |it| it.neuron_devices.into()),
            ("aws.amazon.com/neuroncore", |it| it.neuron_cores.into()),
            ("vpc.amazonaws.com/efa", |it| it.efa_cards.len().try_into().unwrap_or(i64::MAX)),
        ];
        let each = |amount: Amount| machines.iter().map(move |machine| amount(machine));
        let left = |name, amount: i64| if [CPU, MEMORY].contains(&name) { amount / 5 * 4 } else { amount };
        Self {
            least: amounts
                .iter()
                .filter_map(|&(name, amount)| Some((name, left(name, each(amount).min()?))))
                .collect(),
            most: amounts.iter().filter_map(|&(name, amount)| Some((name, each(amount).max()?))).collect(),
        }
    }

    pub fn is_known_to_be(&self, other: &Self) -> bool {
        self == other && self.most.get(PODS).is_some()
    }

    /// The least and the most of one resource. What is `seen` on the same machines outranks our estimate.
    pub fn range(&self, name: &str, seen: Option<Seen>, likeness: Likeness, is_shared: bool) -> (i64, i64) {
        let bound =
            self.most.get(name).map(|most| if is_shared && most > 0 { Resources::UNLIMITED } else { most });
        let most = bound.unwrap_or(Resources::UNLIMITED);
        let least = self.least.get(name).or(bound.map(|_| 0));
        match (seen.filter(|seen| seen.has_every_type), likeness) {
            // A device plugin may be yet to announce what a node has.
            (Some(seen), Likeness::Same) if !name.contains('/') => (seen.least, seen.most),
            (Some(seen), Likeness::Same) => (seen.least, seen.most.max(bound.unwrap_or_default())),
            (Some(seen), Likeness::SameRoom) => (seen.least, seen.most.max(most)),
            (Some(seen), Likeness::Unknown) if seen.least <= most => {
                (seen.least.max(least.unwrap_or_default()), most)
            }
            _ => (least.or(seen.map(|seen| seen.least)).unwrap_or(Resources::UNLIMITED).min(most), most),
        }
    }
}
