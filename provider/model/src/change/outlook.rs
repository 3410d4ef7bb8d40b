//! What a message can say of the pods, and how loudly.

use super::forecast::{Forecast, Gate, Review};
use super::wording::{count, joined};
use crate::value::words::listed;

const REFUSAL: &str =
    "the deployment fails before a node ends, since a drain is required and Kubernetes cannot be used";
const STOP: &str = "The deployment will stop for this, before it disturbs any of the group's pods.";

/// The default is for when Kubernetes is not called.
#[derive(Debug, Default)]
pub struct Outlook {
    pub promise: Promise,
    pub forecast: Option<Forecast>,
    pub review: Review,
}

/// One group's message. Only a risk is a warning, so that it stands out among many groups.
#[derive(Debug, PartialEq)]
pub enum Notice {
    Info(String),
    Warning(String),
}

/// Whether pods will be evicted before their nodes end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Promise {
    #[default]
    NoDrain,
    Drain,
    /// A drain is required, and cannot be had.
    Refusal,
}

impl Outlook {
    pub fn without_forecast(promise: Promise) -> Self {
        Self { promise, ..Self::default() }
    }

    /// For a drain that is about to begin.
    pub fn of_a_deletion(forecast: Forecast) -> Self {
        let mut review = Review::default();
        review.add(forecast.risks(), Gate::default());
        Self { promise: Promise::Drain, forecast: Some(forecast), review }
    }

    /// A line for each risk, the worst first, and then the `damage`. That `is_routine` if it needs no warning by itself.
    pub fn notice(&self, damage: Option<String>, is_routine: bool) -> Option<Notice> {
        let Review { risks, relieved, .. } = &self.review;
        let (stopping, others): (Vec<_>, Vec<_>) = risks.iter().partition(|risk| risk.stops);
        let stop = (!stopping.is_empty()).then(|| STOP.into());
        let relief = (!relieved.is_empty()).then(|| {
            format!("makes room for {}, so the warning about that no longer holds", listed(relieved, "and"))
        });
        let lines = stopping.iter().map(|risk| Some(risk.to_string())).chain([stop]);
        let text = joined(
            lines.chain(others.iter().map(|risk| Some(risk.to_string()))).chain([damage, relief]),
            "\n",
        )?;
        Some(if is_routine && risks.is_empty() { Notice::Info(text) } else { Notice::Warning(text) })
    }

    /// What to say in place of a drain of `nodes`, such as "3 nodes".
    pub(super) fn caveat(&self, nodes: &str) -> Option<String> {
        match self.promise {
            Promise::NoDrain => Some(undrained(nodes)),
            Promise::Drain => None,
            Promise::Refusal => Some(REFUSAL.into()),
        }
    }

    pub(super) fn of_pods(&self) -> Option<String> {
        let verb = if self.promise == Promise::Drain { "drains" } else { "moves" };
        self.forecast.as_ref()?.routine(verb)
    }

    /// `nodes` is how many the group has, if that is known.
    pub(super) fn of_deletion(&self, nodes: Option<i32>) -> Option<String> {
        let caveat = self.caveat(&nodes.map_or("the old nodes".into(), count)).filter(|_| nodes != Some(0));
        joined([caveat, self.of_pods()], "; ")
    }
}

pub fn undrained(nodes: &str) -> String {
    format!("EKS ends {nodes} undrained, without honouring disruption budgets")
}
