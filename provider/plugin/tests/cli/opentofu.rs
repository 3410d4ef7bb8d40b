//! A group that OpenTofu and terraform-provider-aws made. They are also a second client of the
//! simulator, written by people who have only ever seen the real AWS.

use eksnodes_sim::{Options, Simulator, Status, seed};
use serde_json::{Value, json};

use crate::harness::{OpenTofu, Stack, disk_sizes};

/// What terraform-aws-eks makes of a group named `workers` with a disk, a label and a tag.
fn module_resources() -> Value {
    let tags = json!({"Name": "workers", "team": "platform"});
    let tagged = ["instance", "volume", "network-interface"];
    json!({
        "aws_launch_template": {"workers": {
            "name_prefix": "workers-",
            "description": "Custom launch template for workers EKS managed node group",
            "update_default_version": true,
            "vpc_security_group_ids": [seed::SECURITY_GROUPS[0]],
            "block_device_mappings": {
                "device_name": "/dev/xvda",
                "ebs": {"volume_size": 80, "volume_type": "gp3", "encrypted": true},
            },
            "metadata_options": {
                "http_endpoint": "enabled",
                "http_tokens": "required",
                "http_put_response_hop_limit": 1,
            },
            "tag_specifications": tagged.map(|kind| json!({"resource_type": kind, "tags": tags})),
            "tags": {"team": "platform"},
        }},
        "aws_eks_node_group": {"workers": {
            "cluster_name": seed::CLUSTER,
            "node_group_name_prefix": "workers-",
            "node_role_arn": seed::NODE_ROLE,
            "subnet_ids": seed::SUBNETS,
            "ami_type": "AL2023_x86_64_STANDARD",
            "instance_types": ["m6i.large"],
            "launch_template": {
                "id": "${aws_launch_template.workers.id}",
                "version": "${aws_launch_template.workers.default_version}",
            },
            "scaling_config": {"min_size": 1, "max_size": 3, "desired_size": 1},
            "update_config": {"max_unavailable_percentage": 33},
            "labels": {"workload": "general"},
            "tags": tags,
        }},
    })
}

#[test]
#[ignore = "`make test-opentofu` installs what it needs, and runs it"]
fn makes_a_group_plans_nothing_and_hands_it_over() {
    let aws = Simulator::start(Options::default()).unwrap();
    let tofu = OpenTofu::of(module_resources(), aws.endpoint());

    tofu.apply();
    let [group] = &aws.node_groups()[..] else { panic!("not one group: {:#?}", aws.node_groups()) };
    assert_eq!((group.status, disk_sizes(group)), (Status::Active, vec![80]));
    assert_eq!(group.nodes[0].security_groups, [seed::SECURITY_GROUPS[0]]);
    tofu.assert_empty_plan();
    let refused: Vec<_> = aws.journal().into_iter().filter(|call| call.error_code().is_some()).collect();
    assert_eq!(refused, []);

    tofu.run(&["state", "rm", "aws_eks_node_group.workers", "aws_launch_template.workers"]);
    aws.clear_journal();
    let (stack, id) = (Stack::of_yaml("", aws.endpoint()), format!("{}:{}", group.cluster, group.name));
    stack.run(&["import", "--yes", "--out", "printed", "eksnodes:index:ManagedNodeGroup", "workers", &id]);
    let code = stack.read_file("printed");
    stack.write_yaml(&code);
    stack.run(&["up", "--yes", "--expect-no-changes"]);
    assert_eq!(aws.writes(), []);

    stack.write_yaml(&code.replace("diskSize: 80", "diskSize: 100"));
    stack.up().printed("rolls 1 node because diskSize changes from 80 to 100");
    let versions = aws.launch_templates().remove(0).versions;
    let mut resized = versions[&1].data.clone();
    resized["BlockDeviceMapping"][0]["Ebs"]["VolumeSize"] = 100.into();
    assert_eq!((&versions[&2].data, disk_sizes(&aws.node_groups()[0])), (&resized, vec![100]));
}
