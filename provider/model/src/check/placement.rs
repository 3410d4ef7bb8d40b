//! Rules for zones, placement groups and reserved capacity. EKS accepts most mistakes here, and
//! the instances then never launch.

use std::collections::BTreeSet;

use super::hardware::types_failing;
use super::{Rule, is_id};
use crate::cloud::{Egress, InstanceType};
use crate::inputs::CapacityType;
use crate::resolve::{Resolver, ZoneLimit};
use crate::value::words::listed;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[
    zone_has_a_use,
    zones_agree,
    zone_has_subnets,
    default_subnets_lead_out,
    several_cards_are_not_public,
    one_zone,
    types_are_offered,
    placement_group,
    reservation_id,
    reservation_suits_the_group,
    capacity_block,
];

const ZONE: &str = "placementGroupAvailabilityZone";
const RESERVATION: &str = "capacityReservationId";
const CLUSTER_STRATEGY: &str = "cluster";

fn zone_has_a_use(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let draft = resolver.draft;
    let is_placed = ["placementGroupName", "launchTemplate"].into_iter().any(|input| !draft.is_unset(input));
    if draft.is_set(ZONE) && !is_placed && !resolver.has_efa()? {
        let fix = "Remove it. To keep a group in one zone, give it subnetIds in that zone";
        problems.fail(ZONE, "has no effect without enableEfaSupport or placementGroupName", fix);
    }
    Ok(())
}

fn zones_agree(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let [first, others @ ..] = &resolver.zone_limits()?[..] {
        for ZoneLimit { zone, input } in others.iter().filter(|other| other.zone != first.zone) {
            let what = format!("needs the zone {zone}, but the group is limited to {}", first.zone);
            problems.fail(*input, what, "Make the zones the same");
        }
    }
    Ok(())
}

fn zone_has_subnets(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(ZoneLimit { zone, input }) = resolver.zone_limit()? else { return Ok(()) };
    if resolver.subnets()?.is_empty() {
        let whose = if resolver.draft.is_set("subnetIds") { "subnetIds" } else { "the cluster's subnets" };
        let zones = listed(zones_of(resolver, resolver.subnets_in_question())?, "and");
        let whereabouts = if zones.is_empty() { "do not exist".into() } else { format!("are in {zones}") };
        let what = format!("needs a subnet in {zone}, but {whose} {whereabouts}");
        problems.fail(input, what, "Check the zone, or put a subnet of that zone in subnetIds");
    }
    Ok(())
}

/// A cluster's subnets are chosen for its control plane, which needs no way out of the VPC.
fn default_subnets_lead_out(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let doubts = [
        (Egress::Unrouted, "no route out of the VPC. Nodes there join only through VPC endpoints or a proxy"),
        (Egress::Public, "a route to an internet gateway. Nodes there need public addresses"),
    ];
    for (egress, doubt) in doubts.into_iter().filter(|_| resolver.takes_the_clusters_subnets()) {
        let mut subnets = resolver.subnets()?;
        subnets.retain(|id| resolver.facts.routes.of(id) == Some(egress));
        if !subnets.is_empty() {
            let what = format!(
                "is not set, so the group gets the cluster's {}, with {doubt}",
                listed(subnets, "and")
            );
            problems.warn("subnetIds", what, "Set it to the subnets that are meant for nodes");
        }
    }
    Ok(())
}

/// EC2 gives no public address to an instance that starts with more than one interface.
fn several_cards_are_not_public(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let mut subnets = resolver.subnets()?;
    subnets.retain(|id| resolver.facts.routes.of(id) == Some(Egress::Public));
    if !subnets.is_empty() && resolver.efa_interfaces()? > 1 {
        let what = format!(
            "nodes with EFA on several network cards get no public address, so they have no way out of the public {}",
            listed(subnets, "and")
        );
        problems.warn("subnetIds", what, "Use a private subnet with a NAT gateway");
    }
    Ok(())
}

fn zones_of(resolver: &Resolver, subnets: BTreeSet<String>) -> Known<BTreeSet<String>> {
    subnets.iter().filter(|id| !resolver.is_missing_subnet(id)).map(|id| resolver.zone_of(id)).collect()
}

fn one_zone(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let strategy = resolver.facts.placement_strategy.as_ref().and_then(Option::as_deref);
    let (input, what) = match resolver.has_efa()? {
        true => ("enableEfaSupport", "EFA traffic stays within a zone"),
        false if strategy == Some(CLUSTER_STRATEGY) => {
            ("placementGroupName", "a cluster placement group lies in one zone")
        }
        false => return Ok(()),
    };
    let zones = zones_of(resolver, resolver.subnets()?)?;
    if zones.len() > 1 {
        let what = format!("{what}, but the subnets are in {}", listed(zones, "and"));
        problems.fail(input, what, format!("Set {ZONE}"));
    }
    Ok(())
}

