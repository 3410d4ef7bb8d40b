//! What `make dist` writes, used as docs/installing.md says: in an empty folder, with a new `PULUMI_HOME`.

use std::collections::BTreeSet;
use std::env::{self, consts::ARCH};
use std::fs;
use std::process::Command;

use eksnodes_sim::{Options, Simulator};
use serde_json::{Value, json};

use crate::harness::toolchain::{self, PLUGIN, VERSION};
use crate::harness::{Run, Sandbox, Stack, disk_sizes};

const ARCHIVE: &str = "pulumi-resource-eksnodes-vVERSION-linux-ARCH.tar.gz";
const CHECKSUMS: &str = "pulumi-eksnodes_VERSION_checksums.txt";
const NPM_TARBALL: &str = "eksnodes-pulumi-VERSION.tgz";
const WHEEL: &str = "pulumi_eksnodes-VERSION-py3-none-any.whl";
const GO_MODULE: &str = "eksnodes-go-vVERSION.tar.gz";

fn file_name(pattern: &str) -> String {
    pattern.replace("VERSION", VERSION).replace("ARCH", if ARCH == "aarch64" { "arm64" } else { "amd64" })
}

fn packed(pattern: &str) -> String {
    toolchain::built(&format!("dist-dev/{}", file_name(pattern))).display().to_string()
}

/// Some of an example's files, with no plugin and no SDK.
struct Project {
    stack: Stack,
    aws: Simulator,
}

impl Project {
    fn of(example: &str, files: &[&str]) -> Self {
        let aws = Simulator::start(Options::default()).unwrap();
        let stack = Stack::empty(Sandbox::new(), aws.endpoint());
        for name in ["Pulumi.yaml"].iter().chain(files) {
            let source = toolchain::source(&format!("examples/{example}/{name}"));
            stack.write_file(name, &fs::read_to_string(source).unwrap());
        }
        stack.init();
        Self { stack, aws }
    }

    fn read(&self, path: &str) -> String {
        self.stack.run_tool("cat", &[path]).stdout
    }

    fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Asserts that the group comes up, from a plugin of this version.
    #[track_caller]
    fn deploy(&self, pulumi: &mut Command) {
        Run::start(pulumi.args(["up", "--yes", "--skip-preview"])).finish().succeeded();
        let groups = self.aws.node_groups();
        assert_eq!(Vec::from_iter(groups.iter().map(disk_sizes)), [[50, 50]]);
        let stored = self.stack.node_groups().remove(0);
        assert_eq!(stored["outputs"]["arn"], groups[0].arn);
        let default_provider = format!("::default_{}", VERSION.replace('.', "_"));
        assert!(stored["provider"].as_str().unwrap().contains(&default_provider), "{stored:#}");
    }

    #[track_caller]
    fn deploy_from_the_archive(&self) {
        self.stack.install_plugin(packed(ARCHIVE).as_ref());
        self.deploy(&mut self.stack.command());
    }
}

/// Asserts that `text` has an example in `language`, and in no other.
#[track_caller]
fn assert_example_in(language: &str, text: &str) {
    let mut shown = vec!["typescript", "python", "go", "java", "yaml"];
    shown.retain(|fence| text.contains(&format!("```{fence}")));
    assert_eq!(shown, [language], "{text}");
}

#[test]
fn every_file_has_cargos_version_and_a_checksum() {
    let dist = toolchain::built("dist-dev");
    let files = fs::read_dir(&dist).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut expected = BTreeSet::from([ARCHIVE, NPM_TARBALL, WHEEL, GO_MODULE, "schema.json"].map(file_name));

    let sandbox = Sandbox::new();
    let mut check = sandbox.command("sha256sum");
    let checked =
        Run::start(check.current_dir(&dist).args(["--check", &packed(CHECKSUMS)])).finish().succeeded();
    let intact =
        checked.stdout.lines().filter_map(|line| line.rsplit_once(": ")).map(|(name, _)| name.to_owned());
    assert_eq!(BTreeSet::from_iter(intact), expected);

    expected.insert(file_name(CHECKSUMS));
    assert_eq!(BTreeSet::from_iter(files), expected);
    let schema: Value = serde_json::from_slice(&fs::read(packed("schema.json")).unwrap()).unwrap();
    assert_eq!(schema["version"], VERSION);
}

