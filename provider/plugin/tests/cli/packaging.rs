//! What `make dist` writes, used as docs/installing.md says: in an empty folder, with a new `PULUMI_HOME`.

use std::collections::BTreeSet;
use std::env::{self, consts::ARCH};
use std::fs;
use std::process::Command;

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::{Value, json};

use crate::harness::toolchain::{self, PLUGIN, VERSION};
use crate::harness::{Host, Run, Sandbox, Stack, disk_sizes};

const ARCHIVE: &str = "pulumi-resource-eksnodes-vVERSION-linux-ARCH.tar.gz";
const CHECKSUMS: &str = "pulumi-eksnodes_VERSION_checksums.txt";
const NPM_TARBALL: &str = "eksnodes-pulumi-VERSION.tgz";
const WHEEL: &str = "pulumi_eksnodes-VERSION-py3-none-any.whl";
const GO_MODULE: &str = "eksnodes-go-vVERSION.tar.gz";
const JAR: &str = "eksnodes-VERSION.jar";
const POM: &str = "eksnodes-VERSION.pom";

fn file_name(pattern: &str) -> String {
    pattern.replace("VERSION", VERSION).replace("ARCH", if ARCH == "aarch64" { "arm64" } else { "amd64" })
}

fn packed(pattern: &str) -> String {
    toolchain::built(&format!("dist-dev/{}", file_name(pattern))).display().to_string()
}

