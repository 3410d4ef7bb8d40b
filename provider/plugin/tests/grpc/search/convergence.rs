//! The fifth invariant: one clean `up` brings AWS to the program, and names whatever is left over.

use std::collections::{BTreeMap, BTreeSet};

use eksnodes_sim::{Effect, NodeGroup, Status, Tags};
use serde_json::{Value as Json, json};

use super::history::{Command, Up};
use super::mishap::Mishap;
use super::refusals::Refusal;
use super::safety::{self, Limit};
use super::world::{Run, World, is_healthy, name_of};
use super::{Verdict, require};
use crate::harness::{Flags, Op};

pub fn check(world: &mut World, run: &Run) -> Verdict {
    note_what_was_named(world, run);
    let is_clean = run.mishap.is_none();
    let has_succeeded = run.outcome.error.is_none();
    let Some(up) = run.up() else {
        require(has_succeeded || !is_clean, || "5: it failed, and nothing had gone wrong".into())?;
        return after_other_command(world, run);
    };
    let group = world.held().and_then(|name| run.after.group(&name));
    if let Some(new) = group {
        succession(world, run, new)?;
    }
    if run.held.as_ref().is_some_and(|name| !run.after.group(name).is_some_and(is_healthy)) {
        forget_what_was_told(world, run);
    }
    if !is_clean {
        return Ok(());
    }
    if !has_succeeded {
        return require(fair_refusal(world, run, up).is_some(), || "5: a clean `up` failed".into());
    }
    if !up.flags.refresh && !world.is_retry(up.has_policy) {
        return Ok(());
    }
    world.killed.clear();
    matches_the_program(world, run, group.ok_or("5: the state's group does not exist")?)?;
    nothing_is_unnamed(world, run)
}

fn after_other_command(world: &mut World, run: &Run) -> Verdict {
    let is_removal = !matches!(run.command, Command::Refresh);
    if is_removal && (world.held().is_none() || run.calls.iter().any(|call| call.action == "DeleteNodegroup"))
    {
        (world.kept, world.unseen) = (None, None);
    }
    if !is_removal || run.mishap.is_some() {
        return Ok(());
    }
    for name in run.held.iter().chain(&run.condemned) {
        require(run.after.group(name).is_none(), || format!("5: {name} has outlived its resource"))?;
    }
    // With nothing in the state, the engine calls no provider.
    if run.held.is_some() { nothing_is_unnamed(world, run) } else { Ok(()) }
}

/// Once the old group has gone ahead of its successor, it is enough that the user has its values.
fn forget_what_was_told(world: &mut World, run: &Run) {
    let (said, is_untraceable) = (run.said(), is_untraceable(run));
    world.kept.take_if(|old| {
        is_untraceable || said.contains(&format!("desiredSize: {}", old.asg.size.desired_size))
    });
}

/// Why a run in which nothing went wrong has stopped, if the manual has that reason and the history bears it out.
pub fn fair_refusal(world: &World, run: &Run, up: Up) -> Option<Refusal> {
    let error = run.outcome.error.as_deref()?;
    let held = run.held.as_ref().and_then(|name| run.before.group(name));
    let has_cause = |refusal: &Refusal| match refusal {
        Refusal::OverTheLimit => safety::limit(world) < Limit::Outage,
        Refusal::NoSuchCluster => up.has_region_typo,
        Refusal::NameIsStillHeld => run.condemned.iter().any(|old| world.program["nodeGroupName"] == *old),
        Refusal::NameIsHeld => {
            let is_its_own = held.is_some_and(|group| world.program["nodeGroupName"] == group.name);
            (is_its_own && safety::is_the_engines_order(run)) || !in_the_way(world, run).is_empty()
        }
        Refusal::Ambiguous => {
            let twins = world.twins();
            let named =
                run.before.groups.iter().chain(&twins.groups).filter(|group| error.contains(&group.name));
            (up.flags.replace || held.is_none()) && named.count() > 1
        }
        Refusal::SuccessorIsBlind => {
            world.stack.condemned.iter().any(|old| error.contains(&name_of(&old.stored)))
        }
        Refusal::MayBeRenamed => up.flags.replace && run.changes_name,
        Refusal::WasStillPending => up.flags.replace && held.is_some_and(|group| is_pending(&group.tags)),
        Refusal::NeedsARefresh | Refusal::SuccessorIsNotServing => {
            !up.flags.refresh && !world.is_retry(up.has_policy)
        }
        Refusal::OverQuota | Refusal::DeletesFirstUnderANewProvider | Refusal::Stalled => false,
    };
    Refusal::of(error).filter(has_cause)
}

