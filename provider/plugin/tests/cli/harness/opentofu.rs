//! OpenTofu with terraform-provider-aws, in a sandbox, against the simulator.

use std::fs;

use serde_json::{Value, json};

use super::{Outcome, Run, Sandbox, toolchain};

pub struct OpenTofu {
    sandbox: Sandbox,
    aws_endpoint: String,
}

impl OpenTofu {
    /// An initialised project. `resources` is the `resource` block, in OpenTofu's JSON syntax.
    #[track_caller]
    pub fn of(resources: Value, aws_endpoint: &str) -> Self {
        assert!(aws_endpoint.starts_with("http://127.0.0.1:"), "{aws_endpoint} is not on loopback");
        let tofu = Self { sandbox: Sandbox::new(), aws_endpoint: aws_endpoint.into() };
        let configuration = json!({
            "terraform": {"required_providers": {"aws": {"source": "mirror.invalid/hashicorp/aws"}}},
            "resource": resources,
        });
        fs::write(tofu.sandbox.folder("project").join("main.tf.json"), configuration.to_string()).unwrap();
        tofu.run(&["init", "-plugin-dir", toolchain::built("opentofu/plugins").to_str().unwrap()]);
        tofu
    }

    #[track_caller]
    pub fn apply(&self) {
        self.run(&["apply", "-auto-approve"]);
    }

    #[track_caller]
    pub fn assert_empty_plan(&self) {
        self.run(&["plan", "-detailed-exitcode"]);
    }

    /// Runs any `tofu` command, which must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        let mut command = self.sandbox.command(toolchain::built("opentofu/bin/tofu"));
        command
            .current_dir(self.sandbox.folder("project"))
            .env("AWS_ENDPOINT_URL", &self.aws_endpoint)
            .env("CHECKPOINT_DISABLE", "true")
            .env("TF_CLI_CONFIG_FILE", "/dev/null")
            .env("TF_CLI_ARGS", "-no-color");
        Run::start(command.args(args)).finish().succeeded()
    }
}
