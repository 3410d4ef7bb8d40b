//! A group's inputs while parts of them may still be unknown.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::inputs::{Inputs, hidden};
use crate::value::{Known, Object, Path, PathLike, Problem, Problems, Segment, Unknown, json, parse};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft(Object);

impl Draft {
    /// Parses a program's inputs, reporting whatever does not fit their types.
    pub fn parse(inputs: &Object) -> (Self, Problems) {
        let mut problems = Problems::default();
        let mut draft = Self(parse::parse(inputs, Inputs::record(), &mut problems));
        let naming = ["amiId", "launchTemplate", "baseLaunchTemplate", "userData"];
        if inputs.get("amiType").is_some_and(|word| word == "CUSTOM")
            && naming.iter().all(|input| draft.is_unset(*input))
        {
            problems.fail(
                "amiType",
                "is CUSTOM, but no input names an image",
                "Set amiId, or remove amiType",
            );
        }
        draft.follow_the_templates();
        (draft, problems)
    }

    /// Parses inputs that have been through Check.
    pub fn checked(inputs: &Object) -> Self {
        Self::parse(inputs).0
    }

    /// Parses inputs that a policy pack may have changed since Check. What does not fit reads as
    /// unknown, so it is noted for the rules to report.
    pub fn unchecked(inputs: &Object) -> Self {
        let (mut draft, problems) = Self::parse(inputs);
        if !problems.failures.is_empty() {
            draft.set_hidden(hidden::MISFITS, problems.failures.iter().map(Problem::parts).collect());
        }
        draft
    }

    /// What [`Draft::unchecked`] has noted.
    pub(crate) fn misfits(&self) -> Problems {
        let noted: Vec<[String; 3]> = self.known_part(hidden::MISFITS).unwrap_or_default();
        let failures = noted.into_iter().map(|[path, what, fix]| Problem::new(path.as_str(), what, fix));
        Problems { failures: failures.collect(), ..Problems::default() }
    }

    /// The value at `path`, if all of it is known.
    pub fn get<T: DeserializeOwned>(&self, path: impl PathLike) -> Known<Option<T>> {
        match self.json(path) {
            Some(value) if json::has_unknown(value) => Err(Unknown),
            Some(value) => T::deserialize(value).map(Some).map_err(|_| Unknown),
            None => Ok(None),
        }
    }

    /// The value at `path`, or its type's default if it is unset.
    pub fn get_or_default<T: DeserializeOwned + Default>(&self, path: impl PathLike) -> Known<T> {
        Ok(self.get(path)?.unwrap_or_default())
    }

    /// The value at `path` as if its unknown parts were unset.
    pub fn known_part<T: DeserializeOwned>(&self, path: impl PathLike) -> Option<T> {
        match self.json(path)? {
            value if json::has_unknown(value) => T::deserialize(json::known_part(value.clone())).ok(),
            value => T::deserialize(value).ok(),
        }
    }

    /// The [`Draft::known_part`] of each element of the list at `path`, where there is enough of it.
    pub fn items<T: DeserializeOwned>(&self, path: impl PathLike) -> Vec<(Path, T)> {
        self.positions(path)
            .into_iter()
            .filter_map(|path| self.known_part(&path).map(|item| (path, item)))
            .collect()
    }

    /// The path of each element of the list at `path`.
    pub(crate) fn positions(&self, path: impl PathLike) -> Vec<Path> {
        let length = self.json(path.clone()).and_then(Json::as_array).map_or(0, Vec::len);
        (0..length).map(|index| path.clone().into().index(index)).collect()
    }

