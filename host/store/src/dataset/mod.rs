//! Many files as one table. The first file says what the columns are, and partition folders add more.

mod hive;
mod listing;
mod scan;
mod versions;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
pub(crate) use hive::{folder_of, is_hidden};
use indexmap::IndexMap;
pub(crate) use listing::matching;
use versions::{Versioned, Versions};
use wadi_data::{Blob, ReadOptions};
use wadi_engine::{ColumnIndex, Pruner, Scanner, Source, SourceColumn, column_key};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::volume::{Entry, Volume};

/// The one file that a key names, unless it names a folder or a glob. A file may have brackets in its own name.
fn lone_file(volume: &dyn Volume, key: &str) -> Result<Option<Entry>> {
    let may_be_file = !key.ends_with('/') && !key.is_empty() && !key.contains('*');
    if may_be_file { volume.find(key) } else { Ok(None) }
}

pub(crate) fn stamp(volume: &dyn Volume, key: &str) -> Option<String> {
    match lone_file(volume, key).ok()? {
        Some(entry) => versions::stamp(volume, [&entry].into_iter()),
        None => versions::stamp(volume, listing::files(volume, key).ok()?.iter().map(|(_, entry)| entry)),
    }
}

/// The values of a folder's partitions by one column. A folder that is not there has none.
pub(crate) fn partitions(volume: &dyn Volume, key: &str, column: &str) -> Result<BTreeSet<String>> {
    let files = listing::matching(volume, key)?;
    let parts = files.iter().flat_map(|(path, _)| hive::parts(path));
    Ok(parts
        .filter(|(name, _)| column_key(name) == column_key(column))
        .filter_map(|(_, value)| value)
        .collect())
}

/// With `tracks`, the table has a stamp and a version if its files have.
pub(crate) fn open(
    volume: Arc<dyn Volume>,
    key: &str,
    name: &str,
    options: ReadOptions,
    tracks: bool,
) -> Result<Arc<dyn Source>> {
    let (unreadable, reading) =
        (|error: Error| error.context(format!("cannot read {name}")), format!("{key:?} {options:?}"));
    let (versions, source) = match lone_file(&*volume, key).map_err(unreadable)? {
        Some(entry) => (
            tracks.then(|| Versions::of(&volume, [&entry].into_iter())),
            wadi_data::open(volume.open(&entry, name).map_err(unreadable)?, &options)?,
        ),
        None => {
            let files = listing::files(&*volume, key).map_err(unreadable)?;
            let versions = tracks.then(|| Versions::of(&volume, files.iter().map(|(_, entry)| entry)));
            (versions, open_files(volume, files, name, options)?)
        }
    };
    Ok(match versions.flatten() {
        Some(versions) => Arc::new(Versioned { source, versions, reading }),
        None => source,
    })
}

fn open_files(
    volume: Arc<dyn Volume>,
    files: Vec<(String, Entry)>,
    name: &str,
    options: ReadOptions,
) -> Result<Arc<dyn Source>> {
    let mut dataset = Files {
        name: name.to_owned(),
        volume,
        options,
        files,
        columns: Vec::new(),
        partitions: IndexMap::new(),
        inferred: Vec::new(),
    };
    dataset.columns = columns_of(dataset.sources())?;
    dataset.find_partitions().map_err(|error| dataset.blame(error))?;
    dataset.inferred = vec![OnceLock::new(); dataset.columns.len()];
    Ok(Arc::new(Dataset(Arc::new(dataset))))
}

/// JSON with no rows has no columns either, and is passed over.
pub(crate) fn with_columns(blob: Arc<dyn Blob>, options: &ReadOptions) -> Result<Option<Arc<dyn Source>>> {
    Ok(Some(wadi_data::open(blob, options)?).filter(|source| !source.columns().is_empty()))
}

/// The first file's columns. One that has only nulls there gets its type from the first file to have one.
pub(crate) fn columns_of(
    mut files: impl Iterator<Item = Result<Arc<dyn Source>>>,
) -> Result<Vec<SourceColumn>> {
    let mut columns = files.next().transpose()?.map(|first| first.columns().to_vec()).unwrap_or_default();
    let is_null = |column: &SourceColumn| column.data_type == Some(DataType::Null);
    while columns.iter().any(is_null)
        && let Some(file) = files.next().transpose()?
    {
        let index = ColumnIndex::new(file.columns().iter().map(|column| column.name.as_str()))?;
        for column in columns.iter_mut().filter(|column| is_null(column)) {
            let found =
                index.position(&column.name).and_then(|position| file.columns()[position].data_type.clone());
            column.data_type = found.or(column.data_type.take());
        }
    }
    Ok(columns)
}

struct Dataset(Arc<Files>);

