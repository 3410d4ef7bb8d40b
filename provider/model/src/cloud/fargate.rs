//! Which pods EKS starts on Fargate.

use wildmatch::WildMatch;

use super::kubernetes::Pod;
use crate::value::TextMap;

/// One of those of an active profile. Any of its texts may hold `*` and `?`.
#[derive(Clone, Debug)]
pub struct FargateSelector {
    pub namespace: String,
    pub labels: TextMap,
}

impl FargateSelector {
    pub fn selects(&self, pod: &Pod) -> bool {
        let matches = |pattern: &str, text: &str| WildMatch::new(pattern).matches(text);
        let is_met = |(key, value): (&String, &String)| {
            pod.labels.iter().any(|label| matches(key, label.0) && matches(value, label.1))
        };
        matches(&self.namespace, &pod.namespace) && self.labels.iter().all(is_met)
    }
}
