//! Each place in the inputs that configures the kubelet, in one form.

use serde_json::{Value as Json, json};

use crate::eks::ami::OperatingSystem;
use crate::inputs::{NodeadmOptions, Taint};
use crate::resolve::Resolver;
use crate::user_data::{flags, mime, reading, text};
use crate::value::{Object, Path};

#[derive(Default)]
pub(crate) struct Source {
    pub path: Path,
    pub flags: Vec<String>,
    /// As a KubeletConfiguration has it.
    pub config: Json,
    /// How it arranges the instance store for pods, in lower case.
    pub instance_store: Option<String>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    /// We write it out, and so can tidy it.
    #[default]
    Input,
    /// The node reads it as it is.
    Document,
    /// It was picked out of a script, which may do anything with it.
    Script,
}

impl Source {
    /// Each list of taints, as a flag has it, the one that the kubelet would keep last.
    pub fn taint_lists(&self) -> Vec<String> {
        let listed = self.config["registerWithTaints"].as_array().map(|taints| {
            let text = |taint: &Json, field| taint[field].as_str().unwrap_or_default().to_owned();
            let spelt =
                |taint| format!("{}={}:{}", text(taint, "key"), text(taint, "value"), text(taint, "effect"));
            Vec::from_iter(taints.iter().map(spelt)).join(",").replace("=:", ":")
        });
        listed
            .into_iter()
            .chain(flags::values(&self.flags, flags::TAINTS).into_iter().map(String::from))
            .collect()
    }

    pub fn taints(&self) -> Vec<Taint> {
        self.taint_lists()
            .iter()
            .flat_map(|list| flags::entries(list))
            .filter_map(Taint::from_kubelet_form)
            .collect()
    }

    fn of_node_config(path: Path, config: &Json) -> Self {
        let spec = &config["spec"];
        let lines = spec["kubelet"]["flags"].as_array().into_iter().flatten().filter_map(Json::as_str);
        // nodeadm joins them with spaces, and systemd splits them again and takes off their quotes.
        let line = Vec::from_iter(lines).join(" ");
        let flags =
            flags::split(&line, true).unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
        let instance_store = spec["instance"]["localStorage"]["strategy"].as_str().map(str::to_lowercase);
        Self { path, flags, config: spec["kubelet"]["config"].clone(), instance_store, kind: Kind::Document }
    }

    fn of_bottlerocket(path: Path, document: &Json) -> Self {
        let kubernetes = &document["settings"]["kubernetes"];
        let pairs = |table: &str| {
            let entries = kubernetes[table].as_object().into_iter().flatten();
            let each = entries.flat_map(|(key, value)| {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                values.iter().filter_map(move |value| Some(format!("{key}={}", value.as_str()?)))
            });
            Vec::from_iter(each).join(",")
        };
        let lists = [("node-labels", pairs("node-labels")), (flags::TAINTS, pairs("node-taints"))];
        let flags = lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!("--{name}={list}"));
        let config = json!({
            "maxPods": kubernetes["max-pods"],
            "kubeReserved": kubernetes["kube-reserved"],
            "systemReserved": kubernetes["system-reserved"],
            "evictionHard": kubernetes["eviction-hard"],
            "reservedSystemCPUs": kubernetes["reserved-cpus"],
        });
        let all = document["settings"]["bootstrap-commands"].as_object().into_iter().flat_map(Object::values);
        let mut commands =
            all.filter(|it| it["mode"] != "off").filter_map(|it| it["commands"].as_array()).flatten();
        let binds = commands.any(|command| {
            let has =
                |word: &str| command.as_array().is_some_and(|words| words.iter().any(|own| own == word));
            has("ephemeral-storage") && has("bind") && (has("/var/lib/kubelet") || !has("--dirs"))
        });
        Self {
            path,
            flags: flags.collect(),
            config,
            instance_store: binds.then(|| "raid0".into()),
            kind: Kind::Document,
        }
    }

    /// Only the flags that we follow, and only their entries that are written out. What a script works out is unknown.
    fn of_script(path: Path, script: &str) -> Self {
        // A quote that opens an expansion does not end the word that it is in.
        let script = script.replace("\"$", "$").replace("\"`", "`").replace("'$", "$");
        let words = reading::code(&script)
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'\\".contains(c)));
        let mut words = words.filter(|word| !word.is_empty());
        let mut source = Self { path, kind: Kind::Script, ..Self::default() };
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').unwrap_or((word, ""));
            let is_followed =
                name.strip_prefix("--").is_some_and(|name| super::FOLLOWED_FLAGS.contains(&name));
            let is_of_disks = name == "--local-disks" || name.ends_with("setup-local-disks");
            if !is_followed && !is_of_disks {
                continue;
            }
            match if attached.is_empty() { words.next() } else { Some(attached) } {
                Some(value) if is_of_disks => source.instance_store = Some(value.to_lowercase()),
                Some(value) => {
                    let known = flags::entries(value).filter(|entry| is_written_out(name, entry));
                    source.flags.push(format!("{name}={}", Vec::from_iter(known).join(",")));
                }
                None => {}
            }
        }
        source
    }
}

