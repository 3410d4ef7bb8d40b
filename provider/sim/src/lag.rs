//! Eventual consistency: what each object was before its latest write, and answers that lag behind.

use serde_json::{Value, json};

use crate::error::code::NOT_FOUND;
use crate::error::{Result, refuse};
use crate::region::Region;
use crate::wire::Request;
use crate::{LaunchTemplate, NodeGroup, PlacementGroup, Service};

/// The name of something that writes change. A group and its Auto Scaling group lag separately.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Group(String, String),
    Asg(String, String),
    Template(String),
    Placement(String),
}

#[derive(Clone)]
enum Object {
    Group(Box<NodeGroup>),
    Template(LaunchTemplate),
    Placement(PlacementGroup),
}

/// An object as it was before a write, or `None` if that write made it.
#[derive(Clone)]
struct Earlier {
    key: Key,
    object: Option<Object>,
}

/// One entry for each object, the latest written last.
#[derive(Default)]
pub(crate) struct Past(Vec<Earlier>);

impl Object {
    fn is_named_by(&self, params: &Value) -> bool {
        match self {
            Self::Group(group) => names_group(params, group),
            Self::Template(template) => names_template(params, template),
            Self::Placement(placement) => holds(params, &placement.name),
        }
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        scalar => scalar == text,
    }
}

fn names_group(params: &Value, group: &NodeGroup) -> bool {
    (params["clusterName"] == group.cluster && params["nodegroupName"] == group.name)
        || params["resourceArn"] == group.arn
        || holds(params, &group.asg.name)
        || group.nodes.iter().any(|node| params["InstanceId"] == node.instance_id)
}

fn names_template(params: &Value, template: &LaunchTemplate) -> bool {
    let ids = ["LaunchTemplateId", "ResourceId"].iter().any(|field| holds(&params[field], &template.id));
    ids || holds(&params["LaunchTemplateName"], &template.name)
        || params["launchTemplate"]["id"] == template.id
        || params["launchTemplate"]["name"] == template.name
}

impl Key {
    /// Whether the request is about this kind of object.
    fn suits(&self, request: &Request) -> bool {
        match self {
            Self::Group(..) => request.service == Service::Eks,
            Self::Asg(..) => request.service == Service::AutoScaling,
            Self::Template(_) => request.action.contains("LaunchTemplate"),
            Self::Placement(_) => request.action.contains("PlacementGroup"),
        }
    }

    fn get(&self, region: &Region) -> Option<Object> {
        match self {
            Self::Group(cluster, name) | Self::Asg(cluster, name) => {
                region.clusters.get(cluster)?.groups.get(name).map(|it| Object::Group(Box::new(it.clone())))
            }
            Self::Template(id) => {
                region.templates.all.iter().find(|it| it.id == *id).cloned().map(Object::Template)
            }
            Self::Placement(name) => {
                region.placement_groups.iter().find(|it| it.name == *name).cloned().map(Object::Placement)
            }
        }
    }
}

/// The objects that a write is about, of those that exist now.
fn targets(region: &Region, request: &Request) -> Vec<Key> {
    let Request { service, action, params, .. } = request;
    let mut keys = Vec::new();
    if *service == Service::Ec2 {
        let templates = region.templates.all.iter().filter(|it| names_template(params, it));
        keys.extend(templates.map(|it| Key::Template(it.id.clone())));
        let placements = region.placement_groups.iter().filter(|it| params["GroupName"] == it.name);
        keys.extend(placements.map(|it| Key::Placement(it.name.clone())));
        return keys;
    }
    let sets_size = action == "CreateNodegroup" || params.get("scalingConfig").is_some();
    for group in region.groups().filter(|it| names_group(params, it)) {
        if *service == Service::Eks {
            keys.push(Key::Group(group.cluster.clone(), group.name.clone()));
        }
        if *service == Service::AutoScaling || sets_size {
            keys.push(Key::Asg(group.cluster.clone(), group.name.clone()));
        }
    }
    keys
}

/// Carries a call out, and remembers what a write that succeeds has overwritten.
pub(crate) fn recording(
    region: &mut Region,
    request: &Request,
    answer: impl FnOnce(&mut Region) -> Result<Value>,
) -> Result<Value> {
    if !request.is_write() {
        return answer(region);
    }
    let before = targets(region, request).into_iter().map(|key| Earlier { object: key.get(region), key });
    let mut written: Vec<Earlier> = before.collect();
    let reply = answer(region)?;
    for key in targets(region, request) {
        if !written.iter().any(|earlier| earlier.key == key) {
            written.push(Earlier { key, object: None });
        }
    }
    region.past.0.retain(|old| written.iter().all(|new| new.key != old.key));
    region.past.0.extend(written);
    Ok(reply)
}

