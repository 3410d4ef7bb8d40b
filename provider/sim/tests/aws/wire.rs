//! Routing by signature, and requests that no SDK would send.

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::{Value, json};

use crate::client::{Aws, GROUP, IPE, NOT_FOUND};

#[test]
fn another_region_or_account_sees_nothing() {
    for (region, key) in [("eu-west-1", seed::ACCESS_KEY), (seed::REGION, seed::OTHER_ACCOUNT_ACCESS_KEY)] {
        let mut aws = Aws::with_group(json!({}), json!({ "KeyName": "ops" }));
        (aws.region, aws.access_key) = (region, key.to_owned());
        assert_eq!(aws.get(GROUP).code, NOT_FOUND);
        assert!(aws.ec2("DescribeLaunchTemplates", json!({})).ok().all("item").is_empty());
    }
}

#[test]
fn an_assumed_role_acts_in_its_account_under_a_key_of_its_own() {
    let mut aws = Aws::start();
    let assume =
        |role: &str| aws.query("sts", "AssumeRole", json!({ "RoleArn": role, "RoleSessionName": "ci" }));
    assert_eq!(assume(seed::UNTRUSTED_ROLE).code, "AccessDenied");
    aws.access_key = assume("arn:aws:iam::999999999999:role/deploy").all("AccessKeyId").concat();

    let identity = aws.query("sts", "GetCallerIdentity", json!({}));
    assert_eq!(identity.all("Arn"), ["arn:aws:sts::999999999999:assumed-role/deploy/ci"]);
    assert_eq!(aws.get("/clusters/demo").code, NOT_FOUND);
    assert_eq!(aws.calls("DescribeCluster")[0].access_key, aws.access_key);
}

#[test]
fn node_groups_come_in_pages() {
    let aws = Aws::start();
    for name in ["a", "b", "c"] {
        aws.create(json!({ "nodegroupName": name }), Value::Null).ok();
    }
    let first = aws.get("/clusters/demo/node-groups?maxResults=2").json();
    assert_eq!(first["nodegroups"], json!(["a", "b"]));
    let next = format!("/clusters/demo/node-groups?nextToken={}", first["nextToken"].as_str().unwrap());
    assert_eq!(aws.get(&next).json(), json!({ "nodegroups": ["c"] }));
}

#[test]
fn malformed_requests_get_errors() {
    const VALUE: &str = "InvalidParameterValue";
    let aws = Aws::start();
    let deep = format!("Action=DescribeVpcs&{}=1", "a.".repeat(10_000));
    let rows = [
        ("eks", "/clusters/demo/node-groups", "[", IPE),
        ("eks", "/clusters/demo/node-groups", &"[".repeat(10_000), IPE),
        ("eks", "/clusters/demo/node-groups", r#"{"nodegroupName": 1e999}"#, IPE),
        ("eks", "/clusters/demo/addons", "{}", "UnknownOperationException"),
        ("s3", "/", "", "UnknownOperationException"),
        ("ec2", "/", "", VALUE),
        ("ec2", "/", &deep, VALUE),
        ("ec2", "/", "Action=RunInstances", "InvalidAction"),
        ("ec2", "/", "Action=DescribeVpcs&NextToken=x", VALUE),
        ("ec2", "/", "Action=DescribeVpcs&MaxResults=-1", VALUE),
        ("ec2", "/", "Action=DescribeVpcs&Filter.1.Name=colour", VALUE),
        ("ssm", "/", "{}", "UnknownOperationException"),
    ];
    for (service, path, body, code) in rows {
        assert_eq!(
            aws.send(service, "POST", path, "", body.to_owned()).code,
            code,
            "{service} {path} {body:.60}"
        );
    }
}

#[tokio::test]
async fn it_starts_and_stops_inside_a_runtime() {
    let simulator = Simulator::start(Options::default()).unwrap();
    assert!(simulator.endpoint().starts_with("http://127.0.0.1:"));
}
