//! User data: one pure renderer for each operating system, and making the result fit.
//!
//! Everything is resolved before rendering starts, and Check has refused what a system cannot do.

mod amazon_linux;
pub(crate) mod boot;
mod bottlerocket;
mod container;
pub(crate) mod flags;
pub(crate) mod hooks;
pub(crate) mod mime;
mod pack;
mod proxy;
pub(crate) mod reading;
mod setup;
pub(crate) mod text;
mod units;
mod windows;

use std::collections::BTreeSet;

pub(crate) use self::bottlerocket::{leaves, settings_from_inputs, toml_value};
use self::pack::Packing;
pub(crate) use self::pack::{cannot_fit, packed_size};
pub(crate) use self::proxy::Proxy;
use crate::cloud::{Cluster, MAX_USER_DATA, UserData};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Hook, Kubelet, NodeadmOptions, Taint};
use crate::value::{Object, TextMap};

impl UserData {
    /// The user's own whole bootstrap. Every system but Windows reads it gzipped too.
    pub(crate) fn verbatim(text: &str, os: Option<OperatingSystem>) -> Self {
        let compress = text.len() > MAX_USER_DATA && os != Some(OperatingSystem::Windows);
        Self(if compress { pack::gzip(text.as_bytes()) } else { text.into() })
    }
}

/// All that goes into a node's user data.
pub(crate) struct Bootstrap<'a> {
    pub os: OperatingSystem,
    /// Set when the template names the image. EKS then adds nothing, and joining is our job.
    pub join: Option<Join<'a>>,
    pub flavour: Flavour,
    pub kubelet: Kubelet,
    pub stripes_instance_store: bool,
    pub kubelet_args: Vec<String>,
    /// Each list of taints in `nodeadm_parts`, as a flag has it.
    pub taints_of_parts: Vec<String>,
    pub bootstrap_args: Vec<String>,
    pub max_pods: Option<i32>,
    pub nodeadm_parts: Vec<NodeadmOptions>,
    pub bottlerocket_settings: Object,
    pub hooks: Vec<Hook>,
    pub files: Vec<File>,
    pub proxy: Option<Proxy>,
}

/// Whose image it is. Canonical's joins as AL2 does, but its kubelet is a snap.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flavour {
    Stock,
    Ubuntu,
    /// It may be built on either.
    Custom,
}

pub(crate) struct Join<'a> {
    pub cluster_name: String,
    pub cluster: &'a Cluster,
    /// Those from EKS's API arrive only after the node has joined, when pods may already be on it.
    pub taints: BTreeSet<Taint>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct File {
    pub path: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

impl Bootstrap<'_> {
    /// The most readable form that fits in `room`, or else the smallest. `None` if there is
    /// nothing to say.
    pub(crate) fn render(&self, room: usize) -> Option<UserData> {
        let mut smallest: Option<String> = None;
        for packing in [Packing::Plain, Packing::Gzip, Packing::Dense] {
            let text = match self.os {
                OperatingSystem::AL2023 => amazon_linux::al2023(self, packing),
                OperatingSystem::AL2 => amazon_linux::al2(self, packing),
                OperatingSystem::Bottlerocket => bottlerocket::render(self, packing),
                OperatingSystem::Windows => windows::render(self, packing),
            }?;
            let best = smallest.take().filter(|earlier| earlier.len() <= text.len()).unwrap_or(text);
            if smallest.insert(best).len() <= room {
                break;
            }
        }
        smallest.map(|text| UserData(text.into()))
    }

    /// The user's flags, with ours for `maxPods` and the taints.
    fn kubelet_flags(&self) -> Vec<String> {
        let mut all = flags::without_taints(&self.kubelet_args);
        // As a flag it outranks EKS's own value, whichever of the two is merged last.
        all.extend(self.max_pods.map(|pods| format!("--max-pods={pods}")));
        all.extend(flags::united_taints(self.own_taints().iter().map(String::as_str)));
        all
    }

    fn own_taints(&self) -> Vec<String> {
        let given = flags::values(&self.kubelet_args, flags::TAINTS).into_iter().map(String::from);
        self.join.iter().flat_map(|join| &join.taints).map(Taint::in_kubelet_form).chain(given).collect()
    }

    /// `evictionHard` over the system's `defaults`, for where giving one threshold would switch off the others.
    fn eviction_thresholds(&self, defaults: &[(&str, &str)]) -> Option<TextMap> {
        let defaults = defaults.iter().map(|&(signal, threshold)| (signal.into(), threshold.into()));
        Some(defaults.chain(self.kubelet.eviction_hard.clone()?).collect())
    }

    fn active_hooks(&self) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(|hook| !hook.is_disabled())
    }
}

impl Join<'_> {
    /// The tenth address of the service range, as EKS's own bootstrap works it out.
    fn dns_address(&self) -> String {
        let network = self.cluster.service_cidr.split('/').next().unwrap_or_default();
        match network.rsplit_once('.') {
            Some((prefix, _)) => format!("{prefix}.10"),
            None => format!("{network}a"),
        }
    }
}
