//! Everything that one account has in one region.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::{Images, Minor};
use crate::ec2::{Network, PlacementGroup, Reservation, Templates};
use crate::eks::{Cluster, NodeGroup, Script};
use crate::error::Result;
use crate::iam::Roles;
use crate::ids::Ids;
use crate::lag::Past;
use crate::tokens::Tokens;
use crate::wire::Request;
use crate::{Options, Tags, seed};

pub(crate) struct Region {
    pub account: String,
    pub name: String,
    pub options: Options,
    pub ids: Ids,
    pub tokens: Tokens,
    pub images: Images,
    pub network: Network,
    pub key_pairs: Vec<&'static str>,
    pub templates: Templates,
    pub placement_groups: Vec<PlacementGroup>,
    pub reservations: Vec<Reservation>,
    pub clusters: BTreeMap<String, Cluster>,
    /// The tags and other fields of the Auto Scaling groups that EKS does not manage. They have no instance.
    pub self_managed: Vec<(Tags, Value)>,
    /// IAM has no regions, so only the seeded one holds any.
    pub roles: Roles,
    pub script: Script,
    pub past: Past,
}

impl Region {
    /// A region with nothing in it but AWS's public images.
    pub fn empty(account: &str, name: &str, options: Options) -> Self {
        Self {
            account: account.to_owned(),
            name: name.to_owned(),
            options,
            ids: Ids::seeded_by(&format!("{account}/{name}")),
            tokens: Tokens::default(),
            images: Images::public(),
            network: Network::default(),
            key_pairs: Vec::new(),
            templates: Templates::default(),
            placement_groups: Vec::new(),
            reservations: Vec::new(),
            clusters: BTreeMap::new(),
            self_managed: Vec::new(),
            roles: Roles::default(),
            script: Script::default(),
            past: Past::default(),
        }
    }

    pub fn seeded(options: Options) -> Self {
        let clusters = [
            Cluster::new(seed::CLUSTER, Minor(33), seed::SERVICE_IPV4_CIDR),
            Cluster::new(seed::LEGACY_CLUSTER, Minor(31), seed::SERVICE_IPV4_CIDR),
            Cluster::new(seed::NEXT_CLUSTER, Minor(35), seed::SERVICE_IPV4_CIDR),
            Cluster::new(seed::IPV6_CLUSTER, Minor(33), seed::SERVICE_IPV6_CIDR),
        ];
        let mut region = Self {
            network: Network::seeded(),
            reservations: Reservation::seeded(),
            key_pairs: vec![seed::KEY_PAIR, seed::OTHER_KEY_PAIR],
            clusters: clusters.into_iter().map(|cluster| (cluster.name.clone(), cluster)).collect(),
            ..Self::empty(seed::ACCOUNT, seed::REGION, options)
        };
        region.images.add_private();
        region
    }

    /// Decodes the request's parameters as whatever `action` takes, and runs it.
    pub fn run<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        action: fn(&mut Self, T) -> Result<Value>,
    ) -> Result<Value> {
        action(self, request.parse()?)
    }

    pub fn groups(&self) -> impl Iterator<Item = &NodeGroup> {
        self.clusters.values().flat_map(|cluster| cluster.groups.values())
    }

    pub fn groups_mut(&mut self) -> impl Iterator<Item = &mut NodeGroup> {
        self.clusters.values_mut().flat_map(|cluster| cluster.groups.values_mut())
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:{}:{service}:{}:{}:{resource}", self.options.partition, self.name, self.account)
    }
}
