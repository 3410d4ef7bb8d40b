//! What a change of each setting does, in the words of the schema and the docs.

use super::{HeldIn, Setting};
use crate::eks::ami::OperatingSystem;

impl Setting {
    pub fn on_change(&self) -> &'static str {
        match (self.held_in, self.name()) {
            (HeldIn::Provider, "launchTemplatePolicy") => {
                "`Always` replaces a group that has no launch template yet."
            }
            (HeldIn::Provider, "followLatestRelease") => "Rolls the nodes whenever there is a newer release.",
            (HeldIn::Provider, "groupRole") => {
                "Rolls the nodes if it changes which hooks or files apply. Replaces the group if it then needs \
                 its first launch template."
            }
            (HeldIn::Provider, "placementGroupAvailabilityZone") => {
                "Replaces the group if the new zone selects different subnets."
            }
            (HeldIn::Provider | HeldIn::Config, _) => "A change is made in place.",
            (HeldIn::Taints, _) => {
                "A change is made in place. It also rolls the nodes if the taints are in the user data, as they \
                 are when a built template names the image and `userData` is unset."
            }
            (HeldIn::Release, _) => "A change rolls the nodes.",
            (HeldIn::Template, "amiId") => {
                "Setting or removing it replaces the group. A change from one image to another rolls the nodes."
            }
            (HeldIn::Template, "baseLaunchTemplate") => {
                "Another template or version rolls the nodes. It replaces a group that has no launch template \
                 yet, and so does a version that starts or stops naming an image."
            }
            (HeldIn::Template, "userData") => {
                "Setting it replaces the group, unless its launch template already names the image. Any other \
                 change rolls the nodes."
            }
            (HeldIn::Template, "capacityReservationId") => {
                "A change rolls the nodes. It replaces the group if that has no launch template yet, or has \
                 subnets outside the reservation's zone."
            }
            (HeldIn::Template, _) if self.pinning_systems == [OperatingSystem::Windows] => {
                "A change rolls the nodes, or replaces a group that has no launch template yet. On Windows, \
                 setting it replaces the group unless its launch template already names the image."
            }
            (HeldIn::Template, _) if !self.pinning_systems.is_empty() => {
                "A change rolls the nodes, or replaces a group that has no launch template yet. On AL2 and \
                 Windows, setting it replaces the group unless its launch template already names the image."
            }
            (HeldIn::Template, _) => {
                "A change rolls the nodes, or replaces a group that has no launch template yet."
            }
            (HeldIn::Either, _) => {
                "A change rolls the nodes if the group has a launch template, and replaces the group otherwise."
            }
            (HeldIn::InstanceTypes, _) => {
                "A change from one type to another rolls the nodes if the launch template holds the type and the \
                 AMI type stays the same. Any other change replaces the group. The group itself holds the type \
                 if it has no launch template, was created with several types, or was imported that way."
            }
            (HeldIn::Fixed, "amiType") => {
                "Replaces the group if the AMI type changes as a result. If `amiId` is set, changing \
                 `operatingSystem` rolls the nodes."
            }
            (HeldIn::Fixed, "nodeGroupName") => {
                "Replaces the group unless its current name already matches \
                the new value."
            }
            (HeldIn::Fixed, "launchTemplate") => {
                "Another version rolls the nodes. Another template replaces the group, and so does a version \
                 that starts or stops naming an image or an instance type."
            }
            (HeldIn::Fixed, _) => "A change replaces the group.",
        }
    }
}
