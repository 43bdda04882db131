//! Scans one file after another, and makes each one's rows look like the first's.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, UInt32Array, new_empty_array};
use arrow_schema::{DataType, Field, Fields};
use wadi_data::Blob;
use wadi_engine::{
    Bounds, Claim, Pruner, Scanner, Source, arrow_error, column_key, convert, data_type, nearest_type,
};
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::{Files, hive, with_columns};

/// A small remote file takes longer to ask for than to read, so this many are fetched ahead.
const FILES_AHEAD: usize = 16;
const SMALL_FILE: u64 = 1 << 20;

struct Wanted {
    files: Arc<Files>,
    fields: Fields,
    /// Those that are in the files, with the types of text.
    stored: Vec<(usize, Option<Type>)>,
    /// For each of the others, a row for each file.
    partitions: Vec<ArrayRef>,
}

pub(super) struct FilesScanner {
    wanted: Arc<Wanted>,
    pruner: Option<Arc<dyn Pruner>>,
    unopened: std::vec::IntoIter<usize>,
    ahead: VecDeque<(usize, Arc<dyn Blob>)>,
    current: Option<Current>,
}

struct Current {
    file: usize,
    scanner: Box<dyn Scanner>,
    /// Where each stored column is in what the scanner gives.
    order: Vec<usize>,
}

impl FilesScanner {
    pub fn new(
        files: Arc<Files>,
        columns: Vec<(usize, Option<Type>)>,
        pruner: Option<Arc<dyn Pruner>>,
    ) -> Result<Self> {
        let field = |(position, ty): &(usize, Option<Type>)| {
            let column = &files.columns[*position];
            Field::new(
                &column.name,
                ty.as_ref().map(data_type).or(column.data_type.clone()).expect("text has a type"),
                true,
            )
        };
        let fields: Fields = columns.iter().map(field).collect();
        let (stored, others): (Vec<_>, Vec<_>) =
            columns.into_iter().partition(|(position, _)| *position < files.stored());
        let read = |(position, ty): &(usize, Option<Type>)| {
            let (name, values) =
                files.partitions.get_index(position - files.stored()).expect("it is a partition");
            hive::read(name, values, ty.as_ref().expect("text has a type"))
        };
        let partitions = others.iter().map(read).collect::<Result<Vec<_>>>()?;

        let bounds = |key: &str| {
            let (_, values) = fields[stored.len()..]
                .iter()
                .zip(&partitions)
                .find(|(field, _)| column_key(field.name()) == key)?;
            Some(Bounds { min: values.clone(), max: values.clone() })
        };
        let keeps = pruner.as_ref().map(|pruner| pruner.keeps(files.files.len(), &bounds));
        let kept: Vec<_> =
            (0..files.files.len()).filter(|&file| keeps.as_ref().is_none_or(|keeps| keeps[file])).collect();
        let wanted = Arc::new(Wanted { files, fields, stored, partitions });
        Ok(Self { wanted, pruner, unopened: kept.into_iter(), ahead: VecDeque::new(), current: None })
    }

    fn open_next(&mut self) -> Result<Option<(usize, Arc<dyn Source>)>> {
        let files = &self.wanted.files;
        loop {
            for file in self.unopened.by_ref().take(FILES_AHEAD - self.ahead.len()) {
                let blob = files.blob(file)?;
                blob.prefetch(&Vec::from_iter((blob.size() <= SMALL_FILE).then(|| 0..blob.size())));
                self.ahead.push_back((file, blob));
            }
            let Some((file, blob)) = self.ahead.pop_front() else { return Ok(None) };
            if let Some(source) = with_columns(blob, &files.options)? {
                return Ok(Some((file, source)));
            }
        }
    }

