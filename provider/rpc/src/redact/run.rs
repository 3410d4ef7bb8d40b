//! The secrets of a whole run. A message about one resource may quote another's, as a forecast does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Redactor, Secrets};
use crate::urn::Urn;
use crate::value::{Properties, Value};

#[derive(Default)]
pub(crate) struct RunSecrets {
    pub config: Secrets,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    resources: BTreeMap<Urn, Secrets>,
    /// Made when a message needs it, and dropped when a secret is added.
    redactor: Option<Arc<Redactor>>,
}

impl RunSecrets {
    pub fn new(config: Secrets) -> Self {
        Self { config, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, urn: &Urn, secrets: Secrets) {
        let Known { resources, redactor } = &mut *self.known();
        let own = resources.entry(urn.clone()).or_default();
        let before = own.texts().count();
        own.add(secrets);
        redactor.take_if(|_| own.texts().count() > before);
    }

    /// What the calls since Configure have shown of one resource.
    pub fn of(&self, urn: &Urn) -> Secrets {
        self.known().resources.get(urn).cloned().unwrap_or_default()
    }

    /// Marks those of a function's results as secret that quote one.
    pub fn concealed_in(&self, results: Properties) -> Properties {
        let redactor = self.redactor();
        let quotes = |value: &Value| matches!(value, Value::String(text) if redactor.finds_secret_in(text));
        let conceal = |(name, value): (String, Value)| {
            let is_secret = value.any(&quotes);
            (name, value.concealed_if(is_secret))
        };
        results.into_iter().map(conceal).collect()
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        let Known { resources, redactor } = &mut *self.known();
        let all = || Redactor::of(resources.values().chain([&self.config]).flat_map(Secrets::texts)).into();
        redactor.get_or_insert_with(all).clone()
    }
}
