//! The arguments and results of the functions, and what they choose.

mod drain_forecast;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::drain_forecast::{DrainForecast, DrainForecastQuery};
use crate::cloud::{InstanceType, StockImage};
use crate::eks::Minor;
use crate::eks::ami::{AmiType, Architecture, OperatingSystem};
use crate::value::types::Record;
use crate::value::words::listed;
use crate::value::{Object, Problem, Problems, json, parse};

/// As many as one group takes.
const MOST_TYPES: usize = 20;

/// Holds a function's arguments against their type. The error has a line for each problem.
pub fn arguments<T: DeserializeOwned + JsonSchema>(given: &Object) -> Result<T, String> {
    let mut problems = Problems::default();
    let parsed = parse::parse(given, &Record::of::<T>().unwrap_or_default(), &mut problems);
    problems.into_result()?;
    let unknown =
        |_| "an argument is not known yet. Call the function's output form, which waits for it.".into();
    serde_json::from_value(parsed.into()).map_err(unknown)
}

/// Finds one of the images that EKS publishes.
///
/// Without `releaseVersion` the result changes whenever AWS publishes an image, and a group whose `amiId` or
/// `releaseVersion` comes from it then rolls on the next `pulumi up`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeImageQuery {
    /// The family of images.
    pub ami_type: AmiType,
    /// The Kubernetes version, such as `"1.33"`.
    pub version: String,
    /// The release, such as `1.33.5-20251103`. Defaults to the newest. For Windows, AWS publishes only the
    /// newest.
    pub release_version: Option<String>,
}

/// One release of one of EKS's images.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeImage {
    /// The AMI's id in the provider's region.
    image_id: String,
    /// The release, as a group's `releaseVersion` takes it.
    release_version: String,
}

impl NodeImageQuery {
    /// The version to look up, if there can be such an image at all.
    pub fn checked_version(&self) -> Result<Minor, Problem> {
        let (Self { ami_type, version, .. }, os) = (self, self.ami_type.os());
        let Some(minor) = Minor::parse(version) else {
            let what = format!("\"{version}\" is not a Kubernetes minor version");
            return Err(Problem::new("version", what, "Write it like \"1.33\", with no patch number"));
        };
        match &self.release_version {
            _ if !ami_type.versions().contains(&minor) => Err(Problem::new(
                "version",
                format!("EKS has no {ami_type} for Kubernetes {minor}"),
                "Use another amiType",
            )),
            Some(release) if os.parse_release(release).is_none() => Err(Problem::new(
                "releaseVersion",
                format!("\"{release}\" is not a release of {os}"),
                format!("Releases of {os} look like {}", os.example_release()),
            )),
            _ => Ok(minor),
        }
    }

    pub fn result(&self, found: Option<StockImage>) -> Result<Object, Problem> {
        let missing =
            format!("AWS publishes no such {} image for Kubernetes {}", self.ami_type, self.version);
        match (found, &self.release_version) {
            (Some(image), _) => {
                Ok(json::to_object(&NodeImage { image_id: image.id, release_version: image.release }))
            }
            (None, None) => Err(Problem::new("version", missing, "Use another version")),
            (None, Some(_)) if self.ami_type.os() == OperatingSystem::Windows => Err(Problem::new(
                "releaseVersion",
                missing,
                "Remove it: only the newest Windows image is published",
            )),
            (None, Some(_)) => {
                Err(Problem::new("releaseVersion", missing, "Check the release, or remove it"))
            }
        }
    }
}

