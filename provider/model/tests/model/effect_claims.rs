//! What the table of effects tells users, held against what the diff does.

use eksnodes_model::change::Changes;
use eksnodes_model::eks::Minor;
use eksnodes_model::inputs::Disruption::{self, InPlace, Replace, Roll};
use eksnodes_model::plan::Launch;
use eksnodes_model::resolve::effects::Setting;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Retained, State, TemplateInUse};
use serde_json::{Value as Json, json};

use crate::fixtures::{custom_image, desired, facts, parse};

/// `base` with the keys of `more`. A `null` there removes the key.
fn with(base: &Json, more: Json) -> Json {
    let mut merged = base.as_object().unwrap().clone();
    merged.extend(more.as_object().unwrap().clone());
    merged.retain(|_, value| !value.is_null());
    merged.into()
}

fn plain() -> Json {
    json!({"version": "1.32", "instanceTypes": ["t3.medium"]})
}

fn templated() -> Json {
    with(&plain(), json!({"launchTemplatePolicy": "Always"}))
}

/// The state of a group that was created from `inputs`.
fn created(inputs: &Json) -> State {
    let (draft, facts) = (parse(inputs).0, facts());
    let resolver = Resolver { draft: &draft, facts: &facts, prior: Prior::New };
    let template = match desired(inputs, &facts).launch {
        Launch::Built(built) => {
            Some(TemplateInUse { built: true, digest: Some(built.stamp.digest), ..TemplateInUse::default() })
        }
        _ => None,
    };
    let retained = Retained {
        cluster: "demo".into(),
        name: "workers-1".into(),
        subnets: resolver.subnets().unwrap(),
        instance_types: draft.get("instanceTypes").unwrap().unwrap(),
        type_in_template: resolver.type_in_template().unwrap(),
        image: resolver.image().unwrap(),
        version: Some(Minor(32)),
        template,
        ..Retained::default()
    };
    State { retained, ..State::default() }
}

/// The table says `claim` of `input`, and each edit of a group has the effect beside it.
#[track_caller]
fn assert_claim(input: &str, claim: &str, cases: &[(&Json, Json, Disruption)]) {
    let said = Setting::decided_by(input).unwrap().on_change();
    assert!(said.contains(claim), "the table says of {input}: {said}");
    for (group, edit, effect) in cases {
        let (old, state) = (parse(group).0, created(group));
        assert_eq!(Changes::between(&old, &old, &state, &facts()).list, [], "{group}");
        let changes = Changes::between(&old, &parse(&with(group, edit.clone())).0, &state, &facts());
        assert_eq!(changes.disruption(), *effect, "{edit} on {group}: {changes:?}");
    }
}

fn own_user_data(command: &str) -> Json {
    json!({"operatingSystem": "AL2", "userData": format!("#!/bin/bash\n/etc/eks/bootstrap.sh demo\n{command}")})
}

#[test]
fn only_a_change_between_two_custom_images_is_a_roll() {
    let image = custom_image("AL2");
    let (custom, pinned) = (with(&plain(), image.clone()), with(&plain(), own_user_data("true")));
    assert_claim(
        "amiId",
        "Setting or removing it replaces the group",
        &[
            (&plain(), image.clone(), Replace),
            (&templated(), image.clone(), Replace),
            (&pinned, image, Replace),
            (&custom, json!({"amiId": null, "__image": null}), Replace),
        ],
    );
    assert_claim("amiId", "one image to another rolls", &[(&custom, json!({"amiId": "ami-other"}), Roll)]);
    assert_claim(
        "operatingSystem",
        "If `amiId` is set, changing `operatingSystem` rolls",
        &[(&custom, json!({"operatingSystem": "AL2023"}), Roll)],
    );
}

#[test]
fn user_data_replaces_a_group_whose_template_does_not_name_the_image() {
    let al2 = with(&templated(), json!({"operatingSystem": "AL2"}));
    assert_claim(
        "userData",
        "replaces the group, unless its launch template already names the image",
        &[
            (&al2, own_user_data("true"), Replace),
            (&with(&plain(), custom_image("AL2")), own_user_data("true"), Roll),
        ],
    );
    let pinned = with(&plain(), own_user_data("true"));
    assert_claim(
        "userData",
        "Any other change rolls",
        &[(&pinned, own_user_data("date"), Roll), (&pinned, json!({"userData": null}), Roll)],
    );
}

#[test]
fn so_does_any_other_input_that_first_pins_the_image() {
    let edits =
        json!({"kubeletExtraArgs": "--v=2", "bootstrapExtraArgs": "--use-max-pods false", "maxPods": 20});
    for (input, value) in edits.as_object().unwrap() {
        let edit = || json!({input: value});
        let on = |os: &str| with(&templated(), json!({"operatingSystem": os}));
        let pinned = with(&on("AL2"), json!({"maxPods": 30}));
        assert_claim(
            input,
            "On AL2 and Windows, setting it replaces the group unless",
            &[(&on("AL2"), edit(), Replace), (&on("Windows"), edit(), Replace), (&pinned, edit(), Roll)],
        );
    }
    assert_claim(
        "maxPods",
        "rolls the nodes, or replaces a group that has no launch template",
        &[(&templated(), json!({"maxPods": 20}), Roll), (&plain(), json!({"maxPods": 20}), Replace)],
    );
}

#[test]
fn the_kubelet_input_leaves_the_image_to_eks_everywhere_but_on_windows() {
    let on = |os: &str| with(&templated(), json!({"operatingSystem": os}));
    let edit = || json!({"kubelet": {"kubeReserved": {"memory": "1Gi"}}});
    assert_claim(
        "kubelet",
        "On Windows, setting it replaces the group unless",
        &[
            (&on("AL2023"), edit(), Roll),
            (&on("AL2"), edit(), Roll),
            (&on("Bottlerocket"), edit(), Roll),
            (&on("Windows"), edit(), Replace),
        ],
    );
}

#[test]
fn a_new_instance_type_is_a_roll_only_where_the_template_holds_it() {
    let types = |names: &[&str]| json!({"instanceTypes": names});
    let several = with(&templated(), types(&["t3.medium", "m5.large"]));
    assert_claim(
        "instanceTypes",
        "if the launch template holds the type and the AMI type stays",
        &[
            (&templated(), types(&["m5.large"]), Roll),
            (&templated(), types(&["m7g.large"]), Replace),
            (&templated(), types(&["t3.medium", "m5.large"]), Replace),
            (&several, types(&["m5.large"]), Replace),
            (&plain(), types(&["m5.large"]), Replace),
        ],
    );

    // Other tools leave a single type on a group that has a template.
    let mut imported = created(&templated());
    imported.retained.type_in_template = false;
    let [old, new] = [templated(), with(&templated(), types(&["m5.large"]))].map(|inputs| parse(&inputs).0);
    assert_eq!(Changes::between(&old, &new, &imported, &facts()).disruption(), Replace);
}

#[test]
fn a_taint_rolls_only_nodes_that_join_by_our_user_data() {
    let edit = || json!({"taints": [{"key": "a", "effect": "NO_SCHEDULE"}]});
    assert_claim(
        "taints",
        "when a built template names the image and `userData` is unset",
        &[
            (&templated(), edit(), InPlace),
            (&with(&plain(), custom_image("AL2")), edit(), Roll),
            (&with(&plain(), own_user_data("true")), edit(), InPlace),
        ],
    );
}