/// The leftovers that a refusal names, and that the run could not know for its own unfinished work: those
/// that lost their pending mark just before a kill, or were made under another URN or provider.
/// Also a replaced group that has the fixed name, since the engine deletes it only after a Create.
pub fn in_the_way(world: &World, run: &Run) -> Vec<String> {
    let error = run.outcome.error.as_deref().unwrap_or_default();
    let is_estranged = |group: &&NodeGroup| !is_pending(&group.tags) || has_moved(world, &group.name);
    let holds_the_name = |group: &&NodeGroup| {
        run.condemned.contains(&group.name) && world.program["nodeGroupName"] == group.name
    };
    let groups = left_groups(world, run)
        .into_iter()
        .filter(is_estranged)
        .chain(run.after.groups.iter().filter(holds_the_name));
    groups.filter(|group| error.contains(&group.name)).map(|group| group.name.clone()).collect()
}

fn is_pending(tags: &Tags) -> bool {
    tags.get("eksnodes:pending").is_some_and(|mark| mark != "false")
}

pub fn os(group: &NodeGroup) -> &'static str {
    if group.ami_type.starts_with("BOTTLEROCKET") { "Bottlerocket" } else { "AL2023" }
}

fn number(value: &Json) -> Option<i32> {
    value.as_i64().map(|number| number as i32)
}

fn size_is_the_autoscalers(program: &Json) -> bool {
    program["scalingConfig"]["desiredSize"].is_null() || program["ignoreScalingChanges"] == true
}

/// Under `--replace` the engine shows Create nothing, and after a move no mark may lead it to the old
/// group. Such a successor has until that group is deleted to be like it.
fn succession(world: &mut World, run: &Run, new: &NodeGroup) -> Verdict {
    if is_untraceable(run) {
        world.unseen = None;
        return Ok(());
    }
    let still_serves = |name: &str| run.after.group(name).is_some_and(is_healthy);
    if let Some(old) =
        world.unseen.take_if(|name| !still_serves(name)).and_then(|name| run.before.group(&name))
    {
        is_like(&world.program, old, new, true)?;
    }
    let Some(old) = world.kept.as_ref().filter(|old| old.arn != new.arn) else { return Ok(()) };
    // A leftover's pods need room too.
    let is_larger =
        |left: &NodeGroup| left.arn != old.arn && left.asg.size.desired_size > old.asg.size.desired_size;
    let has_misread = matches!(run.mishap, Some(Mishap::Aws(_, Effect::Stale | Effect::Missing)));
    let may_be_unseen =
        run.up().is_some_and(|up| up.flags.replace) && (has_misread || has_moved(world, &old.name));
    let verdict = is_like(&world.program, old, new, may_be_unseen || run.before.groups.iter().any(is_larger));
    if verdict.is_err() && may_be_unseen && still_serves(&old.name) {
        world.unseen.get_or_insert(old.name.clone());
        return Ok(());
    }
    verdict
}

/// With `--replace` and a new provider, the calls are those of a twin's first `up` and our `destroy`. With
/// `--replace` and an alias, they are those of one resource added and another removed.
fn is_untraceable(run: &Run) -> bool {
    run.up().is_some_and(|up| up.flags.replace) && (run.changes_provider || run.changes_name)
}

fn has_moved(world: &World, group: &str) -> bool {
    let birth = &world.births[group];
    birth.urn != world.stack.urn || birth.provider_id != world.stack.provider_id
}

