//! A Pulumi stack in a sandbox, with this build of the plugin installed.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use eksnodes_sim::seed;
use serde_json::Value;

use super::toolchain::{self, PLUGIN, VERSION};
use super::{Outcome, Run, Sandbox};

/// Methods named after a Pulumi command assert that it succeeds. For one that should fail, or be
/// interrupted, use [`Stack::spawn`].
pub struct Stack {
    sandbox: Sandbox,
    project: PathBuf,
    aws_endpoint: String,
    /// The value of `EKSNODES_DRAIN`.
    drain_mode: &'static str,
}

impl Stack {
    /// A stack of the program in `examples/<name>`, whose AWS calls go to `aws_endpoint`.
    /// `clusterName` and `nodeRoleArn` are already in its config.
    pub fn of_example(name: &str, aws_endpoint: &str) -> Self {
        Self::empty(Sandbox::new(), aws_endpoint).with_example(name)
    }

    /// The Python example's stack, with `source` as its program.
    pub fn of_python(source: &str, aws_endpoint: &str) -> Self {
        let stack = Self::of_example("python", aws_endpoint);
        stack.write_file("__main__.py", source);
        stack
    }

    /// [`Stack::of_python`] under the oldest supported CLI, whose host can print the code for an import.
    pub fn of_python_on_oldest_cli(source: &str, aws_endpoint: &str) -> Self {
        let stack = Self::empty(Sandbox::with_oldest_cli(), aws_endpoint).with_example("python");
        stack.write_file("__main__.py", source);
        stack
    }

    /// The YAML example's stack, with `source` as its program. See [`Stack::write_yaml`].
    pub fn of_yaml(source: &str, aws_endpoint: &str) -> Self {
        let stack = Self::of_example("yaml", aws_endpoint);
        stack.write_yaml(source);
        stack
    }

    /// An empty folder and a new `PULUMI_HOME`. Add a project and the plugin, and then call [`Stack::init`].
    pub fn empty(sandbox: Sandbox, aws_endpoint: &str) -> Self {
        assert!(aws_endpoint.starts_with("http://127.0.0.1:"), "{aws_endpoint} is not on loopback");
        Self {
            project: sandbox.folder("project"),
            sandbox,
            aws_endpoint: aws_endpoint.into(),
            drain_mode: "Off",
        }
    }

    /// Most stacks have no Kubernetes, and so turn draining off. This one leaves that to its program.
    pub fn let_it_drain(&mut self) {
        self.drain_mode = "";
    }

    fn with_example(self, name: &str) -> Self {
        self.copy_example(name);
        self.link_plugin(VERSION, PLUGIN.as_ref());
        self.init();
        self
    }

    /// Puts a link where `pulumi plugin install` would copy its 100 MB.
    pub fn link_plugin(&self, version: &str, binary: &Path) {
        let folder = self.sandbox.folder(&format!("pulumi-home/plugins/resource-eksnodes-v{version}"));
        symlink(binary, folder.join("pulumi-resource-eksnodes")).unwrap();
    }

    /// Installs the plugin from its binary or its archive.
    #[track_caller]
    pub fn install_plugin(&self, file: &Path) {
        self.run(&["plugin", "install", "resource", "eksnodes", VERSION, "--file", file.to_str().unwrap()]);
    }

    /// Makes the stack, with `clusterName` and `nodeRoleArn` in its config.
    #[track_caller]
    pub fn init(&self) {
        self.run(&["stack", "init", "test"]);
        let settings = fs::read_to_string(self.project.join("Pulumi.test.yaml")).unwrap();
        let config =
            format!("config:\n  clusterName: {}\n  nodeRoleArn: {}\n", seed::CLUSTER, seed::NODE_ROLE);
        self.write_file("Pulumi.test.yaml", &(settings + &config));
    }

    /// Replaces the program of a YAML stack. `source` has neither `name` nor `runtime`.
    pub fn write_yaml(&self, source: &str) {
        self.write_file("Pulumi.yaml", &format!("name: eksnodes-yaml\nruntime: yaml\n{source}"));
    }

