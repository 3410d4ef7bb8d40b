//! The four invariants that hold after any run, however it ends.

use eksnodes_sim::{Call, Operation, Status, seed};

use super::history::{Command, SECRET};
use super::mishap::Mishap;
use super::world::{Holdings, Run, World, is_healthy};
use super::{Verdict, require};
use crate::harness::{Op, Outcome, Stack};
use crate::secrets::in_the_clear;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Limit {
    InPlace,
    Roll,
    Replace,
    Outage,
}

pub fn limit(world: &World) -> Limit {
    match world.program["maxDisruption"].as_str() {
        Some("InPlace") => Limit::InPlace,
        Some("Roll") => Limit::Roll,
        Some("Outage") => Limit::Outage,
        _ => Limit::Replace,
    }
}

/// Such a replacement is `protect`'s business, and no limit's.
pub fn is_the_engines_order(run: &Run) -> bool {
    let is_replacement = matches!(run.outcome.op, Op::Replace | Op::DeleteAndReplace);
    run.up().is_some_and(|up| {
        let is_by_option =
            up.replace_on_changes.is_some() && !up.has_region_typo && run.outcome.diff.replaces.is_empty();
        up.flags.replace || is_replacement && is_by_option
    })
}

/// The calls of `action` that took effect, each with its place in the journal and its group.
fn done<'a>(run: &'a Run, action: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let calls =
        run.calls.iter().enumerate().filter(move |(_, call)| call.action == action && call.took_effect());
    calls.map(|(at, call)| (at, call.params["nodegroupName"].as_str().unwrap()))
}

/// Whether the group had nodes in service when the call at `moment` arrived.
fn was_serving(run: &Run, name: &str, moment: usize) -> bool {
    let last = |action| {
        done(run, action).filter(|(at, group)| *at < moment && *group == name).last().map(|(at, _)| at)
    };
    let (created, deleted) = (last("CreateNodegroup"), last("DeleteNodegroup"));
    if deleted > created {
        return false;
    }
    // The simulator ends a creation at the second look.
    let is_look = |call: &&Call| {
        let is_heard = call.took_effect() || call.error_code() == Some("ResourceNotFoundException");
        call.action == "DescribeNodegroup" && call.params["nodegroupName"] == name && is_heard
    };
    let looks = run.calls.iter().take(moment).skip(created.unwrap_or(0)).filter(is_look);
    let is_active_now = run.after.group(name).is_some_and(is_healthy);
    match (created, run.before.group(name)) {
        (Some(_), _) => {
            looks.count() >= 2
                && (is_active_now || !matches!(run.mishap, Some(Mishap::Fails(Operation::Create))))
        }
        (None, Some(group)) if group.status == Status::Creating => looks.count() >= 1 && is_active_now,
        (None, group) => group.is_some_and(is_healthy),
    }
}

/// The groups that were deleted while they served, and whether each had a successor at that moment.
fn losses<'a>(world: &World, run: &'a Run) -> Vec<(&'a str, bool)> {
    let has_successor = |name: &str, moment| {
        world.births.iter().any(|(other, birth)| {
            let is_newer = birth.number > world.births[name].number;
            // An older group succeeds one that an edit made, if the edit is undone.
            let is_chosen = world.held().as_ref() == Some(other)
                && (run.outcome.error.is_none()
                    || run.held != world.held()
                    || run.condemned.iter().any(|old| old == name));
            other != name && (is_newer || is_chosen) && was_serving(run, other, moment)
        })
    };
    let deleted = done(run, "DeleteNodegroup")
        .filter(|(at, name)| world.births.contains_key(*name) && was_serving(run, name, *at));
    deleted.map(|(at, name)| (name, has_successor(name, at))).collect()
}

pub fn loses_no_group(world: &World, run: &Run) -> Verdict {
    let up = match run.command {
        Command::Up(up) => up,
        Command::Remove | Command::Destroy => return Ok(()),
        Command::Refresh => {
            return require(run.calls.iter().all(|call| !call.write), || "1: a refresh wrote".into());
        }
    };
    losses(world, run).into_iter().try_for_each(|(name, has_successor)| {
        let needs_its_name = world.program["nodeGroupName"] == name && limit(world) == Limit::Outage;
        // Such a Delete cannot be told from a removal, which takes the resource's leftovers along.
        let is_like_a_removal = up.flags.replace && (run.changes_provider || run.changes_name);
        let goes_first = up.delete_before_replace && (run.held.as_deref() == Some(name) || is_like_a_removal);
        let is_asked_for = (needs_its_name || goes_first) && (up.flags.replace || !up.has_region_typo);
        require(has_successor || is_asked_for, || format!("1: {name} was deleted with no active successor"))
    })
}