    /// The entries of the string map at `path`. Keys are known even where values are not.
    pub(crate) fn entries(&self, path: impl PathLike) -> impl Iterator<Item = (&str, Option<&str>)> {
        let entries = self.json(path).and_then(Json::as_object).into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether there is surely a value at `path`. An unknown may yet turn out to be unset.
    pub fn is_set(&self, path: impl PathLike) -> bool {
        self.json(path).is_some_and(|value| !value.is_null())
    }

    /// Whether there is surely no value at `path`.
    pub fn is_unset(&self, path: impl PathLike) -> bool {
        self.json(path).is_none()
    }

    /// Whether these inputs come from an import, and no program has taken their place yet.
    pub fn is_imported(&self) -> bool {
        self.is_set(hidden::IMPORTED)
    }

    /// Whether the user data may have to be compressed, which can take seconds.
    pub fn is_large(&self) -> bool {
        const LARGE: usize = 8 << 10;
        self.0.values().map(json::text_bytes).sum::<usize>() > LARGE
    }

    pub fn has_unknowns(&self) -> bool {
        self.0.values().any(json::has_unknown)
    }

    /// Whether the two say the same thing for certain, however differently they are spelt.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        let says_the_same = |key: &String| match key.starts_with("__") {
            true if [hidden::ORIGINS, hidden::ROLLOUT, hidden::SET_DRAIN].contains(&key.as_str()) => true,
            true => self.0.get(key) == other.0.get(key),
            false => self.canonical(key) == other.canonical(key),
        };
        !self.has_unknowns() && (self == other || self.0.keys().chain(other.0.keys()).all(says_the_same))
    }

    pub fn inputs(&self) -> Known<Inputs> {
        match self.has_unknowns() {
            true => Err(Unknown),
            false => serde_json::from_value(self.0.clone().into()).map_err(|_| Unknown),
        }
    }

    /// What is at `path`: `null` if it, or anything above it, is unknown.
    pub(crate) fn json(&self, path: impl PathLike) -> Option<&Json> {
        debug_assert!(Inputs::has_path(&path.clone().into()), "{} is not an input", path.into());
        let mut value = self.0.get(path.property())?;
        for segment in path.tail().iter() {
            value = match segment {
                _ if value.is_null() => break,
                Segment::Key(key) => value.get(key)?,
                Segment::Index(index) => value.get(index)?,
                Segment::Any => return None,
            };
        }
        Some(value)
    }

    /// The top-level `input` in the one spelling that all its equals share.
    pub(crate) fn canonical(&self, input: &str) -> Option<Json> {
        let value = self.0.get(input)?;
        Inputs::record().field(input)?.canonical(value)
    }

    /// These inputs without the entries of the lists in `inputs` that hold an unknown.
    pub(crate) fn without_unknown_items(&self, inputs: &[&str]) -> Self {
        let mut known = self.0.clone();
        for input in inputs {
            known
                .get_mut(*input)
                .and_then(Json::as_array_mut)
                .into_iter()
                .for_each(|items| items.retain(|item| !json::has_unknown(item)));
        }
        Self(known)
    }

    pub fn is_blue_green(&self) -> bool {
        self.known_part("rollStrategy") == Some(super::RollStrategy::BlueGreen)
    }

    pub fn as_object(&self) -> &Object {
        &self.0
    }

    pub fn set_hidden(&mut self, key: &'static str, value: Json) {
        self.0.insert(key.into(), value);
        self.follow_the_templates();
    }

    /// The image and the instance type of `baseLaunchTemplate` count as inputs, unless those are given:
    /// far more follows from them than a field of the template.
    fn follow_the_templates(&mut self) {
        let of_base = |field: &str| Some(self.0.get(hidden::BASE_TEMPLATE)?[field].as_str()?.to_owned());
        let image = of_base("imageId").map(|id| ("amiId", Json::from(id)));
        let single = of_base("instanceType").filter(|_| self.is_unset("instanceType"));
        for (input, value) in image.into_iter().chain(single.map(|name| ("instanceTypes", [name].into()))) {
            self.0.entry(input).or_insert(value);
        }
        // EKS gives a named image's id as the release, and programs that were generated from a group repeat it.
        let named =
            self.0.get("amiId").or(self.0.get(hidden::LAUNCH_TEMPLATE).map(|found| &found["imageId"]));
        if named.is_some_and(|id| id.is_string() && self.0.get("releaseVersion") == Some(id)) {
            self.0.remove("releaseVersion");
        }
    }

    /// These inputs with the hidden ones of `other`, which no wildcard is meant to reach.
    pub(crate) fn with_hidden_of(mut self, other: &Self) -> Self {
        let hidden = other.0.iter().filter(|(key, _)| key.starts_with("__"));
        self.0.retain(|key, _| !key.starts_with("__"));
        self.0.extend(hidden.map(|(key, value)| (key.clone(), value.clone())));
        self
    }

    /// These inputs, with those of `other` wherever one of `paths` leads.
    pub(crate) fn overlaid(mut self, other: &Self, paths: &[Path]) -> Self {
        for path in paths {
            path.copy(&other.0, &mut self.0);
        }
        self
    }
}
