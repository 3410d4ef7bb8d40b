//! AWS's wire protocols. Whatever the protocol, a call becomes a [`Request`] with JSON parameters,
//! and its reply starts out as JSON.

mod query;
mod rest;
mod xml;

use std::fmt;

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::{Result, code, refuse};
use crate::{AwsError, seed};

const REQUEST_ID: &str = "00000000-0000-4000-8000-000000000000";

/// An AWS service that the simulator stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Eks,
    Ec2,
    AutoScaling,
    Ssm,
    Sts,
    Iam,
}

impl Service {
    const ALL: [Self; 6] = [Self::Eks, Self::Ec2, Self::AutoScaling, Self::Ssm, Self::Sts, Self::Iam];

    /// The service's name in signatures and IAM actions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eks => "eks",
            Self::Ec2 => "ec2",
            Self::AutoScaling => "autoscaling",
            Self::Ssm => "ssm",
            Self::Sts => "sts",
            Self::Iam => "iam",
        }
    }

    fn malformed(self, problem: impl fmt::Display) -> AwsError {
        let code = match self {
            Self::Eks => code::INVALID_PARAMETER,
            Self::Ec2 => code::INVALID_VALUE,
            Self::AutoScaling | Self::Sts | Self::Iam => code::VALIDATION,
            Self::Ssm => "ValidationException",
        };
        AwsError::new(code, format!("The request is malformed: {problem}"))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub(crate) struct Request {
    pub service: Service,
    pub action: String,
    pub params: Value,
    pub region: String,
    pub access_key: String,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !["Describe", "List", "Get", "AssumeRole"].iter().any(|verb| self.action.starts_with(verb))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.params).map_err(|error| self.service.malformed(error))
    }

    pub fn unsupported(&self) -> AwsError {
        let code = match self.service {
            Service::Eks | Service::Ssm => "UnknownOperationException",
            _ => "InvalidAction",
        };
        AwsError::new(code, format!("The simulator does not have {}:{}", self.service, self.action))
    }
}

/// Reads a call. An error comes with the service in whose protocol it should be sent.
pub(crate) fn decode(head: &Parts, body: &[u8]) -> Result<Request, (Service, AwsError)> {
    let (access_key, region, service) = match body.starts_with(b"Action=AssumeRoleWithWebIdentity&") {
        // The one call that is not signed.
        true => ("", seed::REGION, Service::Sts),
        false => credential_scope(head).map_err(|error| (Service::Eks, error))?,
    };
    let decoded = match service {
        Service::Eks => rest::decode(head, body),
        Service::Ssm => {
            let target = header(head, "x-amz-target").trim_start_matches("AmazonSSM.");
            json_object(service, body).map(|params| (target.to_owned(), params.into()))
        }
        Service::Ec2 | Service::AutoScaling | Service::Sts | Service::Iam => {
            query::decode(body).map_err(|problem| service.malformed(problem))
        }
    };
    let (action, params) = decoded.map_err(|error| (service, error))?;
    Ok(Request { service, action, params, region: region.to_owned(), access_key: access_key.to_owned() })
}

/// All services share one endpoint, so only the signature says which one is meant, and where.
fn credential_scope(head: &Parts) -> Result<(&str, &str, Service)> {
    let credential = header(head, "authorization").split_once("Credential=").map_or("", |(_, rest)| rest);
    let [access_key, _date, region, name, ..] = credential.split('/').collect::<Vec<_>>()[..] else {
        refuse!("MissingAuthenticationToken", "The request has no Signature Version 4 credential");
    };
    match Service::ALL.into_iter().find(|service| service.name() == name) {
        Some(service) => Ok((access_key, region, service)),
        None => refuse!("UnknownOperationException", "The simulator does not have the service {name}"),
    }
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn json_object(service: Service, body: &[u8]) -> Result<Map<String, Value>> {
    if body.is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_slice(body).map_err(|error| service.malformed(error))
}

pub(crate) fn encode(request: &Request, reply: &Value) -> Response {
    let action = &request.action;
    let body = match request.service {
        Service::Eks | Service::Ssm => reply.to_string(),
        Service::Ec2 => xml::document(&format!("{action}Response"), reply, "item"),
        Service::AutoScaling | Service::Sts | Service::Iam => {
            let metadata = json!({ "RequestId": REQUEST_ID });
            // The SDKs expect the result first, and an object's keys would be sorted.
            let content = [(&*format!("{action}Result"), reply), ("ResponseMetadata", &metadata)];
            xml::document_of(&format!("{action}Response"), &content, "member")
        }
    };
    (headers(request.service), body).into_response()
}

pub(crate) fn encode_error(service: Service, error: &AwsError) -> Response {
    let AwsError { code, message } = error;
    let status = StatusCode::from_u16(error.http_status(service)).unwrap_or(StatusCode::BAD_REQUEST);
    let body = match service {
        Service::Eks => {
            let body = json!({ "message": message }).to_string();
            return (status, headers(service), [("x-amzn-errortype", code)], body).into_response();
        }
        Service::Ssm => json!({ "__type": code, "message": message }).to_string(),
        Service::Ec2 => {
            let errors = json!({ "Error": { "Code": code, "Message": message } });
            xml::document("Response", &json!({ "Errors": errors, "RequestID": REQUEST_ID }), "item")
        }
        Service::AutoScaling | Service::Sts | Service::Iam => {
            let culprit = if status.is_server_error() { "Receiver" } else { "Sender" };
            let error = json!({ "Type": culprit, "Code": code, "Message": message });
            xml::document("ErrorResponse", &json!({ "Error": error, "RequestId": REQUEST_ID }), "member")
        }
    };
    (status, headers(service), body).into_response()
}

fn headers(service: Service) -> [(&'static str, &'static str); 2] {
    let content_type = match service {
        Service::Eks => "application/json",
        Service::Ssm => "application/x-amz-json-1.1",
        Service::Ec2 | Service::AutoScaling | Service::Sts | Service::Iam => "text/xml;charset=UTF-8",
    };
    [("content-type", content_type), ("x-amzn-requestid", REQUEST_ID)]
}
