//! The model's many cases, with no process and no network.
#![cfg(test)]

mod aws_settings;
mod bootstrap;
mod checks;
mod configurations;
mod effect_claims;
mod effects;
mod fixtures;
mod layers;
mod plans;
mod renames;
mod rollouts;
