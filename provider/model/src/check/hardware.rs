//! Rules for what only some instance types can do.

use super::Rule;
use crate::cloud::{InstanceType, Processor};
use crate::eks::ami::OperatingSystem;
use crate::inputs::CpuOptions;
use crate::resolve::Resolver;
use crate::value::words::listed;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[efa, efa_needs_linux, enclaves, cpu_options, first_graviton];

/// The group's instance types that fail `test`, for a message.
pub(super) fn types_failing(
    resolver: &Resolver,
    test: impl Fn(&InstanceType) -> bool,
) -> Known<Option<String>> {
    let mut machines = resolver.machines()?;
    machines.retain(|(_, machine)| !test(machine));
    Ok((!machines.is_empty()).then(|| listed(machines.iter().map(|(name, _)| name), "and")))
}

fn efa(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.has_efa()? || resolver.draft.is_set("launchTemplate") {
        return Ok(());
    }
    let fewest = resolver.efa_interfaces()?;
    if let Some(types) = types_failing(resolver, |machine| !machine.efa_cards.is_empty())? {
        let fix = "Set instanceTypes to ones that have it, such as c5n.18xlarge or p5.48xlarge";
        problems.fail("enableEfaSupport", format!("there is no EFA on {types}"), fix);
    } else if fewest == 0 && !resolver.machines()?.is_empty() {
        let what = "the instance types have their adapters on different network cards, and one template serves them all";
        problems.fail("enableEfaSupport", what, "Make a group for each type");
    } else if let Some(types) = types_failing(resolver, |machine| machine.efa_cards.len() == fewest)? {
        let what =
            format!("one template serves all the types, so {types} would get only {fewest} of its adapters");
        problems.warn("enableEfaSupport", what, "Make a group for each number of network cards");
    }
    Ok(())
}

fn efa_needs_linux(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.has_efa()? && resolver.os()? == OperatingSystem::Windows {
        problems.fail("enableEfaSupport", "pods on Windows cannot use EFA", "Use Linux nodes");
    }
    Ok(())
}

/// AL2023 needs a newer processor than A1's, and EC2's data does not show that.
fn first_graviton(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(name) = resolver.instance_types()?.iter().find(|name| name.starts_with("a1."))
        && resolver.evident_os()? == Some(OperatingSystem::AL2023)
    {
        problems.fail(
            resolver.instance_types_input(),
            format!("AL2023 does not run on {name}"),
            "Use a later Graviton type, such as m6g.large",
        );
    }
    Ok(())
}

fn enclaves(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.get_or_default("enableEnclaves")?
        && let Some(types) = types_failing(resolver, |machine| machine.runs_enclaves)?
    {
        let fix = "Set instanceTypes to ones that can, such as m6i.xlarge";
        problems.fail("enableEnclaves", format!("{types} cannot run enclaves"), fix);
    }
    Ok(())
}

fn cpu_options(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(given) = resolver.draft.get::<CpuOptions>("cpuOptions")? else { return Ok(()) };
    if let Some(types) = types_failing(resolver, |machine| !machine.processor.valid_cores.is_empty())? {
        problems.fail("cpuOptions", format!("cannot be set for {types}"), "Remove it, or use other types");
        return Ok(());
    }
    cpu_number(resolver, problems, "cpuOptions.coreCount", given.core_count, |cpu| {
        (cpu.cores, &cpu.valid_cores)
    })?;
    cpu_number(resolver, problems, "cpuOptions.threadsPerCore", given.threads_per_core, |cpu| {
        (cpu.threads_per_core, &cpu.valid_threads_per_core)
    })
}

/// `choices` gives a processor's default for the number, and its valid values.
fn cpu_number(
    resolver: &Resolver,
    problems: &mut Problems,
    path: &str,
    given: Option<i32>,
    choices: fn(&Processor) -> (i32, &[i32]),
) -> Known<()> {
    let machines = resolver.machines()?;
    let each: Vec<_> = machines.iter().map(|(name, machine)| (name, choices(&machine.processor))).collect();
    match given {
        Some(number) => {
            for (name, (_, valid)) in each.iter().filter(|(_, (_, valid))| !valid.contains(&number)) {
                let what = format!("is {number}, which {name} does not offer");
                problems.fail(path, what, format!("Use {}", listed(*valid, "or")));
            }
        }
        None if each.windows(2).any(|pair| pair[0].1.0 != pair[1].1.0) => {
            problems.fail(
                path,
                "is not set, and the instance types have different defaults for it",
                "Set it: EC2 needs both numbers",
            );
        }
        None => {}
    }
    Ok(())
}
