//! What user data does to a node: whether it lets it join, and what it tells the kubelet.
//!
//! Scripts are searched, not run.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::NodeTaint;
use super::user_data::{self, Parts};
use crate::catalog::Family;
use crate::ec2::TemplateData;
use crate::eks::Cluster;

/// About what EKS's own part adds to the user data that it merges.
const EKS_SHARE: usize = 2300;
const AL2_SCRIPT: &str = "/etc/eks/bootstrap.sh";
const AL2023_KUBELET_FLAGS: &str = "/etc/eks/kubelet/environment";
const WINDOWS_SCRIPT: &str = "Start-EKSBootstrap.ps1";

#[derive(Clone, Debug, Default)]
pub(super) struct Bootstrap {
    pub text: Option<String>,
    pub max_pods: Option<u64>,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<NodeTaint>,
    pub defect: Option<Defect>,
}

#[derive(Clone, Debug)]
pub(super) enum Defect {
    /// EKS cannot merge its own part in, so the group fails even with no nodes.
    Unmergeable(String),
    /// Instances start and never join.
    CannotJoin(String),
}

use Defect::{CannotJoin, Unmergeable};

fn require(condition: bool, defect: fn(String) -> Defect, problem: &str) -> Result<(), Defect> {
    if condition { Ok(()) } else { Err(defect(problem.to_owned())) }
}

impl Bootstrap {
    pub fn read(cluster: &Cluster, family: Family, data: &TemplateData) -> Self {
        let bytes = data.user_data().unwrap_or_default();
        let text = user_data::text(&bytes);
        let mut bootstrap = Self::default();
        let outcome = match data.image_id {
            Some(_) => bootstrap.read_whole(cluster, family, &text),
            None if bytes.is_empty() => Ok(()),
            None => bootstrap.read_merged(family, &bytes),
        };
        Self { text: (!text.is_empty()).then_some(text), defect: outcome.err(), ..bootstrap }
    }

    /// User data that EKS merges with its own.
    fn read_merged(&mut self, family: Family, bytes: &[u8]) -> Result<(), Defect> {
        let fits = bytes.len() + EKS_SHARE <= TemplateData::MAX_USER_DATA;
        require(fits, Unmergeable, "User data is limited to 16384 bytes, EKS's own part included")?;
        let text = String::from_utf8_lossy(bytes);
        match family {
            Family::Bottlerocket => {
                let document = parse_toml(&text).map_err(Unmergeable)?;
                require(
                    eks_can_merge(&text, &document),
                    Unmergeable,
                    "User data has TOML that EKS cannot merge",
                )?;
                self.read_settings(&document)
            }
            Family::Windows => {
                require(is_powershell(&text), Unmergeable, "User data must be one <powershell> block")?;
                require(
                    !text.contains(WINDOWS_SCRIPT),
                    CannotJoin,
                    "User data starts the kubelet before EKS does",
                )
            }
            Family::Al2 | Family::Al2023 | Family::Other => {
                let not_mime = || Unmergeable("User data was not in the MIME multipart format".to_owned());
                let parts = Parts::of_mime(bytes).ok_or_else(not_mime)?;
                if family == Family::Al2023 {
                    self.read_node_spec(&parts.node_spec().map_err(CannotJoin)?)?;
                    let edits_flags = parts.scripts.contains(AL2023_KUBELET_FLAGS);
                    return if edits_flags { self.read_flags(&parts.scripts) } else { Ok(()) };
                }
                let starts_kubelet =
                    parts.scripts.lines().any(|line| line.trim_start().starts_with(AL2_SCRIPT));
                require(!starts_kubelet, CannotJoin, "User data starts the kubelet before EKS does")
            }
        }
    }

    /// User data that must do the whole job, because the template names the image.
    fn read_whole(&mut self, cluster: &Cluster, family: Family, text: &str) -> Result<(), Defect> {
        require(!text.is_empty(), CannotJoin, "The template names an image and has no user data")?;
        let (endpoint, authority) =
            (cluster.api_server.endpoint.clone(), cluster.api_server.certificate_authority.clone());
        let expect = |section: &Value, fields: &[(&str, &str)]| {
            fields.iter().try_for_each(|(name, value)| {
                require(section[name] == *value, CannotJoin, &format!("User data lacks the cluster's {name}"))
            })
        };
        match family {
            Family::Al2023 => {
                let spec = Parts::of_any(text).node_spec().map_err(CannotJoin)?;
                let fields = [
                    ("name", cluster.name.as_str()),
                    ("apiServerEndpoint", &endpoint),
                    ("certificateAuthority", &authority),
                    ("cidr", cluster.service_cidr),
                ];
                expect(&spec["cluster"], &fields)?;
                self.read_node_spec(&spec)
            }
            Family::Bottlerocket => {
                let document = parse_toml(text).map_err(CannotJoin)?;
                let kubernetes = &document["settings"]["kubernetes"];
                let fields = [
                    ("cluster-name", cluster.name.as_str()),
                    ("api-server", &endpoint),
                    ("cluster-certificate", &authority),
                ];
                expect(kubernetes, &fields)?;
                let has_dns = !cluster.is_ipv6() || !kubernetes["cluster-dns-ip"].is_null();
                require(has_dns, CannotJoin, "An IPv6 cluster needs cluster-dns-ip")?;
                self.read_settings(&document)
            }
            Family::Al2 => self.read_script(&Parts::of_any(text).scripts, AL2_SCRIPT, cluster),
            Family::Windows => {
                require(is_powershell(text), CannotJoin, "User data must be one <powershell> block")?;
                self.read_script(text, WINDOWS_SCRIPT, cluster)
            }
            Family::Other => self.read_flags(&Parts::of_any(text).scripts),
        }
    }

