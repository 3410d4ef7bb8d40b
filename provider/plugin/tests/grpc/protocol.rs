//! The protocol's corners: start-up, unknowns, previews, names, timeouts and partial state.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use eksnodes_rpc::pb::check_request::AutonamingOptions;
use eksnodes_rpc::pb::check_request::autonaming_options::Mode;
use eksnodes_rpc::pb::resource_provider_client::ResourceProviderClient;
use eksnodes_rpc::pb::{self};
use eksnodes_sim::{Operation, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Plugin, Stack, UNKNOWN, assert_mentions, required, secret, with};

#[test]
fn it_introduces_itself_without_configuration_or_credentials() {
    let plugin = Plugin::start_with([]);
    let abilities =
        plugin.call(async |client| client.handshake(pb::ProviderHandshakeRequest::default()).await).unwrap();
    assert!(abilities.accept_secrets && abilities.supports_autonaming_configuration);
    let version = plugin.call(async |client| client.get_plugin_info(()).await).unwrap().version;
    let schema =
        plugin.call(async |client| client.get_schema(pb::GetSchemaRequest::default()).await).unwrap().schema;
    assert_eq!(serde_json::from_str::<Json>(&schema).unwrap()["version"], version);
}

#[tokio::test]
async fn started_without_an_engine_it_waits_for_one_to_attach() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pulumi-resource-eksnodes"));
    let mut process = command.env_clear().stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut client = ResourceProviderClient::connect(format!("http://127.0.0.1:{port}")).await.unwrap();
    let attached = client.attach(pb::PluginAttach { address: format!("127.0.0.1:{port}") }).await;
    let refused = client.attach(pb::PluginAttach { address: "not an address".into() }).await;
    process.kill().unwrap();
    process.wait().unwrap();
    assert!(attached.is_ok() && refused.is_err());
}

#[test]
fn a_cluster_name_and_a_role_are_enough_and_may_still_be_unknown() {
    let mut stack = Stack::new();
    let unknown = json!({"clusterName": UNKNOWN, "nodeRoleArn": secret(UNKNOWN), "subnetIds": [UNKNOWN], "labels": {"a": UNKNOWN}});
    let outputs = stack.preview(&unknown).succeeded().outputs;
    assert_eq!([&outputs["clusterName"], &outputs["arn"], &outputs["labels"]["a"]], [UNKNOWN; 3]);
    assert_eq!(outputs["amiType"], "AL2023_x86_64_STANDARD");

    stack.deploy(&json!({"subnetIds": seed::SUBNETS}));
    let group = stack.group();
    assert_eq!(stack.resource.as_ref().unwrap().id, format!("demo:{}", group.name));
    assert_eq!([stack.output("arn"), stack.output("autoScalingGroupName")], [&group.arn, &group.asg.name]);
    assert_eq!([stack.output("version"), stack.output("status")], ["1.33", "ACTIVE"]);
}

#[test]
fn a_cluster_that_does_not_exist_yet_passes_the_preview_but_no_further() {
    let (mut stack, inputs) = (Stack::new(), json!({"clusterName": "later", "enableIMDSv2": true}));
    assert_mentions(&stack.preview(&inputs).succeeded().warnings, &["no cluster named later"]);
    stack.up(&inputs).failed_with(&["clusterName: there is no cluster named later"]);
    assert!(stack.written().is_empty());
}

#[test]
fn check_gives_back_the_users_own_inputs_with_no_default_added() {
    let mut stack = Stack::new();
    let inputs = with(&required(), json!({"capacityType": "spot", "nodeGroupName": "fixed", "labels": {}}));
    stack
        .run(|stack, _| stack.check(&json!({}), &inputs).map(|checked| assert_eq!(checked, inputs)))
        .succeeded();
}

#[test]
fn every_problem_is_reported_at_once() {
    let inputs = json!({
        "diskSzie": 1, "version": 1.3, "instanceTypes": ["m5.huge"], "scalingConfig": {"minSize": 3, "maxSize": 2},
        "taints": [{"key": "a", "effect": "NoSchedul"}], "nodeRoleArn": "nodes",
    });
    let error = Stack::new().preview(&inputs).error.unwrap();
    assert_eq!(error.lines().count(), 6, "{error}");
}

#[test]
fn the_preview_of_an_update_keeps_known_what_will_not_change() {
    let inputs = json!({"enableIMDSv2": true});
    let mut stack = Stack::deployed(&inputs);
    let outputs = stack.preview(&with(&inputs, json!({"diskSize": UNKNOWN}))).succeeded().outputs;
    assert_eq!(outputs["launchTemplateVersion"], UNKNOWN);
    for name in ["arn", "nodeGroupName", "autoScalingGroupName", "launchTemplateId", "version", "imageId"] {
        assert_eq!(&outputs[name], stack.output(name), "{name}");
    }
}

