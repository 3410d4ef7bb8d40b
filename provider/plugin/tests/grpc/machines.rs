//! Processors, enclaves, monitoring and warm pools.

use serde_json::json;

use crate::harness::{Op, Stack, with};

#[test]
fn each_setting_reaches_the_nodes_and_its_removal_is_one_roll() {
    let plain = json!({"instanceTypes": ["m5.2xlarge"]});
    let settings =
        json!({"detailedMonitoring": true, "enableEnclaves": true, "cpuOptions": {"threadsPerCore": 1}});
    let mut stack = Stack::deployed(&with(&plain, settings.clone()));
    let seen = |stack: &Stack| {
        let node = stack.node();
        (node.detailed_monitoring, node.enclaves, node.capacity["cpu"], stack.group().rolls)
    };
    assert_eq!(seen(&stack), (true, true, 4000, 0));
    stack.assert_settled(&with(&plain, settings));

    assert_eq!(stack.deploy(&plain).op, Op::Update);
    assert_eq!(seen(&stack), (false, false, 8000, 1));
}

#[test]
fn switches_that_are_off_need_no_template() {
    let off = json!({"detailedMonitoring": false, "enableEnclaves": false, "enableEfaSupport": false, "cpuOptions": {}});
    assert_eq!(Stack::deployed(&off).aws.launch_templates(), []);
}

#[test]
fn what_an_instance_type_cannot_do_fails_the_preview() {
    let mut stack = Stack::new();
    let cpu = |types, options| json!({"instanceTypes": types, "cpuOptions": options});
    for (inputs, message) in [
        (
            json!({"enableEnclaves": true, "instanceTypes": ["m5.xlarge", "m5.large"]}),
            "enableEnclaves: m5.large cannot run",
        ),
        (
            cpu(json!(["m5.xlarge"]), json!({"coreCount": 3})),
            "cpuOptions.coreCount: is 3, which m5.xlarge does not offer. Use 1 or 2.",
        ),
        (cpu(json!(["m7g.large"]), json!({"threadsPerCore": 2})), "cpuOptions.threadsPerCore: is 2"),
        (
            cpu(json!(["m5.xlarge", "m5.large"]), json!({"threadsPerCore": 1})),
            "cpuOptions.coreCount: is not set",
        ),
        (
            json!({"enableEnclaves": true, "instanceTypes": ["m5.xlarge"], "warmPoolConfig": {"enabled": true, "poolState": "HIBERNATED"}}),
            "with enclaves cannot hibernate",
        ),
    ] {
        stack.assert_refused(&inputs, &[message]);
    }
}

#[test]
fn a_warm_pool_goes_through_eks_and_is_switched_off_when_removed() {
    let pool = json!({"warmPoolConfig": {"enabled": true, "minSize": 2, "poolState": "STOPPED"}});
    let mut stack = Stack::new();
    stack.deploy(&pool);
    assert_eq!(stack.request("CreateNodegroup")["warmPoolConfig"]["minSize"], 2);

    stack.aws.clear_journal();
    stack.deploy(&json!({}));
    assert_eq!(stack.written(), ["UpdateNodegroupConfig"]);
    assert_eq!(stack.request("UpdateNodegroupConfig")["warmPoolConfig"], json!({"enabled": false}));

    for setting in [json!({"poolState": "HIBERNATED"}), json!({"reuseOnScaleIn": true})] {
        let pool = with(&pool["warmPoolConfig"], setting);
        let inputs = json!({"operatingSystem": "Bottlerocket", "warmPoolConfig": pool});
        stack.assert_refused(&inputs, &["warmPoolConfig.", "Bottlerocket"]);
    }
}