/// What the program leaves unset is as the `old` group had it.
fn is_like(program: &Json, old: &NodeGroup, new: &NodeGroup, may_have_grown: bool) -> Verdict {
    let differs = |what: &str| format!("5: {} has not kept the {what} of {}", new.name, old.name);
    if program["operatingSystem"].is_null() {
        require(os(new) == os(old), || differs("OS"))?;
    }
    let (was, is) = (old.asg.size, new.asg.size);
    for (bound, was, is) in [("minSize", was.min_size, is.min_size), ("maxSize", was.max_size, is.max_size)] {
        require(!program["scalingConfig"][bound].is_null() || was == is, || differs(bound))?;
    }
    let size = was.desired_size.clamp(is.min_size, is.max_size);
    let is_kept = is.desired_size == size || may_have_grown && is.desired_size > size;
    require(is_kept || !size_is_the_autoscalers(program), || differs("size"))
}

fn texts(map: &Json) -> BTreeMap<String, String> {
    let entries = map.as_object().into_iter().flatten();
    entries
        .map(|(key, value)| (key.clone(), value.get("value").unwrap_or(value).as_str().unwrap().into()))
        .collect()
}

fn matches_the_program(world: &mut World, run: &Run, group: &NodeGroup) -> Verdict {
    // An update that a killed run began may have ended during this one.
    if let Some(old) = run.before.group(&group.name).filter(|old| {
        old.arn == group.arn && old.status != Status::Updating && run.held.as_ref() == Some(&old.name)
    }) {
        is_like(&world.program, old, group, run.condemned.len() > world.stack.condemned.len())?;
    }
    let program = &world.program;
    let same = |what: &str, live: Json, wanted: Json| {
        require(live == wanted || wanted.is_null(), || {
            format!("5: {what} is {live}, and the program says {wanted}")
        })
    };
    let or =
        |input: &str, default: Json| if program[input].is_null() { default } else { program[input].clone() };
    same("the status", json!(group.status), json!("ACTIVE"))?;
    same("the name", json!(group.name), program["nodeGroupName"].clone())?;
    same("capacityType", json!(group.capacity_type), or("capacityType", json!("ON_DEMAND")))?;
    same("the OS", json!(os(group)), program["operatingSystem"].clone())?;
    same("labels", json!(group.labels), json!(texts(&program["labels"])))?;
    let taints = BTreeMap::from_iter(group.taints.iter().map(|taint| (&taint.key, taint)));
    same("taints", json!(Vec::from_iter(taints.values())), or("taints", json!([])))?;
    same("suspendedProcesses", json!(group.asg.suspended_processes), or("suspendedProcesses", json!([])))?;
    for node in &group.nodes {
        same("a node's disk", json!(node.disks.last().unwrap().size), or("diskSize", json!(20)))?;
    }

    let mut tags = texts(&world.stack.config["defaultTags"]);
    tags.extend(texts(&program["tags"]));
    // The engine checks a replacement's inputs afresh, and they lose what the policy added.
    tags.extend(texts(&world.stack.resource.as_ref().unwrap().inputs["tags"]).remove_entry("policy"));
    let template = run
        .after
        .templates
        .iter()
        .find(|it| group.launch_template.as_ref().is_some_and(|used| used.id == it.id));
    require(template.is_some() == group.launch_template.is_some(), || {
        "5: the group's template is gone".into()
    })?;
    let holders = [("group", &group.tags), ("Auto Scaling group", &group.asg.tags)];
    for (holder, live) in holders.into_iter().chain(template.map(|it| ("template", &it.tags))) {
        let plain: Tags = live.clone().into_iter().filter(|(key, _)| !key.contains([':', '/'])).collect();
        same(&format!("the {holder}'s tags"), json!(plain), json!(tags))?;
    }
    require(!is_pending(&group.tags), || "5: the group is still marked as pending".into())?;
    let hinted =
        group.asg.tags.keys().filter_map(|key| key.strip_prefix("k8s.io/cluster-autoscaler/node-template/"));
    let hinted = BTreeSet::from_iter(
        hinted.map(String::from).filter(|key| !key.starts_with("resources/") && !key.contains('.')),
    );
    let labels = group.labels.keys().map(|key| format!("label/{key}"));
    let hints =
        BTreeSet::from_iter(labels.chain(group.taints.iter().map(|taint| format!("taint/{}", taint.key))));
    let has_hints = group.asg.size.min_size == 0;
    same("the hints", json!(hinted), if has_hints { json!(hints) } else { json!([]) })?;

    let (sizes, live) = (&program["scalingConfig"], group.asg.size);
    same("minSize", json!(live.min_size), sizes["minSize"].clone())?;
    same("maxSize", json!(live.max_size), sizes["maxSize"].clone())?;
    if !size_is_the_autoscalers(program) {
        // Without a refresh, an edit of something else leaves the autoscaler's work alone.
        let is_as_it_was = world.kept.as_ref().is_some_and(|old| {
            old.asg.size.desired_size.clamp(live.min_size, live.max_size) == live.desired_size
        });
        let may_drift = world.is_autoscaled && is_as_it_was && !run.up().is_some_and(|up| up.flags.refresh);
        world.is_autoscaled = number(&sizes["desiredSize"]) != Some(live.desired_size);
        if !may_drift {
            same("desiredSize", json!(live.desired_size), sizes["desiredSize"].clone())?;
        }
    }
    Ok(())
}

