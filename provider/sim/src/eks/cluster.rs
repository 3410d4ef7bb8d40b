use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::catalog::Minor;
use crate::ids::Ids;
use crate::{NodeGroup, seed};

pub(crate) struct Cluster {
    pub name: String,
    pub version: Minor,
    pub status: String,
    pub service_cidr: &'static str,
    pub groups: BTreeMap<String, NodeGroup>,
}

impl Cluster {
    pub fn new(name: &str, version: Minor, service_cidr: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            version,
            status: "ACTIVE".to_owned(),
            service_cidr,
            groups: BTreeMap::new(),
        }
    }

    pub fn is_ipv6(&self) -> bool {
        self.service_cidr.contains(':')
    }

    /// Under `.invalid`, so that nothing can ever connect to it.
    pub fn endpoint(&self) -> String {
        let host = Ids::seeded_by(&self.name).uuid().replace('-', "").to_uppercase();
        format!("https://{host}.gr7.{}.eks.invalid", seed::REGION)
    }

    /// Not a certificate, but as long as a real one, since it takes up room in user data.
    pub fn certificate_authority(&self) -> String {
        let mut ids = Ids::seeded_by(&self.name);
        let body: String = (0..32).map(|_| ids.uuid().replace('-', "") + "\n").collect();
        BASE64_STANDARD.encode(format!("-----BEGIN CERTIFICATE-----\n{body}-----END CERTIFICATE-----\n"))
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
            "endpoint": self.endpoint(),
            "certificateAuthority": { "data": self.certificate_authority() },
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
