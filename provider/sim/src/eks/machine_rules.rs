//! What a template asks of the hardware and of its place, which EC2 must be able to give.

use std::collections::BTreeSet;

use crate::catalog::InstanceType;
use crate::ec2::{Subnet, TemplateData};
use crate::error::code::INVALID_REQUEST;
use crate::error::{Result, ensure, refuse};
use crate::node::Blueprint;
use crate::region::Region;

pub(super) fn check(region: &Region, blueprint: &Blueprint, subnets: &[Subnet]) -> Result<()> {
    let zones: BTreeSet<&str> = subnets.iter().map(|subnet| subnet.zone).collect();
    blueprint.instance_types.iter().try_for_each(|machine| {
        hardware(&blueprint.data, machine)?;
        placement_group(region, &blueprint.data, machine, &zones)?;
        reservation(region, &blueprint.data, machine, &zones)
    })
}

fn hardware(data: &TemplateData, machine: &InstanceType) -> Result<()> {
    let InstanceType { name, efa_interfaces, network_cards, .. } = *machine;
    ensure!(
        data.efa_interfaces() <= efa_interfaces,
        INVALID_REQUEST,
        "{name} supports {efa_interfaces} EFA interfaces"
    );
    for interface in data.network_interface.iter().filter(|it| it.is_efa()) {
        let card = interface.network_card_index;
        ensure!(machine.takes_efa_on(card), INVALID_REQUEST, "Network card {card} of {name} takes no EFA");
    }
    let slots: BTreeSet<_> =
        data.network_interface.iter().map(|it| (it.network_card_index, it.device_index)).collect();
    ensure!(
        slots.len() == data.network_interface.len()
            && slots.first().is_none_or(|primary| *primary == (0, 0))
            && slots.iter().all(|(card, _)| *card < network_cards),
        INVALID_REQUEST,
        "Each interface needs a place of its own on one of the {network_cards} cards, and one must be the primary"
    );
    ensure!(
        !data.enclave_options.enabled || machine.runs_enclaves(),
        INVALID_REQUEST,
        "{name} runs no enclaves"
    );
    let is_within = |number: u32, most| (1..=most).contains(&u64::from(number));
    match (data.cpu_options.core_count, data.cpu_options.threads_per_core) {
        (None, None) => Ok(()),
        (Some(cores), Some(threads))
            if is_within(cores, machine.cores()) && is_within(threads, machine.threads_per_core()) =>
        {
            Ok(())
        }
        _ => refuse!(INVALID_REQUEST, "CpuOptions needs a core count and threads per core that {name} has"),
    }
}

fn placement_group(
    region: &Region,
    data: &TemplateData,
    machine: &InstanceType,
    zones: &BTreeSet<&str>,
) -> Result<()> {
    let Some(name) = &data.placement.group_name else { return Ok(()) };
    let Some(group) = region.placement_groups.iter().find(|group| group.name == *name) else {
        refuse!(INVALID_REQUEST, "The placement group '{name}' is unknown");
    };
    let strategy = group.strategy.as_str();
    ensure!(
        machine.placement_strategies().contains(&strategy),
        INVALID_REQUEST,
        "{} cannot go in a {strategy} placement group",
        machine.name
    );
    ensure!(
        strategy != "cluster" || zones.len() == 1,
        INVALID_REQUEST,
        "A cluster placement group has one zone"
    );
    Ok(())
}

fn reservation(
    region: &Region,
    data: &TemplateData,
    machine: &InstanceType,
    zones: &BTreeSet<&str>,
) -> Result<()> {
    let Some(id) = data.reservation_id() else { return Ok(()) };
    let Some(reserved) = region.reservations.iter().find(|it| it.id == id && it.state == "active") else {
        refuse!(INVALID_REQUEST, "The capacity reservation {id} is not active");
    };
    ensure!(
        reserved.instance_type == machine.name
            && zones.iter().all(|zone| *zone == reserved.zone)
            && reserved.is_block == data.instance_market_options.is_some(),
        INVALID_REQUEST,
        "The instance type, the zone or the market is not that of the capacity reservation {id}"
    );
    Ok(())
}
