//! EKS's REST protocol, in which the method and the path name the action.

use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{Service, json_object};
use crate::error::{Result, refuse};

const ROUTES: [(&str, &str, &str); 15] = [
    ("GET", "/clusters", "ListClusters"),
    ("GET", "/clusters/:clusterName", "DescribeCluster"),
    ("GET", "/clusters/:clusterName/node-groups", "ListNodegroups"),
    ("POST", "/clusters/:clusterName/node-groups", "CreateNodegroup"),
    ("GET", "/clusters/:clusterName/node-groups/:nodegroupName", "DescribeNodegroup"),
    ("DELETE", "/clusters/:clusterName/node-groups/:nodegroupName", "DeleteNodegroup"),
    ("POST", "/clusters/:clusterName/node-groups/:nodegroupName/update-config", "UpdateNodegroupConfig"),
    ("POST", "/clusters/:clusterName/node-groups/:nodegroupName/update-version", "UpdateNodegroupVersion"),
    ("GET", "/clusters/:clusterName/fargate-profiles", "ListFargateProfiles"),
    ("GET", "/clusters/:clusterName/fargate-profiles/:fargateProfileName", "DescribeFargateProfile"),
    ("GET", "/clusters/:clusterName/updates", "ListUpdates"),
    ("GET", "/clusters/:clusterName/updates/:updateId", "DescribeUpdate"),
    ("GET", "/tags/:resourceArn", "ListTagsForResource"),
    ("POST", "/tags/:resourceArn", "TagResource"),
    ("DELETE", "/tags/:resourceArn", "UntagResource"),
];

/// The action, and its parameters from the body, the path and the query string together.
pub(super) fn decode(head: &Parts, body: &[u8]) -> Result<(String, Value)> {
    let (method, path) = (head.method.as_str(), head.uri.path());
    let mut routes = ROUTES.iter().filter(|(verb, ..)| *verb == method);
    let Some((action, captures)) =
        routes.find_map(|(_, route, action)| Some((action, capture(route, path)?)))
    else {
        refuse!("UnknownOperationException", "The simulator does not have {method} {path}");
    };

    let mut params = json_object(Service::Eks, body)?;
    params.extend(captures);
    let mut tag_keys = Vec::new();
    for (name, text) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        match (&*name, text.parse::<i64>()) {
            ("tagKeys", _) => tag_keys.push(text),
            ("maxResults", Ok(number)) => params.extend([(name.into_owned(), number.into())]),
            _ => params.extend([(name.into_owned(), text.into())]),
        }
    }
    if !tag_keys.is_empty() {
        params.insert("tagKeys".to_owned(), tag_keys.into());
    }
    Ok(((*action).to_owned(), params.into()))
}

fn capture(route: &str, path: &str) -> Option<Map<String, Value>> {
    let mut captures = Map::new();
    let mut segments = path.split('/');
    for expected in route.split('/') {
        let segment = segments.next()?;
        if let Some(name) = expected.strip_prefix(':') {
            captures.insert(name.to_owned(), percent_decode_str(segment).decode_utf8_lossy().into());
        } else if expected != segment {
            return None;
        }
    }
    segments.next().is_none().then_some(captures)
}
