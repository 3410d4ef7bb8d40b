//! A set over time: renames, gaining zones, and what an update plan needs of a preview.

use eksnodes_rpc::pb::{self, alias::Alias};
use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::harness::construct::{Monitor, Set, inputs};
use crate::harness::{Outcome, Stack, UNKNOWN, assert_mentions, make_template, required, secret, with};
use crate::sets::output;

const TYPES: &str = "eksnodes:index:NodeGroupSet$eksnodes:index:ManagedNodeGroup";

fn under(parent: &str, groups: Json) -> Set {
    let (stack, project, parent) = ("dev".into(), "app".into(), format!("urn:pulumi:dev::app::{parent}"));
    let request = pb::ConstructRequest { stack, project, parent, ..Default::default() };
    Set::construct(&inputs(json!({}), groups), request, Monitor::default())
}

/// The engine's test of a deployment's value against a plan's.
fn fulfils(actual: &Json, planned: &Json) -> bool {
    match (actual, planned) {
        _ if planned == UNKNOWN => true,
        (Json::Object(all), Json::Object(foreseen)) => {
            all.keys().chain(foreseen.keys()).all(|key| fulfils(&actual[key], &planned[key]))
        }
        (Json::Array(all), Json::Array(foreseen)) => {
            all.len() == foreseen.len() && all.iter().zip(foreseen).all(|(a, b)| fulfils(a, b))
        }
        _ => actual == planned,
    }
}

/// Gives a value of another resource as a preview sees it, or as the deployment does.
type Later<'a> = &'a dyn Fn(&str, Json) -> Json;

#[test]
fn an_earlier_key_becomes_an_alias_under_the_sets_parents() {
    for (parent, types) in
        [("pulumi:pulumi:Stack::app-dev", ""), ("a:b:Outer$a:b:Inner::x", "a:b:Outer$a:b:Inner$")]
    {
        let set = under(parent, json!({"new": {"previousNames": ["old"]}}));
        let urn = format!("urn:pulumi:dev::app::{types}{TYPES}::set-old");
        assert_eq!(set.child("new").aliases, [pb::Alias { alias: Some(Alias::Urn(urn)) }]);
    }
}

#[test]
fn a_group_that_gains_zones_is_told_of_its_deletion() {
    let zones = &seed::ZONES[..2];
    let mut whole = Stack::new();
    whole.urn = format!("urn:pulumi:dev::app::{TYPES}::set-web");
    whole.deploy(&json!({}));
    let warnings = |groups: Json, key: &str| {
        let mut member = Stack::on(whole.aws.clone());
        member.urn = format!("urn:pulumi:dev::app::{TYPES}::set-{key}");
        member.provider_id = whole.provider_id.clone();
        member.preview(&under("pulumi:pulumi:Stack::app-dev", groups).inputs_of(key)).succeeded().warnings
    };
    let news = format!(
        "take the place of node group demo:{}, which is deleted with its 2 nodes",
        whole.group().name
    );
    assert_mentions(&warnings(json!({"web": {"zones": zones}}), "web-us-west-2a"), &[&news]);
    let renamed = json!({"front": {"zones": zones, "previousNames": ["web"]}});
    assert_mentions(&warnings(renamed, "front-us-west-2a"), &[&news]);

    assert_eq!(warnings(json!({"web": {"zones": zones}}), "web-us-west-2b"), "");
    assert_eq!(warnings(json!({"db": {"zones": zones}}), "db-us-west-2a"), "");
    let kept = json!({"web": {"zones": zones}, "legacy": {"previousNames": ["web"]}});
    assert_eq!(warnings(kept, "web-us-west-2a"), "");
}

