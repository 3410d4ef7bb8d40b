//! Fitting the sizes that a program gives to those that a group has.

use serde::{Deserialize, Serialize};

use crate::inputs::ScalingConfig;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub min: i32,
    pub max: i32,
    pub desired: i32,
}

/// What a new group starts from.
impl Default for Size {
    fn default() -> Self {
        Self { min: 1, max: 2, desired: 2 }
    }
}

impl Size {
    /// The sizes of `wish`, with each of the others moved no further than they demand. EKS itself
    /// moves nothing: it refuses a minimum above the current size.
    pub fn fitted_to(self, wish: ScalingConfig) -> Self {
        let ceiling = wish.desired_size.into_iter().chain(wish.max_size).fold(self.min, i32::min);
        let min = wish.min_size.unwrap_or(ceiling);
        let max =
            wish.max_size.unwrap_or(wish.desired_size.into_iter().chain([min, 1]).fold(self.max, i32::max));
        Self { min, max, desired: wish.desired_size.unwrap_or(self.desired).max(min).min(max) }
    }

    /// Those of these sizes that `given` has a say in.
    pub(crate) fn narrowed_to(self, given: ScalingConfig) -> ScalingConfig {
        ScalingConfig {
            min_size: given.min_size.and(Some(self.min)),
            max_size: given.max_size.and(Some(self.max)),
            desired_size: given.desired_size.and(Some(self.desired)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(live: [i32; 3], [min_size, max_size, desired_size]: [Option<i32>; 3]) -> [i32; 3] {
        let [min, max, desired] = live;
        let size = Size { min, max, desired }.fitted_to(ScalingConfig { min_size, max_size, desired_size });
        [size.min, size.max, size.desired]
    }

    #[test]
    fn defaults_give_way_to_the_sizes_that_are_given() {
        assert_eq!(fitted([1, 2, 2], [None, None, None]), [1, 2, 2]);
        assert_eq!(fitted([1, 2, 2], [Some(3), None, None]), [3, 3, 3]);
        assert_eq!(fitted([1, 2, 2], [None, Some(1), None]), [1, 1, 1]);
        assert_eq!(fitted([1, 2, 2], [None, None, Some(0)]), [0, 2, 0]);
        assert_eq!(fitted([1, 2, 2], [None, None, Some(7)]), [1, 7, 7]);
    }

    #[test]
    fn the_live_size_moves_only_as_far_as_new_bounds_demand() {
        assert_eq!(fitted([3, 20, 12], [Some(5), Some(30), None]), [5, 30, 12]);
        assert_eq!(fitted([3, 20, 12], [Some(15), None, None]), [15, 20, 15]);
        assert_eq!(fitted([3, 20, 12], [None, Some(10), None]), [3, 10, 10]);
    }
}