fn types_are_offered(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (zones, mut types) = (zones_of(resolver, resolver.subnets()?)?, resolver.instance_types()?);
    let machines = resolver.machines()?;
    let count = machines.len();
    types.retain(|name| machines.iter().any(|(known, _)| known == name));
    let offered_in =
        |name: &String| resolver.facts.offerings.get(name).map(|it| it.clone().unwrap_or_default());
    types.retain(|name| offered_in(name).is_some_and(|offered| offered.is_disjoint(&zones)));
    let Some(first) = types.first().filter(|_| !zones.is_empty()) else { return Ok(()) };

    let what = format!("EC2 does not offer {} in {}", listed(&types, "or"), listed(&zones, "or"));
    let elsewhere = offered_in(first).filter(|zones| !zones.is_empty());
    let fix = elsewhere.map_or("Use another type".into(), |zones| {
        format!("Use another type, or another zone: {first} is in {}", listed(zones, "and"))
    });
    // With other types to fall back on, the group still comes up.
    let report = if types.len() == count { Problems::fail } else { Problems::warn };
    report(problems, resolver.instance_types_input(), what, fix);
    Ok(())
}

fn placement_group(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (input, strategy) = match &resolver.facts.placement_strategy {
        Some(Some(strategy)) => ("placementGroupName", strategy.as_str()),
        // A name can be known before its group exists.
        Some(None) => {
            let fix = "The deployment will fail unless it makes one first";
            problems.warn("placementGroupName", "there is no such placement group", fix);
            return Ok(());
        }
        None if resolver.builds_placement_group()? => ("enableEfaSupport", CLUSTER_STRATEGY),
        None => return Ok(()),
    };
    // A type without EFA has been reported for that.
    let fits = |machine: &InstanceType| {
        machine.placement_strategies.iter().any(|own| own == strategy)
            || (input == "enableEfaSupport" && machine.efa_cards.is_empty())
    };
    if let Some(types) = types_failing(resolver, fits)? {
        let what = format!("{types} cannot go in a {strategy} placement group");
        problems.fail(input, what, "Use other instance types, or a placement group of another strategy");
    }
    Ok(())
}

pub(super) fn placement_group_exists_now(resolver: &Resolver, problems: &mut Problems) {
    if resolver.facts.placement_strategy == Some(None) {
        problems.fail(
            "placementGroupName",
            "there is no such placement group",
            "Check the name and the region",
        );
    }
}

fn reservation_id(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(id) = resolver.draft.get::<String>(RESERVATION)?.filter(|id| !is_id(id, "cr-")) {
        problems.fail(RESERVATION, format!("\"{id}\" is not an id"), "Pass the id, which starts with cr-");
    }
    Ok(())
}

fn reservation_suits_the_group(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(reserved) = resolver.reservation()? else { return Ok(()) };
    let (kind, needed) = match reserved.is_capacity_block {
        true => ("a Capacity Block", CapacityType::CapacityBlock),
        false => ("an On-Demand reservation", CapacityType::OnDemand),
    };
    if let Ok(given) = resolver.capacity_type()
        && given != needed
    {
        problems.fail(
            "capacityType",
            format!("is {given}, but {RESERVATION} is {kind}"),
            format!("Use {needed}"),
        );
    }
    let (types, only) = (resolver.instance_types()?, reserved.instance_type);
    if types != [only.as_str()] {
        let what = format!("reserves {only}, but the group runs {}", listed(types, "and"));
        problems.fail(RESERVATION, what, format!("Set instanceTypes to {only} alone"));
    }
    Ok(())
}

fn capacity_block(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let wanted = resolver.capacity_type()? == CapacityType::CapacityBlock;
    match &resolver.facts.user_template {
        Some(template) if wanted && !template.data.capacity_block => problems.fail(
            "capacityType",
            "is CAPACITY_BLOCK, but launchTemplate targets no Capacity Block",
            "Give that template the market type capacity-block and the reservation's id",
        ),
        Some(template) if !wanted && template.data.capacity_block => {
            problems.fail("launchTemplate", "targets a Capacity Block", "Set capacityType to CAPACITY_BLOCK");
        }
        None if wanted
            && resolver.draft.is_unset("launchTemplate")
            && resolver.draft.is_unset(RESERVATION) =>
        {
            problems.fail(
                "capacityType",
                "is CAPACITY_BLOCK, but names no block",
                format!("Set {RESERVATION}"),
            );
        }
        _ => {}
    }
    Ok(())
}
