//! `baseLaunchTemplate`: the user's template, with the inputs laid over it.

use std::collections::BTreeSet;

use crate::cloud::{Disk, Inheritance, TemplateData, TemplateRef};
use crate::inputs::{Inputs, MetadataOptions, Volume};
use crate::resolve::effects::Trait;
use crate::resolve::{Resolver, UserTemplate};
use crate::value::{Known, Unknown};

impl Resolver<'_> {
    pub(crate) fn base_template(&self) -> Known<Option<UserTemplate>> {
        self.resolved_template("baseLaunchTemplate", crate::inputs::hidden::BASE_TEMPLATE)
    }

    /// The version whose contents must be looked up before the group can be planned.
    pub fn base_version(&self) -> Option<TemplateRef> {
        let base = self.base_template().ok()??;
        Some(TemplateRef { id: base.id, version: base.version? })
    }

    /// Blank for a base that has been deleted, since an edit in place can do without it.
    pub(crate) fn base_data(&self) -> Known<Option<TemplateData>> {
        let Some(_) = self.base_template()? else { return Ok(None) };
        let found = self.facts.base_template.clone().ok_or(Unknown)?;
        Ok(Some(found.map(|version| version.data).unwrap_or_default()))
    }

    /// In GiB, if the inputs or the base define it.
    pub(crate) fn pod_disk_size(&self) -> Known<Option<i32>> {
        match (self.draft.get("diskSize")?, self.base_template()?) {
            (None, Some(base)) => Ok(base.disks.get(&self.image_disks()?.for_pods).copied()),
            (given, _) => Ok(given),
        }
    }

    /// User data for EKS to merge makes no node join by itself, and a whole bootstrap cannot be merged.
    pub(super) fn keeps_user_data_of(&self, base: &UserTemplate) -> Known<bool> {
        let writes = |needs: Vec<&str>| needs.into_iter().any(|input| Trait::Bootstrap.includes(input));
        if !base.has_user_data || writes(self.certain_template_needs()) {
            return Ok(false);
        }
        if writes(self.template_needs()) {
            Err(Unknown)
        } else {
            Ok(base.image_id.is_some() == self.names_image()?)
        }
    }

    pub(super) fn inheritance_from_the_base(&self) -> Known<Option<Inheritance>> {
        let Some(mut as_found) = self.base_data()? else { return Ok(None) };
        // The base's are on instances alone, so an input's tag is a change even if it has the same value.
        for (key, _) in self.draft.entries("instanceTags") {
            as_found.instance_tags.remove(key);
        }
        let source = self.base_version().ok_or(Unknown)?;
        Ok(Some(Inheritance { source, as_found, keeps_user_data: self.keeps_user_data()? }))
    }
}

impl TemplateData {
    /// What the `inputs` came to, with the `base`'s value wherever they are silent.
    pub(super) fn laid_over(self, base: Self, inputs: &Inputs, resolver: &Resolver) -> Known<Self> {
        let metadata = self.metadata.map(|own| {
            let base = base.metadata.unwrap_or_default();
            MetadataOptions {
                http_tokens: own.http_tokens.or(base.http_tokens),
                http_put_response_hop_limit: own.http_put_response_hop_limit,
                http_endpoint: own.http_endpoint.or(base.http_endpoint),
            }
        });
        let mut groups = BTreeSet::from_iter(self.security_group_ids);
        if inputs.security_group_ids.is_none() && !base.security_group_ids.is_empty() {
            groups = BTreeSet::from_iter(base.security_group_ids.clone());
            match (inputs.attach_cluster_security_group, resolver.cluster()?.security_group.clone()) {
                (Some(true), Some(of_cluster)) => groups.insert(of_cluster),
                (Some(false), Some(of_cluster)) => groups.remove(&of_cluster),
                _ => false,
            };
        }
        Ok(Self {
            image_id: self.image_id,
            instance_type: self.instance_type,
            key_name: self.key_name.or(base.key_name),
            disks: disks_over(self.disks, base.disks, inputs, &resolver.image_disks()?.for_pods),
            metadata,
            disables_metadata_tags: self.disables_metadata_tags,
            security_group_ids: groups.into_iter().collect(),
            user_data: self.user_data,
            instance_tags: base.instance_tags.into_iter().chain(self.instance_tags).collect(),
            detailed_monitoring: inputs.detailed_monitoring.unwrap_or(base.detailed_monitoring),
            cpu_options: self.cpu_options.or(base.cpu_options),
            enclaves: inputs.enable_enclaves.unwrap_or(base.enclaves),
            reservation_id: self.reservation_id.or(base.reservation_id),
            capacity_block: self.capacity_block,
            efa_cards: if inputs.enable_efa_support.is_some() { self.efa_cards } else { base.efa_cards },
            placement_group: self.placement_group.or(base.placement_group),
        })
    }
}

impl Volume {
    /// With the `base`'s value wherever it is silent.
    pub(crate) fn laid_over(self, base: Self) -> Self {
        // One type's speeds may be refused for another.
        let keeps_kind = self.kind.is_none() || self.kind == base.kind;
        let encrypted = self.is_encrypted().then_some(true).or(self.encrypted).or(base.encrypted);
        Self {
            kind: self.kind.or(base.kind),
            iops: self.iops.or(base.iops.filter(|_| keeps_kind)),
            throughput: self.throughput.or(base.throughput.filter(|_| keeps_kind)),
            encrypted,
            kms_key_id: self.kms_key_id.or(base.kms_key_id.filter(|_| encrypted == Some(true))),
            snapshot_id: self.snapshot_id.or(base.snapshot_id),
        }
    }
}

fn disks_over(mut own: Vec<Disk>, base: Vec<Disk>, inputs: &Inputs, for_pods: &str) -> Vec<Disk> {
    let main = inputs.volume.clone().unwrap_or_default();
    let mut disks = Vec::new();
    for Disk { device, size, volume: theirs } in base {
        let ours = own.extract_if(.., |disk| disk.device == device).next();
        let extra = inputs.extra_volumes.iter().flatten().find(|extra| extra.device_name == device);
        let given = extra
            .map(|extra| extra.volume())
            .or((device == for_pods).then(|| main.clone()))
            .unwrap_or_default();
        let default_kind = ours.as_ref().and_then(|disk| disk.volume.kind);
        let wanted = Volume {
            encrypted: main.is_encrypted().then_some(true).or(given.encrypted),
            kms_key_id: given.kms_key_id.clone().or(main.kms_key_id.clone()),
            ..given
        };
        let merged = wanted.laid_over(theirs);
        let volume = Volume { kind: merged.kind.or(default_kind), ..merged };
        disks.push(Disk { device, size: ours.and_then(|disk| disk.size).or(size), volume });
    }
    disks.append(&mut own);
    disks
}
