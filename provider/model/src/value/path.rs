//! Property paths in Pulumi's syntax: `a.b`, `a[0].b`, `labels["k8s.io/role"]`.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value as Json;

use crate::value::Object;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// `*`, which only `ignoreChanges` has.
    Any,
}

impl Path {
    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.into()))
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub(crate) fn join(&self, tail: &[Segment]) -> Self {
        Self([&self.0, tail].concat())
    }

    /// The keys, and the indexes in decimal.
    pub fn steps(&self) -> Vec<String> {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => key.clone(),
            Segment::Index(index) => index.to_string(),
            Segment::Any => "*".into(),
        };
        self.0.iter().map(step).collect()
    }

    /// The top-level property that the path starts at.
    pub fn property(&self) -> &str {
        match self.0.first() {
            Some(Segment::Key(key)) => key,
            _ => "",
        }
    }

    /// Whether `other` is this path or lies under it.
    pub fn covers(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| a == b || *a == Segment::Any)
    }

    /// Makes `target` the same as `source` wherever this path leads.
    pub(crate) fn copy(&self, source: &Object, target: &mut Object) {
        copy_entries(&self.0, source, target);
    }
}

fn copy_entries(path: &[Segment], source: &Object, target: &mut Object) {
    let Some((first, rest)) = path.split_first() else { return };
    let keys: Vec<String> = match first {
        Segment::Key(key) => vec![key.clone()],
        Segment::Any => source.keys().chain(target.keys()).cloned().collect(),
        Segment::Index(_) => vec![],
    };
    for key in keys {
        match (source.get(&key), target.get_mut(&key)) {
            (Some(from), _) if rest.is_empty() => drop(target.insert(key, from.clone())),
            (None, _) if rest.is_empty() => drop(target.remove(&key)),
            (from, Some(to)) => copy_within(rest, from.unwrap_or(&Json::Object(Object::new())), to),
            (_, None) => {}
        }
    }
}

fn copy_within(path: &[Segment], source: &Json, target: &mut Json) {
    match (path.split_first(), source, target) {
        (None, _, target) => *target = source.clone(),
        (Some(_), Json::Object(from), Json::Object(to)) => copy_entries(path, from, to),
        (Some((first, rest)), Json::Array(from), Json::Array(to)) => {
            for (index, (from, to)) in from.iter().zip(to).enumerate() {
                if *first == Segment::Any || *first == Segment::Index(index) {
                    copy_within(rest, from, to);
                }
            }
        }
        _ => {}
    }
}

/// Reads as much of `text` as is a path. The engine has already refused malformed ones.
impl From<&str> for Path {
    fn from(mut text: &str) -> Self {
        let mut segments = Vec::new();
        while let Some((segment, rest)) = first_segment(text) {
            segments.push(segment);
            text = rest;
        }
        Self(segments)
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

/// A path, or its text. Rules look up inputs hundreds of times a group, and most of those are unset, which
/// the property tells before any text is parsed.
pub trait PathLike: Into<Path> + Clone {
    fn property(&self) -> &str;

    /// The segments after the property.
    fn tail(&self) -> Cow<'_, [Segment]>;
}

impl PathLike for Path {
    fn property(&self) -> &str {
        Self::property(self)
    }

    fn tail(&self) -> Cow<'_, [Segment]> {
        self.0.get(1..).unwrap_or_default().into()
    }
}

impl PathLike for &Path {
    fn property(&self) -> &str {
        Path::property(self)
    }

    fn tail(&self) -> Cow<'_, [Segment]> {
        Path::tail(self)
    }
}

/// No input has a name that needs quotes.
impl PathLike for &str {
    fn property(&self) -> &str {
        split_key(self).0
    }

    fn tail(&self) -> Cow<'_, [Segment]> {
        Path::from(split_key(self).1).0.into()
    }
}

fn split_key(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(text.len()))
}

fn first_segment(text: &str) -> Option<(Segment, &str)> {
    let text = text.strip_prefix('.').unwrap_or(text);
    if let Some(quoted) = text.strip_prefix("[\"") {
        let (end, _) = quoted.match_indices("\"]").find(|(at, _)| !quoted[..*at].ends_with('\\'))?;
        return Some((Segment::Key(quoted[..end].replace("\\\"", "\"")), &quoted[end + 2..]));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        return Some((if inside == "*" { Segment::Any } else { Segment::Index(inside.parse().ok()?) }, rest));
    }
    match split_key(text) {
        ("", _) => None,
        ("*", rest) => Some((Segment::Any, rest)),
        (key, rest) => Some((Segment::Key(key.into()), rest)),
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_bare(key) && position == 0 => f.write_str(key)?,
                Segment::Key(key) if is_bare(key) => write!(f, ".{key}")?,
                // `\"` is the only escape that the engine knows.
                Segment::Key(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_read_back_as_they_are_written() {
        for text in ["a", "a.b", "a[0].b", r#"labels["k8s.io/role"]"#, r#"tags["say \"hi\""].x"#, "a[*].b"] {
            assert_eq!(Path::from(text).to_string(), text);
        }
    }

    #[test]
    fn a_path_covers_what_lies_under_it() {
        let covers = |a: &str, b: &str| Path::from(a).covers(&b.into());
        assert!(covers("labels", "labels.a") && covers("labels.*", "labels.a") && covers("*", "tags"));
        assert!(!covers("labels.a", "labels") && !covers("labels.a", "labels.b"));
    }

    #[test]
    fn copying_follows_wildcards_and_carries_absence_over() {
        let copied = |path: &str| {
            let source = json!({"m": {"a": 1}, "l": [{"x": 1}]});
            let mut target = json!({"m": {"a": 2, "b": 2}, "l": [{"x": 2, "y": 2}]});
            copy_within(Path::from(path).segments(), &source, &mut target);
            target
        };
        assert_eq!(copied("m.b")["m"], json!({"a": 2}));
        assert_eq!(copied("m.*")["m"], json!({"a": 1}));
        assert_eq!(copied("l[*].x")["l"], json!([{"x": 1, "y": 2}]));
    }
}
