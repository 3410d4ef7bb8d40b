//! Reading a group that no program has described yet back into inputs.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::filled;
use crate::check;
use crate::cloud::{
    Cluster, Disk, Facts, Group, MachineImage, Reservation, Stamp, TemplateData, TemplateVersion,
};
use crate::eks::ami::{Image, OperatingSystem};
use crate::eks::ownership;
use crate::inputs::{Draft, ExtraVolume, Inputs, RemoteAccess, ScalingConfig, Volume, VolumeType, hidden};
use crate::resolve::effects::Trait;
use crate::resolve::{CustomImage, ImageDisks, Prior, Resolver};
use crate::state::{Adoption, ImportedUserData, NO_BASELINE, Retained, SourceVersion};
use crate::value::{Object, Path, TextMap, json};

/// Left out of a program, these would mean their defaults, and not what the group has.
const KEPT_IF_LEFT_OUT: [&str; 5] =
    ["capacityType", "amiId", hidden::IMAGE, hidden::RESERVATION, hidden::SUBNET_ZONES];

/// What AWS says of the things that the group refers to.
#[derive(Default)]
pub struct ImportFacts {
    pub cluster: Option<Cluster>,
    /// The image that the template names, unless it has been deregistered.
    pub image: Option<MachineImage>,
    pub reservation: Option<Reservation>,
    /// The provider's, which a program need not repeat.
    pub default_tags: TextMap,
}

/// An import that is half done: [`ImportReader::draft`] says which facts it takes to finish it.
pub struct ImportReader {
    draft: Draft,
    source: Option<SourceVersion>,
    /// The template gives the pods' disk no type, so it has the image's.
    has_implied_volume_type: bool,
}

