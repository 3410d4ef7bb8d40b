//! What a Check has seen of the program, as far as a later Delete needs it.

use super::Progress;
use super::unstated::Unstated;
use crate::inputs::{Draft, Drain, DrainMode, Place, hidden};
use crate::resolve::UserTemplate;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub cluster: Option<String>,
    pub drain: Drain,
    /// The mode in the defaults of the resource's set.
    pub set_mode: Option<DrainMode>,
    pub place: Option<Place>,
    /// As the stored inputs have it, where Check was shown them.
    pub former_place: Option<Place>,
    pub unstated: Unstated,
    /// The ids of the user's own launch templates that it names.
    pub templates: Vec<String>,
}

impl Program {
    pub fn of(draft: &Draft, stored: &Draft) -> Self {
        let template = |key| Some(draft.known_part::<UserTemplate>(key)?.id);
        let set_mode = draft.as_object().get(hidden::SET_DRAIN).and_then(|drain| drain["mode"].as_str());
        Self {
            cluster: draft.known_part("clusterName"),
            drain: draft.known_part("drain").unwrap_or_default(),
            set_mode: set_mode.and_then(Drain::mode_named),
            place: Place::of(draft),
            former_place: Place::of(stored),
            unstated: Unstated::of(draft),
            templates: [hidden::LAUNCH_TEMPLATE, hidden::BASE_TEMPLATE]
                .into_iter()
                .filter_map(template)
                .collect(),
        }
    }

    /// The second Check of a replacement has no old inputs, so what the first has seen of those is kept.
    pub fn of_a_creation(draft: &Draft, so_far: &Progress) -> Self {
        let former_place = so_far.program().and_then(|first| first.former_place.clone());
        Self { former_place, ..Self::of(draft, &Draft::default()) }
    }

    /// Whether Pulumi will keep the group that is being replaced. It goes by the option that it has stored.
    pub fn retains_the_old_group(&self) -> bool {
        self.former_place.as_ref().or(self.place.as_ref()).is_some_and(|place| place.may_be_retained)
    }
}