    fn next_file(&mut self) -> Result<Option<Current>> {
        let Some((file, source)) = self.open_next()? else { return Ok(None) };
        let Wanted { files, stored, fields, .. } = &*self.wanted;
        let positions =
            files.locate(&*source, &stored.iter().map(|(position, _)| *position).collect::<Vec<_>>())?;
        // Whoever reads every column would lose this one unawares.
        let is_partition =
            |name: &str| files.partitions.keys().any(|other| column_key(other) == column_key(name));
        let mut extras = source
            .columns()
            .iter()
            .enumerate()
            .filter(|(position, column)| !positions.contains(position) && !is_partition(&column.name));
        if fields.len() == files.columns.len()
            && let Some((_, extra)) = extras.next()
        {
            let message =
                format!("{} has a column `{}`, and {} does not", source.name(), extra.name, files.files[0].0);
            return Err(
                Error::new(ErrorKind::Data, message).hint("read only the columns that all the files have")
            );
        }
        let types = stored
            .iter()
            .zip(fields)
            .map(|((_, ty), field)| ty.clone().or_else(|| nearest_type(field.data_type())));
        let mut columns: Vec<_> = positions.iter().copied().zip(types).collect();
        columns.sort_by_key(|(position, _)| *position);
        let order =
            positions.iter().map(|position| columns.partition_point(|(other, _)| other < position)).collect();
        Ok(Some(Current { file, scanner: source.scan(&columns, self.pruner.clone())?, order }))
    }

    fn claim_across_files(&mut self, wanted: usize, batch_rows: usize) -> Result<Claim> {
        let (mut parts, mut rows, total) = (Vec::new(), 0, self.wanted.files.files.len() as f64);
        let mut fraction = 1.0;
        while rows < wanted {
            let Some(mut current) =
                self.current.take().map_or_else(|| self.next_file(), |current| Ok(Some(current)))?
            else {
                break;
            };
            let claim = current.scanner.claim(wanted - rows, batch_rows)?;
            (rows, fraction) = (rows + claim.rows, (current.file as f64 + claim.fraction) / total);
            parts.push((current.file, current.order.clone(), claim.decode));
            self.current = (!claim.is_last).then_some(current);
        }
        let wanted = self.wanted.clone();
        let decode = move || {
            let mut tables = vec![new_empty_array(&DataType::Struct(wanted.fields.clone()))];
            for (file, order, decode) in parts {
                let blame = |error| wanted.files.blame(error);
                for table in decode().map_err(blame)? {
                    tables.push(wanted.conform(file, &order, table.as_struct()).map_err(blame)?);
                }
            }
            Ok(tables)
        };
        let is_last = self.current.is_none() && self.ahead.is_empty() && self.unopened.len() == 0;
        Ok(Claim { rows, is_last, fraction, decode: Box::new(decode) })
    }
}

impl Scanner for FilesScanner {
    fn claim(&mut self, rows: usize, batch_rows: usize) -> Result<Claim> {
        self.claim_across_files(rows, batch_rows).map_err(|error| self.wanted.files.blame(error))
    }
}

impl Wanted {
    fn conform(&self, file: usize, order: &[usize], table: &StructArray) -> Result<ArrayRef> {
        let stored = order.iter().zip(&self.fields).map(|(&position, field)| {
            as_first(table.column(position), field.data_type()).map_err(|error| {
                let (path, first) = (&self.files.files[file].0, &self.files.files[0].0);
                error.context(format!(
                    "`{}` in {path} is not {}, as it is in {first}",
                    field.name(),
                    field.data_type()
                ))
            })
        });
        let partitions = self.partitions.iter().map(|values| {
            arrow_select::take::take(values, &UInt32Array::from_value(file as u32, table.len()), None)
                .map_err(arrow_error)
        });
        let columns = stored.chain(partitions).collect::<Result<_>>()?;
        Ok(Arc::new(
            StructArray::try_new_with_length(self.fields.clone(), columns, None, table.len())
                .map_err(arrow_error)?,
        ))
    }
}

/// Unless a value would change.
fn as_first(column: &ArrayRef, first: &DataType) -> Result<ArrayRef> {
    if column.data_type() == first {
        return Ok(column.clone());
    }
    let changes = || Error::new(ErrorKind::Data, format!("it is {}", column.data_type()));
    match nearest_type(first) {
        Some(ty) => _ = convert(column, &ty, None)?,
        None if column.data_type().is_null() || column.data_type().equals_datatype(first) => {}
        None => return Err(changes()),
    }
    let cast = arrow_cast::cast(column, first).map_err(arrow_error)?;
    let is_exact = column.data_type().is_null()
        || arrow_cast::cast(&cast, column.data_type()).is_ok_and(|back| *back == **column);
    if is_exact { Ok(cast) } else { Err(changes()) }
}