struct Files {
    name: String,
    volume: Arc<dyn Volume>,
    options: ReadOptions,
    files: Vec<(String, Entry)>,
    /// The files' own, and then the partitions'.
    columns: Vec<SourceColumn>,
    /// Each file's value of each.
    partitions: IndexMap<String, Vec<Option<String>>>,
    inferred: Vec<OnceLock<Option<Type>>>,
}

impl Files {
    fn blob(&self, file: usize) -> Result<Arc<dyn Blob>> {
        let (path, entry) = &self.files[file];
        self.volume.open(entry, path).map_err(|error| error.context(format!("cannot read {path}")))
    }

    fn sources(&self) -> impl Iterator<Item = Result<Arc<dyn Source>>> {
        (0..self.files.len())
            .filter_map(|file| self.blob(file).and_then(|blob| with_columns(blob, &self.options)).transpose())
    }

    fn blame(&self, error: Error) -> Error {
        error.context(format!("cannot read {}", self.name))
    }

    /// How many of the columns are in the files.
    fn stored(&self) -> usize {
        self.columns.len() - self.partitions.len()
    }

    /// A column that the files have themselves is not taken from the folders.
    fn find_partitions(&mut self) -> Result<()> {
        let own = ColumnIndex::new(self.columns.iter().map(|column| column.name.as_str()))?;
        let parts = |path| hive::parts(path).filter(|(name, _)| own.position(name).is_none());
        self.partitions = parts(&self.files[0].0).map(|(name, _)| (name, Vec::new())).collect();
        for (path, _) in &self.files {
            let (names, values): (Vec<_>, Vec<_>) = parts(path).unzip();
            if !names.iter().eq(self.partitions.keys()) {
                return Err(Error::new(
                    ErrorKind::Data,
                    format!("{path} is not partitioned as {} is", self.files[0].0),
                ));
            }
            self.partitions.values_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        self.columns
            .extend(self.partitions.keys().map(|name| SourceColumn { name: name.clone(), data_type: None }));
        Ok(())
    }

    /// Where one of the files has these columns.
    fn locate(&self, file: &dyn Source, positions: &[usize]) -> Result<Vec<usize>> {
        let index = ColumnIndex::new(file.columns().iter().map(|column| column.name.as_str()));
        let found = index.and_then(|index| {
            positions.iter().map(|&position| index.find(&self.columns[position].name)).collect()
        });
        found.map_err(|error: Error| {
            error.context(format!("{} differs from {}", file.name(), self.files[0].0))
        })
    }

    fn infer(&self, positions: &[usize]) -> Result<()> {
        if positions.is_empty() {
            return Ok(());
        }
        let mut types = vec![None; positions.len()];
        for file in self.sources() {
            let file = file?;
            for (so_far, found) in types.iter_mut().zip(file.infer(&self.locate(&*file, positions)?)?) {
                *so_far = so_far.take().into_iter().chain(found).reduce(wider);
            }
        }
        positions.iter().zip(types).for_each(|(&position, ty)| _ = self.inferred[position].set(ty));
        Ok(())
    }
}

/// The type that holds the text of both.
fn wider(a: Type, b: Type) -> Type {
    match (a, b) {
        (a, b) if b.widens_to(&a) && !matches!(a, Type::Record(_)) => a,
        (a, b) if a == b || (a.widens_to(&b) && !matches!(a, Type::Record(_))) => b,
        (Type::Date, Type::DateTime) | (Type::DateTime, Type::Date) => Type::DateTime,
        _ => Type::String,
    }
}

impl Source for Dataset {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.0.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.0.files.iter().map(|(_, entry)| entry.size).sum())
    }

    fn infer(&self, positions: &[usize]) -> Result<Vec<Option<Type>>> {
        let (all, stored) = (&self.0, self.0.stored());
        let is_unknown = |position: &usize| *position < stored && all.inferred[*position].get().is_none();
        all.infer(&positions.iter().copied().filter(is_unknown).collect::<Vec<_>>())
            .map_err(|error| all.blame(error))?;
        let ty = |&position: &usize| {
            all.inferred[position]
                .get_or_init(|| Some(hive::infer(&all.partitions[position - stored])))
                .clone()
        };
        Ok(positions.iter().map(ty).collect())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        pruner: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let is_text = |position: usize| self.0.columns[position].data_type.is_none();
        let texts: Vec<_> = columns.iter().filter(|(position, _)| is_text(*position)).cloned().collect();
        let (_, types, _) = wadi_data::with_types(self, &texts)?;
        let mut types = types.into_iter();
        let columns = columns
            .iter()
            .map(|&(position, _)| (position, is_text(position).then(|| types.next()).flatten()));
        Ok(Box::new(
            scan::FilesScanner::new(self.0.clone(), columns.collect(), pruner)
                .map_err(|error| self.0.blame(error))?,
        ))
    }
}
