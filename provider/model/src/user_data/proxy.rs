//! The egress proxy, and what must go around it.

use std::collections::BTreeSet;

use crate::cloud::Cluster;
use crate::inputs::EgressProxy;

/// Loopback, instance metadata, the Pod Identity agent, node names and service names.
const ALWAYS_DIRECT: [&str; 7] =
    ["localhost", "127.0.0.1", "169.254.169.254", "169.254.170.23", ".internal", ".svc", ".cluster.local"];
const DIRECT_ON_IPV6: [&str; 3] = ["::1", "fd00:ec2::254", "fd00:ec2::23"];

pub(crate) struct Proxy {
    pub url: String,
    pub direct: Vec<String>,
}

impl Proxy {
    pub(crate) fn new(given: &EgressProxy, cluster: &Cluster, vpc_cidrs: &[String]) -> Self {
        let fixed = ALWAYS_DIRECT.into_iter().chain(DIRECT_ON_IPV6.into_iter().filter(|_| cluster.ipv6));
        // A public-only endpoint is outside the VPC, and so behind the proxy.
        let api_server = cluster.endpoint.strip_prefix("https://").filter(|_| cluster.private_endpoint);
        // Go's programs know `.example.com`, but not `*.example.com`.
        let own = given.no_proxy.iter().flatten().map(|entry| entry.strip_prefix('*').unwrap_or(entry));
        let all = fixed
            .chain([&*cluster.service_cidr])
            .chain(vpc_cidrs.iter().map(String::as_str))
            .chain(api_server)
            .chain(own);
        let mut seen = BTreeSet::new();
        let direct =
            all.map(str::to_ascii_lowercase).filter(|entry| !entry.is_empty() && seen.insert(entry.clone()));
        Self { url: given.url.clone(), direct: direct.collect() }
    }

    /// In upper case. Check has made sure that no value needs escaping.
    pub(super) fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("HTTP_PROXY", self.url.clone()),
            ("HTTPS_PROXY", self.url.clone()),
            ("NO_PROXY", self.direct.join(",")),
        ]
    }

    /// Some programs read only one case, and some only the other.
    pub(super) fn variables_in_both_cases(&self) -> impl Iterator<Item = (String, String)> {
        let both =
            |(name, value): (&str, String)| [(name.to_owned(), value.clone()), (name.to_lowercase(), value)];
        self.variables().into_iter().flat_map(both)
    }
}
