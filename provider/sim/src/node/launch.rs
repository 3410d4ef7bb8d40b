//! Starting and stopping a group's nodes.

use super::bootstrap::Defect;
use super::{Blueprint, Node, NodeTaint, labels, resources};
use crate::catalog::InstanceType;
use crate::ec2::Subnet;
use crate::ids::Ids;
use crate::{Failure, NodeGroup, seed};

impl NodeGroup {
    /// Why the group could not run at its size on `blueprint`. EKS accepts the call and finds out later.
    pub(crate) fn obstacle(&self, blueprint: &Blueprint) -> Option<Failure> {
        let failure = |code, message: &str| Some(Failure::new(code).message(message));
        let mut label_keys = self.labels.keys().chain(blueprint.bootstrap.labels.keys());
        match &blueprint.bootstrap.defect {
            Some(Defect::Unmergeable(problem)) => failure("Ec2LaunchTemplateInvalidConfiguration", problem),
            _ if self.asg.size.desired_size == 0 => None,
            _ if self.usable_subnets(blueprint).next().is_none() => {
                failure("AsgInstanceLaunchFailures", "No zone of the group offers any of its instance types")
            }
            Some(Defect::CannotJoin(problem)) => {
                failure("NodeCreationFailure", &format!("Instances failed to join the cluster. {problem}"))
            }
            None => {
                let key = label_keys.find(|key| labels::kubelet_refuses(key))?;
                let message =
                    format!("Instances failed to join the cluster. The kubelet refuses the label {key}");
                failure("NodeCreationFailure", &message)
            }
        }
    }

    /// Adds or removes nodes to meet the Auto Scaling group's desired size.
    pub(crate) fn scale(&mut self) {
        let desired = usize::try_from(self.asg.size.desired_size).unwrap_or(0);
        while self.nodes.len() > desired && self.end_newest(|_| true) {}
        if self.nodes.len() >= desired || !self.asg.may("Launch") {
            return;
        }
        if let Some(failure) = self.obstacle(&self.blueprint) {
            return self.degrade(failure);
        }
        while self.nodes.len() < desired && self.add_node(None).is_some() {}
    }

    /// Once two zones differ by two nodes, one starts in the emptier and one ends in the fuller.
    pub(crate) fn rebalance(&mut self) {
        while self.asg.may("AZRebalance") && self.asg.may("Launch") {
            let population = |subnet: &Subnet| {
                (self.nodes.iter().filter(|it| it.zone == subnet.zone).count(), subnet.zone)
            };
            let zones = Vec::from_iter(self.usable_subnets(&self.blueprint).map(population));
            let Some((&(fewest, _), &(most, fullest))) = zones.iter().min().zip(zones.iter().max()) else {
                return;
            };
            if most <= fewest + 1 || !self.end_newest(|node| node.zone == fullest) {
                return;
            }
            self.add_node(None);
        }
    }

    /// Says whether there was one that may end.
    fn end_newest(&mut self, is_meant: impl Fn(&Node) -> bool) -> bool {
        let may_end = |node: &Node| is_meant(node) && !self.asg.protected.contains(&node.instance_id);
        let position = self.nodes.iter().rposition(may_end).filter(|_| self.asg.may("Terminate"));
        position.map(|position| self.nodes.remove(position)).is_some()
    }

    /// Returns its name. A node that is `leaving` does not count towards its zone.
    pub(crate) fn add_node(&mut self, leaving: Option<&str>) -> Option<String> {
        let (subnet, instance_type) = self.next_placement(leaving)?;
        self.launches += 1;
        self.nodes.push(self.launch(&subnet, instance_type));
        self.nodes.last().map(|node| node.name.clone())
    }

    fn usable_subnets(&self, blueprint: &Blueprint) -> impl Iterator<Item = &Subnet> {
        self.placements
            .iter()
            .filter(|subnet| blueprint.instance_types.iter().any(|it| it.is_offered_in(subnet.zone)))
    }

