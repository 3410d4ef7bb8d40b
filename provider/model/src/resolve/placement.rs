//! Where a group's instances go: its zone, its subnets and its placement group.

use std::collections::BTreeSet;

use crate::cloud::{EfaCard, Reservation, Zone};
use crate::inputs::{CpuOptions, hidden};
use crate::resolve::Resolver;
use crate::value::{Known, Path, Unknown};

/// The one zone that a group is kept to.
pub struct ZoneLimit {
    pub zone: String,
    /// The input that says so.
    pub input: &'static str,
}

impl Resolver<'_> {
    pub(crate) fn reservation(&self) -> Known<Option<Reservation>> {
        match self.draft.get::<String>("capacityReservationId")? {
            Some(_) => self.required(hidden::RESERVATION).map(Some),
            None => Ok(None),
        }
    }

    /// Every input that names a zone. Check sees to it that they agree.
    pub(crate) fn zone_limits(&self) -> Known<Vec<ZoneLimit>> {
        let zones = [
            (hidden::ZONE, self.draft.get(hidden::ZONE)?),
            ("placementGroupAvailabilityZone", self.draft.get("placementGroupAvailabilityZone")?),
            ("capacityReservationId", self.reservation()?.map(|reserved| reserved.zone)),
        ];
        Ok(zones.into_iter().filter_map(|(input, zone)| Some(ZoneLimit { zone: zone?, input })).collect())
    }

    pub fn zone_limit(&self) -> Known<Option<ZoneLimit>> {
        Ok(self.zone_limits()?.into_iter().next())
    }

    pub(crate) fn is_missing_subnet(&self, id: &str) -> bool {
        self.facts.subnets.get(id) == Some(&None)
    }

    pub(crate) fn zone_of(&self, subnet: &str) -> Known<String> {
        let looked_up = || Some(self.facts.subnets.get(subnet)?.as_ref()?.zone.name.clone());
        self.draft.known_part(Path::from(hidden::SUBNET_ZONES).key(subnet)).or_else(looked_up).ok_or(Unknown)
    }

    /// The given subnets, or else the group's own, or else the cluster's; of each, those in its zone.
    pub fn subnets(&self) -> Known<BTreeSet<String>> {
        let zone_limit = self.zone_limit()?;
        let narrowed = |subnets: BTreeSet<String>| {
            let Some(ZoneLimit { zone, .. }) = &zone_limit else { return Ok(subnets) };
            let mut within = BTreeSet::new();
            for id in subnets {
                let is_within = match self.zone_of(&id) {
                    // A deleted subnet has no zone, and was in this one if the group has it.
                    Err(Unknown) if self.is_missing_subnet(&id) => {
                        self.retained()?.is_some_and(|group| group.subnets.contains(&id))
                    }
                    own => own? == *zone,
                };
                within.extend(is_within.then_some(id));
            }
            Ok(within)
        };
        if let Some(given) = self.draft.get("subnetIds")? {
            return narrowed(given);
        }
        match narrowed(
            self.retained_in_cluster()?.map(|retained| retained.subnets.clone()).unwrap_or_default(),
        )? {
            kept if !kept.is_empty() => Ok(kept),
            _ => narrowed(self.cluster()?.subnets.iter().cloned().collect()),
        }
    }

    /// Whether a rule depends on where the subnets lead.
    pub fn needs_routes(&self) -> bool {
        let has_adapters = self.has_efa() == Ok(true) || self.efa_interfaces().is_ok_and(|cards| cards > 1);
        self.takes_the_clusters_subnets() || has_adapters
    }

    /// Whether it is a new group that nothing but the cluster gives subnets.
    pub(crate) fn takes_the_clusters_subnets(&self) -> bool {
        self.draft.is_unset("subnetIds") && matches!(self.retained_in_cluster(), Ok(None))
    }

    /// Those of the group's subnets. No node is in a subnet that has been deleted.
    pub(crate) fn zones(&self) -> Known<BTreeSet<Zone>> {
        let found = |id: &String| self.facts.subnets.get(id).cloned().ok_or(Unknown).transpose();
        self.subnets()?.iter().filter_map(found).map(|subnet| Ok(subnet?.zone)).collect()
    }

    /// The subnets whose zones must be looked up, as far as they are known.
    pub fn subnets_in_question(&self) -> BTreeSet<String> {
        if !self.draft.is_unset("subnetIds") {
            return self.draft.known_part("subnetIds").unwrap_or_default();
        }
        if matches!(self.zone_limit(), Ok(None)) {
            return self.subnets().unwrap_or_default();
        }
        let kept = self.retained().ok().flatten().into_iter().flat_map(|retained| &retained.subnets);
        kept.chain(self.cluster().into_iter().flat_map(|cluster| &cluster.subnets)).cloned().collect()
    }

    /// The ids of this kind, by their paths, that nodes are about to start with.
    pub fn references(&self, prefix: &str) -> Vec<(Path, String)> {
        let lists = ["securityGroupIds", "remoteAccess.sourceSecurityGroupIds"]
            .into_iter()
            .flat_map(|list| self.draft.items(list));
        let snapshots = self.volumes().into_iter().map(|(volume, _)| volume.key("snapshotId"));
        let mut all = Vec::from_iter(
            lists.chain(snapshots.filter_map(|path| Some((path.clone(), self.draft.known_part(path)?)))),
        );
        all.retain(|(_, id): &(Path, String)| id.starts_with(prefix));
        if all.is_empty() || self.launches_afresh() { all } else { Vec::new() }
    }

    /// Where each volume is described, and where its size is.
    pub(crate) fn volumes(&self) -> Vec<(Path, Path)> {
        let extras =
            self.draft.positions("extraVolumes").into_iter().map(|path| (path.clone(), path.key("size")));
        [("volume".into(), "diskSize".into())].into_iter().chain(extras).collect()
    }

    /// Whether it matters which zones offer the instance types.
    pub fn needs_offerings(&self) -> bool {
        self.launches_afresh()
            || !matches!(self.zone_limit(), Ok(None))
            || self.has_efa() != Ok(false)
            || !self.draft.is_unset("placementGroupName")
    }

    pub(crate) fn has_efa(&self) -> Known<bool> {
        self.draft.get_or_default("enableEfaSupport")
    }

    /// Those that every one of the instance types has.
    pub(crate) fn efa_cards(&self) -> Known<Vec<EfaCard>> {
        if !self.has_efa()? {
            return Ok(Vec::new());
        }
        let each = self.machines()?.into_iter().map(|(_, machine)| machine.efa_cards.clone());
        Ok(each
            .reduce(|mut shared, own| {
                shared.retain(|card| own.contains(card));
                shared
            })
            .unwrap_or_default())
    }

    /// How many adapters a node has, whichever template asks for them.
    pub(crate) fn efa_interfaces(&self) -> Known<usize> {
        let base = self.base_template()?.filter(|_| self.draft.is_unset("enableEfaSupport"));
        match self.user_template()?.or(base) {
            Some(template) => Ok(template.efa_interfaces),
            None => Ok(self.efa_cards()?.len()),
        }
    }

    /// A placement group on top of a reservation can leave reserved instances out of reach.
    pub(crate) fn builds_placement_group(&self) -> Known<bool> {
        let is_unset = |input| Ok(self.draft.get::<String>(input)?.is_none());
        Ok(self.has_efa()? && is_unset("placementGroupName")? && is_unset("capacityReservationId")?)
    }

    /// The base template's, unless the input takes their place.
    pub(crate) fn inherited_cpu_options(&self) -> Known<Option<CpuOptions>> {
        Ok(self
            .base_template()?
            .filter(|_| self.draft.is_unset("cpuOptions"))
            .and_then(|base| base.cpu_options))
    }

    /// `cpuOptions`, completed from the first instance type: EC2 wants both numbers or neither.
    pub(crate) fn cpu_options(&self) -> Known<Option<CpuOptions>> {
        let Some(given) = self.draft.get::<CpuOptions>("cpuOptions")? else { return Ok(None) };
        let machines = self.machines()?;
        let Some(processor) = machines.first().map(|(_, machine)| &machine.processor) else {
            return Ok(Some(given));
        };
        Ok(Some(CpuOptions {
            core_count: given.core_count.or(Some(processor.cores)),
            threads_per_core: given.threads_per_core.or(Some(processor.threads_per_core)),
        }))
    }
}