/// Finds up to 20 instance types of the same size, as a Spot group and the cluster autoscaler need them.
///
/// The result changes when AWS adds a type that fits, and **a group whose `instanceTypes` come from it is
/// then replaced**. Name whole families such as `m6i` to keep it from changing, or set the group's
/// `maxDisruption` so that the preview stops you.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceTypeQuery {
    /// The number of vCPUs.
    #[schemars(range(min = 1))]
    pub vcpus: i32,
    /// The memory in GiB.
    #[schemars(range(min = 1))]
    pub memory_gib: i32,
    /// The processor's architecture.
    #[schemars(extend("x-default" = "x86_64"))]
    pub architecture: Option<Architecture>,
    /// The number of GPUs.
    #[schemars(range(min = 0), extend("x-default" = 0))]
    pub gpus: Option<i32>,
    /// Families such as `m6i`, or whole series such as `m`, in order of priority. Without any, types
    /// that are burstable, bare metal or of an earlier generation are left out, as are those with
    /// other accelerators than NVIDIA's GPUs.
    pub families: Option<Vec<String>>,
    /// Zones that must all offer the type.
    pub zones: Option<BTreeSet<String>>,
}

/// Instance types of one shape.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceTypes {
    /// In the order of `families`, and then by name.
    instance_types: Vec<String>,
}

impl InstanceTypeQuery {
    pub fn memory_mib(&self) -> i64 {
        i64::from(self.memory_gib) * 1024
    }

    /// Those of the types of the right size that fit, in order, wherever they are offered.
    pub fn candidates(&self, sized: &BTreeMap<String, InstanceType>) -> Vec<String> {
        let architecture = self.architecture.unwrap_or(Architecture::X86);
        let ranked = |(name, machine): (&String, &InstanceType)| {
            let rank = match &self.families {
                Some(families) => families.iter().position(|family| belongs_to(name, family))?,
                None => is_ordinary(machine).then_some(0)?,
            };
            let fits = machine.architecture == Some(architecture) && machine.gpus == self.gpus.unwrap_or(0);
            fits.then(|| (rank, name.clone()))
        };
        sized.iter().filter_map(ranked).collect::<BTreeSet<_>>().into_iter().map(|(_, name)| name).collect()
    }

    /// `offerings` has the zones of each of the `candidates`, if the query names any.
    pub fn result(
        &self,
        candidates: Vec<String>,
        offerings: &BTreeMap<String, Option<BTreeSet<String>>>,
    ) -> Result<Object, Problem> {
        let is_offered = |name: &&String| {
            let offered = offerings.get(*name).and_then(Option::as_ref);
            self.zones.as_ref().is_none_or(|wanted| offered.is_some_and(|offered| wanted.is_subset(offered)))
        };
        let instance_types: Vec<String> =
            candidates.iter().filter(is_offered).take(MOST_TYPES).cloned().collect();
        if let Some(whole_type) = self.families.iter().flatten().find(|family| family.contains('.')) {
            let what = format!("has {whole_type}, which is an instance type");
            Err(Problem::new("families", what, "Give only the part before the dot"))
        } else if candidates.is_empty() {
            let what = format!(
                "no instance type with {} vCPUs and {} GiB, {} GPUs and the architecture {} fits in this region",
                self.vcpus,
                self.memory_gib,
                self.gpus.unwrap_or(0),
                self.architecture.unwrap_or(Architecture::X86)
            );
            Err(Problem::new("vcpus", what, "Check the size, the architecture, the GPUs and the families"))
        } else if instance_types.is_empty() {
            let what = format!("do not all offer {}", listed(candidates, "or"));
            Err(Problem::new("zones", what, "Check the names, or leave a zone out"))
        } else {
            Ok(json::to_object(&InstanceTypes { instance_types }))
        }
    }
}

fn is_ordinary(machine: &InstanceType) -> bool {
    machine.is_current
        && !(machine.is_burstable || machine.is_bare_metal || machine.has_other_accelerators)
        && machine.neuron_devices == 0
        && machine.gpus == machine.nvidia_gpus
}

/// `m6i.large` is of the family `m6i` and the series `m`, and `mac2.metal` is of neither.
fn belongs_to(name: &str, family_or_series: &str) -> bool {
    let family = name.split('.').next().unwrap_or_default();
    let series = family.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    [family, series].iter().any(|own| own.eq_ignore_ascii_case(family_or_series))
}
