//! Rules for `baseLaunchTemplate`.

use super::Rule;
use super::hardware::types_failing;
use super::template::refuse_contents;
use crate::inputs::CapacityType;
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[contents, not_our_own, user_data, hardware];

const INPUT: &str = "baseLaunchTemplate";

fn contents(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let found = match &resolver.facts.base_template {
        Some(Some(found)) => found,
        Some(None) if resolver.launches_afresh() => {
            problems.fail(INPUT, "has been deleted, and the new nodes need it", "Name a version that exists");
            return Ok(());
        }
        _ => return Ok(()),
    };
    refuse_contents(INPUT, found, problems);
    let disks = &found.data.disks;
    let is_sized = ["diskSize", "extraVolumes"].into_iter().any(|input| !resolver.draft.is_unset(input));
    if !is_sized && !disks.is_empty() && disks.iter().all(|disk| disk.size.is_none()) {
        let what = "describes a disk without a size, and disks go into the built template only when a size is defined";
        problems.fail(INPUT, what, "Set diskSize, or give that disk a size");
    }
    if found.data.capacity_block && resolver.capacity_type()? != CapacityType::CapacityBlock {
        problems.fail(
            INPUT,
            "targets a Capacity Block",
            "Set capacityType to CAPACITY_BLOCK, and capacityReservationId",
        );
    }
    Ok(())
}

/// That template gets new versions, and goes with the group.
fn not_our_own(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(base) = resolver.base_template()?
        && resolver
            .retained()?
            .and_then(|retained| retained.built_template())
            .is_some_and(|built| built.id == base.id)
    {
        problems.fail(
            INPUT,
            "names the template that this group already has",
            "Remove it, or name another template",
        );
    }
    Ok(())
}

fn user_data(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.base_template()?.is_some_and(|base| base.has_user_data) && !resolver.keeps_user_data()? {
        let what = "has user data that the nodes will not get, because theirs is written from the inputs";
        problems.warn(INPUT, what, "Move what it does into hooks or other inputs");
    }
    Ok(())
}

/// The rules for inputs do not see what the base sets in their place.
fn hardware(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(base) = resolver.base_data()?.filter(|_| resolver.launches_afresh()) else { return Ok(()) };
    let offers = |valid: &[i32], number: Option<i32>| number.is_none_or(|number| valid.contains(&number));
    if let Some(cpu) = resolver.inherited_cpu_options()?
        && let Some(types) = types_failing(resolver, |machine| {
            offers(&machine.processor.valid_cores, cpu.core_count)
                && offers(&machine.processor.valid_threads_per_core, cpu.threads_per_core)
        })?
    {
        let what = format!("has CPU options that are not valid for {types}");
        problems.fail(INPUT, what, "Set cpuOptions, or use other instance types");
    }
    if base.enclaves
        && resolver.draft.is_unset("enableEnclaves")
        && let Some(types) = types_failing(resolver, |machine| machine.runs_enclaves)?
    {
        let what = format!("turns on enclaves, which {types} cannot run");
        problems.fail(INPUT, what, "Set enableEnclaves to false, or use other instance types");
    }
    if base.reservation_id.is_some() && resolver.draft.is_unset("capacityReservationId") {
        let what = "targets a Capacity Reservation, whose zone and instance type are not checked";
        problems.warn(INPUT, what, "Set capacityReservationId too, which also keeps the group to that zone");
    }
    Ok(())
}
