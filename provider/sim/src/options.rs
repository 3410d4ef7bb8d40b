use std::num::NonZeroU32;
use std::time::Duration;

/// How a [`Simulator`](crate::Simulator) behaves.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The loopback port to listen on; 0 picks a free one.
    pub port: u16,
    pub pace: Pace,
    /// The most items in one page of any list, however many the caller asks for.
    pub page_size: usize,
    /// Whether the first `DescribeNodegroup` after an update call still shows the earlier status,
    /// as it sometimes does on AWS.
    pub stale_reads: bool,
    /// Whether EKS refuses a volume that has a size but no type, on an image whose own is gp3. One
    /// user has reported that, while pulumi-eks sends every disk so.
    pub refuses_untyped_volumes: bool,
    /// Whether the account turns instance metadata tags on by default.
    pub shows_tags_in_metadata: bool,
    /// Whether a roll, or a change of settings without `desiredSize`, gives the Auto Scaling group the
    /// size that EKS remembers. AWS does not say, and neither does it for the next four.
    pub pushes_stale_size: bool,
    /// Whether EKS's own copy of a template gets the tags of the group and of the caller's template.
    pub copies_tags: bool,
    /// Whether a roll takes only the newest release.
    pub refuses_old_releases: bool,
    /// Whether a new group must have its cluster's Kubernetes version, as the API reference has it.
    pub refuses_old_versions: bool,
    /// Whether SSM has a release's name under its dated path, beside the image's id.
    pub names_dated_releases: bool,
    /// Whether the account has never had a node group, so that its first one fails for a role that is too new.
    pub lacks_service_linked_role: bool,
    /// How long EKS takes to see a policy that was attached to a role.
    pub role_lag: Duration,
    /// How long a role's session lasts, whatever the caller asks for.
    pub session_length: Option<Duration>,
    /// The partition in the ARNs of node groups and roles.
    pub partition: &'static str,
    /// The most node groups in one cluster. The default is AWS's, which an account can have raised.
    pub group_quota: usize,
    /// How long each call waits before it is carried out or refused.
    pub latency: Duration,
    /// Calls beyond this rate, counted over all services together, are throttled.
    pub calls_per_second: Option<NonZeroU32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            port: 0,
            pace: Pace::Polls(1),
            page_size: 100,
            stale_reads: false,
            refuses_untyped_volumes: true,
            shows_tags_in_metadata: false,
            pushes_stale_size: false,
            copies_tags: false,
            refuses_old_releases: false,
            refuses_old_versions: false,
            names_dated_releases: true,
            lacks_service_linked_role: false,
            role_lag: Duration::ZERO,
            session_length: None,
            partition: "aws",
            group_quota: 30,
            latency: Duration::ZERO,
            calls_per_second: None,
        }
    }
}

/// How long it takes to create, update or delete a node group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// This many polls (`DescribeNodegroup` or `DescribeUpdate`) see the operation under way, and
    /// the next sees it done. With 0 it is done as soon as the call that started it is answered.
    Polls(u32),
    /// The operation takes this long, whether or not anyone looks.
    Clock(Duration),
}
