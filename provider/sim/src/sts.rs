//! STS: who is calling, and sessions for assumed roles.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::code::VALIDATION;
use crate::error::{Result, ensure, refuse};
use crate::wire::Request;
use crate::{Options, clock, seed};

#[derive(Clone)]
pub(crate) struct Identity {
    pub account: String,
    pub arn: String,
    /// The ARN of the role, if it is a session of one.
    pub role: Option<String>,
    /// When its session ends, in seconds since the epoch.
    expiry: Option<u64>,
}

/// Assumed roles, by the access key that was handed out.
#[derive(Default)]
pub(crate) struct Sessions(BTreeMap<String, Identity>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AssumeRole {
    role_arn: String,
    role_session_name: String,
    duration_seconds: Option<u64>,
}

impl Sessions {
    pub fn identity(&self, access_key: &str) -> Identity {
        self.0.get(access_key).cloned().unwrap_or_else(|| {
            let is_other = access_key == seed::OTHER_ACCOUNT_ACCESS_KEY;
            let account = if is_other { seed::OTHER_ACCOUNT } else { seed::ACCOUNT };
            Identity {
                account: account.to_owned(),
                arn: format!("arn:aws:iam::{account}:user/simulator"),
                role: None,
                expiry: None,
            }
        })
    }

    pub fn has_expired(&self, access_key: &str) -> bool {
        self.0.get(access_key).and_then(|session| session.expiry).is_some_and(|expiry| clock::now() > expiry)
    }

    pub fn answer(&mut self, request: &Request, options: &Options) -> Result<Value> {
        match request.action.as_str() {
            "GetCallerIdentity" => {
                let Identity { account, arn, .. } = self.identity(&request.access_key);
                Ok(json!({ "Account": account, "Arn": arn, "UserId": request.access_key }))
            }
            "AssumeRole" => self.assume_role(request.parse()?, options),
            "AssumeRoleWithWebIdentity" => {
                let is_valid = request.params["WebIdentityToken"] == seed::WEB_IDENTITY_TOKEN;
                ensure!(is_valid, "InvalidIdentityToken", "The web identity token is not valid");
                self.assume_role(request.parse()?, options)
            }
            _ => Err(request.unsupported()),
        }
    }

    fn assume_role(&mut self, request: AssumeRole, options: &Options) -> Result<Value> {
        let AssumeRole { role_arn, role_session_name: session, duration_seconds } = request;
        let Some((account, role)) = parse_role_arn(&role_arn, options.partition) else {
            refuse!(VALIDATION, "{role_arn} is not the ARN of a role");
        };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
        ensure!(
            (2..=64).contains(&session.len()) && session.chars().all(is_allowed),
            VALIDATION,
            "RoleSessionName must have 2 to 64 letters, digits or _+=,.@-"
        );
        let duration = duration_seconds.unwrap_or(3600);
        ensure!((900..=43_200).contains(&duration), VALIDATION, "DurationSeconds must be from 900 to 43200");
        ensure!(role_arn != seed::UNTRUSTED_ROLE, "AccessDenied", "The caller may not assume {role_arn}");

        let expiry = clock::now() + options.session_length.map_or(duration, |length| length.as_secs());
        let access_key = format!("ASIASIMULATED{:07}", self.0.len() + 1);
        let arn = format!("arn:aws:sts::{account}:assumed-role/{role}/{session}");
        self.0.insert(
            access_key.clone(),
            Identity {
                account: account.to_owned(),
                arn: arn.clone(),
                role: Some(role_arn.clone()),
                expiry: Some(expiry),
            },
        );
        Ok(json!({
            "AssumedRoleUser": { "Arn": arn, "AssumedRoleId": format!("AROASIMULATED:{session}") },
            "Credentials": {
                "AccessKeyId": access_key,
                "SecretAccessKey": seed::SECRET_KEY,
                "SessionToken": "simulated-session",
                "Expiration": clock::iso8601(expiry),
            },
        }))
    }
}

/// The account and the name of the role.
pub(crate) fn parse_role_arn<'a>(arn: &'a str, partition: &str) -> Option<(&'a str, &'a str)> {
    let (account, path) = arn.strip_prefix(&format!("arn:{partition}:iam::"))?.split_once(":role/")?;
    let name = path.rsplit('/').next()?;
    let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
    (is_account && !name.is_empty()).then_some((account, name))
}
