//! All accounts and regions, and the routing of a call to one of them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::Result;
use crate::region::Region;
use crate::sts::{Identity, Sessions};
use crate::wire::Request;
use crate::{Effect, Options, Service, autoscaling, ec2, eks, iam, lag, seed, ssm};

pub(crate) struct Cloud {
    home: Region,
    /// By account and region, made on first use.
    elsewhere: BTreeMap<(String, String), Region>,
    sessions: Sessions,
}

impl Cloud {
    pub fn new(options: Options) -> Self {
        Self { home: Region::seeded(options), elsewhere: BTreeMap::new(), sessions: Sessions::default() }
    }

    /// The seeded region, brought up to date.
    pub fn home(&mut self) -> &mut Region {
        eks::advance(&mut self.home);
        &mut self.home
    }

    pub fn identity(&self, access_key: &str) -> Identity {
        self.sessions.identity(access_key)
    }

    pub fn answer(&mut self, request: &Request) -> Result<Value> {
        self.answer_as(request, false)
    }

    pub fn answer_stale(&mut self, request: &Request) -> Result<Value> {
        self.answer_as(request, true)
    }

    fn answer_as(&mut self, request: &Request, is_stale: bool) -> Result<Value> {
        if self.sessions.has_expired(&request.access_key) {
            Effect::ExpiredCredentials.refusal(request).map_or(Ok(()), Err)?;
        }
        let service = match request.service {
            Service::Eks => eks::answer,
            Service::Ec2 => ec2::answer,
            Service::AutoScaling => autoscaling::answer,
            Service::Ssm => ssm::answer,
            Service::Sts => return self.sessions.answer(request, &self.home.options).map(without_nulls),
            Service::Iam => return iam::answer(&mut self.home, request),
        };
        let region = self.region_of(request);
        if let Some(reply) = region.tokens.replay(request)? {
            return Ok(reply);
        }
        let answer = |region: &mut Region| service(region, request);
        let reply = lag::recording(region, request, |region| {
            if is_stale { lag::stale(region, request, answer) } else { answer(region) }
        });
        let reply = without_nulls(reply?);
        region.tokens.remember(request, &reply);
        Ok(reply)
    }

    fn region_of(&mut self, request: &Request) -> &mut Region {
        let account = self.sessions.identity(&request.access_key).account;
        if account == seed::ACCOUNT && request.region == seed::REGION {
            return self.home();
        }
        self.elsewhere
            .entry((account, request.region.clone()))
            .or_insert_with_key(|(account, name)| Region::empty(account, name, self.home.options))
    }
}

/// AWS leaves out what is unset. Doing so here lets replies be written with plain `Option`s.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, without_nulls(value)))
            .collect(),
        scalar => scalar,
    }
}
