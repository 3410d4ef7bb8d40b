//! Moving pods back to the old nodes, which is a drain of its own in the other direction.

use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::policy::Trouble;
use eksnodes_model::plan::drain::setback::{self, Setback};
use eksnodes_model::plan::drain::{Departure, Extent, Goal, Headcounts, Members, Outcome, Rounds, hold};

use crate::backend::{Backend, Level};
use crate::drain::{Drainer, Stop};

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    /// For a drain that has to stop. Gives its error, which says what was put back.
    pub(crate) async fn move_back(&mut self, trouble: Trouble, report: &str) -> Stop {
        let setback = self.setback();
        let (successor, retreats) = (setback.successor(), setback.retreats());
        if retreats.is_empty() {
            return Stop(trouble.error(report));
        }
        self.backend
            .tell(Level::Info, "pods have not come up elsewhere, so they go back to the old nodes")
            .await;
        if let Err(stop) = self.reopen(successor.filter(|_| setback.blames_the_new_nodes())).await {
            return Stop(trouble.error(&format!("{report}\nThe pods could not be moved back: {stop}")));
        }

        let (mut back, mut outcome) = (Vec::new(), Outcome::Reached);
        for retreat in &retreats {
            let headcounts = &retreat.headcounts;
            let (members, extent) = (Members::of(&self.id.name, None), Extent::Retreat(retreat.clone()));
            let settings = Drain { soak_seconds: Some(0), ..self.settings };
            let rounds =
                Rounds::new(Departure { members, extent, batch: usize::MAX }, settings, self.backend.now());
            self.rounds = Some(Box::new(rounds.owing(headcounts.clone())));
            outcome = self.outcome(Goal::Back).await;
            if outcome != Outcome::Reached {
                break;
            }
            back.extend(headcounts.keys());
        }
        self.avoided =
            successor.filter(|_| setback.keeps_the_cordons(&outcome, &self.setback())).map(String::from);
        Stop(setback::told(trouble, report, &back, &outcome, self.avoided.as_deref()))
    }

    fn setback(&self) -> Setback {
        self.rounds.as_deref().map(Rounds::setback).unwrap_or_default()
    }

    /// Opens the old nodes, and leaves the note by which a later run finds the cordons of the `successor`.
    async fn reopen(&mut self, successor: Option<&str>) -> Result<(), Stop> {
        let own = self.id.name.clone();
        self.release(Some(own.clone()), Headcounts::Keep).await?;
        self.marked = [own].into();
        if let Some(successor) = successor
            && let Some(live) = self.read(successor).await?
        {
            self.marked.insert(successor.into());
            // The cordons are of use without it.
            let _noted = self.write(&live, Vec::from_iter(hold::note(&live))).await;
        }
        Ok(())
    }
}
