//! What is wrong with an input: where, what, and how to mend it.

use std::fmt;

use crate::value::Path;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub path: Path,
    what: String,
    fix: String,
}

impl Problem {
    /// `what` continues the path ("is empty"), `fix` is a sentence; neither ends in a full stop.
    pub fn new(path: impl Into<Path>, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: path.into(), what: what.into(), fix: fix.into() }
    }

    /// The arguments of [`Problem::new`].
    pub(crate) fn parts(&self) -> [String; 3] {
        [self.path.to_string(), self.what.clone(), self.fix.clone()]
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stop = if self.fix.ends_with('?') { "" } else { "." };
        write!(f, "{}: {}. {}{stop}", self.path, self.what, self.fix)
    }
}

/// Everything that one pass over the inputs found, so that the user hears it all at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problems {
    pub failures: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Problems {
    pub fn fail(&mut self, path: impl Into<Path>, what: impl Into<String>, fix: impl Into<String>) {
        self.failures.push(Problem::new(path, what, fix));
    }

    pub fn warn(&mut self, path: impl Into<Path>, what: impl Into<String>, fix: impl Into<String>) {
        self.warnings.push(Problem::new(path, what, fix));
    }

    pub fn append(&mut self, other: Self) {
        self.failures.extend(other.failures);
        self.warnings.extend(other.warnings);
    }

    pub(crate) fn relocated(mut self, locate: impl Fn(&Path) -> Path) -> Self {
        for problem in self.failures.iter_mut().chain(&mut self.warnings) {
            problem.path = locate(&problem.path);
        }
        self
    }

    /// The failures, one a line, or `Ok` with the warnings.
    pub fn into_result(self) -> Result<Vec<Problem>, String> {
        match self.failures.is_empty() {
            true => Ok(self.warnings),
            false => Err(self.failures.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n")),
        }
    }
}
