use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::catalog::Minor;
use crate::{ApiServer, NodeGroup, seed};

pub(crate) struct Cluster {
    pub name: String,
    pub version: Minor,
    pub status: String,
    pub service_cidr: &'static str,
    pub authentication_mode: &'static str,
    pub has_auto_mode: bool,
    pub groups: BTreeMap<String, NodeGroup>,
    /// The selectors of each.
    pub fargate_profiles: BTreeMap<String, Value>,
    pub api_server: ApiServer,
    /// With a control plane attached, the next group's block of addresses.
    next_block: Option<usize>,
}

impl Cluster {
    pub fn new(name: &str, version: Minor, service_cidr: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            version,
            status: "ACTIVE".to_owned(),
            service_cidr,
            authentication_mode: "API",
            has_auto_mode: false,
            groups: BTreeMap::new(),
            fargate_profiles: BTreeMap::new(),
            api_server: ApiServer::default(),
            next_block: None,
        }
    }

    pub fn is_ipv6(&self) -> bool {
        self.service_cidr.contains(':')
    }

    /// False if it is too late, since groups that exist have no names of their own for their nodes.
    pub fn attach(&mut self, api_server: ApiServer) -> bool {
        if self.groups.is_empty() {
            (self.api_server, self.next_block) = (api_server, Some(0));
        }
        self.groups.is_empty()
    }

    pub(super) fn take_block(&mut self) -> Option<usize> {
        let block = self.next_block?;
        self.next_block.replace(block + 1)
    }

    pub(super) fn description(&self) -> Value {
        let (account, region, name) = (seed::ACCOUNT, seed::REGION, &self.name);
        let network = if self.is_ipv6() {
            json!({ "ipFamily": "ipv6", "serviceIpv6Cidr": self.service_cidr })
        } else {
            json!({ "ipFamily": "ipv4", "serviceIpv4Cidr": self.service_cidr })
        };
        json!({
            "name": name,
            "arn": format!("arn:aws:eks:{region}:{account}:cluster/{name}"),
            "roleArn": format!("arn:aws:iam::{account}:role/{name}-cluster"),
            "createdAt": 1_735_689_600,
            "status": self.status,
            "version": self.version.to_string(),
            "platformVersion": "eks.1",
            "endpoint": self.api_server.endpoint,
            "certificateAuthority": { "data": self.api_server.certificate_authority },
            "accessConfig": { "authenticationMode": self.authentication_mode },
            "computeConfig": self.has_auto_mode.then(|| json!({ "enabled": true, "nodePools": ["general-purpose"] })),
            "kubernetesNetworkConfig": network,
            "resourcesVpcConfig": {
                "vpcId": seed::VPC,
                "subnetIds": seed::SUBNETS,
                "securityGroupIds": [],
                "clusterSecurityGroupId": seed::CLUSTER_SECURITY_GROUP,
                "endpointPublicAccess": true,
                "endpointPrivateAccess": true,
            },
            "tags": {},
        })
    }
}