    fn read_script(&mut self, script: &str, program: &str, cluster: &Cluster) -> Result<(), Defect> {
        let bootstraps = script.contains(program) && script.contains(&cluster.name);
        require(bootstraps, CannotJoin, &format!("User data does not run {program} for the cluster"))?;
        self.read_flags(script)
    }

    fn read_node_spec(&mut self, spec: &Value) -> Result<(), Defect> {
        let (config, flags) = (&spec["kubelet"]["config"], &spec["kubelet"]["flags"]);
        self.max_pods = config["maxPods"].as_u64();
        self.taints = Vec::deserialize(&config["registerWithTaints"]).unwrap_or_default();
        let flags = Option::<Vec<String>>::deserialize(flags)
            .map_err(|_| CannotJoin("kubelet.flags must be a list of strings".to_owned()))?;
        self.read_flags(&flags.unwrap_or_default().join(" "))
    }

    /// Picks kubelet flags out of text, however they are quoted. Labels add up; the others replace.
    fn read_flags(&mut self, text: &str) -> Result<(), Defect> {
        let is_break = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\\');
        let mut words = text.split(is_break).filter(|word| !word.is_empty()).peekable();
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_once('=').unwrap_or((word, ""));
            if !matches!(flag, "--max-pods" | "--node-labels" | "--register-with-taints") {
                continue;
            }
            let is_detached = |next: &&str| attached.is_empty() && !next.starts_with("--");
            let value = words.next_if(is_detached).unwrap_or(attached);
            match flag {
                // Only running the script could tell what a variable holds.
                _ if value.contains('$') => {}
                "--max-pods" => {
                    self.max_pods = value.parse().ok();
                    require(self.max_pods.is_some(), CannotJoin, "--max-pods needs a number")?;
                }
                "--node-labels" => {
                    let pairs = value.split(',').filter_map(|pair| pair.split_once('='));
                    self.labels.extend(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
                }
                _ if value.is_empty() => self.taints.clear(),
                _ => self.taints = value.split(',').map(parse_taint).collect::<Result<_, _>>()?,
            }
        }
        Ok(())
    }

    fn read_settings(&mut self, document: &Value) -> Result<(), Defect> {
        let only_settings =
            document.as_object().is_some_and(|table| table.keys().all(|key| key == "settings"));
        require(only_settings, CannotJoin, "Bottlerocket takes nothing outside [settings]")?;
        let kubernetes = &document["settings"]["kubernetes"];
        self.max_pods = kubernetes["max-pods"].as_u64();
        self.labels = BTreeMap::deserialize(&kubernetes["node-labels"]).unwrap_or_default();
        for container in
            document["settings"]["bootstrap-containers"].as_object().into_iter().flat_map(Map::values)
        {
            let script = BASE64_STANDARD.decode(container["user-data"].as_str().unwrap_or_default());
            let script = user_data::text(&script.unwrap_or_default());
            let set = script
                .lines()
                .filter_map(|line| line.strip_prefix("apiclient set settings.kubernetes.node-labels."));
            self.labels.extend(
                set.filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into())),
            );
        }
        for (key, entries) in kubernetes["node-taints"].as_object().into_iter().flatten() {
            for entry in entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice) {
                self.taints.push(parse_taint(&format!("{key}={}", entry.as_str().unwrap_or_default()))?);
            }
        }
        Ok(())
    }
}

/// Reads `key=value:Effect` or `key:Effect`.
fn parse_taint(text: &str) -> Result<NodeTaint, Defect> {
    let (pair, effect) = text.rsplit_once(':').unwrap_or((text, ""));
    let is_effect = matches!(effect, "NoSchedule" | "NoExecute" | "PreferNoSchedule");
    require(is_effect, CannotJoin, &format!("The kubelet refuses the taint {text}"))?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    Ok(NodeTaint { key: key.to_owned(), value: value.to_owned(), effect: effect.to_owned() })
}

fn is_powershell(text: &str) -> bool {
    text.matches("<powershell>").count() == 1 && text.matches("</powershell>").count() == 1
}

fn parse_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| format!("User data is not valid TOML: {}", error.message()))
}

/// EKS's TOML parser knows less than the standard does.
fn eks_can_merge(text: &str, document: &Value) -> bool {
    let has_escaped_quote = text.replace(r"\\", "").contains(r#"\""#);
    let is_quoted_header = |line: &str| {
        let header =
            line.trim_start_matches([' ', '\t']).strip_prefix('[').map(|rest| rest.trim_start_matches('['));
        header.is_some_and(|header| header.starts_with("settings") && header.contains(['"', '\'']))
    };
    !has_escaped_quote && !text.lines().any(is_quoted_header) && is_plain(document)
}

/// Whether no key holds a quote and no array mixes types.
fn is_plain(value: &Value) -> bool {
    let kind = |value: &Value| (std::mem::discriminant(value), value.is_f64());
    match value {
        Value::Object(table) => {
            table.iter().all(|(key, value)| !key.contains(['"', '\'']) && is_plain(value))
        }
        Value::Array(items) => items.iter().all(|item| kind(item) == kind(&items[0]) && is_plain(item)),
        _ => true,
    }
}
