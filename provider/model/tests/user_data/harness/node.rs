//! The first boot of an Amazon Linux node, in a scratch root.

use std::fs;
use std::os::unix::fs::symlink;

use serde::Deserialize;
use serde_json::Value as Json;

use super::root::{Call, Root};
use super::systemd::{self, Unit};
use super::tools::{read_all, stdout};

pub const BOOTSTRAP: &str = "/etc/eks/bootstrap.sh";
const STAND_INS: [&str; 7] = [
    BOOTSTRAP,
    "/usr/bin/setup-local-disks",
    "/usr/bin/aws",
    "/usr/bin/ctr",
    "/usr/bin/record",
    "/usr/bin/sleep",
    "/usr/bin/systemctl",
];

/// The units of EKS's images, reduced to their order.
const SHARED_UNITS: [(&str, &str); 10] = [
    ("sysinit.target", "DefaultDependencies=no"),
    ("basic.target", "Requires=sysinit.target\nAfter=sysinit.target"),
    ("network-online.target", "After=cloud-init.service"),
    ("multi-user.target", "Requires=basic.target\nAfter=basic.target"),
    ("shutdown.target", "DefaultDependencies=no"),
    ("cloud-init.service", "DefaultDependencies=no\nBefore=sysinit.target"),
    ("cloud-config.service", "Wants=network-online.target cloud-init.service\nAfter=network-online.target"),
    ("cloud-final.service", "Wants=cloud-config.service\nAfter=cloud-config.service multi-user.target"),
    ("containerd.service", ""),
    ("chronyd.service", ""),
];
const AL2023_UNITS: [(&str, &str); 3] = [
    ("nodeadm-config.service", "DefaultDependencies=no\nBefore=cloud-init.service"),
    (
        "nodeadm-run.service",
        "Requires=nodeadm-config.service\nAfter=nodeadm-config.service cloud-final.service",
    ),
    ("kubelet.service", "Wants=containerd.service\nAfter=containerd.service"),
];
const AL2_UNITS: [(&str, &str); 2] = [
    ("sandbox-image.service", "Requires=containerd.service\nAfter=containerd.service"),
    (
        "kubelet.service",
        "Requires=containerd.service sandbox-image.service\nAfter=containerd.service sandbox-image.service",
    ),
];

const UBUNTU_UNITS: [(&str, &str); 1] = [("snap.kubelet-eks.daemon.service", "After=containerd.service")];

/// A MIME part, as cloud-init reads it.
#[derive(Debug, Deserialize)]
pub struct Part {
    pub name: String,
    #[serde(rename = "type")]
    pub content_type: String,
    pub text: String,
    /// A NodeConfig, as PyYAML reads it.
    pub yaml: Option<Json>,
}

pub struct Node {
    pub root: Root,
    pub parts: Vec<Part>,
    /// What the user data itself ran.
    pub calls: Vec<Call>,
    /// The files that the user data wrote.
    pub written: Vec<String>,
    stock_units: Vec<&'static str>,
}

impl Node {
    /// Runs the shell parts as cloud-init would: sorted by name, each in a process of its own.
    #[track_caller]
    pub fn boot(os: &str, user_data: &str) -> Self {
        assert!(user_data.is_ascii(), "cloud-init would corrupt {user_data}");
        let root = Root::new();
        for path in STAND_INS {
            root.stand_in(path);
        }
        root.keep_removed_files();
        let own_units: &[_] = match os {
            "AL2" => &AL2_UNITS,
            "Ubuntu" => &UBUNTU_UNITS,
            _ => &AL2023_UNITS,
        };
        let units = SHARED_UNITS.iter().chain(own_units);
        for (name, order) in units.clone() {
            let service = if name.ends_with(".service") { "[Service]\nExecStart=/usr/bin/env\n" } else { "" };
            root.write(&format!("/usr/lib/systemd/system/{name}"), format!("[Unit]\n{order}\n{service}"));
        }

        let mut parts: Vec<Part> = read_all("mime", &[user_data]).remove(0);
        parts.sort_by(|one, other| one.name.cmp(&other.name));
        let mut scripts = Vec::new();
        for part in parts.iter().filter(|part| part.content_type == "text/x-shellscript") {
            scripts.push(format!("/var/lib/cloud/instance/scripts/{}", part.name));
            root.write_program(scripts.last().unwrap(), &part.text);
        }
        let before = root.files();
        for script in &scripts {
            stdout(&mut root.command(script));
        }
        let written = root.files().into_iter().filter(|file| !before.contains(file)).collect();
        let calls = root.take_calls();
        let node = Self { root, parts, calls, written, stock_units: units.map(|unit| unit.0).collect() };
        node.enable_units();
        node
    }

    /// Does what `systemctl enable` would have, so that systemd sees the order of a later boot.
    fn enable_units(&self) {
        for call in self.systemctl("enable") {
            for name in call.words.iter().filter(|word| word.contains('.')) {
                let unit = self.root.read(&format!("/etc/systemd/system/{name}"));
                for target in unit.lines().filter_map(|line| line.strip_prefix("WantedBy=")) {
                    let wants = self.root.path(format!("/etc/systemd/system/{target}.wants"));
                    fs::create_dir_all(&wants).unwrap();
                    symlink(format!("../{name}"), wants.join(name)).unwrap();
                }
            }
        }
    }

    /// Writes the drop-in that AL2's real `bootstrap.sh` would for this call.
    pub fn write_kubelet_flags(&self, call: &Call) {
        let [flags] = call.values("--kubelet-extra-args")[..] else { panic!("{call:?}") };
        let drop_in = format!("[Service]\nEnvironment='KUBELET_EXTRA_ARGS={flags}'\n");
        self.root.write("/etc/systemd/system/kubelet.service.d/30-kubelet-extra-args.conf", drop_in);
    }

    pub fn calls_to(&self, program: &str) -> Vec<&Call> {
        self.calls.iter().filter(|call| call.words[0] == program).collect()
    }

    pub fn systemctl(&self, verb: &str) -> Vec<&Call> {
        self.calls_to("systemctl").into_iter().filter(|call| call.has(verb)).collect()
    }

    pub fn node_configs(&self) -> Vec<&Json> {
        self.parts.iter().filter_map(|part| part.yaml.as_ref()).collect()
    }

    #[track_caller]
    pub fn unit(&self, name: &str) -> Unit {
        Unit::load(&self.root, name)
    }

    /// Runs a unit that must succeed, and returns what it called.
    #[track_caller]
    pub fn run(&self, name: &str) -> Vec<Call> {
        assert!(self.unit(name).run(&self.root), "{name} failed");
        self.root.take_calls()
    }

    /// What systemd has against any of the node's units.
    pub fn complaints(&self) -> String {
        let ours = self.written.iter().filter_map(|path| path.strip_prefix("/etc/systemd/system/"));
        let mut units: Vec<_> = ours.filter(|name| !name.contains('/')).collect();
        units.extend(self.stock_units.iter().filter(|name| **name != "shutdown.target"));
        systemd::complaints(&self.root, &units)
    }

    /// Checks the shell parts, what they unpacked, and every script that they wrote.
    #[track_caller]
    pub fn shellcheck(&self) {
        let files = self.root.files().into_iter().filter(|path| self.root.bytes(path).starts_with(b"#!"));
        let is_ours = |path: &String| !path.starts_with("/usr/bin/");
        self.root.shellcheck(&files.filter(is_ours).collect::<Vec<_>>());
    }
}
