//! Which hooks and files apply to a group, and the user data that its inputs add up to.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::cloud::{Cluster, MAX_USER_DATA, UserData};
use crate::eks::ami::{Image, OperatingSystem};
use crate::inputs::{EgressProxy, FileAsset, Hook, InstanceStore};
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::resolve::kubelet::Source;
use crate::user_data::hooks::unit_name;
use crate::user_data::{Bootstrap, File, Join, Proxy, flags, reading, text};
use crate::value::{Known, Path, Unknown};

pub(crate) const DEFAULT_ROLE: &str = "Node";
const DEFAULT_FILE_MODE: u32 = 0o440;
/// EKS's own part measures 2.1 to 2.4 KB in public dumps, without the group's labels and taints.
const ROOM_FOR_EKS: usize = 3072;

pub(crate) fn is_among<'r>(role: &str, roles: impl IntoIterator<Item = &'r String>) -> bool {
    roles.into_iter().any(|named| named.eq_ignore_ascii_case(role))
}

impl<'a> Resolver<'a> {
    fn group_role(&self) -> Known<String> {
        Ok(self.draft.get("groupRole")?.unwrap_or_else(|| DEFAULT_ROLE.into()))
    }

    /// Whether the hook or file at `path` is for this group.
    fn applies(&self, path: &Path) -> Known<bool> {
        let Some(roles) = self.draft.get::<BTreeSet<String>>(path.key("roles"))? else { return Ok(true) };
        Ok(is_among(&self.group_role()?, &roles))
    }

    /// The entries of the list `input` that apply or may. Unknowns in the others do not matter.
    fn applying<T: DeserializeOwned>(&self, input: &str) -> Vec<Known<(Path, T)>> {
        if self.draft.json(input).is_some_and(Json::is_null) {
            return vec![Err(Unknown)];
        }
        let entry = |path: Path| match self.applies(&path) {
            Ok(false) => None,
            applies => Some(applies.and_then(|_| Ok((path.clone(), self.draft.get(path)?.ok_or(Unknown)?)))),
        };
        self.draft.positions(input).into_iter().filter_map(entry).collect()
    }

    /// The hooks that apply, normalised, with their places in the inputs.
    pub(crate) fn each_hook(&self) -> impl Iterator<Item = Known<(Path, Hook)>> {
        let normalised = |(position, found): (usize, Known<(Path, Hook)>)| {
            found.map(|(path, hook)| (path, hook.normalised(position)))
        };
        self.applying("hooks").into_iter().enumerate().map(normalised)
    }

    pub(crate) fn active_hooks(&self) -> Vec<(Path, Hook)> {
        self.each_hook().flatten().filter(|(_, hook)| !hook.is_disabled()).collect()
    }

    /// Without what means nothing on the group's system, so that changing it disturbs no node.
    pub(crate) fn hooks(&self) -> Known<Vec<Hook>> {
        let mut hooks: Vec<Hook> = self.each_hook().map(|found| Ok(found?.1)).collect::<Known<_>>()?;
        if hooks.is_empty() {
            return Ok(hooks);
        }
        let os = self.os()?;
        // There, every hook is before the kubelet, and the image has no units to disable.
        if matches!(os, OperatingSystem::Bottlerocket | OperatingSystem::Windows) {
            hooks.retain(|hook| !hook.is_disabled());
            hooks.iter_mut().for_each(|hook| hook.before = None);
        }
        // Only Windows runs them in the order of the list.
        if os != OperatingSystem::Windows {
            hooks.sort_by(|a, b| a.unit().cmp(b.unit()));
        }
        Ok(hooks)
    }

    /// The units of the named hooks that are for other roles.
    pub(crate) fn hooks_left_out(&self) -> Vec<String> {
        let left_out =
            self.draft.positions("hooks").into_iter().filter(|path| self.applies(path) == Ok(false));
        left_out
            .filter_map(|path| self.draft.known_part::<String>(path.key("name")))
            .map(|name| unit_name(&name))
            .collect()
    }

