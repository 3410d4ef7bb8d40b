//! The steps that only a drain takes.

use eksnodes_model::cloud::kubernetes::{NodePatch, PodRef};
use futures::StreamExt;

use super::CALLS_AT_ONCE;
use crate::execute::Executor;
use crate::failure::{ENDING_AN_INSTANCE, Failure, Trying};

const MOST_ATTEMPTS: u32 = 5;

impl Executor<'_> {
    /// Tries every one, whatever becomes of the others.
    pub(in crate::execute) async fn patch_nodes(&mut self, patches: Vec<NodePatch>) -> Result<(), Failure> {
        let Some(access) = &self.drain.access else { return Ok(()) };
        let calls: Vec<_> = patches.iter().map(|patch| access.api.patch_node(patch)).collect();
        self.drain.is_patching = true;
        let outcomes: Vec<_> = futures::stream::iter(calls).buffer_unordered(CALLS_AT_ONCE).collect().await;
        self.drain.is_patching = false;
        Ok(outcomes.into_iter().collect::<Result<(), _>>()?)
    }

    pub(in crate::execute) async fn evict(&mut self, pods: Vec<PodRef>) -> Result<(), Failure> {
        let Some(access) = &self.drain.access else { return Ok(()) };
        let calls: Vec<_> = pods.iter().map(|pod| access.api.evict(pod)).collect();
        let answers: Vec<_> = futures::stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await;
        let mut outcome = Ok(());
        for (pod, answer) in pods.into_iter().zip(answers) {
            match answer {
                Ok(answer) => self.drain.answers.push((pod, answer)),
                Err(error) => outcome = Err(error.into()),
            }
        }
        outcome
    }

    /// Each call lowers the size, so none is repeated for an instance that is already ending.
    pub(in crate::execute) async fn end_instance(&mut self, id: String) -> Result<(), Failure> {
        let name = self.auto_scaling_group_name()?;
        for attempt in 1.. {
            match self.aws().end_instance(&id).await {
                Err(error) if error.is_transient() && attempt < MOST_ATTEMPTS => {}
                outcome => {
                    outcome.trying(ENDING_AN_INSTANCE)?;
                    break;
                }
            }
            tokio::time::sleep(std::time::Duration::from_secs(attempt.into())).await;
            let live = self.read_auto_scaling_group(&name).await?;
            if live.is_some_and(|live| live.instances.iter().all(|instance| instance.id != id)) {
                break;
            }
        }
        self.drain.ended.insert(id);
        Ok(())
    }
}