#[test]
fn the_npm_tarball() {
    let files = ["index.ts", "tsconfig.json", "package.json", "package-lock.json"];
    let project = Project::of("typescript", &files);
    let tarball = format!("@eksnodes/pulumi@file:{}", packed(NPM_TARBALL));
    let quietly = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    project.stack.run_tool("npm", &[&["install", &tarball], &quietly[..]].concat());

    let sdk = "node_modules/@eksnodes/pulumi";
    let manifest = project.read_json(&format!("{sdk}/package.json"));
    assert_eq!(Vec::from_iter(manifest["dependencies"].as_object().unwrap().keys()), ["@pulumi/pulumi"]);
    assert_eq!([&manifest["peerDependencies"], &manifest["scripts"]], [&Value::Null; 2]);
    assert_example_in("typescript", &project.read(&format!("{sdk}/README.md")));
    assert_example_in("typescript", &project.read(&format!("{sdk}/managedNodeGroup.d.ts")));
    project.deploy_from_the_archive();
}

#[test]
fn the_wheel() {
    let project = Project::of("python", &["__main__.py"]);
    let python = |args: &[&str]| project.stack.run_tool("env", &[&["venv/bin/python"], args].concat());
    // pip and Pulumi's own SDK are slow to install, so the environment borrows them.
    project.stack.run_tool("python3", &["-m", "venv", "--without-pip", "venv"]);
    let site_packages = ["-c", "import site; print(site.getsitepackages()[0], end='')"];
    let lender = project.stack.run_tool(toolchain::built("python-runtime/bin/python"), &site_packages);
    project.stack.write_file(&format!("{}/runtime.pth", python(&site_packages).stdout), &lender.stdout);
    python(&["-m", "pip", "install", "--no-index", &packed(WHEEL)]);

    let inspect = |expression: &str| {
        let imports =
            "import inspect, json, pulumi_eksnodes; from importlib.metadata import metadata, requires";
        python(&["-c", &format!("{imports}; print(json.dumps({expression}))")]).json()
    };
    let names = |package: &str| -> BTreeSet<String> {
        let requirements: Vec<String> =
            serde_json::from_value(inspect(&format!("requires('{package}')"))).unwrap();
        requirements.iter().map(|it| it.chars().take_while(|c| !"<>=~!; ".contains(*c)).collect()).collect()
    };
    // Pulumi's generator names some of the core SDK's own dependencies again.
    assert_eq!(Vec::from_iter(&names("pulumi_eksnodes") - &names("pulumi")), ["pulumi"]);
    assert_example_in("python", inspect("metadata('pulumi_eksnodes')['Description']").as_str().unwrap());
    assert_example_in(
        "python",
        inspect("inspect.getsource(pulumi_eksnodes.ManagedNodeGroup)").as_str().unwrap(),
    );
    project.deploy_from_the_archive();
}

#[test]
fn the_go_module() {
    let project = Project::of("go", &["main.go", "go.mod", "go.sum"]);
    project.stack.run_tool("mkdir", &["-p", "sdks/eksnodes"]);
    project.stack.run_tool("tar", &["-xzf", &packed(GO_MODULE), "-C", "sdks/eksnodes"]);

    let manifest = project.stack.run_tool("go", &["mod", "edit", "-json", "sdks/eksnodes/go.mod"]).json();
    let required: Value =
        manifest["Require"].as_array().unwrap().iter().map(|it| it["Path"].clone()).collect();
    assert_eq!(required, json!(["github.com/pulumi/pulumi/sdk/v3"]));
    assert_example_in("go", &project.read("sdks/eksnodes/README.md"));
    assert_example_in("go", &project.read("sdks/eksnodes/eksnodes/managedNodeGroup.go"));
    project.deploy_from_the_archive();
}

/// With the binary on `PATH`, where `cargo install` puts it.
#[test]
fn package_add_on_the_binary() {
    let project = Project::of("yaml", &[]);
    let cargo_home = Sandbox::new();
    let binary = cargo_home.folder("bin").join("pulumi-resource-eksnodes");
    fs::copy(PLUGIN, &binary).unwrap();

    project.stack.run(&["package", "add", binary.to_str().unwrap()]);
    let declaration = project.read(&format!("sdks/eksnodes/eksnodes-{VERSION}.yaml"));
    assert!(declaration.contains(&format!("version: {VERSION}")), "{declaration}");

    let others = toolchain::search_path();
    let path = env::join_paths([cargo_home.folder("bin")].into_iter().chain(env::split_paths(&others)));
    project.deploy(
        project.stack.command().env("PATH", path.unwrap()).env_remove("PULUMI_IGNORE_AMBIENT_PLUGINS"),
    );
}
