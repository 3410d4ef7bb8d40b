//! The plugin against moto, an AWS emulator that shares no assumptions with our simulator.
//!
//! moto cannot roll a node group, so this stops at a config update. Nor can it untag one, so the
//! plugin warns here that its pending mark stays.

use eksnodes_sim::seed::{CLUSTER, REGION};
use serde_json::{Value, json};

use crate::harness::{Run, Sandbox, Stack, toolchain};

struct Moto {
    endpoint: String,
    _server: Run,
    _sandbox: Sandbox,
}

impl Moto {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let mut server = Run::start(
            sandbox
                .command(toolchain::built("python/bin/python"))
                .arg(toolchain::source("provider/plugin/tests/cli/moto_server.py"))
                .arg(CLUSTER)
                .env("AWS_DEFAULT_REGION", REGION),
        );
        let endpoint = server.wait_for_output("\n").trim().strip_prefix("listening on ").unwrap().to_owned();
        Self { endpoint, _server: server, _sandbox: sandbox }
    }

    /// The answer to a GET of `path` under the cluster's node groups.
    fn node_groups(&self, path: &str) -> Value {
        let url = format!("{}/clusters/{CLUSTER}/node-groups{path}", self.endpoint);
        let request = agent().get(url).header("Authorization", authorization("eks"));
        request.call().unwrap().body_mut().read_json().unwrap()
    }

    /// The XML answer to an EC2 call.
    fn ec2(&self, parameters: &[(&str, &str)]) -> String {
        let request = agent().post(&self.endpoint).header("Authorization", authorization("ec2"));
        let form = [("Version", "2016-11-15")].into_iter().chain(parameters.iter().copied());
        request.send_form(form).unwrap().body_mut().read_to_string().unwrap()
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}

/// moto reads the service and region from this header, and checks no signature.
fn authorization(service: &str) -> String {
    format!("AWS4-HMAC-SHA256 Credential=test/20250101/{REGION}/{service}/aws4_request, Signature=none")
}

#[test]
fn creates_updates_refreshes_and_deletes() {
    let moto = Moto::start();
    let stack = Stack::of_python(include_str!("programs/scaled_group.py"), &moto.endpoint);

    // moto answers the calls that it lacks with a server error, which would be retried for minutes.
    stack.set_config("eksnodes:maxRetries", "0");
    // It also makes up a public name for the cluster's endpoint, which no test may look up.
    stack.set_config("eksnodes:drain", r#"{"mode": "Off"}"#);
    stack.set_config("desiredSize", "2");
    stack.set_config("team", "red");
    stack.up();
    let created = &moto.node_groups("/workers")["nodegroup"];
    assert_eq!(created["instanceTypes"], json!(["m6i.large", "m5.large"]));
    assert_eq!(created["scalingConfig"], json!({"minSize": 1, "maxSize": 5, "desiredSize": 2}));
    assert_eq!(created["labels"], json!({"team": "red"}));
    let template_id = created["launchTemplate"]["id"].as_str().unwrap();
    let template =
        moto.ec2(&[("Action", "DescribeLaunchTemplateVersions"), ("LaunchTemplateId", template_id)]);
    assert!(template.contains("<volumeSize>80</volumeSize>"), "{template}");
    assert!(template.contains("<httpTokens>required</httpTokens>"), "{template}");

    stack.set_config("desiredSize", "4");
    stack.set_config("team", "blue");
    stack.up();
    let updated = &moto.node_groups("/workers")["nodegroup"];
    assert_eq!(updated["nodegroupArn"], created["nodegroupArn"]);
    assert_eq!(updated["scalingConfig"]["desiredSize"], 4);
    assert_eq!(updated["labels"], json!({"team": "blue"}));

    stack.refresh();
    assert_eq!(stack.node_groups()[0]["outputs"]["arn"], created["nodegroupArn"]);
    stack.assert_empty_preview();

    stack.destroy();
    assert_eq!(moto.node_groups("")["nodegroups"], json!([]));
    let templates = moto.ec2(&[("Action", "DescribeLaunchTemplates")]);
    assert!(!templates.contains(template_id), "{templates}");
}