/// Whether an `entry` in the value of the `flag` is whole, and has no variable, pattern or placeholder in it.
fn is_written_out(flag: &str, entry: &str) -> bool {
    let is_literal = |c: char| c.is_ascii_alphanumeric() || "-_./:=<".contains(c);
    let is_whole = match flag.trim_start_matches('-') {
        "node-labels" => entry.contains('='),
        flags::TAINTS => entry.rsplit_once(':').is_some_and(|(_, effect)| !effect.is_empty()),
        _ => true,
    };
    is_whole && entry.trim_end_matches('%').chars().all(is_literal)
}

impl Resolver<'_> {
    /// Those that are known, in the order in which the node applies them.
    pub(crate) fn kubelet_sources(&self) -> Vec<Source> {
        let of = |input: &str| Source { path: input.into(), ..Source::default() };
        let mut sources = vec![
            Source { config: self.draft.known_part("kubelet").unwrap_or_default(), ..of("kubelet") },
            Source {
                instance_store: self
                    .draft
                    .known_part::<String>("instanceStore")
                    .map(|word| word.to_lowercase()),
                ..of("instanceStore")
            },
        ];
        if let Ok([(path, flags), (script_path, for_script)]) = self.arguments_by_program() {
            sources.push(Source { path, flags, ..Source::default() });
            sources.push(Source::of_script(script_path, &for_script.join(" ")));
        }
        let max_pods = self.draft.known_part::<i32>("maxPods").map(|pods| format!("--max-pods={pods}"));
        sources.push(Source { flags: Vec::from_iter(max_pods), ..of("maxPods") });
        sources.extend(self.sources_in_parts());
        sources.extend(
            self.bottlerocket_document()
                .and_then(|(path, read)| Some(Source::of_bottlerocket(path, &read.ok()?))),
        );
        let scripts = self.parts_of_own_user_data().into_iter().filter(|part| !part.is_node_config());
        sources.extend(scripts.map(|part| Source::of_script("userData".into(), &part.content)));
        sources
    }

    pub(in crate::resolve) fn sources_in_parts(&self) -> Vec<Source> {
        let read = self.node_configs().into_iter().filter_map(|(path, read)| Some((path, read.ok()?)));
        read.map(|(path, config)| Source::of_node_config(path, &config)).collect()
    }

    /// Each NodeConfig in `nodeadmExtraOptions` or `userData`, or why it cannot be read.
    pub(crate) fn node_configs(&self) -> Vec<(Path, Result<Json, String>)> {
        let extra = self
            .draft
            .items("nodeadmExtraOptions")
            .into_iter()
            .map(|(path, part)| (path.key("content"), part));
        let whole = self.parts_of_own_user_data().into_iter().map(|part| ("userData".into(), part));
        let configs = extra.chain(whole).filter(|(_, part): &(Path, NodeadmOptions)| part.is_node_config());
        // nodeadm knows base64 and gzip by their looks.
        let read =
            |content: String| reading::yaml(&text::tidy(&reading::decoded(&content).unwrap_or(content)));
        configs.map(|(path, part)| (path, read(part.content))).collect()
    }

    /// `bottlerocketSettings`, or the `userData` of a Bottlerocket node, or why that cannot be read.
    pub(crate) fn bottlerocket_document(&self) -> Option<(Path, Result<Json, String>)> {
        match self.own_user_data() {
            Ok(Some(whole)) if self.os() == Ok(OperatingSystem::Bottlerocket) => {
                Some(("userData".into(), reading::toml(&whole)))
            }
            _ => Some(("bottlerocketSettings".into(), Ok(self.draft.json("bottlerocketSettings")?.clone()))),
        }
    }

    pub(crate) fn parts_of_own_user_data(&self) -> Vec<NodeadmOptions> {
        let whole =
            self.own_user_data().ok().flatten().filter(|_| self.os() != Ok(OperatingSystem::Bottlerocket));
        whole.as_deref().map(reading::parts).unwrap_or_default()
    }
}

impl NodeadmOptions {
    pub(crate) fn is_node_config(&self) -> bool {
        mime::base_type(&self.content_type) == mime::NODE_CONFIG
    }
}