/// Answers as [`Effect::Stale`](crate::Effect::Stale) describes.
pub(crate) fn stale(
    region: &mut Region,
    request: &Request,
    answer: impl FnOnce(&mut Region) -> Result<Value>,
) -> Result<Value> {
    let is_named = |earlier: &&Earlier| {
        let object = earlier.key.get(region).or_else(|| earlier.object.clone());
        object.is_some_and(|object| object.is_named_by(&request.params))
    };
    let past = || region.past.0.iter().rev();
    if request.is_write() {
        let may_lag = |earlier: &&Earlier| match earlier.key {
            Key::Template(_) => request.action != "CreateLaunchTemplate",
            // Hiding the name that a write is about to take would make a second object of that name.
            _ => {
                earlier.key.suits(request)
                    && !["CreateNodegroup", "CreatePlacementGroup"].contains(&&*request.action)
            }
        };
        let named: Vec<Earlier> = past().filter(may_lag).filter(is_named).cloned().collect();
        return write_without_the_new(region, &named, answer);
    }
    let of_its_kind = || past().filter(|earlier| earlier.key.suits(request));
    let mut lagging: Vec<Earlier> = of_its_kind().filter(is_named).cloned().collect();
    if lagging.is_empty() {
        lagging.extend(of_its_kind().next().cloned());
    }
    aside(region, &lagging, answer)
}

/// A write is refused what its latest write made. Any other lag does not show in it.
fn write_without_the_new(
    region: &mut Region,
    named: &[Earlier],
    answer: impl FnOnce(&mut Region) -> Result<Value>,
) -> Result<Value> {
    let new: Vec<Earlier> = named.iter().filter(|earlier| earlier.object.is_none()).cloned().collect();
    if !new.is_empty() {
        return aside(region, &new, answer);
    }
    let mut hidden = Vec::new();
    for earlier in named {
        let Some(Object::Template(old)) = &earlier.object else { continue };
        if let Ok(template) = region.templates.by_id(&old.id) {
            hidden.push((&old.id, template.versions.split_off(&(old.versions_created + 1))));
        }
    }
    let reply = answer(region);
    for (id, versions) in hidden {
        if let Ok(template) = region.templates.by_id(id) {
            template.versions.extend(versions);
        }
    }
    reply
}

/// Answers with these objects as they were, and then puts the present back.
fn aside(
    region: &mut Region,
    lagging: &[Earlier],
    answer: impl FnOnce(&mut Region) -> Result<Value>,
) -> Result<Value> {
    let (templates, placements) = (region.templates.all.clone(), region.placement_groups.clone());
    let present: Vec<_> = lagging.iter().map(|earlier| (&earlier.key, earlier.key.get(region))).collect();
    for Earlier { key, object } in lagging.iter().cloned() {
        match &key {
            Key::Template(id) => region.templates.all.retain(|it| it.id != *id),
            Key::Placement(name) => region.placement_groups.retain(|it| it.name != *name),
            Key::Group(..) | Key::Asg(..) => put_group(region, &key, None),
        }
        match object {
            Some(Object::Template(template)) => region.templates.all.push(template),
            Some(Object::Placement(placement)) => region.placement_groups.push(placement),
            Some(Object::Group(group)) => {
                put_group(region, &key, Some(Object::Group(Box::new(group.frozen()))))
            }
            None => {}
        }
    }
    let reply = answer(region);
    (region.templates.all, region.placement_groups) = (templates, placements);
    for (key, object) in present {
        put_group(region, key, object);
    }
    reply
}

fn put_group(region: &mut Region, key: &Key, object: Option<Object>) {
    let (Key::Group(cluster, name) | Key::Asg(cluster, name)) = key else { return };
    let Some(cluster) = region.clusters.get_mut(cluster) else { return };
    match object {
        Some(Object::Group(group)) => cluster.groups.insert(name.clone(), *group),
        _ => cluster.groups.remove(name),
    };
}

/// The parameters by which a read names one thing, and the code that says that there is no such thing.
const NOT_FOUND_CODES: [(&str, &str, &str); 14] = [
    ("DescribeCluster", "clusterName", NOT_FOUND),
    ("DescribeNodegroup", "nodegroupName", NOT_FOUND),
    ("DescribeUpdate", "updateId", NOT_FOUND),
    ("ListTagsForResource", "resourceArn", "NotFoundException"),
    ("DescribeLaunchTemplateVersions", "LaunchTemplateVersion", "InvalidLaunchTemplateId.VersionNotFound"),
    ("DescribeLaunchTemplate", "LaunchTemplateId", "InvalidLaunchTemplateId.NotFound"),
    ("DescribeLaunchTemplate", "LaunchTemplateName", "InvalidLaunchTemplateName.NotFoundException"),
    ("DescribePlacementGroups", "GroupName", "InvalidPlacementGroup.Unknown"),
    ("DescribeCapacityReservations", "CapacityReservationId", "InvalidCapacityReservationId.NotFound"),
    ("DescribeImages", "ImageId", "InvalidAMIID.NotFound"),
    ("DescribeSubnets", "SubnetId", "InvalidSubnetID.NotFound"),
    ("DescribeVpcs", "VpcId", "InvalidVpcID.NotFound"),
    ("DescribeSecurityGroups", "GroupId", "InvalidGroup.NotFound"),
    ("GetParameter", "Name", "ParameterNotFound"),
];

/// Turns the true reply to a read into what [`Effect::Missing`](crate::Effect::Missing) describes.
pub(crate) fn missing(request: &Request, mut reply: Value) -> Result<Value> {
    for (action, parameter, code) in NOT_FOUND_CODES {
        if let Some(name) = request.params.get(parameter).filter(|_| request.action.starts_with(action)) {
            refuse!(code, "{parameter} {name} does not exist");
        }
    }
    let fields = reply.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
    fields.filter(|field| field.is_array()).for_each(|list| *list = json!([]));
    if request.action == "GetParameters" {
        reply["InvalidParameters"] = request.params["Names"].clone();
    }
    Ok(reply)
}
