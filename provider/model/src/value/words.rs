//! Closed sets of words, and finding the one that a user meant.

/// Declares an enum whose variants are the given words, on the wire and in the schema.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $(
                $(#[$variant_doc])*
                #[serde(rename = $word)]
                #[schemars(title = stringify!($variant))]
                $variant,
            )+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            /// The variant that is spelt exactly so.
            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.as_str() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}
pub(crate) use words;

/// What `NO_SCHEDULE`, `NoSchedule` and `no-schedule` have in common.
pub(crate) fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase()).collect()
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub(crate) fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const CLOSE: f64 = 0.8;
    const LONGEST_SLIP: usize = 100;
    if word.len() > LONGEST_SLIP {
        return None;
    }
    let word = fold(word);
    candidates
        .map(|candidate| (candidate, fold(candidate)))
        .filter(|(_, folded)| strsim::jaro_winkler(&word, folded) >= CLOSE)
        .min_by_key(
            |(_, folded)| {
                if folded.starts_with(&word) { 0 } else { strsim::damerau_levenshtein(&word, folded) }
            },
        )
        .map(|(candidate, _)| candidate)
}

/// The [`nearest`] candidate, if it is so close that nothing else can have been meant.
pub(crate) fn slip_for<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, candidates).filter(|meant| strsim::damerau_levenshtein(&fold(word), &fold(meant)) <= 2)
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed<T: ToString>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `1 pod`, `2 pods`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`, if the `most` to name are 3.
pub(crate) fn abridged(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let named = Vec::from_iter(items.by_ref().take(most).map(|item| item.to_string()));
    let rest = Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("{rest} more"));
    listed(named.into_iter().chain(rest), "and")
}
