//! What is wrong with an input: where, what, and how to mend it.

use std::collections::BTreeMap;
use std::fmt;

use crate::value::Path;

const MOST_ALIKE: usize = 4;
const MOST_SHOWN: usize = 20;
const LONGEST_QUOTE: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub path: Path,
    what: String,
    fix: String,
}

impl Problem {
    /// `what` continues the path ("is empty"), `fix` is a sentence; neither ends in a full stop.
    pub fn new(path: impl Into<Path>, what: impl Into<String>, fix: impl Into<String>) -> Self {
        let (mut path, mut what): (Path, String) = (path.into(), what.into());
        // Neither is cut short, since only a whole secret can be masked.
        if let Some((start, end)) =
            what.find('"').zip(what.rfind('"')).filter(|(start, end)| end - start > LONGEST_QUOTE)
        {
            what.replace_range(start..=end, &format!("a text of {} bytes", end - start - 1));
        }
        if let Some(long) = path.steps().iter().position(|step| step.len() > LONGEST_QUOTE) {
            (path, what) =
                (Path::default().join(&path.segments()[..long]), format!("has a very long key that {what}"));
        }
        Self { path, what, fix: fix.into() }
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

    /// The first few of each kind, and a count of the others.
    pub fn abridged(self) -> Self {
        Self { failures: abridged(self.failures), warnings: abridged(self.warnings) }
    }

    /// The failures, one a line, or `Ok` with the warnings. Both are abridged.
    pub fn into_result(self) -> Result<Vec<Problem>, String> {
        let Self { failures, warnings } = self.abridged();
        match failures.is_empty() {
            true => Ok(warnings),
            false => Err(failures.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n")),
        }
    }
}

fn abridged(all: Vec<Problem>) -> Vec<Problem> {
    let (mut shown, mut alike, mut left_out) = (Vec::new(), BTreeMap::new(), Vec::new());
    for problem in all {
        let count: &mut usize =
            alike.entry((problem.path.property().to_owned(), problem.fix.clone())).or_default();
        *count += 1;
        if *count <= MOST_ALIKE && shown.len() < MOST_SHOWN {
            shown.push(problem)
        } else {
            left_out.push(problem)
        }
    }
    match &left_out[..] {
        [first, _, ..] => {
            let what = format!("is the first of {} more problems, which are not listed", left_out.len());
            shown.push(Problem::new(&first.path, what, "Fix those above, and run again to see the others"));
        }
        _ => shown.append(&mut left_out),
    }
    shown
}
