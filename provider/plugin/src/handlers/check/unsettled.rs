//! The hidden inputs that a preview cannot look up yet.
//!
//! Older engines hold hidden inputs to an update plan too. One that the deployment adds or completes
//! breaks the plan, whereas an unknown matches whatever comes of it.

use eksnodes_model::inputs::hidden::{
    BASE_TEMPLATE, IMAGE, LATEST_RELEASE, LAUNCH_TEMPLATE, RESERVATION, SUBNET_ZONES, ZONE,
};
use eksnodes_rpc::{Properties, Value};

const RELEASE_SOURCES: [&str; 8] = [
    "followLatestRelease",
    "clusterName",
    "version",
    "amiType",
    "operatingSystem",
    "instanceTypes",
    "instanceType",
    "gpu",
];
const ZONE_LIMITS: [&str; 3] = [ZONE, "placementGroupAvailabilityZone", "capacityReservationId"];

/// Only a preview has unknowns, so a deployment's inputs stay as they are.
pub(super) fn leave_open(inputs: &mut Properties) {
    let is_unknown = |input: &str| inputs.get(input).is_some_and(Value::has_unknown);
    let is_given = |input: &str| inputs.get(input).is_some_and(|value| value.reveal() != false);
    let is_missing = |key: &str| inputs.get(key).is_none_or(|value| *value == Value::Map(Properties::new()));
    // What a name refers to may be made by this very deployment.
    let is_awaited = |key| is_missing(key) && inputs.values().any(Value::has_unknown);

    let follows = is_given("followLatestRelease") && RELEASE_SOURCES.into_iter().any(is_unknown);
    let is_zonal = ZONE_LIMITS.into_iter().any(is_given);
    let open = [
        (IMAGE, is_unknown("amiId") || (is_unknown("baseLaunchTemplate") && is_missing(IMAGE))),
        (BASE_TEMPLATE, is_unknown("baseLaunchTemplate") && is_missing(BASE_TEMPLATE)),
        (RESERVATION, is_unknown("capacityReservationId")),
        (LAUNCH_TEMPLATE, is_unknown("launchTemplate") && is_missing(LAUNCH_TEMPLATE)),
        (LATEST_RELEASE, follows && is_missing(LATEST_RELEASE)),
        (SUBNET_ZONES, is_zonal && (is_unknown("subnetIds") || is_awaited(SUBNET_ZONES))),
    ];
    inputs.extend(
        open.into_iter().filter(|(_, is_open)| *is_open).map(|(key, _)| (key.into(), Value::Unknown)),
    );
}
