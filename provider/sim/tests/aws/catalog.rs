//! Images, instance types and the network, as EC2 and SSM describe them.

use eksnodes_sim::seed;
use serde_json::{Value, json};

use crate::client::Aws;

fn parameter(aws: &Aws, path: &str) -> Result<String, String> {
    let reply = aws.ssm("GetParameter", json!({ "Name": format!("/aws/service/{path}") }));
    if reply.status != 200 {
        return Err(reply.code);
    }
    Ok(reply.json()["Parameter"]["Value"].as_str().unwrap().to_owned())
}

#[test]
fn parameters_lead_to_images_with_awss_names() {
    let aws = Aws::start();
    for (path, name) in [
        (
            "eks/optimized-ami/1.31/amazon-linux-2023/arm64/nvidia/recommended",
            "amazon-eks-node-al2023-arm64-nvidia-1.31-v20250920",
        ),
        ("eks/optimized-ami/1.31/amazon-linux-2-gpu/recommended", "amazon-eks-gpu-node-1.31-v20250920"),
        (
            "eks/optimized-ami/1.29/amazon-linux-2/amazon-eks-node-1.29-v20250103",
            "amazon-eks-node-1.29-v20250103",
        ),
        (
            "bottlerocket/aws-k8s-1.33-nvidia-fips/arm64/latest",
            "bottlerocket-aws-k8s-1.33-nvidia-fips-aarch64-v1.54.0-5043decc",
        ),
        ("bottlerocket/aws-k8s-1.30/x86_64/1.28.0", "bottlerocket-aws-k8s-1.30-x86_64-v1.28.0-0ab4fab4"),
        (
            "ami-windows-latest/Windows_Server-2025-English-Full-EKS_Optimized-1.35",
            "Windows_Server-2025-English-Full-EKS_Optimized-1.35-2025.09.13",
        ),
    ] {
        let id = parameter(&aws, &format!("{path}/image_id")).unwrap();
        assert_eq!(aws.ec2("DescribeImages", json!({ "ImageId": [id] })).all("name"), [name]);
    }
}

#[test]
fn each_family_announces_its_release_in_its_own_way() {
    let aws = Aws::start();
    let al2023 = "eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/release_version";
    assert_eq!(parameter(&aws, al2023).unwrap(), "1.31.9-20250920");
    aws.publish_release("AL2023_x86_64_STANDARD", "1.31", "1.31.3-20250103").unwrap();
    assert_eq!(parameter(&aws, al2023).unwrap(), "1.31.3-20250103");

    assert_eq!(
        parameter(&aws, "bottlerocket/aws-k8s-1.31/x86_64/latest/image_version").unwrap(),
        "1.54.0-5043decc"
    );

    let windows = "ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.31";
    let summary: Value = serde_json::from_str(&parameter(&aws, windows).unwrap()).unwrap();
    assert_eq!(summary["release_version"], "1.31-2025.09.13");

    for absent in [&format!("{windows}/release_version"), "eks/optimized-ami/1.33/amazon-linux-2/recommended"]
    {
        assert_eq!(parameter(&aws, absent).unwrap_err(), "ParameterNotFound");
    }
    assert_eq!(
        aws.ssm("GetParameters", json!({ "Names": ["/x"] })).json()["InvalidParameters"],
        json!(["/x"])
    );
}

#[test]
fn an_unknown_name_fails_the_call_where_a_filter_only_finds_less() {
    let aws = Aws::start();
    let names = ["g5g.xlarge", "m5.enormous"];
    assert_eq!(
        aws.ec2("DescribeInstanceTypes", json!({ "InstanceType": names })).code,
        "InvalidInstanceType"
    );

    let reply =
        aws.ec2("DescribeInstanceTypes", json!({ "Filter": [{ "Name": "instance-type", "Value": names }] }));
    assert_eq!(
        [reply.all("supportedArchitectures"), reply.all("manufacturer")],
        [["<item>arm64</item>"], ["NVIDIA"]]
    );

    for (action, field, id, code) in [
        ("DescribeImages", "ImageId", "ami-00000000", "InvalidAMIID.NotFound"),
        ("DescribeSubnets", "SubnetId", "subnet-00000000", "InvalidSubnetID.NotFound"),
        ("DescribeVpcs", "VpcId", "vpc-00000000", "InvalidVpcID.NotFound"),
        ("DescribeSecurityGroups", "GroupId", "sg-00000000", "InvalidGroup.NotFound"),
    ] {
        aws.ec2(action, json!({})).ok();
        assert_eq!(aws.ec2(action, json!({ field: [id] })).code, code);
    }
}

#[test]
fn not_every_zone_offers_every_type() {
    let filter = json!([{ "Name": "instance-type", "Value": ["p5.48xlarge"] }]);
    let params = json!({ "LocationType": "availability-zone", "Filter": filter });
    assert_eq!(Aws::start().ec2("DescribeInstanceTypeOfferings", params).all("location"), seed::ZONES[..2]);
}
