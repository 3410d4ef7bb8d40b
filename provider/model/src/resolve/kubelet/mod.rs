//! The settings that a node's kubelet ends up with, from all that the bootstrap says.
//!
//! The autoscaler's hints, the forecast and the checks all go by this one reading. Flags outrank any
//! configuration file. Files merge key by key, whereas a flag replaces a whole map.

mod sources;

use serde_json::Value as Json;

pub(crate) use self::sources::{Kind, Source};
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::user_data::flags;
use crate::value::{Known, TextMap, quantity};

/// The three maps of what is kept back from pods: their names in a file, and as flags.
pub(crate) const MAPS: [(&str, &str); 3] = [
    ("kubeReserved", "kube-reserved"),
    ("systemReserved", "system-reserved"),
    ("evictionHard", "eviction-hard"),
];
const FOLLOWED_FLAGS: [&str; 8] = [
    "node-labels",
    flags::TAINTS,
    "max-pods",
    "pods-per-core",
    "reserved-cpus",
    MAPS[0].1,
    MAPS[1].1,
    MAPS[2].1,
];

/// What is unset here is the image's to decide.
#[derive(Default)]
pub(crate) struct KubeletSettings {
    pub labels: TextMap,
    /// Those that the node registers with, apart from the input `taints`.
    pub taints: Vec<Taint>,
    pub max_pods: Option<i64>,
    pub pods_per_core: Option<i64>,
    pub kube_reserved: Amounts,
    pub system_reserved: Amounts,
    pub eviction_hard: Amounts,
    /// How many cores are kept from pods. It takes the place of the reservations of CPU.
    pub reserved_cores: Option<i64>,
    /// Whether a cgroup for a reservation is still named, as EKS's Amazon Linux images have it.
    pub has_reserved_cgroup: bool,
    /// `raid0` or `raid10`, if pods' storage is on the instance store.
    pub instance_store: Option<String>,
}

#[derive(Default)]
pub(crate) struct Amounts {
    pub given: TextMap,
    drops_defaults: bool,
}

impl Amounts {
    /// `whole` is what a percentage is of.
    pub fn of(&self, key: &str, default: f64, whole: f64) -> f64 {
        let given = self.given.get(key).and_then(|text| quantity::share(text, whole));
        given.unwrap_or(if self.drops_defaults { 0.0 } else { default })
    }
}

/// The keys and values of a flag such as `--node-labels=a=b` or `--eviction-hard=a<b`.
pub(crate) fn pairs(list: &str) -> impl Iterator<Item = (String, String)> {
    let pair = |entry| str::split_once(entry, ['=', '<']).unwrap_or((entry, ""));
    flags::entries(list).map(pair).map(|(key, value)| (key.trim().into(), value.trim().into()))
}

impl Resolver<'_> {
    pub(crate) fn kubelet_settings(&self) -> Known<KubeletSettings> {
        for input in Trait::SetsLabels
            .inputs()
            .chain(["kubelet", "maxPods", "instanceStore"])
            .filter(|it| *it != "labels")
        {
            self.draft.get::<Json>(input)?;
        }
        let sources = self.kubelet_sources();
        let words = Vec::from_iter(sources.iter().flat_map(|source| source.flags.clone()));
        let configured = |name: &'static str| {
            sources.iter().map(move |source| &source.config[name]).filter(|value| !value.is_null())
        };
        let text =
            |name, flag| flags::values(&words, flag).pop().or_else(|| configured(name).next_back()?.as_str());
        let number = |name, flag| match flags::values(&words, flag).pop().and_then(flags::number) {
            Some(given) => Some(given),
            None => configured(name).next_back()?.as_i64(),
        };
        let [kube_reserved, system_reserved, eviction_hard] =
            MAPS.map(|(name, flag)| match &flags::values(&words, flag)[..] {
                [] => {
                    let entries = configured(name).filter_map(Json::as_object).flatten();
                    let given =
                        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())));
                    Amounts { given: given.collect(), drops_defaults: false }
                }
                lists => Amounts {
                    given: lists.iter().flat_map(|list| pairs(list)).collect(),
                    drops_defaults: true,
                },
            });
        let cgroups = [
            ("systemReservedCgroup", "system-reserved-cgroup"),
            ("kubeReservedCgroup", "kube-reserved-cgroup"),
        ];
        Ok(KubeletSettings {
            labels: flags::values(&words, "node-labels").into_iter().flat_map(pairs).collect(),
            taints: match self.draft.is_unset("userData") {
                true => sources.iter().flat_map(Source::taints).collect(),
                false => kept_taints(&sources, &words),
            },
            max_pods: number("maxPods", "max-pods").filter(|pods| *pods > 0),
            pods_per_core: number("podsPerCore", "pods-per-core").filter(|pods| *pods > 0),
            kube_reserved,
            system_reserved,
            eviction_hard,
            reserved_cores: text("reservedSystemCPUs", "reserved-cpus").and_then(count_of_cores),
            has_reserved_cgroup: cgroups.into_iter().any(|(name, flag)| text(name, flag) != Some("")),
            instance_store: sources
                .iter()
                .rev()
                .find_map(|source| source.instance_store.clone())
                .filter(|it| it.starts_with("raid")),
        })
    }
}

/// In user data that is not ours to write, the last list displaces the others.
fn kept_taints(sources: &[Source], words: &[String]) -> Vec<Taint> {
    let last = flags::values(words, flags::TAINTS).pop().map(String::from);
    let last = last.or_else(|| sources.iter().flat_map(Source::taint_lists).last()).unwrap_or_default();
    flags::entries(&last).filter_map(Taint::from_kubelet_form).collect()
}

/// Of a set such as `0-1,8`.
fn count_of_cores(set: &str) -> Option<i64> {
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(i64::from(last.parse::<u16>().ok()?) - i64::from(first.parse::<u16>().ok()?) + 1)
    };
    flags::entries(set).map(count).sum::<Option<i64>>().filter(|cores| *cores > 0)
}
