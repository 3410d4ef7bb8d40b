//! A real kubelet, which prints its final settings and then stops for want of a kubeconfig.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::root::Root;

pub const CONFIG: &str = "/etc/kubernetes/kubelet/kubelet-config.json";
const DROP_INS: &str = "/etc/kubernetes/kubelet/config.json.d";

pub struct Kubelet {
    pub flags: BTreeMap<String, String>,
    /// By the names of its Go fields, as in `MaxPods`.
    pub config: Json,
}

/// Writes what EKS's images do for a machine with 2 cores and addresses for 29 pods.
pub fn write_stock_config(root: &Root) {
    let settings = json!({
        "maxPods": 29,
        "kubeReserved": {"cpu": "70m", "memory": "574Mi", "ephemeral-storage": "1Gi"},
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
        "kubeReservedCgroup": "/runtime",
        "systemReservedCgroup": "/system",
    });
    root.write(CONFIG, configuration(settings));
    root.write(&format!("{DROP_INS}/00.conf"), configuration(json!({})));
}

pub fn write_drop_in(root: &Root, number: usize, settings: Json) {
    root.write(&format!("{DROP_INS}/1{number}.conf"), configuration(settings));
}

fn configuration(mut settings: Json) -> String {
    settings["apiVersion"] = "kubelet.config.k8s.io/v1beta1".into();
    settings["kind"] = "KubeletConfiguration".into();
    settings.to_string()
}

impl Kubelet {
    /// The error is what it said, if it refused its settings.
    pub fn start(root: &Root, flags: &[String]) -> Result<Self, String> {
        let mut command = root.command("/checkers/conda/bin/kubelet");
        command
            .args(["--kubeconfig=/missing", "--config", CONFIG, "--config-dir", DROP_INS])
            .args(flags)
            .arg("--v=5");
        let log = String::from_utf8_lossy(&command.output().unwrap().stderr).into_owned();
        let printed = log.split_once("configuration=<").and_then(|(_, rest)| rest.split_once("\n >"));
        let Some((config, _)) = printed.filter(|_| log.contains("invalid kubeconfig")) else {
            return Err(log);
        };
        let flag = |line: &str| {
            let (name, quoted) = line.split_once("FLAG: --")?.1.split_once('=')?;
            Some((name.to_owned(), serde_json::from_str(quoted).ok()?))
        };
        Ok(Self {
            flags: log.lines().filter_map(flag).collect(),
            config: serde_json::from_str(config).unwrap(),
        })
    }
}
