//! The one error type of the host.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The modules do not fit together: a type clash, a cycle, a duplicate name.
    Graph,
    /// The outputs, inputs or overrides do not fit the graph.
    Request,
    /// wadi.toml or another setting is wrong.
    Config,
    /// A module could not be built or loaded, or it broke the contract.
    Module,
    /// A node returned an error or trapped.
    Node,
    /// A module went past its memory or time limit.
    Limit,
    /// A module asked for something that it was not granted.
    Denied,
    /// A value or a file's contents are not what was wanted.
    Data,
    /// Values failed a check.
    Check,
    Io,
    Cancelled,
}

/// Where a node failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub slot: String,
    pub node: String,
    /// Counted from 0 in the node's row set.
    pub row: Option<u64>,
    /// `file:line`
    pub location: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ErrorKind,
    pub message: String,
    /// Outermost first.
    pub causes: Vec<String>,
    pub hint: Option<String>,
    pub failure: Option<Failure>,
}

/// One or more problems; never none.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Vec<Problem>);

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(vec![Problem { kind, message: message.into(), causes: Vec::new(), hint: None, failure: None }])
    }

    /// For `map_err`: an error of this kind and message, caused by the one that was mapped.
    pub fn wrap<E: fmt::Display>(kind: ErrorKind, message: impl fmt::Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::new(kind, message.to_string()).cause(cause)
    }

    /// For a stored file whose format has another version.
    pub fn of_version(kind: ErrorKind, found: impl fmt::Display, known: u32) -> Self {
        Self::new(kind, format!("it has version {found}, and this wadi reads version {known}"))
            .hint("upgrade wadi")
    }

    pub fn without_feature(name: &str) -> Self {
        Self::new(ErrorKind::Config, format!("this wadi was built without the feature `{name}`"))
            .hint("`cargo install` builds all of it, and so does `scripts/wadi --full`")
    }

    /// Reports all of `errors` together, if there are any.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let problems: Vec<_> = errors.into_iter().flat_map(|error| error.0).collect();
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }

    /// Adds the problems of another outcome, if it has any.
    pub fn and(mut self, other: Result<()>) -> Self {
        self.0.extend(other.err().into_iter().flat_map(|error| error.0));
        self
    }

    pub fn cause(self, cause: impl fmt::Display) -> Self {
        self.edit(|problem| problem.causes.push(cause.to_string()))
    }

    /// Keeps an earlier hint, which was given nearer to the cause.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        let hint = hint.into();
        self.edit(|problem| _ = problem.hint.get_or_insert_with(|| hint.clone()))
    }

    pub fn maybe_hint(self, hint: Option<String>) -> Self {
        hint.into_iter().fold(self, Self::hint)
    }

    /// Says what was being done; the message so far becomes the first cause.
    pub fn context(self, message: impl fmt::Display) -> Self {
        self.edit(|problem| {
            problem.causes.insert(0, std::mem::replace(&mut problem.message, message.to_string()))
        })
    }

    pub fn at(self, failure: Failure) -> Self {
        let Failure { slot, node, row, location } = &failure;
        let row = row.map(|row| format!(" at row {row}")).unwrap_or_default();
        let module = if slot.is_empty() { String::new() } else { format!(" of module `{slot}`") };
        self.context(format!("node `{node}`{module} failed{row} ({location})"))
            .edit(|problem| problem.failure = Some(failure.clone()))
    }

    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    /// The kind of the first problem.
    pub fn kind(&self) -> ErrorKind {
        self.0[0].kind
    }

    fn edit(mut self, edit: impl FnMut(&mut Problem)) -> Self {
        self.0.iter_mut().for_each(edit);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.message)?;
        let notes = self
            .causes
            .iter()
            .map(|cause| ("cause", cause))
            .chain(self.hint.iter().map(|hint| ("hint", hint)));
        for (label, text) in notes {
            write!(f, "\n  {label}: {}", text.trim_end().replace('\n', "\n    "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

/// The same as `Display`, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
