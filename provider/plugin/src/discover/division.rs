//! Finding the group that a set's members in several zones take the place of.

use eksnodes_model::eks::ownership::{Marks, Relation};
use eksnodes_model::inputs::{Draft, Origins};
use eksnodes_model::set;
use eksnodes_rpc::Urn;

use super::SEARCHING;
use crate::failure::{Failure, Trying};
use crate::session::Operation;

/// The engine shows that group only as one more deletion, and asks the provider nothing about it.
pub async fn announce(operation: Operation<'_>, draft: &Draft, cluster: &str) -> Result<(), Failure> {
    for urn in Origins::of(draft).unwrap_or_default().undivided {
        let marks = Marks::of(operation.session.owner(&Urn::new(urn)), None);
        let groups = operation.lookups.groups(cluster).await.trying(SEARCHING)?;
        for whole in groups.concerning(&marks) {
            if marks.relation(&whole.tags) == Relation::Finished {
                operation.log.warn(&set::division(whole)).await;
            }
        }
    }
    Ok(())
}