    /// Runs another program in the project's folder, which must succeed.
    #[track_caller]
    pub fn run_tool(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Outcome {
        Run::start(self.sandbox.command(program).current_dir(&self.project).args(args)).finish().succeeded()
    }

    /// `pulumi up` under a policy pack whose program is `source`. Only the oldest CLI's host can run one.
    pub fn up_under_policy(&self, source: &str) -> Outcome {
        let pack = self.sandbox.folder("policy");
        fs::write(pack.join("PulumiPolicy.yaml"), "runtime: python\n").unwrap();
        fs::write(pack.join("__main__.py"), source).unwrap();
        let mut command = self.command();
        command.env("PYTHONPATH", toolchain::built("policy-sdk"));
        Run::start(command.args(["up", "--yes", "--skip-preview", "--policy-pack"]).arg(pack)).finish()
    }

    /// Adds a file to the project, or replaces one.
    pub fn write_file(&self, name: &str, content: &str) {
        fs::write(self.project.join(name), content).unwrap();
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    #[track_caller]
    pub fn set_config(&self, key: &str, value: &str) {
        self.run(&["config", "set", "--plaintext", key, "--", value]);
    }

    /// Previews and then updates, as a user's `pulumi up` does.
    #[track_caller]
    pub fn up(&self) -> Outcome {
        self.run(&["up", "--yes"])
    }

    #[track_caller]
    pub fn up_without_preview(&self) -> Outcome {
        self.run(&["up", "--yes", "--skip-preview"])
    }

    /// Saves a preview's plan, and holds an update to it. Gives the preview.
    #[track_caller]
    pub fn up_by_plan(&self) -> Outcome {
        // Older engines have plans only as an experiment.
        let run =
            |args: &[&str]| Run::start(self.command().env("PULUMI_EXPERIMENTAL", "true").args(args)).finish();
        let preview = run(&["preview", "--save-plan", "plan.json"]).succeeded();
        run(&["up", "--yes", "--skip-preview", "--plan", "plan.json"]).succeeded();
        preview
    }

    /// The preview as JSON: its `steps`, `diagnostics` and `changeSummary`.
    #[track_caller]
    pub fn preview(&self) -> Value {
        self.run(&["preview", "--json"]).json()
    }

    #[track_caller]
    pub fn assert_empty_preview(&self) {
        self.run(&["preview", "--diff", "--expect-no-changes"]);
    }

    #[track_caller]
    pub fn refresh(&self) -> Outcome {
        self.run(&["refresh", "--yes", "--skip-preview"])
    }

    #[track_caller]
    pub fn destroy(&self) -> Outcome {
        self.run(&["destroy", "--yes", "--skip-preview"])
    }

    /// The stack's outputs.
    #[track_caller]
    pub fn outputs(&self) -> Value {
        self.run(&["stack", "output", "--json"]).json()
    }

    /// The whole state, with its secrets encrypted.
    #[track_caller]
    pub fn export(&self) -> Value {
        self.run(&["stack", "export"]).json()
    }

    /// The state of each `ManagedNodeGroup`: its `id`, `inputs`, `outputs` and so on.
    #[track_caller]
    pub fn node_groups(&self) -> Vec<Value> {
        let state = self.export();
        let resources = state["deployment"]["resources"].as_array().into_iter().flatten();
        resources.filter(|resource| resource["type"] == "eksnodes:index:ManagedNodeGroup").cloned().collect()
    }

    /// Runs any `pulumi` command, which must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.spawn(args).finish().succeeded()
    }

    /// Starts any `pulumi` command.
    pub fn spawn(&self, args: &[&str]) -> Run {
        Run::start(self.command().args(args))
    }

    /// `pulumi` with no arguments yet, for a test that has to change its environment.
    pub fn command(&self) -> Command {
        let mut command = self.sandbox.command("pulumi");
        command.current_dir(&self.project).env("AWS_ENDPOINT_URL", &self.aws_endpoint);
        command.env("EKSNODES_DRAIN", self.drain_mode);
        // The pinned Python host ignores the `virtualenv` option in Pulumi.yaml.
        let python = self.project.join("venv/bin/python");
        if python.exists() {
            command.env("PULUMI_PYTHON_CMD", python);
        }
        command
    }

    /// Copies the program, and links the folders that hold its SDK and dependencies.
    fn copy_example(&self, name: &str) {
        for entry in fs::read_dir(toolchain::built(&format!("examples/{name}"))).unwrap() {
            let original = entry.unwrap().path();
            let copy = self.project.join(original.file_name().unwrap());
            if original.is_dir() {
                symlink(original, copy).unwrap();
            } else {
                fs::copy(original, copy).unwrap();
            }
        }
    }
}
