//! Which of a stack's settings for pulumi-aws earn a warning.

use eksnodes_model::config::{AwsSettings, Config};
use serde_json::{Value as Json, json};

const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";

fn warning(stack: &Json, ours: &Json, variables: &Json) -> Option<String> {
    let config = Config::parse(ours.as_object().unwrap()).0;
    let variable = |name: &str| variables[name].as_str().map(String::from);
    AwsSettings::of_stack(&stack.to_string()).warning(&config, "us-west-2", variable)
}

#[test]
fn a_setting_is_named_without_its_value_until_ours_agrees() {
    let (none, role) = (json!({}), json!({"roleArn": ROLE}));
    for (key, value, ours, variables) in [
        ("aws:profile", "prod".into(), json!({"profile": "prod"}), json!({})),
        ("aws:profile", "prod".into(), json!({}), json!({"AWS_PROFILE": "prod"})),
        ("aws:accessKey", "AKIA".into(), json!({}), json!({"AWS_ACCESS_KEY_ID": "AKIA"})),
        ("aws:assumeRole", role.to_string(), json!({"assumeRole": role}), json!({})),
        (
            "aws:assumeRoles",
            json!([{"roleArn": "first"}, role]).to_string(),
            json!({"assumeRole": role}),
            json!({}),
        ),
        ("aws:assumeRoleWithWebIdentity", role.to_string(), json!({}), json!({"AWS_ROLE_ARN": ROLE})),
        (
            "aws:endpoints",
            json!([{"eks": "http://a"}]).to_string(),
            json!({"endpointUrl": "http://a"}),
            json!({}),
        ),
    ] {
        let stack = json!({key: value});
        let said = warning(&stack, &none, &none).unwrap();
        assert!(said.contains(&format!("sets {key}, ")) && !said.contains(&value), "{said}");
        assert_eq!(warning(&stack, &ours, &variables), None, "{key}");
    }
    assert!(
        warning(&json!({"aws:region": "eu-west-1"}), &none, &none).unwrap().contains("Set eksnodes:region")
    );
}

#[test]
fn settings_that_lead_nowhere_else_pass_in_silence() {
    let harmless = json!({
        "aws:region": "us-west-2", "aws:profile": "default", "aws:defaultTags": "{}", "aws:assumeRole": "not JSON",
        "aws:accessKey": "", "aws:endpoints": "[{\"s3\": \"http://a\"}]", "app:profile": "prod",
    });
    for stack in [harmless, json!(null), json!({"aws:profile": 7})] {
        assert_eq!(warning(&stack, &json!({}), &json!({})), None, "{stack}");
    }
}