    /// Zones are kept level. On-demand takes the first type on offer, and Spot spreads over them all.
    fn next_placement(&self, leaving: Option<&str>) -> Option<(Subnet, &'static InstanceType)> {
        let staying = || self.nodes.iter().filter(|node| Some(node.name.as_str()) != leaving);
        let population = |subnet: &&Subnet| staying().filter(|node| node.zone == subnet.zone).count();
        let subnet = *self.usable_subnets(&self.blueprint).min_by_key(population)?;
        let offered = self.blueprint.instance_types.iter().filter(|it| it.is_offered_in(subnet.zone));
        let turn = if self.capacity_type == "SPOT" { self.nodes.len() } else { 0 };
        Some((subnet, offered.cycle().nth(turn)?))
    }

    fn launch(&self, subnet: &Subnet, instance_type: &InstanceType) -> Node {
        let (blueprint, data) = (&self.blueprint, &self.blueprint.data);
        let (third, fourth) = (subnet.third_octet + self.launches / 250 % 32, 4 + self.launches % 250);
        let name =
            format!("ip-10-{}-{third}-{fourth}.{}.compute.internal", self.block.unwrap_or(0), seed::REGION);

        let mut labels = labels::well_known(self, instance_type, subnet, &name);
        labels.extend(blueprint.bootstrap.labels.clone());
        labels.extend(self.labels.clone());

        let mut instance_tags = data.tags_for("instance");
        let propagated = self.asg.tags.iter().filter(|(key, _)| self.asg.propagated_tags.contains(*key));
        instance_tags.extend(propagated.map(|(key, value)| (key.clone(), value.clone())));

        let (capacity, allocatable) = resources::of(blueprint, instance_type);
        let mut node = Node {
            cluster: self.cluster.clone(),
            group: self.name.clone(),
            name,
            instance_id: Ids::seeded_by(&format!("{}/{}", self.arn, self.launches)).ec2("i"),
            instance_type: instance_type.name.to_owned(),
            zone: subnet.zone.to_owned(),
            subnet_id: subnet.id.to_owned(),
            image_id: blueprint.image.id.clone(),
            version: blueprint.kubelet_version().to_string(),
            release: blueprint.image.release().to_owned(),
            disks: blueprint.disks.clone(),
            security_groups: self.security_groups(),
            key_name: data.key_name.clone().or_else(|| self.remote_access.clone()?.ec2_ssh_key),
            metadata_options: blueprint.metadata_options(),
            placement_group: data.placement.group_name.clone(),
            capacity_reservation: data.reservation_id().map(str::to_owned),
            detailed_monitoring: data.monitoring.enabled,
            enclaves: data.enclave_options.enabled,
            labels,
            taints: blueprint.bootstrap.taints.clone(),
            instance_tags,
            volume_tags: data.tags_for("volume"),
            interface_tags: data.tags_for("network-interface"),
            user_data: blueprint.bootstrap.text.clone(),
            capacity,
            allocatable,
        };
        self.taints.iter().for_each(|taint| node.taint(taint.on_node()));
        node
    }

    /// Any group in the template keeps EKS from attaching the cluster's.
    fn security_groups(&self) -> Vec<String> {
        let mut groups = self.blueprint.data.security_groups();
        if groups.is_empty() {
            groups.push(seed::CLUSTER_SECURITY_GROUP.to_owned());
            groups.extend(self.remote_access_security_group());
        }
        groups
    }
}

impl Node {
    pub(crate) fn taint(&mut self, taint: NodeTaint) {
        self.untaint(&taint);
        self.taints.push(taint);
        self.taints.sort();
    }

    pub(crate) fn untaint(&mut self, taint: &NodeTaint) {
        self.taints.retain(|it| (&it.key, &it.effect) != (&taint.key, &taint.effect));
    }
}