#[test]
fn a_member_is_registered_as_its_preview_foresaw() {
    let cases = |later: Later| {
        let hook =
            |name: Json| json!({"name": name, "script": later("bucket", json!("x")), "roles": ["Gpu"]});
        [
            (
                json!({"nodeRoleArn": later("shared", json!("a"))}),
                json!({"nodeRoleArn": later("own", json!("b"))}),
            ),
            (json!({"labels": later("shared", json!({"a": "1"}))}), json!({"labels": {"a": "2"}})),
            (json!({"labels": later("shared", json!({"a": "1"}))}), json!({"labels": {"b": "2"}})),
            (
                json!({"tags": {"a": later("shared", json!("1"))}}),
                json!({"tags": later("own", json!({"a": "2"}))}),
            ),
            (
                json!({"tags": {"a": later("shared", json!("1"))}}),
                json!({"tags": {"a": later("own", json!("2"))}}),
            ),
            (json!({"hooks": later("shared", json!([{"script": "x"}]))}), json!({})),
            (json!({"hooks": [hook(json!("a"))]}), json!({"groupRole": later("own", json!("Web"))})),
            (
                json!({"hooks": [hook(json!("a"))], "groupRole": "Gpu"}),
                json!({"hooks": [{"name": later("own", json!("a")), "script": "y"}]}),
            ),
        ]
        .map(|(defaults, group)| Set::of(defaults, json!({"web": group})))
    };
    for (plan, actual) in
        cases(&|urn, _| output(urn, UNKNOWN)).iter().zip(cases(&|urn, value| output(urn, value)))
    {
        let (planned, inputs) = (plan.inputs_of("web"), actual.inputs_of("web"));
        assert!(fulfils(&inputs, &planned), "{inputs:#} breaks {planned:#}");
        assert_eq!(
            plan.child("web").property_dependencies,
            actual.child("web").property_dependencies,
            "{inputs:#}"
        );
    }
}

#[test]
fn check_adds_no_hidden_input_that_its_preview_left_out() {
    let mut stack = Stack::new();
    let template = make_template(&stack.aws, "own", json!({"InstanceType": "m5.large"}));
    let [zone, ..] = seed::ZONES;
    let cases = |later: Later| {
        let later = |value: &str| later("", value.into());
        [
            json!({"amiId": later(seed::CUSTOM_AL2023_IMAGE), "operatingSystem": "AL2023"}),
            json!({"capacityReservationId": later(seed::RESERVATION), "instanceTypes": ["m5.large"]}),
            json!({"launchTemplate": {"id": later(&template), "version": "1"}}),
            json!({"launchTemplate": {"id": template, "version": later("1")}}),
            json!({"followLatestRelease": true, "version": later("1.33")}),
            json!({"followLatestRelease": true, "clusterName": later(seed::CLUSTER)}),
            json!({"__zone": zone, "clusterName": later(seed::CLUSTER)}),
            json!({"__zone": zone, "subnetIds": [seed::SUBNETS[0], later(seed::SUBNETS[1])]}),
            json!({"nodeGroupNamePrefix": later("web-")}),
        ]
    };
    for (preview, deployment) in cases(&|_, _| UNKNOWN.into()).into_iter().zip(cases(&|_, value| value)) {
        let [planned, actual] = [preview, deployment].map(|program| {
            // A plan pins the seed.
            stack.seed = 0;
            let check = |stack: &mut Stack, outcome: &mut Outcome| {
                stack.check(&json!({}), &with(&required(), program)).map(|checked| outcome.outputs = checked)
            };
            stack.run(check).succeeded().outputs
        });
        assert!(fulfils(&actual, &planned), "{actual:#} breaks {planned:#}");
    }
}

#[test]
fn nodeadm_parts_that_a_group_goes_without_are_named() {
    let part = |content_type: &str, content: Json| json!({"contentType": content_type, "content": content});
    let config = part("application/node.eks.aws", secret("token: hunter2"));
    let [script, other] = ["one", "two"].map(|content| part("text/x-shellscript", content.into()));
    let warnings = |shared: Json, own: Json| {
        let set = Set::of(
            json!({"nodeadmExtraOptions": shared}),
            json!({"a": {"nodeadmExtraOptions": own}, "b": {}}),
        );
        set.outcome.succeeded().warnings
    };
    assert_eq!(
        warnings(json!([config, script]), json!([other])),
        "groups.a.nodeadmExtraOptions: takes the place of the default, so this group goes without \
         defaults.nodeadmExtraOptions[0] (a NodeConfig) and defaults.nodeadmExtraOptions[1] (a shell script). \
         Repeat here the parts that this group needs, or move them out of defaults.\n"
    );
    assert_mentions(
        &warnings(json!([config, script]), json!([config])),
        &["without defaults.nodeadmExtraOptions[1] (a shell script). "],
    );
    assert_mentions(&warnings(json!(UNKNOWN), json!([other])), &["without defaults.nodeadmExtraOptions. "]);
    for own in [json!([other, script]), json!([]), json!(UNKNOWN), json!([UNKNOWN])] {
        assert_eq!(warnings(json!([script]), own), "");
    }
}