#[test]
fn a_generated_name_is_kept_and_never_compared() {
    let mut stack = Stack::deployed(&json!({}));
    let name = stack.group().name;
    assert!(name.starts_with("workers-") && name.len() == 16, "{name}");
    for same in [json!({"nodeGroupName": name}), json!({}), json!({"nodeGroupNamePrefix": "work"})] {
        stack.assert_settled(&same);
    }
    let renamed = json!({"nodeGroupNamePrefix": "batch-"});
    assert_mentions(&stack.preview(&renamed).warnings, &["nodeGroupNamePrefix changes from work to batch-"]);
    assert_eq!(stack.deploy(&renamed).op, Op::Replace);
    assert!(stack.group().name.starts_with("batch-"));
}

#[test]
fn the_stacks_autonaming_is_obeyed() {
    let stack_with = |mode: Mode, proposed: &str| {
        let mut stack = Stack::new();
        stack.autonaming = Some(AutonamingOptions { mode: mode.into(), proposed_name: proposed.into() });
        stack
    };
    for (mode, proposed, expected) in
        [(Mode::Propose, "app.workers", "app-workers"), (Mode::Enforce, "exact", "exact")]
    {
        let mut stack = stack_with(mode, proposed);
        stack.deploy(&json!({}));
        assert_eq!(stack.group().name, expected);
        stack.assert_refused(
            &json!({"capacityType": "SPOT"}),
            &["delete the group before its replacement exists"],
        );
    }
    stack_with(Mode::Enforce, "app.workers").assert_refused(&json!({}), &["enforces \"app.workers\""]);
    stack_with(Mode::Disable, "").assert_refused(&json!({}), &["nodeGroupName: is not set"]);
}

#[test]
fn a_create_that_times_out_leaves_state_and_the_next_run_finishes_it() {
    let (mut stack, inputs) = (Stack::new(), json!({"enableIMDSv2": true}));
    stack.aws.hold(Operation::Create);
    stack.timeout = 8.0;
    stack.up(&inputs).failed_with(&["timed out after 8s", "customTimeouts"]);
    assert_eq!(stack.output("status"), "CREATING");
    stack.refresh().succeeded();
    assert!(stack.resource.as_ref().unwrap().has_init_errors, "a refresh must not clear the failure");

    stack.aws.release();
    stack.timeout = 0.0;
    assert_eq!(stack.deploy(&inputs).op, Op::Update);
    assert_eq!((stack.aws.calls("CreateNodegroup").len(), stack.output("status")), (1, &json!("ACTIVE")));
    stack.assert_settled(&inputs);
}

#[test]
fn cancel_ends_a_wait_with_state_and_does_not_outlast_the_run() {
    let mut stack = Stack::new();
    stack.aws.hold(Operation::Create);
    let plugin = stack.plugin.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            plugin.await_message("waiting for the nodes to join");
            plugin.cancel();
        });
        stack.up(&json!({})).failed_with(&["cancelled while waiting for the nodes to join"]);
    });
    stack.aws.release();
    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty());
}

#[test]
fn a_group_that_failed_to_create_is_in_the_state_and_is_replaced() {
    let (mut stack, inputs) = (Stack::new(), json!({"nodeGroupName": "fixed", "maxDisruption": "InPlace"}));
    stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
    stack.up(&inputs).failed_with(&[
        "node group demo:fixed: it is CREATE_FAILED",
        "NodeCreationFailure",
        "boot log",
    ]);
    assert_eq!(stack.deploy(&inputs).op, Op::DeleteAndReplace);
    assert_eq!(stack.output("status"), "ACTIVE");
}

#[test]
fn an_existing_group_can_be_read_by_its_id_alone() {
    let mut stack = Stack::new();
    let group = json!({
        "clusterName": "demo", "nodegroupName": "old", "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS,
        "diskSize": 60, "labels": {"a": "b"}, "instanceTypes": ["m5.large"],
    });
    stack.aws.call(Service::Eks, "CreateNodegroup", group).unwrap();
    stack.aws.settle();
    stack.import("demo:old").succeeded();
    let inputs = stack.resource.as_ref().unwrap().inputs.clone();
    assert_eq!(
        [&inputs["diskSize"], &inputs["version"], &inputs["nodeGroupName"]],
        [&json!(60), &Json::Null, &Json::Null]
    );
    stack.assert_settled(&inputs);

    stack.import("demo:absent").succeeded();
    assert!(stack.resource.is_none());
    stack.import("old").failed_with(&["CLUSTER:GROUP"]);
}