impl ImportReader {
    /// Versions stay unset, and the name counts as generated, so that neither becomes a pin.
    pub fn begin(
        retained: &Retained,
        group: &Group,
        in_use: Option<&TemplateVersion>,
        around: &ImportFacts,
    ) -> Self {
        let blank = TemplateData::default();
        let data = in_use.map_or(&blank, |version| &version.data);
        let mut inputs = json::to_object(&group_inputs(retained, group, around));
        inputs.insert(hidden::IMPORTED.into(), true.into());
        inputs.insert(hidden::GENERATED_NAME.into(), group.name.clone().into());
        let defaults = group.tags.iter().filter(|(key, _)| is_default_tag(key, group, around));
        inputs.insert(
            hidden::DEFAULT_TAGS.into(),
            defaults.map(|(key, value)| (key, value.as_str())).collect(),
        );
        inputs.extend(around.reservation.as_ref().map(|it| (hidden::RESERVATION.into(), json::to_json(it))));
        // EKS reports a named image's id as the release, even once the template is gone.
        if let (Image::Custom, Some(id)) = (retained.image, data.image_id.as_ref().or(group.release.as_ref()))
        {
            let image = around.image.clone().unwrap_or_else(|| deregistered_image(data));
            inputs.insert("amiId".into(), id.as_str().into());
            inputs.insert(hidden::IMAGE.into(), CustomImage::summarise(&image));
        }

        let draft = Draft::checked(&inputs);
        let resolver = Resolver { draft: &draft, facts: &Facts::default(), prior: Prior::Updating(retained) };
        let mut has_implied_volume_type = false;
        if let (Some(_), Ok(disks)) = (in_use, resolver.image_disks()) {
            let mut machine = machine_inputs(data, &disks, around);
            let volume = machine.volume.get_or_insert_default();
            has_implied_volume_type = volume.kind.is_none();
            let described = around.image.as_ref().and_then(|image| image.disk_types.get(&disks.for_pods));
            let stock =
                if resolver.os() == Ok(OperatingSystem::AL2023) { VolumeType::Gp3 } else { VolumeType::Gp2 };
            volume.kind.get_or_insert(described.copied().unwrap_or(stock));
            inputs.extend(
                json::to_object(&machine).into_iter().filter(|(input, _)| Trait::Machine.includes(input)),
            );
        }
        let source = in_use.map(|version| source(version, group));
        Self { draft: Draft::checked(&shortened(&inputs)), source, has_implied_volume_type }
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// Notes the adoption in `retained`, and gives the inputs that Pulumi is to print.
    pub fn finish(mut self, retained: &mut Retained, facts: &Facts) -> Object {
        if self.draft.is_set(hidden::RESERVATION) {
            self.draft.set_hidden(hidden::SUBNET_ZONES, facts.subnet_zones());
        }
        retained.custom_os =
            retained.custom_os.or(self.draft.known_part::<CustomImage>(hidden::IMAGE).and_then(|it| it.os));
        retained.adoption = Some(Adoption { source: self.source.clone(), ..Adoption::default() });
        let mut inputs = acceptable(&self.draft, retained, facts);

        let mut left = inputs.clone();
        left.retain(|input, _| Trait::Machine.includes(input) || KEPT_IF_LEFT_OUT.contains(&input.as_str()));
        let mut found = left.clone();
        found.insert("instanceTypes".into(), retained.instance_types.clone().into());
        retained.adoption = Some(Adoption {
            imported_inputs: found,
            unclaimed_inputs: left,
            source: self.source,
            known_defaults: Adoption::defaults_known_now(),
            ..Adoption::default()
        });

        let unprinted = [
            self.has_implied_volume_type.then_some("volume.type"),
            (!inputs.contains_key("diskSize")).then_some("volume"),
        ];
        let unprinted: Vec<Path> = unprinted.into_iter().flatten().map(Path::from).collect();
        inputs = shortened(Draft::checked(&inputs).overlaid(&Draft::default(), &unprinted).as_object());
        inputs.extend(image_choice(&inputs, retained, facts));
        inputs
    }
}

fn is_default_tag(key: &str, group: &Group, around: &ImportFacts) -> bool {
    around.default_tags.get(key) == group.tags.get(key)
}

fn group_inputs(retained: &Retained, group: &Group, around: &ImportFacts) -> Inputs {
    let mut tags = group.tags.clone();
    tags.retain(|key, _| ownership::reserved_prefix(key).is_none() && !is_default_tag(key, group, around));
    let stock_size = retained.os().map(OperatingSystem::stock_disk_size);
    Inputs {
        cluster_name: group.cluster.clone(),
        node_role_arn: group.role.clone(),
        subnet_ids: Some(group.subnets.clone()),
        instance_types: Some(retained.instance_types.clone()),
        capacity_type: Some(group.capacity_type),
        scaling_config: Some(ScalingConfig {
            min_size: Some(group.size.min),
            max_size: Some(group.size.max),
            desired_size: None,
        }),
        warm_pool_config: group.warm_pool_config.clone(),
        update_config: group.update_config.clone(),
        node_repair_config: group.node_repair_config.clone(),
        labels: Some(group.labels.clone()),
        taints: Some(group.taints.clone()),
        disk_size: group.disk_size.filter(|size| group.template.is_none() && Some(*size) != stock_size),
        remote_access: group.remote_access.clone(),
        tags: Some(tags),
        ..Inputs::default()
    }
}

fn machine_inputs(data: &TemplateData, image: &ImageDisks, around: &ImportFacts) -> Inputs {
    let TemplateData {
        // The first two are read with the group, which also says whether it is a capacity block.
        image_id: _,
        instance_type: _,
        capacity_block: _,
        // No input can be read back from it.
        user_data: _,
        disables_metadata_tags: _,
        key_name,
        disks,
        metadata,
        security_group_ids,
        instance_tags,
        detailed_monitoring,
        cpu_options,
        enclaves,
        reservation_id,
        efa_cards,
        placement_group,
    } = data;
    let main = disks.iter().find(|disk| disk.device == image.for_pods);
    let extra = |Disk { device, size, volume }: &Disk| {
        let Volume { kind, iops, throughput, encrypted, kms_key_id, snapshot_id } = volume.clone();
        // Without a type, EC2 makes a gp2.
        let kind = kind.or(Some(VolumeType::Gp2));
        Some(ExtraVolume {
            device_name: device.clone(),
            size: (*size)?,
            kind,
            iops,
            throughput,
            encrypted,
            kms_key_id,
            snapshot_id,
        })
    };
    let extras = disks.iter().filter(|disk| !image.all.contains(&disk.device)).filter_map(extra);

    let mut groups: BTreeSet<String> = security_group_ids.iter().cloned().collect();
    let cluster_group = around.cluster.as_ref().and_then(|cluster| cluster.security_group.as_ref());
    let has_cluster_group = groups.is_empty() || cluster_group.is_some_and(|id| groups.remove(id));
    Inputs {
        disk_size: main.and_then(|disk| disk.size),
        // The snapshot of a root volume is the image's.
        volume: main.map(|disk| Volume {
            snapshot_id: disk.volume.snapshot_id.clone().filter(|_| disk.device != image.root),
            ..disk.volume.clone()
        }),
        extra_volumes: Some(extras.collect()),
        metadata_options: metadata.clone(),
        security_group_ids: Some(groups),
        attach_cluster_security_group: Some(has_cluster_group),
        remote_access: Some(RemoteAccess { ec2_ssh_key: key_name.clone(), ..RemoteAccess::default() }),
        instance_tags: Some(instance_tags.clone()),
        detailed_monitoring: Some(*detailed_monitoring),
        cpu_options: *cpu_options,
        enable_enclaves: Some(*enclaves),
        capacity_reservation_id: reservation_id.clone().filter(|_| around.reservation.is_some()),
        enable_efa_support: Some(!efa_cards.is_empty()),
        placement_group_name: placement_group.clone(),
        ..Inputs::default()
    }
}

/// Running nodes outlive their image, and then only the template hints at its disks.
fn deregistered_image(data: &TemplateData) -> MachineImage {
    let [usual, other] =
        [OperatingSystem::AL2023, OperatingSystem::Windows].map(OperatingSystem::root_device);
    let root = if data.disks.iter().any(|disk| disk.device == other) { other } else { usual };
    MachineImage { root_device: root.into(), disks: [(root.into(), 0)].into(), ..MachineImage::default() }
}

fn source(version: &TemplateVersion, group: &Group) -> SourceVersion {
    let marked = group.tags.get(ownership::IMPORTED).filter(|mark| *mark != NO_BASELINE).cloned();
    let user_data = version.data.user_data.as_ref().map(|user_data| {
        let text = String::from_utf8_lossy(user_data.as_bytes());
        let holds_taints = version.data.image_id.is_some()
            && text.to_lowercase().contains("taints")
            && group.taints.iter().any(|taint| text.contains(&taint.key));
        ImportedUserData {
            digest: Stamp::parse(&version.description).and_then(|stamp| stamp.bootstrap).or(marked),
            holds_taints,
            taints: group.taints.iter().filter(|_| holds_taints).cloned().collect(),
        }
    });
    SourceVersion { version: version.number, is_foreign: true, digest: None, user_data }
}

/// Without defaults and empty values.
fn shortened(inputs: &Object) -> Object {
    let short = |(input, value): (&String, &Json)| match Inputs::record().field(input) {
        Some(field) => Some((input.clone(), field.canonical(value)?)),
        None => (!json::is_empty(value)).then(|| (input.clone(), value.clone())),
    };
    inputs.iter().filter_map(short).collect()
}

/// `draft` without what Check would refuse, or would take for a move to other subnets. Other tools
/// allow more than we do, and what no input describes is left alone.
fn acceptable(draft: &Draft, retained: &Retained, facts: &Facts) -> Object {
    let objections = |draft: &Draft| {
        let resolver = Resolver { draft, facts, prior: Prior::Updating(retained) };
        let moves = resolver.subnets().is_ok_and(|subnets| subnets != retained.subnets);
        check::check(&resolver).failures.len() + usize::from(moves)
    };
    let settings = ["taints", "updateConfig", "nodeRepairConfig", "warmPoolConfig"];
    let wholes =
        Trait::Machine.inputs().chain(settings).filter(|input| !Trait::ImportedByKey.includes(input));

    let mut optional: Vec<Path> = wholes.filter(|input| draft.is_set(*input)).map(Path::from).collect();
    for map in Trait::ImportedByKey.inputs() {
        optional.extend(draft.entries(map).map(|(key, _)| Path::from(map).key(key)));
    }
    let mut accepted = draft.clone().overlaid(&Draft::default(), &optional);
    for path in optional {
        let with_it = accepted.clone().overlaid(draft, &[path]);
        if objections(&with_it) <= objections(&accepted) {
            accepted = with_it;
        }
    }
    shortened(accepted.as_object())
}

/// The least that a new group would have to be told to get the same kind of image.
fn image_choice(inputs: &Object, retained: &Retained, facts: &Facts) -> Object {
    let Some(ami_type) = retained.image.stock_type() else { return Object::new() };
    let only = |input: &str, value| Object::from_iter([(input.into(), value)]);
    let leads_there = |choice: &Object| {
        let draft = &filled(&Draft::checked(inputs), choice);
        let resolver = Resolver { draft, facts, prior: Prior::New };
        let is_clear = |problem: &crate::value::Problem| problem.path.property() != "instanceTypes";
        resolver.stock_type() == Ok(Some(ami_type)) && check::check(&resolver).failures.iter().all(is_clear)
    };
    let choices = [Object::new(), only("operatingSystem", json::to_json(&ami_type.os()))];
    choices.into_iter().find(leads_there).unwrap_or_else(|| only("amiType", json::to_json(&ami_type)))
}
