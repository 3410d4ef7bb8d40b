//! `DescribeInstanceTypes` and `DescribeInstanceTypeOfferings`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::{Entry, Listing, select};
use crate::catalog::{Accelerator, InstanceType};
use crate::error::code::INVALID_VALUE;
use crate::error::{Result, ensure, refuse};
use crate::region::Region;
use crate::seed;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Describe {
    #[serde(default)]
    instance_type: Vec<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe(region: &mut Region, request: Describe) -> Result<Value> {
    ensure!(request.instance_type.len() <= 100, INVALID_VALUE, "A call takes at most 100 instance types");
    let types = select(InstanceType::ALL, &request.instance_type, |it| it.name, "InvalidInstanceType")?;
    request.listing.reply(region, "instanceTypeSet", 5..=100, types.into_iter().map(entry))
}

fn entry(it: &InstanceType) -> Entry {
    let cores = it.cores();
    let mut description = json!({
        "instanceType": it.name,
        "currentGeneration": it.is_current(),
        "bareMetal": false,
        "hypervisor": "nitro",
        "burstablePerformanceSupported": it.is_burstable(),
        "supportedUsageClasses": ["on-demand", "spot"],
        "nitroEnclavesSupport": if it.runs_enclaves() { "supported" } else { "unsupported" },
        "placementGroupInfo": { "supportedStrategies": it.placement_strategies() },
        "processorInfo": { "supportedArchitectures": [it.arch.ec2_name()] },
        "vCpuInfo": {
            "defaultVCpus": it.vcpus,
            "defaultCores": cores,
            "defaultThreadsPerCore": it.threads_per_core(),
            "validCores": (1..=cores).collect::<Vec<_>>(),
            "validThreadsPerCore": (1..=it.threads_per_core()).collect::<Vec<_>>(),
        },
        "memoryInfo": { "sizeInMiB": it.memory_mib },
        "networkInfo": network_info(it),
        "instanceStorageSupported": it.instance_store_gb > 0,
        "instanceStorageInfo": (it.instance_store_gb > 0).then(|| json!({ "totalSizeInGB": it.instance_store_gb, "nvmeSupport": "required" })),
    });
    match it.accelerator {
        Some(Accelerator::Gpu { maker, model, count, memory_mib }) => {
            let memory = json!({ "sizeInMiB": memory_mib });
            let gpu = json!({ "name": model, "manufacturer": maker, "count": count, "memoryInfo": memory });
            description["gpuInfo"] = json!({ "gpus": [gpu], "totalGpuMemoryInMiB": count * memory_mib });
        }
        Some(Accelerator::Neuron { model, count, cores_each }) => {
            let device =
                json!({ "name": model, "count": count, "coreInfo": { "count": cores_each, "version": 2 } });
            description["neuronInfo"] = json!({ "neuronDevices": [device] });
        }
        None => {}
    }
    let attributes = [
        ("instance-type", it.name),
        ("processor-info.supported-architecture", it.arch.ec2_name()),
        ("vcpu-info.default-vcpus", &it.vcpus.to_string()),
        ("memory-info.size-in-mib", &it.memory_mib.to_string()),
        ("current-generation", &it.is_current().to_string()),
        ("burstable-performance-supported", &it.is_burstable().to_string()),
        ("network-info.efa-supported", &(it.efa_interfaces > 0).to_string()),
        ("bare-metal", "false"),
        ("hypervisor", "nitro"),
        ("supported-usage-class", "on-demand"),
        ("supported-usage-class", "spot"),
    ];
    Entry::new(description, &attributes)
}

fn network_info(it: &InstanceType) -> Value {
    let card = |index| {
        let kinds = &["interface", "efa", "efa-only"][..if it.takes_efa_on(index) { 3 } else { 1 }];
        json!({ "networkCardIndex": index, "maximumNetworkInterfaces": it.interfaces, "interfaceTypeSet": kinds })
    };
    json!({
        "maximumNetworkInterfaces": it.interfaces * it.network_cards,
        "maximumNetworkCards": it.network_cards,
        "defaultNetworkCardIndex": 0,
        "networkCards": (0..it.network_cards).map(card).collect::<Vec<_>>(),
        "ipv4AddressesPerInterface": it.addresses_per_interface,
        "ipv6AddressesPerInterface": it.addresses_per_interface,
        "ipv6Supported": true,
        "efaSupported": it.efa_interfaces > 0,
        "efaInfo": (it.efa_interfaces > 0).then(|| json!({ "maximumEfaInterfaces": it.efa_interfaces })),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DescribeOfferings {
    location_type: Option<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe_offerings(region: &mut Region, request: DescribeOfferings) -> Result<Value> {
    let kind = request.location_type.as_deref().unwrap_or("region");
    let zones = ["a", "b", "c"].map(|letter| format!("{}{letter}", region.name));
    // Each location, with a zone that it contains. The first zone offers every type.
    let locations: Vec<(&str, &String)> = match kind {
        "region" => vec![(&region.name, &zones[0])],
        "availability-zone" => zones.iter().map(|zone| (zone.as_str(), zone)).collect(),
        "availability-zone-id" => seed::ZONE_IDS.into_iter().zip(&zones).collect(),
        _ => refuse!(INVALID_VALUE, "'{kind}' is not a location type"),
    };
    let offerings = InstanceType::ALL.iter().flat_map(|it| {
        locations.iter().filter(|(_, zone)| it.is_offered_in(zone)).map(|(location, _)| {
            let description = json!({ "instanceType": it.name, "locationType": kind, "location": location });
            Entry::new(description, &[("instance-type", it.name), ("location", location)])
        })
    });
    request.listing.reply(region, "instanceTypeOfferingSet", 5..=1000, offerings)
}
