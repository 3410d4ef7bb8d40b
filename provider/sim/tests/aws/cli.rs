//! The `eksnodes-sim` program.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::Aws;

fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eksnodes-sim"));
    command.env_remove("AWS_ENDPOINT_URL");
    command
}

fn output(endpoint: &str, arguments: &[&str]) -> String {
    String::from_utf8(program().args(arguments).env("AWS_ENDPOINT_URL", endpoint).output().unwrap().stdout)
        .unwrap()
}

#[test]
fn serve_prints_its_endpoint_first() {
    let mut server = program().arg("serve").stdout(Stdio::piped()).spawn().unwrap();
    let endpoint = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (nodes, env) = (output(&endpoint, &["nodes"]), output(&endpoint, &["env"]));
    server.kill().unwrap();
    server.wait().unwrap();

    assert_eq!(nodes, "No nodes.\n");
    assert!(env.contains(&format!("export AWS_ENDPOINT_URL='{endpoint}'\n")), "{env}");
}

#[test]
fn nodes_and_calls_are_listed() {
    let aws = Aws::with_group(json!({ "diskSize": 80 }), Value::Null);
    aws.get("/clusters/demo").ok();
    assert!(output(aws.endpoint(), &["nodes"]).contains("/dev/xvda 80 GiB gp3"));
    assert_eq!(
        output(aws.endpoint(), &["journal", "--writes"]),
        "#  CALL                 SUBJECT  OUTCOME\n1  eks:CreateNodegroup  workers  ok\n"
    );
    let calls: Value = serde_json::from_str(&output(aws.endpoint(), &["journal", "--json"])).unwrap();
    assert_eq!(calls[0]["params"]["diskSize"], 80);
}
