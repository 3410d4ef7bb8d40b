//! What a set's `previousNames` stand for.

use eksnodes_model::set;
use serde_json::{Value as Json, json};

const STEM: &str = "urn:pulumi:dev::app::eksnodes:index:NodeGroupSet$eksnodes:index:ManagedNodeGroup::nodes-";
const LONE: &str = "urn:pulumi:dev::app::eksnodes:index:ManagedNodeGroup::lone";

/// The previous names of each member that has any, with keys in place of the set's own URNs.
fn traced(defaults: Json, groups: Json) -> Result<Json, String> {
    let mut set = json!({"clusterName": "demo", "defaults": defaults, "groups": groups});
    set["defaults"]["nodeRoleArn"] = "role".into();
    let (mut members, mut problems) = set::members(set.as_object().unwrap());
    problems.append(set::trace_renames(set.as_object().unwrap(), STEM, &mut members));
    problems.into_result()?;
    assert!(members.values().all(|member| !member.inputs.contains_key("previousNames")));
    members.retain(|_, member| !member.previous_urns.is_empty());
    let keys =
        |member: &set::Member| Json::from_iter(member.previous_urns.iter().map(|urn| urn.replace(STEM, "")));
    Ok(members.iter().map(|(key, member)| (key, keys(member))).collect())
}

fn was(names: &[&str]) -> Json {
    json!({"previousNames": names})
}

fn zonal(zones: &[&str], names: &[&str]) -> Json {
    json!({"zones": zones, "previousNames": names})
}

#[test]
fn each_name_goes_to_the_member_that_it_can_mean() {
    let lone_in_b = format!("{LONE}-b");
    for (groups, expected) in [
        (json!({"new": was(&["older", "old", "old"])}), json!({"new": ["older", "old"]})),
        (json!({"new": was(&[LONE])}), json!({"new": [LONE]})),
        (json!({"new": {"previousNames": [2024]}}), json!({"new": ["2024"]})),
        (json!({"new": was(&[])}), json!({})),
        (json!({"new": zonal(&["a", "b"], &["old"])}), json!({"new-a": ["old-a"], "new-b": ["old-b"]})),
        (
            json!({"new": zonal(&["a", "b"], &["x-a", &lone_in_b])}),
            json!({"new-a": ["x-a"], "new-b": [lone_in_b]}),
        ),
        (json!({"new": zonal(&["a"], &["old"])}), json!({"new-a": ["old", "old-a"]})),
        (json!({"new": zonal(&["a"], &[LONE])}), json!({"new-a": [LONE]})),
        // It gains one zone, loses its zones, and is kept beside its successors.
        (json!({"web": zonal(&["a"], &["web"])}), json!({"web-a": ["web"]})),
        (json!({"web": was(&["web-a"])}), json!({"web": ["web-a"]})),
        (json!({"web": zonal(&["a", "b"], &[]), "legacy": was(&["web"])}), json!({"legacy": ["web"]})),
    ] {
        assert_eq!(traced(json!({}), groups), Ok(expected));
    }
    let inherited = traced(json!({"zones": ["a", "b"], "previousNames": []}), json!({"new": was(&["old"])}));
    assert_eq!(inherited, Ok(json!({"new-a": ["old-a"], "new-b": ["old-b"]})));
}

#[test]
fn a_name_that_would_cost_nodes_is_refused() {
    let named = |name: &str| json!({"new": was(&[name])});
    for (groups, message) in [
        (
            json!({"new": was(&["old"]), "old": {}}),
            "[0]: names old, which is still a group of this set. Remove it or",
        ),
        (json!({"new": was(&[&format!("{STEM}old")]), "old": {}}), "[0]: names old, which is still"),
        (
            json!({"new": zonal(&["a", "b"], &["old"]), "old": zonal(&["b"], &[])}),
            "[0]: names old-b, which is still",
        ),
        (named("new"), "[0]: names new, which is still a group of this set. Remove it."),
        (
            json!({"a": was(&["old"]), "new": was(&["old"])}),
            "[0]: names the same group as groups.a.previousNames[0]",
        ),
        (json!({"a": was(&[LONE]), "new": was(&["x", LONE])}), "[1]: names the same group as groups.a."),
        (json!({"new": zonal(&["a", "b"], &["new"])}), "[0]: names one node group, which cannot be divided"),
        (json!({"new": zonal(&["a", "b"], &[LONE])}), "[0]: names one node group, which cannot be divided"),
        (named(""), "[0]: is empty"),
        (named("urn:pulumi:dev::lone"), "[0]: is not a whole URN"),
        (named("urn:pulumi:dev::app::aws:eks/nodeGroup:NodeGroup::x"), "[0]: is not the URN of an eksnodes:"),
        (named(&LONE.replace("dev", "prod")), "[0]: is a URN of another stack or project"),
        (json!({"new": {"previousNames": [null]}}), ": is not known yet"),
        (json!({"new": {"previousNames": null}}), ": is not known yet"),
        (json!({"new": {"previousNames": "old"}}), ": is a string"),
    ] {
        let error = traced(json!({}), groups).unwrap_err();
        assert!(error.starts_with(&format!("groups.new.previousNames{message}")), "{error}");
        assert_eq!(error.lines().count(), 1, "{error}");
    }
    let error = traced(was(&["old"]), json!({"new": {}})).unwrap_err();
    assert!(error.starts_with("defaults.previousNames: "), "{error}");
}
