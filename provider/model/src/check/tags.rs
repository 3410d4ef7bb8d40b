//! Rules for AWS tags.

use std::collections::BTreeSet;

use super::Rule;
use crate::eks::ownership;
use crate::inputs::hidden;
use crate::resolve::Resolver;
use crate::resolve::hints::TAGS_OF_EKS;
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] = &[tags, instance_tags];

const MAX_TAGS: usize = 50;
const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256;

fn tags(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (key, value) in resolver.draft.entries("tags") {
        tag(&"tags".into(), key, value, problems);
    }
    let layers = resolver.draft.entries("tags").chain(resolver.draft.entries(hidden::DEFAULT_TAGS));
    let count = layers.map(|(key, _)| key).collect::<BTreeSet<_>>().len();
    let room =
        MAX_TAGS - ownership::RESERVED_TAGS - usize::from(resolver.builds_placement_group() == Ok(true));
    if count > room {
        let what =
            format!("makes {count} tags with the provider's defaultTags, and there is room for {room}");
        problems.fail("tags", what, format!("Remove {}", count - room));
    }
    Ok(())
}

fn instance_tags(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    // EKS's tags on the Auto Scaling group spread to the instances, and count there too.
    const ROOM: usize = MAX_TAGS - TAGS_OF_EKS;
    for (key, value) in resolver.draft.entries("instanceTags") {
        ec2_tag(&Path::from("instanceTags").key(key), key, value, problems);
    }
    let count = resolver.draft.entries("instanceTags").count();
    if count > ROOM {
        problems.fail(
            "instanceTags",
            format!("has {count} tags, and there is room for {ROOM}"),
            format!("Remove {}", count - ROOM),
        );
    }
    Ok(())
}

/// A tag that goes on the group, where EKS allows fewer characters than EC2 does.
pub(crate) fn tag(map: &Path, key: &str, value: Option<&str>, problems: &mut Problems) {
    let path = map.key(key);
    let is_portable = |text: &str| text.chars().all(|c| c.is_alphanumeric() || " +-=._:/@".contains(c));
    ec2_tag(&path, key, value, problems);
    if !is_portable(key) || !value.is_none_or(is_portable) {
        problems.fail(
            path,
            "has a character that EKS refuses in tags",
            "Use letters, digits, spaces and + - = . _ : / @",
        );
    }
}

fn ec2_tag(path: &Path, key: &str, value: Option<&str>, problems: &mut Problems) {
    if !(1..=MAX_KEY).contains(&key.chars().count()) {
        problems.fail(path, "has a key of the wrong length", format!("Use 1 to {MAX_KEY} characters"));
    }
    if let Some(prefix) = ownership::reserved_prefix(key) {
        problems.fail(path, format!("starts with {prefix}, which is reserved"), "Use another key");
    }
    if value.is_some_and(|value| value.chars().count() > MAX_VALUE) {
        problems.fail(path, "has a value that is too long", format!("Use up to {MAX_VALUE} characters"));
    }
}
