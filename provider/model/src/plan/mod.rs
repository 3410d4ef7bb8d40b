//! From what is desired and what is observed to the steps that lead from one to the other.
//!
//! Every write to AWS or Kubernetes comes from a [`Step`] of a plan that is made here. The executor makes no choices.

pub mod additions;
mod auto_scaling;
mod converge;
mod desired;
pub mod drain;
pub mod removal;
mod settings;
mod step;
mod template;

pub use self::auto_scaling::{AutoScalingChange, AutoScalingGoal};
pub use self::converge::{converge, is_reached, needs_roll, wait};
pub use self::desired::{BuiltTemplate, Desired, Launch, TemplateOrigin};
pub use self::step::{Retirement, Step, Task, TemplateChoice, Wait};
