//! Taking a drain's marks off the nodes, and its hold off the autoscaler.

use std::time::Duration;

use eksnodes_model::cloud::kubernetes::Node;
use eksnodes_model::inputs::DrainMode;
use eksnodes_model::plan::Step;
use eksnodes_model::plan::drain::{hold, marks};

use tokio::time::sleep;

use crate::execute::Executor;
use crate::failure::Failure;

/// Even after Cancel: cordons that stay on cost the cluster those nodes.
const TIME_TO_LIFT: Duration = Duration::from_secs(15);
/// The API server may still carry out a patch that was cut off. Listed at once, its node would look unmarked.
const TIME_FOR_PATCHES_TO_LAND: Duration = Duration::from_secs(2);
const MOST_ATTEMPTS: u32 = 3;
const TIME_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(500);

impl Executor<'_> {
    /// For the marks of a run that was killed, which the group's nodes may bear.
    pub async fn lift_earlier_marks(&mut self) {
        if self.operation.drain.mode() != DrainMode::Off {
            self.drain.access = self.operation.lookups.kubernetes(&self.sighting.id.cluster).await.ok();
        }
        self.release_the_autoscaler().await;
        self.lift_node_marks(|_| false).await;
        self.drain.access = None;
    }

    /// Takes off what this executor's drain has written, if it has begun one. A failure only warns.
    pub async fn lift_marks(&mut self) {
        if self.drain.access.is_none() {
            return;
        }
        if std::mem::take(&mut self.drain.is_patching) {
            sleep(TIME_FOR_PATCHES_TO_LAND).await;
        }
        let operation = self.operation;
        self.operation.clock = operation.clock.with_grace(TIME_TO_LIFT);
        let ended = std::mem::take(&mut self.drain.ended);
        self.lift_node_marks(|node| node.instance_id.as_ref().is_some_and(|id| ended.contains(id))).await;
        self.release_the_autoscaler().await;
        (self.operation, self.drain.access) = (operation, None);
    }

    pub(super) async fn lift_node_marks(&mut self, is_ending: impl Fn(&Node) -> bool) {
        let (Some(access), clock) = (self.drain.access.clone(), self.operation.clock) else { return };
        let group = self.sighting.id.name.clone();
        let lifting = async {
            let mut attempts = 1..MOST_ATTEMPTS;
            loop {
                let lifted = match self.nodes(&access.api).await {
                    Ok(nodes) => self.run(marks::lift(&group, &nodes, &is_ending)).await,
                    Err(error) => Err(error.into()),
                };
                match (lifted, attempts.next()) {
                    (Err(Failure::Kubernetes(error)), Some(_)) if !error.is_denied() => {
                        sleep(TIME_BETWEEN_ATTEMPTS).await
                    }
                    (lifted, _) => return lifted,
                }
            }
        };
        if let Err(failure) = clock.race("uncordoning the nodes", lifting).await {
            let advice = "The cordoned nodes have the annotation eksnodes/draining. The next drain takes \
                care of them, or you can run `kubectl uncordon`";
            self.warn(&format!("the drained nodes may still be cordoned: {failure} {advice}.")).await;
        }
    }

    async fn release_the_autoscaler(&mut self) {
        let (Some(name), clock) = (self.sighting.state.auto_scaling_group.clone(), self.operation.clock)
        else {
            return;
        };
        let cluster = self.sighting.id.cluster.clone();
        let release = async {
            let live = self.read_auto_scaling_group(&name).await?;
            self.run(live.iter().flat_map(|live| hold::release(live, &cluster)).collect::<Vec<Step>>()).await
        };
        if let Err(failure) = clock.race("putting the autoscaler's tags back", release).await {
            let advice = "Run `pulumi up --refresh` to put them back";
            self.warn(&format!(
                "Auto Scaling group {name} may still lack the autoscaler's tags: {failure} {advice}."
            ))
            .await;
        }
    }
}
