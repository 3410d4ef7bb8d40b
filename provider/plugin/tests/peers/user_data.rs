//! User data in other tools' formats.

use eksnodes_sim::{Service, Simulator};
use serde_json::json;

pub struct Cluster {
    name: &'static str,
    endpoint: String,
    authority: String,
    cidr: String,
}

impl Cluster {
    pub fn named(aws: &Simulator, name: &'static str) -> Self {
        let answer = aws.call(Service::Eks, "DescribeCluster", json!({"clusterName": name})).unwrap();
        let text = |path| answer["cluster"].pointer(path).unwrap().as_str().unwrap().to_owned();
        Self {
            name,
            endpoint: text("/endpoint"),
            authority: text("/certificateAuthority/data"),
            cidr: text("/kubernetesNetworkConfig/serviceIpv4Cidr"),
        }
    }

    pub fn node_config(&self, boundary: &str, flags: &str) -> String {
        let Self { name, endpoint, authority, cidr } = self;
        let spec = json!({
            "cluster": {"name": name, "apiServerEndpoint": endpoint, "certificateAuthority": authority, "cidr": cidr},
            "kubelet": {"flags": Vec::from_iter(flags.split_whitespace())},
        });
        let config = format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {spec}");
        mime(boundary, "application/node.eks.aws", &config)
    }

    pub fn bootstrap_script(&self) -> String {
        let Self { name, endpoint, authority, .. } = self;
        let script = format!(
            "#!/bin/bash\n/etc/eks/bootstrap.sh --apiserver-endpoint {endpoint} --b64-cluster-ca {authority} {name} \
             --use-max-pods false --kubelet-extra-args '--max-pods=50'"
        );
        mime("==MYBOUNDARY==", "text/x-shellscript", &script)
    }

    pub fn bottlerocket_settings(&self) -> String {
        let Self { name, endpoint, authority, .. } = self;
        format!(
            "[settings.kubernetes]\napi-server = {endpoint:?}\ncluster-certificate = {authority:?}\n\
             cluster-name = {name:?}\nmax-pods = 50\n"
        )
    }
}

/// For EKS to merge with its own.
pub fn script(boundary: &str) -> String {
    mime(boundary, "text/x-shellscript", "#!/bin/bash\ndnf install -y acme-agent")
}

fn mime(boundary: &str, kind: &str, part: &str) -> String {
    format!(
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n\
         --{boundary}\nContent-Type: {kind}\n\n{part}\n\n--{boundary}--\n"
    )
}
