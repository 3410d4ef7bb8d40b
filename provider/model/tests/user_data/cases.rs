//! The groups that every renderer is tried on, and the texts that it must carry.

use std::fs;

use eksnodes_model::check::check;
use eksnodes_model::cloud::{Cluster, Facts};
use eksnodes_model::eks::Minor;
use eksnodes_model::resolve::hints::NodeProfile;
use eksnodes_model::resolve::{Prior, Resolver};
use serde_json::{Value as Json, json};

use crate::fixtures;
use crate::harness::tools::built;

pub const PROXY: &str = "http://user:p%40ss@proxy.example:3128";

#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub os: &'static str,
    /// Whether the launch template names the image, so that joining is the user data's job.
    pub pinned: bool,
    pub ipv6: bool,
    /// Whether it has a hook so long that the user data must be compressed.
    pub compressed: bool,
}

impl Group {
    /// With EKS's image, on IPv4.
    pub fn on(os: &'static str) -> Self {
        Self { os, pinned: false, ipv6: false, compressed: false }
    }

    pub fn pinned(self) -> Self {
        Self { pinned: true, ..self }
    }

    /// Every kind of group on `os`. Each is printed as it comes, to name the one that fails.
    pub fn each(os: &'static str) -> impl Iterator<Item = Self> {
        let all =
            (0..8).map(move |n| Self { os, pinned: n & 1 != 0, ipv6: n & 2 != 0, compressed: n & 4 != 0 });
        all.filter(move |group| !(group.ipv6 && os == "Windows")).inspect(|group| println!("{group:?}"))
    }

    fn facts(self) -> Facts {
        let mut facts = fixtures::facts();
        let cluster = facts.cluster.as_mut().unwrap();
        // The last version with an AL2 image.
        cluster.version = Minor(32);
        if self.ipv6 {
            (cluster.ipv6, cluster.service_cidr) = (true, "fd00:1::/108".into());
        }
        facts
    }

    pub fn cluster(self) -> Cluster {
        self.facts().cluster.unwrap()
    }

    pub fn dns_address(self) -> &'static str {
        if self.ipv6 { "fd00:1::a" } else { "172.20.0.10" }
    }

    fn complete(self, inputs: &Json) -> Json {
        let mut all =
            if self.pinned { fixtures::custom_image(self.os) } else { json!({"operatingSystem": self.os}) };
        all.as_object_mut().unwrap().extend(inputs.as_object().unwrap().clone());
        all
    }

    #[track_caller]
    pub fn user_data(self, inputs: &Json) -> String {
        let bytes = fixtures::user_data(&self.complete(inputs), &self.facts());
        assert!(bytes.len() <= if self.pinned { 16_384 } else { 16_384 - 3072 }, "{} bytes", bytes.len());
        String::from_utf8(bytes).unwrap()
    }

    /// What the autoscaler is told of its nodes.
    pub fn hints(self, inputs: &Json) -> NodeProfile {
        fixtures::desired(&self.complete(inputs), &self.facts()).node
    }

    /// The longest [`self_copying`] script that Check accepts as a hook, up to 40 KB. Its cargo is a real
    /// shell script, cloud-init's `ds-identify`, which is never run.
    pub fn longest_script(self) -> String {
        let cargo = fs::read_to_string(built("checkers/debian/usr/lib/cloud-init/ds-identify")).unwrap();
        let script = |kilobytes: usize| {
            let script = self_copying("/arrived", &format!("{}\n", &cargo[..kilobytes * 1000]));
            // Check refuses `#!` on Windows, where this is only written out.
            if self.os == "Windows" { script.replacen("#!", "# ", 1) } else { script }
        };
        let fits = |script: &String| {
            let (draft, _) = fixtures::parse(&self.complete(&long_hook(script)));
            check(&Resolver { draft: &draft, facts: &self.facts(), prior: Prior::New }).failures.is_empty()
        };
        (30..=40).rev().map(script).find(fits).expect("not even 30 KB fit")
    }

    /// Comment lines, for the end of a script.
    pub fn padding(self) -> String {
        let lines = if self.compressed { 1000 } else { 0 };
        (0..lines).map(|line| format!("# This is line {line} of a long script.\n")).collect()
    }

    /// Asserts that `direct` has all that a node must reach without the proxy.
    #[track_caller]
    pub fn assert_goes_direct(self, direct: &[&str]) {
        let cidr = self.cluster().service_cidr;
        for host in ["localhost", "169.254.169.254", ".internal", "10.0.0.0/16", "api.eks.example", &cidr] {
            assert!(direct.contains(&host), "no {host} in {direct:?}");
        }
        assert_eq!(direct.contains(&"fd00:ec2::254"), self.ipv6);
    }
}

pub fn long_hook(script: &str) -> Json {
    json!({"hooks": [{"name": "long", "before": ["kubelet"], "script": script}]})
}

/// Lines that mean something to a shell, to systemd, to PowerShell or to one of our envelopes.
pub const AWKWARD_LINES: &str = r#"it's "quoted" ‘and’ “curly”: café ✓ 100% %n %% $HOME ${x} $(false) `false` \n \
--EKSNODES
--EKSNODES--
--//
END_OF_FILE
%
'@
</powershell>
Content-Type: text/plain
"#;

/// The ways that editors save `text`, which has Unix line endings and a final newline.
pub fn as_people_save(text: &str) -> [String; 5] {
    let crlf = text.replace('\n', "\r\n");
    [
        text.into(),
        text.trim_end().into(),
        format!("\u{feff}{text}"),
        format!("\u{feff}{}", crlf.trim_end()),
        crlf,
    ]
}

/// A script that copies itself to `destination`, and runs none of `rest`.
pub fn self_copying(destination: &str, rest: &str) -> String {
    format!("#!/bin/bash\ncp \"$0\" {destination}\nexit\n{rest}")
}