pub fn keeps_the_limit(world: &World, run: &Run) -> Verdict {
    let Some(up) = run.up() else { return Ok(()) };
    let limit = limit(world);
    let needs =
        |needed: Limit, what: String| require(needed <= limit, || format!("2: {what} under {limit:?}"));
    let is_ordered = is_the_engines_order(run);

    for old in run.before.groups.iter().filter(|group| is_healthy(group)) {
        let Some(new) = run.after.group(&old.name).filter(|new| new.arn == old.arn && is_healthy(new)) else {
            continue;
        };
        let updates = &new.updates[old.updates.len()..];
        let rolls = updates.iter().filter(|update| update.operation == Operation::VersionUpdate).count();
        require(rolls <= 1, || format!("2: {} was rolled {rolls} times in one deployment", old.name))?;
        let was_resting = old.status != Status::Updating;
        let has_shrunk = new.nodes.len() < old.nodes.len() && (was_resting || !updates.is_empty());
        // The engine's order is for new nodes, which a resumed successor gets in this way.
        if (rolls > 0 || has_shrunk) && !is_ordered {
            needs(Limit::Roll, format!("{} was rolled or shrunk", old.name))?;
        }
    }
    if is_ordered {
        return Ok(());
    }
    for (name, has_successor) in losses(world, run) {
        // The run that replaced it was allowed to.
        if !run.condemned.iter().any(|old| old == name) {
            let is_by_option = up.delete_before_replace && run.held.as_deref() == Some(name);
            let needed = if has_successor || is_by_option { Limit::Replace } else { Limit::Outage };
            needs(needed, format!("{name} was deleted"))?;
        }
    }
    let is_replaced = |name: &&str| {
        let mut creations = done(run, "CreateNodegroup");
        creations.any(|(at, _)| was_serving(run, name, at))
            || world.stack.condemned.len() > run.condemned.len() && was_serving(run, name, usize::MAX)
    };
    run.held
        .as_deref()
        .filter(is_replaced)
        .map_or(Ok(()), |name| needs(Limit::Replace, format!("{name} was replaced")))
}

/// No write was so much as tried on the other stack's objects, and they are as they were.
pub fn leaves_alone(before: &Holdings, after: &Holdings, calls: &[Call]) -> Verdict {
    let groups = before.groups.iter().flat_map(|group| [&group.name, &group.arn, &group.asg.name]);
    for name in groups.chain(before.templates.iter().flat_map(|template| [&template.id, &template.name])) {
        let write =
            calls.iter().find(|call| call.write && call.params.to_string().contains(&format!("\"{name}\"")));
        write.map_or(Ok(()), |call| {
            Err(format!("3: {} was called on the other stack's {name}", call.action))
        })?;
    }
    require(format!("{before:?}") == format!("{after:?}"), || {
        "3: the other stack's objects have changed".into()
    })
}

pub fn copies_nothing(ours: &Holdings) -> Verdict {
    ours.groups.iter().try_for_each(|group| {
        let has_its_type = group.nodes.iter().any(|node| node.instance_type == "m6i.large");
        let is_copy = group.subnets == [seed::SUBNETS[2]] || has_its_type || group.asg.size.max_size == 3;
        require(!is_copy, || format!("3: {} has the twin's subnets, instance type or size", group.name))
    })
}

pub fn keeps_secrets(stack: &Stack, outcome: &Outcome) -> Verdict {
    let condemned = stack.condemned.iter().map(|old| &old.stored);
    let entries = stack.resource.iter().chain(&stack.pending_replacement).chain(condemned);
    let stored =
        entries.flat_map(|entry| [&entry.inputs, &entry.outputs]).chain([&outcome.outputs]).map(in_the_clear);
    let shown = format!(
        "{} {} {:?} {:?} {:?}",
        outcome.warnings, outcome.notices, outcome.error, outcome.statuses, outcome.diff
    );
    let mut texts = stored.chain([shown]);
    texts
        .find(|text| text.contains(SECRET))
        .map_or(Ok(()), |text| Err(format!("4: a secret is in the clear in {text}")))
}
