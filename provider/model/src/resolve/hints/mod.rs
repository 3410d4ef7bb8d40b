//! What the cluster autoscaler needs in order to grow a group from zero.
//!
//! With no node to look at, it builds one from the Auto Scaling group's tags, which EKS offers no
//! way to set.

mod node;
mod resources;
mod room;
mod tags;

pub use self::node::NodeProfile;
pub(crate) use self::room::Room;
pub use self::tags::{AutoScaling, OptionKind, WantedTags};
pub(crate) use self::tags::{MAX_ASG_TAGS, MISREAD_LABELS, TAGS_OF_EKS, option_kind};
