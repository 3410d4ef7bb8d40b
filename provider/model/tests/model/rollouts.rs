//! The places that a set's `rollout` gives its members.

use eksnodes_model::inputs::Place;
use eksnodes_model::set;
use serde_json::{Value as Json, json};

/// What the preview says of each member, by stage.
fn order(rollout: Json) -> Result<Vec<String>, String> {
    let groups = json!({"canary": {}, "data": {"zones": ["a", "b"]}, "web": {}});
    let set = json!({"clusterName": "demo", "defaults": {"nodeRoleArn": "role"}, "groups": groups, "rollout": rollout});
    let (members, problems) = set::members(set.as_object().unwrap());
    problems.into_result()?;
    let mut members = Vec::from_iter(members);
    members.sort_by_key(|(_, member)| member.stage());
    let told = |(key, member): (String, set::Member)| {
        let place: Place = serde_json::from_value(member.place_in(&Place::default())).unwrap();
        Some(format!("{key} {}", place.told()?))
    };
    Ok(members.into_iter().filter_map(told).collect())
}

#[test]
fn canaries_go_in_the_order_given_and_zone_by_zone() {
    assert_eq!(
        order(json!({"first": ["canary", "data-b", "data", "canary"], "maxConcurrent": 2})).unwrap(),
        [
            "canary goes first in the rollout",
            "data-b goes after canary in the rollout",
            "data-a goes after data-b in the rollout",
            "web goes after data-a in the rollout, at most 2 groups at a time",
        ]
    );
}

#[test]
fn without_a_limit_only_the_zones_of_a_group_take_turns() {
    for empty in [json!({}), json!(""), json!({"first": []})] {
        let zones = ["a", "b"]
            .map(|zone| format!("data-{zone} takes its turn in the rollout, one zone of data at a time"));
        assert_eq!(order(empty).unwrap(), zones);
    }
    assert_eq!(
        order(json!({"first": ["web"]})).unwrap()[2],
        "data-a goes after web in the rollout, one zone of data at a time"
    );
}

#[test]
fn a_rollout_that_cannot_be_followed_is_refused() {
    for (rollout, problem) in [
        (
            json!({"first": ["web", "canery"]}),
            "rollout.first[1]: there is no group named \"canery\" in this set. Did you mean canary?",
        ),
        (json!({"first": ["web-a"]}), "rollout.first[0]: there is no group named \"web-a\""),
        (json!({"first": [null]}), "rollout: is not known yet"),
        (json!({"maxConcurrent": 0}), "rollout.maxConcurrent: "),
        (json!({"first": "canary"}), "rollout.first: "),
    ] {
        let refusal = order(rollout).unwrap_err();
        assert!(refusal.starts_with(problem) && !refusal.contains('\n'), "{refusal}");
    }
}