/// Our groups that the state does not hold.
fn left_groups<'a>(world: &World, run: &'a Run) -> Vec<&'a NodeGroup> {
    let condemned = world.stack.condemned.iter().map(|old| name_of(&old.stored));
    let stored = Vec::from_iter(condemned.chain(world.held()));
    run.after
        .groups
        .iter()
        .filter(|group| !stored.contains(&group.name) && group.status != Status::Deleting)
        .collect()
}

/// Each leftover's key, with the words that would name it. A template is named along with its group.
fn leftovers(world: &World, run: &Run) -> Vec<(String, Vec<String>)> {
    let groups = left_groups(world, run);
    let mut left = Vec::from_iter(groups.iter().map(|group| (group.arn.clone(), vec![group.name.clone()])));
    for template in &run.after.templates {
        let uses_it =
            |group: &&NodeGroup| group.launch_template.as_ref().is_some_and(|used| used.id == template.id);
        let mut words = vec![template.id.clone(), template.name.clone()];
        match run.after.groups.iter().find(uses_it) {
            Some(user) if groups.iter().any(|group| group.arn == user.arn) => words.push(user.name.clone()),
            Some(_) => continue,
            None => {}
        }
        left.push((template.id.clone(), words));
    }
    left
}

fn note_what_was_named(world: &mut World, run: &Run) {
    let said = run.said();
    let is_named = |(key, words): &(String, Vec<String>)| {
        world.named.contains(key) || words.iter().any(|word| said.contains(word))
    };
    world.named = leftovers(world, run).into_iter().filter(is_named).map(|(key, _)| key).collect();
}

fn nothing_is_unnamed(world: &World, run: &Run) -> Verdict {
    let unnamed = leftovers(world, run).into_iter().find(|(key, _)| !world.named.contains(key));
    unnamed.map_or(Ok(()), |(_, words)| {
        Err(format!("5: {} is left over, and no run has named it", words.join(" / ")))
    })
}

/// After the last `up`, a refresh gives the next one nothing to do.
pub fn is_settled(world: &mut World) -> Verdict {
    let has_drifted = world.is_autoscaled && !size_is_the_autoscalers(&world.program);
    let flags = Flags { refresh: true, ..Flags::default() };
    let run = world.announce(Command::Up(Up { flags, ..Up::default() }))?;
    let is_idle = run.outcome.op == Op::Same && run.calls.iter().all(|call| !call.write);
    require(run.outcome.error.is_none() && (is_idle || has_drifted), || {
        format!("5: there was more to do: {:?}", run.outcome.diff.diffs)
    })
}