fn hosted(pattern: &str) -> String {
    toolchain::built(Host::FOLDER).join(file_name(pattern)).display().to_string()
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
    fn deploy_by_download(&self) -> Host {
        let host = Host::start();
        self.deploy(&mut host.serving(self.stack.command()));
        assert_eq!(host.requests(), [format!("{}/{}", Host::URL, file_name(ARCHIVE))]);
        host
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
    let mut expected =
        BTreeSet::from([ARCHIVE, NPM_TARBALL, WHEEL, GO_MODULE, JAR, POM, "schema.json"].map(file_name));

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
    assert_eq!(
        schema,
        fs::read_to_string(toolchain::source("sdk-gen/schema.json")).unwrap().parse::<Value>().unwrap()
    );
    assert_eq!(schema["version"], VERSION);
}

#[test]
fn an_address_is_taken_as_people_write_it_or_refused_with_the_form_that_it_needs() {
    let stack = Stack::empty(Sandbox::new(), "http://127.0.0.1:1");
    let script = toolchain::source("scripts/host_schema.py");
    let for_host = |url, repository| {
        [script.to_str().unwrap(), "out", "--download-url", url, "--repository", repository]
    };
    for repository in [
        "github.com/acme/nodes",
        "https://github.com/acme/nodes/",
        "git@github.com:acme/nodes.git",
        "ssh://git@github.com:22/acme/nodes",
    ] {
        stack.run_tool("python3", &for_host("github://api.github.com/acme/nodes", repository));
        let schema: Value = stack.read_file("out").parse().unwrap();
        assert_eq!(schema["pluginDownloadURL"], "github://api.github.com/acme/nodes");
        assert_eq!(schema["language"]["go"]["importBasePath"], "github.com/acme/nodes/sdk/go/eksnodes");
        assert!(
            !schema.to_string().contains("example.com/eksnodes")
                && !schema.to_string().contains("cannot download")
        );
    }
    for (url, repository, form) in [
        ("downloads.acme.com", "", "such as https://"),
        ("github://acme/nodes", "", "github://api.github.com/"),
        ("", "https://git.acme.com:8443/acme/nodes", "with no port"),
        ("", "acme/nodes", "such as github.com/"),
    ] {
        Run::start(Sandbox::new().command("python3").args(for_host(url, repository)))
            .finish()
            .failed()
            .printed(form);
    }
}

#[test]
fn the_archive_of_a_release_that_has_no_host() {
    let project = Project::of("yaml", &[]);
    let options = format!("    options: {{version: {VERSION}}}\n    properties:");
    project.stack.write_file(
        "Pulumi.yaml",
        &project.stack.read_file("Pulumi.yaml").replace("    properties:", &options),
    );
    project.stack.install_plugin(packed(ARCHIVE).as_ref());
    project.deploy(&mut project.stack.command());
}

#[test]
fn a_sets_groups_come_from_the_address_that_the_set_names() {
    let project = Project::of("yaml", &[]);
    let set = json!({
        "type": "eksnodes:NodeGroupSet",
        "options": {"version": VERSION, "pluginDownloadURL": "https://mirror.invalid"},
        "properties": {"clusterName": seed::CLUSTER, "defaults": {"nodeRoleArn": seed::NODE_ROLE}, "groups": {"web": {}}},
    });
    let program = json!({"name": "eksnodes-yaml", "runtime": "yaml", "resources": {"nodes": set}});
    project.stack.write_file("Pulumi.yaml", &program.to_string());
    project.stack.install_plugin(packed(ARCHIVE).as_ref());
    project.stack.run(&["up", "--yes"]);
    let provider = project.stack.node_groups()[0]["provider"].to_string();
    assert!(provider.contains("mirror.invalid"), "{provider}");
}

#[test]
fn the_jar_has_the_classes_and_names_the_plugin() {
    let stack = Stack::empty(Sandbox::new(), "http://127.0.0.1:1");
    stack.run_tool("jar", &["--extract", "--file", &hosted(JAR)]);
    stack.run_tool("test", &["-s", "com/pulumi/eksnodes/ManagedNodeGroup.class"]);
    assert_eq!(
        stack.read_file("com/pulumi/eksnodes/plugin.json").parse::<Value>().unwrap(),
        json!({"resource": true, "name": "eksnodes", "version": VERSION, "server": Host::URL})
    );
    assert_eq!(
        stack.read_file("META-INF/maven/eksnodes/eksnodes/pom.xml"),
        fs::read_to_string(hosted(POM)).unwrap()
    );
}

#[test]
fn the_npm_tarball() {
    let files = ["index.ts", "tsconfig.json", "package.json", "package-lock.json"];
    let project = Project::of("typescript", &files);
    let tarball = format!("@eksnodes/pulumi@file:{}", hosted(NPM_TARBALL));
    let quietly = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    project.stack.run_tool("npm", &[&["install", &tarball], &quietly[..]].concat());

    let sdk = "node_modules/@eksnodes/pulumi";
    let manifest = project.read_json(&format!("{sdk}/package.json"));
    assert_eq!(Vec::from_iter(manifest["dependencies"].as_object().unwrap().keys()), ["@pulumi/pulumi"]);
    assert_eq!([&manifest["peerDependencies"], &manifest["scripts"]], [&Value::Null; 2]);
    assert_example_in("typescript", &project.read(&format!("{sdk}/README.md")));
    assert_example_in("typescript", &project.read(&format!("{sdk}/managedNodeGroup.d.ts")));
    let host = project.deploy_by_download();

    // A set's groups get the same provider, whose state tells a machine that has only that where the plugin is.
    project.stack.write_file("index.ts", include_str!("../../../../sdk-gen/snippets/node_group_set.ts"));
    project.stack.up_without_preview();
    let providers =
        Vec::from_iter(project.stack.node_groups().into_iter().map(|it| it["provider"].to_string()));
    assert!(
        providers.len() == 3 && providers.iter().all(|it| it.contains("downloads.invalid")),
        "{providers:?}"
    );
    project.stack.run(&["plugin", "rm", "--all", "--yes"]);
    Run::start(host.serving(project.stack.command()).args(["destroy", "--yes", "--skip-preview"]))
        .finish()
        .succeeded();
    assert_eq!((host.requests().len(), project.aws.node_groups().len()), (2, 0));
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
    python(&["-m", "pip", "install", "--no-index", &hosted(WHEEL)]);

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
    project.deploy_by_download();
}

#[test]
fn the_go_module() {
    let project = Project::of("go", &["main.go", "go.mod", "go.sum"]);
    for file in ["main.go", "go.mod"] {
        let renamed =
            project.stack.read_file(file).replace("example.com/eksnodes", "git.invalid/acme/eksnodes");
        project.stack.write_file(file, &renamed);
    }
    // The pinned host takes one of the Pulumi SDK's own modules for a provider, which it would try to download.
    let no_provider = "plugins: {providers: [{name: cloud-sdk, path: .}]}\n";
    project.stack.write_file("Pulumi.yaml", &(project.stack.read_file("Pulumi.yaml") + no_provider));
    project.stack.run_tool("mkdir", &["-p", "sdks/eksnodes"]);
    project.stack.run_tool("tar", &["-xzf", &hosted(GO_MODULE), "-C", "sdks/eksnodes"]);

    let manifest = project.stack.run_tool("go", &["mod", "edit", "-json", "sdks/eksnodes/go.mod"]).json();
    let required: Value =
        manifest["Require"].as_array().unwrap().iter().map(|it| it["Path"].clone()).collect();
    assert_eq!(required, json!(["github.com/pulumi/pulumi/sdk/v3"]));
    assert_example_in("go", &project.read("sdks/eksnodes/README.md"));
    assert_example_in("go", &project.read("sdks/eksnodes/eksnodes/managedNodeGroup.go"));
    project.deploy_by_download();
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
