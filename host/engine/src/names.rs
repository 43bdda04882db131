//! Finds a table's columns by the names that nodes know them by.

use std::borrow::Cow;
use std::collections::HashMap;

use heck::ToSnakeCase;
use wadi_graph::{Error, ErrorKind, Result, Type, did_you_mean};

use crate::SourceColumn;
use crate::values::convert::check_convertible;

/// The name by which nodes know a column: `Month of absence` is `month_of_absence`.
pub fn column_key(name: &str) -> Cow<'_, str> {
    if name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') {
        return name.into();
    }
    Some(name.to_snake_case()).filter(|key| !key.is_empty()).map_or(name.into(), Cow::Owned)
}

/// Finds a table's columns by name or by key.
pub struct ColumnIndex<'a> {
    names: Vec<&'a str>,
    positions: HashMap<Cow<'a, str>, usize>,
}

impl<'a> ColumnIndex<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (names, mut positions) = (Vec::from_iter(names), HashMap::new());
        for (position, name) in names.iter().enumerate() {
            if let Some(earlier) = positions.insert(column_key(name), position) {
                let message =
                    format!("the columns `{}` and `{name}` are both `{}`", names[earlier], column_key(name));
                return Err(Error::new(ErrorKind::Data, message).hint("rename one of them"));
            }
        }
        Ok(Self { names, positions })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&column_key(name)).copied()
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            const SHOWN: usize = 30;
            let more = if self.names.len() > SHOWN { ", ..." } else { "" };
            Error::new(ErrorKind::Data, format!("it has no column `{name}`"))
                .maybe_hint(did_you_mean(name, self.positions.keys().map(Cow::as_ref)))
                .hint(format!(
                    "its columns are: {}{more}",
                    self.names[..self.names.len().min(SHOWN)].join(", ")
                ))
        })
    }
}

/// Checks a table's columns against all that a run will ask of them, and gives the type to read each as.
/// One that is not required only says how to read text.
pub(crate) fn expect_columns<'a>(
    columns: &[SourceColumn],
    expects: impl IntoIterator<Item = (&'a str, Option<&'a Type>, bool)>,
) -> Result<Vec<Option<Type>>> {
    let index = ColumnIndex::new(columns.iter().map(|column| column.name.as_str()))?;
    let mut types: Vec<Option<Type>> = vec![None; columns.len()];
    let mut errors: Vec<Error> = Vec::new();
    for (name, ty, is_required) in expects {
        let checked = index.find(name).and_then(|position| {
            let Some(ty) = ty else { return Ok(()) };
            let is_text = columns[position].data_type.is_none();
            if is_text && types[position].as_ref().is_some_and(|other| ty.rounds_unlike(other)) {
                let message = format!("its column `{name}` is text, and is read both as f32 and as f64");
                return Err(Error::new(ErrorKind::Data, message).hint("take it as f64 in every node"));
            }
            // The narrowest type serves every reader.
            if types[position].as_ref().is_none_or(|other| ty.widens_to(other)) {
                types[position] = Some(ty.clone());
            }
            let Some(found) = &columns[position].data_type else { return Ok(()) };
            check_convertible(found, ty)
                .map_err(|error| error.context(format!("its column `{name}` has the wrong type")))
        });
        errors.extend(checked.err().filter(|error| is_required && !errors.contains(error)));
    }
    Error::all(errors).map(|()| types)
}
