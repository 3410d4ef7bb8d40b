//! A small AWS client, and the requests that most tests start from.

use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use eksnodes_sim::{Node, NodeGroup, Options, Simulator, seed};
use serde_json::{Value, json};

pub const IPE: &str = "InvalidParameterException";
pub const IRE: &str = "InvalidRequestException";
pub const IN_USE: &str = "ResourceInUseException";
pub const NOT_FOUND: &str = "ResourceNotFoundException";

/// The path of the group that [`Aws::create`] makes.
pub const GROUP: &str = "/clusters/demo/node-groups/workers";

pub struct Aws {
    simulator: Simulator,
    pub region: &'static str,
    pub access_key: String,
}

impl Deref for Aws {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.simulator
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// The error code, or `ok`, or `no reply`, or `broken reply`.
    pub code: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, "ok", "{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().body).unwrap()
    }

    /// The content of every XML element of this name.
    pub fn all(&self, name: &str) -> Vec<&str> {
        let (open, close) = (format!("<{name}>"), format!("</{name}>"));
        self.body.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect()
    }
}

impl Aws {
    pub fn start() -> Self {
        Self::with(Options::default())
    }

    pub fn with(options: Options) -> Self {
        let simulator = Simulator::start(options).unwrap();
        Self { simulator, region: seed::REGION, access_key: seed::ACCESS_KEY.to_owned() }
    }

    pub fn send(&self, service: &str, method: &str, path: &str, target: &str, body: String) -> Reply {
        let scope = format!("{}/20260101/{}/{service}/aws4_request", self.access_key, self.region);
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.endpoint()))
            .header("authorization", format!("AWS4-HMAC-SHA256 Credential={scope}, Signature=0"))
            .header("x-amz-target", target);
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let Ok(mut response) = agent.run(request.body(body).unwrap()) else {
            return Reply { status: 0, code: "no reply".to_owned(), body: String::new() };
        };
        let Ok(body) = response.body_mut().read_to_string() else {
            return Reply {
                status: response.status().as_u16(),
                code: "broken reply".to_owned(),
                body: String::new(),
            };
        };
        let reply = Reply { status: response.status().as_u16(), code: "ok".to_owned(), body };
        let code = match response.headers().get("x-amzn-errortype") {
            _ if reply.status == 200 => return reply,
            Some(code) => code.to_str().unwrap().to_owned(),
            None if service == "ssm" => {
                serde_json::from_str::<Value>(&reply.body).unwrap()["__type"].as_str().unwrap().to_owned()
            }
            None => reply.all("Code").concat(),
        };
        Reply { code, ..reply }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("eks", "GET", path, "", String::new())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("eks", "DELETE", path, "", String::new())
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("eks", "POST", path, "", body.to_string())
    }

    pub fn ssm(&self, action: &str, body: Value) -> Reply {
        self.send("ssm", "POST", "/", &format!("AmazonSSM.{action}"), body.to_string())
    }

    pub fn ec2(&self, action: &str, params: Value) -> Reply {
        self.query("ec2", action, params)
    }

    pub fn query(&self, service: &str, action: &str, params: Value) -> Reply {
        let mut pairs = vec![("Action".to_owned(), action.to_owned())];
        let member = if service == "ec2" { "" } else { ".member" };
        for (name, value) in params.as_object().unwrap() {
            flatten(name, value, member, &mut pairs);
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        self.send(service, "POST", "/", "", form)
    }

    /// Creates the template `nodes`, or adds a version to it.
    pub fn template(&self, data: Value) -> Reply {
        let exists = self.launch_template("nodes").is_some();
        let action = if exists { "CreateLaunchTemplateVersion" } else { "CreateLaunchTemplate" };
        self.ec2(action, json!({ "LaunchTemplateName": "nodes", "LaunchTemplateData": data }))
    }

    /// Asks for the group `workers`, with `fields` on top of the required ones. Unless `data` is
    /// null, the group gets a launch template that holds it.
    pub fn create(&self, fields: Value, data: Value) -> Reply {
        let mut request =
            json!({ "nodegroupName": "workers", "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS });
        if !data.is_null() {
            self.template(data).ok();
            request["launchTemplate"] = json!({ "name": "nodes", "version": "$Latest" });
        }
        request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let cluster = fields["clusterName"].as_str().unwrap_or(seed::CLUSTER);
        self.post(&format!("/clusters/{cluster}/node-groups"), request)
    }

    /// A simulator in which the creation of `workers` has run to its end.
    #[track_caller]
    pub fn with_group(fields: Value, data: Value) -> Self {
        let aws = Self::start();
        aws.create(fields, data).ok();
        aws.settle();
        aws
    }

    pub fn group(&self) -> NodeGroup {
        self.node_groups().remove(0)
    }

    #[track_caller]
    pub fn node(&self) -> Node {
        let group = self.group();
        group.nodes.first().unwrap_or_else(|| panic!("no node: {:?}", group.health_issues)).clone()
    }

    pub fn status(&self) -> Value {
        self.get(GROUP).json()["nodegroup"]["status"].take()
    }

    pub fn configure(&self, change: Value) -> Reply {
        self.post(&format!("/clusters/{}/node-groups/workers/update-config", self.group().cluster), change)
    }

    pub fn roll(&self, target: Value) -> Reply {
        self.post(&format!("/clusters/{}/node-groups/workers/update-version", self.group().cluster), target)
    }
}

fn flatten(name: &str, value: &Value, member: &str, pairs: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(field, value)| flatten(&format!("{name}.{field}"), value, member, pairs));
        }
        Value::Array(items) => {
            (1..)
                .zip(items)
                .for_each(|(n, item)| flatten(&format!("{name}{member}.{n}"), item, member, pairs));
        }
        Value::String(text) => pairs.push((name.to_owned(), text.clone())),
        other => pairs.push((name.to_owned(), other.to_string())),
    }
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Template data with one mapping.
pub fn volume(device: &str, ebs: Value) -> Value {
    json!({ "BlockDeviceMapping": [{ "DeviceName": device, "Ebs": ebs }] })
}

pub fn size(min: i32, desired: i32, max: i32) -> Value {
    json!({ "scalingConfig": { "minSize": min, "desiredSize": desired, "maxSize": max } })
}

/// A MIME document with one part.
pub fn mime(content_type: &str, body: &str) -> String {
    let head = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n";
    format!("{head}\n--B\nContent-Type: {content_type}\n\n{body}\n--B--\n")
}