    /// Where each hook and file that applies is, and each other bootstrap input.
    pub(crate) fn bootstrap_parts(&self) -> Vec<Path> {
        let hooks = self.each_hook().flatten().map(|(path, _)| path);
        let files = self.each_file().into_iter().flatten().map(|(path, _)| path);
        let others = Trait::Bootstrap.inputs().filter(|input| !["hooks", "fileAssets"].contains(input));
        hooks.chain(files).chain(others.map(Path::from)).collect()
    }

    pub(crate) fn each_file(&self) -> Vec<Known<(Path, FileAsset)>> {
        self.applying("fileAssets")
    }

    pub(crate) fn files(&self) -> Known<Vec<File>> {
        let file = |found: Known<(Path, FileAsset)>| {
            let (_, asset) = found?;
            Ok(File {
                content: asset.bytes().ok_or(Unknown)?,
                mode: asset.permissions().ok_or(Unknown)?,
                path: asset.path,
            })
        };
        let mut files: Vec<File> = self.each_file().into_iter().map(file).collect::<Known<_>>()?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// A line for each hook and file, saying whether it applies and why.
    pub fn selection_report(&self) -> Vec<String> {
        let role = self.group_role().unwrap_or_else(|_| "unknown".into());
        let entries = [("hooks", "name"), ("fileAssets", "path")].into_iter();
        let entries = entries.flat_map(|(input, label)| {
            self.draft.positions(input).into_iter().map(move |path| (path, label))
        });
        let report = |(path, label): (Path, &str)| {
            let label = self
                .draft
                .known_part::<String>(path.key(label))
                .map(|text| format!(" ({text})"))
                .unwrap_or_default();
            match self.applies(&path) {
                Ok(true) if self.draft.is_unset(path.key("roles")) => {
                    format!("{path}{label} applies: it has no roles")
                }
                Ok(true) => format!("{path}{label} applies: its roles include the groupRole, {role}"),
                Ok(false) => {
                    format!("{path}{label} does not apply: its roles leave out the groupRole, {role}")
                }
                Err(Unknown) => {
                    format!("{path}{label} may apply: its roles or the groupRole are not known yet")
                }
            }
        };
        entries.map(report).collect()
    }

    /// The words of `kubeletExtraArgs` or `bootstrapExtraArgs`.
    pub(crate) fn arguments(&self, input: &str) -> Known<Vec<String>> {
        let Some(line) = self.draft.get::<String>(input)? else { return Ok(vec![]) };
        flags::split(&line, self.backslash_escapes(&line)?).ok_or(Unknown)
    }

    /// The words for the kubelet, and those for the bootstrap script. The script takes the kubelet's only
    /// once, so any that were given to it join the others.
    pub(crate) fn arguments_by_program(&self) -> Known<[(Path, Vec<String>); 2]> {
        let (mut embedded, mut for_script) = (Vec::new(), Vec::new());
        let mut words = self.arguments("bootstrapExtraArgs")?.into_iter();
        while let Some(word) = words.next() {
            match word.to_lowercase().as_str() {
                "--kubelet-extra-args" | "-kubeletextraargs" => {
                    embedded.extend(
                        words.next().iter().flat_map(|line| line.split_whitespace()).map(String::from),
                    );
                }
                _ => for_script.push(word),
            }
        }
        let path = if embedded.is_empty() { "kubeletExtraArgs" } else { "bootstrapExtraArgs" };
        let for_kubelet = [embedded, self.arguments("kubeletExtraArgs")?].concat();
        Ok([(path.into(), for_kubelet), ("bootstrapExtraArgs".into(), for_script)])
    }

    /// On Windows a backslash is part of a path, and escapes nothing.
    pub(crate) fn backslash_escapes(&self, line: &str) -> Known<bool> {
        Ok(line.contains('\\') && self.os()? != OperatingSystem::Windows)
    }

    pub(crate) fn own_user_data(&self) -> Known<Option<String>> {
        let given = self.draft.get::<String>("userData")?;
        Ok(given.map(|given| text::tidy_document(&reading::decoded(&given).unwrap_or(given))))
    }

    /// Whether it is our user data that makes the nodes join, and that so holds their taints.
    pub(crate) fn joins_by_our_user_data(&self) -> Known<bool> {
        let is_ours_to_write = self.draft.is_unset("launchTemplate") && self.draft.is_unset("userData");
        Ok(is_ours_to_write && self.names_image()? && !self.keeps_user_data_without_taints()?)
    }

    /// How many bytes of user data are ours to use.
    pub(crate) fn room_for_user_data(&self) -> Known<usize> {
        // With some syntax around each, labels and taints take about as much room as their JSON.
        let merged =
            ["labels", "taints"].map(|input| self.draft.json(input).map_or(0, |json| json.to_string().len()));
        let for_eks = if self.names_image()? { 0 } else { ROOM_FOR_EKS + merged.iter().sum::<usize>() };
        Ok(MAX_USER_DATA.saturating_sub(for_eks))
    }

    /// The user data that we write for `cluster`, whether or not it fits.
    pub(crate) fn user_data(&self, cluster: &Cluster) -> Known<Option<UserData>> {
        if self.keeps_user_data()? {
            return Ok(None);
        }
        if let Some(whole) = self.own_user_data()? {
            return Ok(Some(UserData::verbatim(&whole, self.os().ok())));
        }
        Ok(self.bootstrap(cluster)?.render(self.room_for_user_data()?))
    }

    pub(crate) fn bootstrap<'c>(&self, cluster: &'c Cluster) -> Known<Bootstrap<'c>> {
        let join = match self.image()? {
            Image::Managed(_) => None,
            Image::Pinned(_) | Image::Custom => {
                let cluster_name = self.cluster_name().unwrap_or_default();
                Some(Join { cluster_name, cluster, taints: self.draft.get_or_default("taints")? })
            }
        };
        let proxy: Option<EgressProxy> = self.draft.get("egressProxy")?;
        let [(_, kubelet_args), (_, bootstrap_args)] = self.arguments_by_program()?;
        Ok(Bootstrap {
            os: self.os()?,
            flavour: self.flavour()?,
            join,
            kubelet: self.draft.get_or_default("kubelet")?,
            stripes_instance_store: self.draft.get::<InstanceStore>("instanceStore")?.is_some(),
            kubelet_args,
            taints_of_parts: self.sources_in_parts().iter().flat_map(Source::taint_lists).collect(),
            bootstrap_args,
            max_pods: self.draft.get("maxPods")?,
            nodeadm_parts: self.draft.get_or_default("nodeadmExtraOptions")?,
            bottlerocket_settings: self.draft.get_or_default("bottlerocketSettings")?,
            hooks: self.hooks()?,
            files: self.files()?,
            proxy: proxy.map(|given| Proxy::new(&given, cluster, &self.facts.vpc_cidrs)),
        })
    }
}

impl FileAsset {
    /// `None` if it is meant to be base64 and is not. Line breaks and padding do not matter.
    pub(crate) fn bytes(&self) -> Option<Vec<u8>> {
        let content = self.content.as_deref().unwrap_or_default();
        if self.is_base64 != Some(true) {
            return Some(text::tidy_if_script(content).into());
        }
        let symbols: String = text::without_bom(content).split_whitespace().collect();
        BASE64_STANDARD_NO_PAD.decode(symbols.trim_end_matches('=')).ok()
    }

    /// `None` if the mode is not octal permissions.
    pub(crate) fn permissions(&self) -> Option<u32> {
        let Some(mode) = &self.mode else { return Some(DEFAULT_FILE_MODE) };
        u32::from_str_radix(mode, 8).ok().filter(|bits| *bits <= 0o7777 && mode.len() >= 3)
    }
}
