//! IAM: the roles that callers make. Their policies are stored, and never evaluated.
//!
//! Any role that was not made here counts as one that has long had all it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::code::INVALID_PARAMETER;
use crate::error::{Result, ensure, refuse};
use crate::region::Region;
use crate::wire::Request;
use crate::{clock, seed};

#[derive(Default)]
pub(crate) struct Roles(BTreeMap<String, Role>);

#[derive(Default)]
struct Role {
    tags: Vec<Value>,
    /// Managed policies by ARN, with when each was attached.
    attached: BTreeMap<String, Instant>,
    inline: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Call {
    role_name: String,
    policy_arn: String,
    policy_name: String,
    tags: Vec<Value>,
}

impl Roles {
    /// What EKS checks of a node role, given that it sees IAM with this `lag`.
    pub fn check_for_nodes(&self, name: &str, lag: Duration) -> Result<()> {
        let Some(role) = self.0.get(name) else { return Ok(()) };
        let mut seen = role.attached.iter().filter(|(_, since)| since.elapsed() >= lag);
        ensure!(
            seen.any(|(arn, _)| arn.ends_with("/AmazonEKSWorkerNodePolicy")),
            INVALID_PARAMETER,
            "The provided role doesn't have the Amazon EKS Managed Policies associated with it"
        );
        Ok(())
    }
}

pub(crate) fn answer(region: &mut Region, request: &Request) -> Result<Value> {
    let Call { role_name: name, policy_arn, policy_name, tags } = request.parse()?;
    let (partition, roles) = (region.options.partition, &mut region.roles.0);
    let description = |name: &str| {
        let arn = format!("arn:{partition}:iam::{}:role/{name}", seed::ACCOUNT);
        json!({ "RoleName": name, "Arn": arn, "Path": "/", "CreateDate": clock::iso8601(clock::now()) })
    };
    Ok(match (request.action.as_str(), roles.get_mut(&name)) {
        ("ListRoles", _) => json!({ "Roles": Vec::from_iter(roles.keys().map(|name| description(name))) }),
        ("CreateRole", Some(_)) => refuse!("EntityAlreadyExists", "The role {name} already exists"),
        ("CreateRole", None) => {
            roles.insert(name.clone(), Role { tags, ..Role::default() });
            json!({ "Role": description(&name) })
        }
        (_, None) => refuse!("NoSuchEntity", "The role {name} cannot be found"),
        ("ListRoleTags", Some(role)) => json!({ "Tags": role.tags }),
        ("ListRolePolicies", Some(role)) => json!({ "PolicyNames": role.inline }),
        ("ListAttachedRolePolicies", Some(role)) => {
            json!({ "AttachedPolicies": Vec::from_iter(role.attached.keys().map(|arn| json!({ "PolicyArn": arn }))) })
        }
        ("AttachRolePolicy", Some(role)) => done(role.attached.insert(policy_arn, Instant::now())),
        ("DetachRolePolicy", Some(role)) => done(role.attached.remove(&policy_arn)),
        ("PutRolePolicy", Some(role)) => done(role.inline.insert(policy_name)),
        ("DeleteRolePolicy", Some(role)) => done(role.inline.remove(&policy_name)),
        ("DeleteRole", Some(role)) => {
            let is_bare = role.attached.is_empty() && role.inline.is_empty();
            ensure!(is_bare, "DeleteConflict", "The role {name} still has policies");
            done(roles.remove(&name))
        }
        _ => return Err(request.unsupported()),
    })
}

fn done<T>(_: T) -> Value {
    json!({})
}
