//! What EKS changes on a running group. Only what this resource has set is ever taken away.

use crate::change::forecast::NodeEdit;
use crate::cloud::{ConfigChange, Group, Observed, ScalingChange};
use crate::inputs::{NodeRepairConfig, ScalingConfig, UpdateConfig, WarmPoolConfig};
use crate::plan::Desired;

/// `rolls` says whether a roll is to follow them.
pub(super) fn changes(
    desired: &Desired,
    live: &Group,
    observed: &Observed,
    rolls: bool,
) -> Vec<ConfigChange> {
    let (want, owned) = (&desired.group, &desired.previously_owned);
    let NodeEdit { labels, taints_to_set, taints_to_remove } =
        NodeEdit::between(live, &want.labels, &want.taints, owned);
    let mut main = ConfigChange {
        scaling: scaling(desired.size_wish, live, observed),
        labels,
        taints_to_set,
        taints_to_remove,
        update_config: setting(
            &want.update_config,
            &live.update_config,
            owned.update_config,
            UpdateConfig::spelt_out,
        ),
        node_repair_config: setting(
            &want.node_repair_config,
            &live.node_repair_config,
            owned.node_repair_config,
            NodeRepairConfig::spelt_out,
        ),
        warm_pool_config: None,
    };
    // AWS does not say that a warm pool may share a call with the rest.
    let warm_pool_config = setting(
        &want.warm_pool_config,
        &live.warm_pool_config,
        owned.warm_pool_config,
        WarmPoolConfig::spelt_out,
    );
    let warm_pool = ConfigChange { warm_pool_config, ..ConfigChange::default() };
    if rolls || [&main, &warm_pool].into_iter().any(|change| *change != ConfigChange::default()) {
        main.scaling = with_the_live_size(main.scaling, live, observed);
    }
    [main, warm_pool].into_iter().filter(|change| *change != ConfigChange::default()).collect()
}

/// The value to send, if any. Removing an input brings its default back, which must be spelt
/// out: EKS keeps whatever an update leaves out.
fn setting<T: Clone + Default + PartialEq>(
    wanted: &Option<T>,
    live: &Option<T>,
    owned: bool,
    spelt_out: fn(&T) -> T,
) -> Option<T> {
    let target = spelt_out(&wanted.clone().or_else(|| owned.then(T::default))?);
    (target != spelt_out(&live.clone().unwrap_or_default())).then_some(target)
}

fn scaling(wish: ScalingConfig, group: &Group, observed: &Observed) -> Option<ScalingChange> {
    let live = observed.size()?;
    let target = live.fitted_to(wish);
    // EKS holds new bounds against its own count, however far that lags behind.
    let eks_would_refuse = !(target.min..=target.max).contains(&group.size.desired);
    let send_desired = wish.desired_size.is_some() || target.desired != live.desired || eks_would_refuse;
    (target != live).then_some(ScalingChange {
        min: target.min,
        max: target.max,
        desired: send_desired.then_some(target.desired),
    })
}

/// EKS learns late that an autoscaler has grown a group, and AWS does not say that an update leaves
/// that stale size out of it. So while EKS counts too few nodes, it is told the true number first.
fn with_the_live_size(
    change: Option<ScalingChange>,
    group: &Group,
    observed: &Observed,
) -> Option<ScalingChange> {
    let Some(live) = observed.size().filter(|live| live.desired > group.size.desired) else { return change };
    let change = change.unwrap_or(ScalingChange { min: live.min, max: live.max, desired: None });
    Some(ScalingChange { desired: change.desired.or(Some(live.desired)), ..change })
}
