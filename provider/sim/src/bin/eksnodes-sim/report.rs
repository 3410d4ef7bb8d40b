//! Tables for people to read.

use eksnodes_sim::{Call, Disk, Node, Outcome};

pub fn nodes(nodes: &[Node]) -> String {
    if nodes.is_empty() {
        return "No nodes.".to_owned();
    }
    let rows = nodes.iter().map(|node| {
        [
            format!("{}/{}", node.cluster, node.group),
            node.instance_id.clone(),
            node.instance_type.clone(),
            node.zone.clone(),
            node.release.clone(),
            node.disks.iter().map(disk).collect::<Vec<_>>().join(", "),
        ]
    });
    table(["GROUP", "INSTANCE", "TYPE", "ZONE", "RELEASE", "DISKS"], rows)
}

fn disk(disk: &Disk) -> String {
    let encrypted = if disk.encrypted { " encrypted" } else { "" };
    format!("{} {} GiB {}{encrypted}", disk.device, disk.size, disk.volume_type)
}

pub fn journal(calls: &[Call]) -> String {
    if calls.is_empty() {
        return "No calls.".to_owned();
    }
    let rows = calls.iter().map(|call| {
        let outcome = match &call.outcome {
            Outcome::Ok => "ok".to_owned(),
            Outcome::Error { code, message } => format!("{code}: {message}"),
            Outcome::ReplyLost => "reply lost".to_owned(),
            Outcome::Stalled => "stalled".to_owned(),
        };
        [call.number.to_string(), call.iam_action(), subject(call).to_owned(), outcome]
    });
    table(["#", "CALL", "SUBJECT", "OUTCOME"], rows)
}

/// The most specific name among a call's parameters.
fn subject(call: &Call) -> &str {
    const PLACES: [&str; 12] = [
        "/nodegroupName",
        "/clusterName",
        "/resourceArn",
        "/LaunchTemplateName",
        "/LaunchTemplateId",
        "/LaunchTemplateId/0",
        "/LaunchTemplateName/0",
        "/ResourceId/0",
        "/AutoScalingGroupName",
        "/AutoScalingGroupNames/0",
        "/Tags/0/ResourceId",
        "/Name",
    ];
    PLACES.iter().find_map(|place| call.params.pointer(place)?.as_str()).unwrap_or("-")
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
