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
