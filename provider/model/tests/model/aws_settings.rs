//! Which of a stack's settings for pulumi-aws earn a warning.

use eksnodes_model::config::{AwsSettings, Config, Disagreements};
use serde_json::{Value as Json, json};

const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";

fn warning(stack: &Json, ours: &Json, variables: &Json) -> Option<String> {
    compared(stack, ours, variables).warning()
}

fn compared(stack: &Json, ours: &Json, variables: &Json) -> Disagreements {
    let config = Config::parse(ours.as_object().unwrap()).0;
    let variable = |name: &str| variables[name].as_str().map(String::from);
    AwsSettings::of_files("", &json!({"config": stack}).to_string()).compare(&config, "us-west-2", variable)
}

#[test]
fn a_setting_is_named_without_its_value_until_ours_agrees() {
    let (none, role) = (json!({}), json!({"roleArn": ROLE}));
    for (key, value, ours, variables) in [
        ("aws:profile", "prod".into(), json!({"profile": "prod"}), json!({})),
        ("aws:profile", "prod".into(), json!({}), json!({"AWS_PROFILE": "prod"})),
        ("aws:profile", json!({"secure": "v1:x"}), json!({"profile": "prod"}), json!({})),
        ("aws:assumeRole", json!({"secure": "v1:x"}), json!({"assumeRole": role}), json!({})),
        ("aws:accessKey", "AKIA".into(), json!({}), json!({"AWS_ACCESS_KEY_ID": "AKIA"})),
        ("aws:assumeRole", role.clone(), json!({"assumeRole": role}), json!({})),
        ("aws:assumeRoles", json!([{"roleArn": "first"}, role]), json!({"assumeRole": role}), json!({})),
        ("aws:assumeRoleWithWebIdentity", role.clone(), json!({}), json!({"AWS_ROLE_ARN": ROLE})),
        ("aws:endpoints", json!([{"eks": "http://a"}]), json!({"endpointUrl": "http://a"}), json!({})),
    ] {
        let stack = json!({key: value});
        let said = warning(&stack, &none, &none).unwrap();
        assert!(
            said.contains(&format!("sets {key}, ")) && !said.contains(value.as_str().unwrap_or(ROLE)),
            "{said}"
        );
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
        "aws:accessKey": "", "aws:endpoints": [{"s3": "http://a"}], "app:profile": "prod",
    });
    for stack in [harmless, json!(null), json!(7)] {
        assert_eq!(warning(&stack, &json!({}), &json!({})), None, "{stack}");
    }
}

#[test]
fn the_stacks_file_wins_over_the_projects() {
    let project = "name: app\nstackConfigDir: stacks\nconfig:\n  aws:region: {value: eu-west-1}\n";
    let region = |stack| AwsSettings::of_files(project, stack).region().map(String::from);
    assert_eq!(region("").as_deref(), Some("eu-west-1"));
    assert_eq!(region("\u{feff}config:\r\n  aws:region: us-east-2\r\n").as_deref(), Some("us-east-2"));
    assert_eq!(AwsSettings::stack_folder(project), "stacks");
}

#[test]
fn keys_in_the_environment_win_over_the_profile_there() {
    for name in ["prod", "default"] {
        let variables = json!({"AWS_PROFILE": name, "AWS_ACCESS_KEY_ID": "AKIA"});
        assert!(warning(&json!({"aws:profile": name}), &json!({}), &variables).is_some());
        assert_eq!(warning(&json!({"aws:profile": name}), &json!({"profile": name}), &variables), None);
    }
}

#[test]
fn a_new_group_is_refused_unless_a_setting_of_ours_decides() {
    let role = json!({"roleArn": "arn:aws:iam::123456789012:role/deployer"});
    for (stack, deciding) in [
        (json!({"aws:region": "eu-west-1"}), json!({"region": "us-west-2"})),
        (json!({"aws:profile": "prod"}), json!({"profile": "other"})),
        (json!({"aws:assumeRole": role}), json!({"profile": "other"})),
        (json!({"aws:endpoints": [{"eks": "http://a"}]}), json!({"endpointUrl": "http://b"})),
    ] {
        let refusal = compared(&stack, &json!({"maxRetries": 1}), &json!({})).refusal().unwrap();
        assert!(refusal.starts_with("No group was created"), "{refusal}");
        let decided = compared(&stack, &deciding, &json!({}));
        assert!(decided.refusal().is_none() && decided.warning().is_some(), "{stack}");
    }
}
