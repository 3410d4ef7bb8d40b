//! Keeping the headcounts of a roll in the state, from before it until they are met.

use eksnodes_model::cloud::MapChange;
use eksnodes_model::eks::ownership::UNCHECKED;
use eksnodes_model::plan::Step;
use eksnodes_model::plan::drain::roll;
use eksnodes_model::state::UncheckedRoll;

use super::Executor;
use crate::failure::Failure;

impl Executor<'_> {
    pub(super) async fn prepare_roll(&mut self) -> Result<Vec<Step>, Failure> {
        self.recover_headcounts().await?;
        let count = self.drainer().before_roll().await?;
        let Some(count) = count.filter(|count| !count.headcounts().is_empty()) else { return Ok(vec![]) };
        // The first roll's tag still says what was wrong before any of them.
        let tagging = (!self.group()?.tags.contains_key(UNCHECKED)).then(|| Step::TagGroup(count.tagging()));
        let state = &mut *self.live.state;
        state
            .unchecked_roll
            .get_or_insert_with(|| UncheckedRoll::of(&state.retained))
            .raise(count.headcounts());
        Ok(Vec::from_iter(tagging))
    }

    pub(super) async fn check_roll(&mut self) -> Result<Vec<Step>, Failure> {
        self.recover_headcounts().await?;
        let Some(unchecked) = self.live.state.unchecked_roll.clone() else { return Ok(vec![]) };
        // The steps that follow still go by what was observed before the roll.
        let rolled = self.operation.observe(self.live.clone()).await?;
        let way_back = roll::way_back(&unchecked, &rolled.state.retained);
        self.drainer().after_roll(unchecked.headcounts.unwrap_or_default(), &way_back).await?;
        (self.live.state.unchecked_roll, self.has_checked_the_roll) = (None, true);
        Ok(vec![Step::TagGroup(MapChange::removing(UNCHECKED))])
    }

    async fn recover_headcounts(&mut self) -> Result<(), Failure> {
        if self.live.state.unchecked_roll.as_ref().is_some_and(|roll| roll.headcounts.is_none()) {
            let tag = self.group()?.tags.get(UNCHECKED).cloned().unwrap_or_default();
            let headcounts = self.drainer().count_in_hindsight(&tag).await?;
            self.live.state.unchecked_roll.get_or_insert_default().raise(headcounts);
        }
        Ok(())
    }
}
