//! Inputs that Check adds: what can move without the program changing. The display hides them.

pub const DEFAULT_TAGS: &str = "__defaultTags";
pub const GENERATED_NAME: &str = "__generatedName";
/// Set when the stack's auto-naming would give a replacement the very same name.
pub const NAME_IS_FIXED: &str = "__nameIsFixed";
/// Marks what an import read, as opposed to what a program says.
pub const IMPORTED: &str = "__imported";
pub const IMAGE: &str = "__image";
pub const LATEST_RELEASE: &str = "__latestRelease";
pub const LAUNCH_TEMPLATE: &str = "__launchTemplate";
pub const BASE_TEMPLATE: &str = "__baseLaunchTemplate";
pub const RESERVATION: &str = "__reservation";
/// The zone of each subnet that a group which is kept to one zone chooses from.
pub const SUBNET_ZONES: &str = "__subnetZones";
/// What did not fit its type in inputs that were changed after Check. It is never stored.
pub(crate) const MISFITS: &str = "__misfits";

/// From a `NodeGroupSet`: the one zone that this member is for.
pub const ZONE: &str = "__zone";
/// From a `NodeGroupSet`: where in the set each input was written.
pub const ORIGINS: &str = "__origins";
/// From a `NodeGroupSet`: the member's place in its rollout.
pub const ROLLOUT: &str = "__rollout";
/// From a `NodeGroupSet`: the `drain` of its defaults, which also holds for a group that leaves the set.
pub const SET_DRAIN: &str = "__setDrain";
/// Check keeps these, and works out the others itself.
pub const GIVEN: [&str; 5] = [ZONE, ORIGINS, ROLLOUT, SET_DRAIN, IMPORTED];
