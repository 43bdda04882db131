//! Tables, whose columns a module may not know in advance. These alone need arrow-rs.

mod arrays;

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Field, Schema};
use arrow_select::take::{TakeOptions, take_arrays};
use heck::ToSnakeCase;

use crate::function::{Output, Parameter, Returns, View};
use crate::value::{Decode, Encode, Type};
use crate::vector::Vector;
use crate::{Column, Record, Result};

/// Every row of a table at once, so it must fit in the module's memory.
pub type Table = Rows<AllRows>;

/// Any run of a table's rows. A node that takes one streams, and may drop or add rows. Its result must
/// not depend on where the runs are cut.
///
/// ```
/// use wadi_sdk::prelude::*;
///
/// #[node]
/// fn adults(people: Batch) -> Result<Batch> {
///     people.filter(people.column::<f64>("age")?.iter().map(|age| age >= 18.0))
/// }
///
/// let people = Batch::new().with_column("Age", [17, 40])?;
/// assert_eq!(adults(people)?.column::<i64>("age")?.to_vec(), [40]);
/// # Result::<()>::Ok(())
/// ```
pub type Batch = Rows<SomeRows>;

#[derive(Clone, Debug, PartialEq)]
pub enum AllRows {}
#[derive(Clone, Debug, PartialEq)]
pub enum SomeRows {}

/// Named columns of one length: a [`Table`] or a [`Batch`]. Cloning is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows<Extent>(RecordBatch, PhantomData<Extent>);

impl<Extent> Rows<Extent> {
    /// No columns yet. The first column sets the length.
    pub fn new() -> Self {
        RecordBatch::new_empty(Arc::new(Schema::empty())).into()
    }

    pub fn from_records<R: Record>(records: impl IntoIterator<Item = R>) -> Result<Self> {
        let records: Column<R> = records.into_iter().collect();
        Ok(RecordBatch::from(arrays::to_arrow(&records.vector)?.as_struct()).into())
    }

    pub fn len(&self) -> usize {
        self.0.num_rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.schema_ref().fields().iter().map(|field| field.name().as_str())
    }

    /// The column with this name, or this name in snake_case. Numbers convert where nothing is lost.
    pub fn column<'a, T: Decode<'a>>(&self, name: &str) -> Result<Column<T>> {
        Column::new(Rc::new(self.vector(name, T::TYPE)?)).map_err(|error| format!("`{name}`: {error}").into())
    }

    /// Each row as a record, whose fields name columns.
    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        let mut records = Vector::new(R::TYPE);
        records.children =
            R::TYPE.fields().iter().map(|(name, ty)| self.vector(name, *ty)).collect::<Result<_>>()?;
        (0..self.len()).map(|row| R::decode(&records, row)).collect()
    }

    /// Adds a column at the end, or replaces the one with this name.
    ///
    /// ```
    /// let people = wadi_sdk::Table::new().with_column("Age", [17, 40])?.with_column("age", [18, 41])?;
    /// assert_eq!(people.names().collect::<Vec<_>>(), ["Age"]);
    /// assert_eq!(people.column::<i64>("age")?.to_vec(), [18, 41]);
    /// # wadi_sdk::Result::<()>::Ok(())
    /// ```
    pub fn with_column<T: Encode>(&self, name: &str, values: impl IntoIterator<Item = T>) -> Result<Self> {
        let column: Column<T> = values.into_iter().collect();
        if self.0.num_columns() > 0 {
            self.expect_rows(&format!("the column `{name}`"), column.len())?;
        }
        let array = arrays::to_arrow(&column.vector)?;
        let position = self.position(name);
        let name = position.map_or(name, |position| self.0.schema_ref().field(position).name());
        let field = Arc::new(Field::new(name, array.data_type().clone(), true));
        let (mut fields, mut arrays) = (self.0.schema_ref().fields().to_vec(), self.0.columns().to_vec());
        match position {
            Some(position) => (fields[position], arrays[position]) = (field, array),
            None => {
                fields.push(field);
                arrays.push(array);
            }
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?.into())
    }

    /// Only these columns, in this order.
    pub fn select(&self, names: &[&str]) -> Result<Self> {
        let positions = names.iter().map(|name| self.find(name)).collect::<Result<Vec<_>>>()?;
        Ok(self.0.project(&positions)?.into())
    }

    /// The rows whose flag is true.
    pub fn filter(&self, keep: impl IntoIterator<Item = bool>) -> Result<Self> {
        let keep = BooleanArray::new(keep.into_iter().collect(), None);
        self.expect_rows("the filter", keep.len())?;
        Ok(arrow_select::filter::filter_record_batch(&self.0, &keep)?.into())
    }

    /// These rows, in this order. A row may be named more than once.
    pub fn take(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let rows = UInt64Array::from_iter_values(rows.into_iter().map(|row| row as u64));
        let arrays = take_arrays(self.0.columns(), &rows, Some(TakeOptions { check_bounds: true }))?;
        self.with_arrays(arrays, rows.len())
    }

    /// The same data, for any arrow-rs kernel. `into()` converts back.
    pub fn arrow(&self) -> &RecordBatch {
        &self.0
    }

    fn with_arrays(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<Self> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.0.schema(), arrays, &options)?.into())
    }

    fn expect_rows(&self, what: &str, rows: usize) -> Result<()> {
        if rows == self.len() {
            return Ok(());
        }
        Err(format!("{what} has {rows} rows, but the table has {}", self.len()).into())
    }

    fn position(&self, name: &str) -> Option<usize> {
        let exact = self.names().position(|column| column == name);
        exact.or_else(|| self.names().position(|column| column.to_snake_case() == name))
    }

    fn find(&self, name: &str) -> Result<usize> {
        let names = || self.names().collect::<Vec<_>>().join(", ");
        self.position(name)
            .ok_or_else(|| format!("no column is named `{name}`; there are: {}", names()).into())
    }

    fn vector(&self, name: &str, ty: Type) -> Result<Vector> {
        arrays::from_arrow(self.0.column(self.find(name)?), ty)
            .map_err(|error| format!("`{name}`: {error}").into())
    }
}

impl<Extent> Default for Rows<Extent> {
    fn default() -> Self {
        Self::new()
    }
}

impl<Extent> From<RecordBatch> for Rows<Extent> {
    fn from(batch: RecordBatch) -> Self {
        Self(batch, PhantomData)
    }
}

fn read<Extent>(stream: &Vector) -> Result<Rows<Extent>> {
    let decode = || {
        let batch = StreamDecoder::new().decode(&mut Buffer::from(stream.values.as_slice()))?;
        Ok(batch.ok_or("the host sent no batch")?)
    };
    Ok(stream.decode_once::<RecordBatch>(0, decode)?.clone().into())
}

impl Parameter<'_> for Table {
    const VIEW: View = View::Table;

    fn read(stream: &Rc<Vector>, _row: usize) -> Result<Self> {
        read(stream)
    }
}

impl Parameter<'_> for Batch {
    const VIEW: View = View::Batch;

    fn read(stream: &Rc<Vector>, _row: usize) -> Result<Self> {
        read(stream)
    }
}

impl<Extent> Output for Rows<Extent> {
    const RETURNS: Returns = Returns::Table;

    fn write(self, stream: &mut Vector) -> Result<()> {
        stream.reset(Type::Table, 1);
        let mut writer = StreamWriter::try_new(&mut stream.values, self.0.schema_ref())?;
        writer.write(&self.0)?;
        Ok(writer.finish()?)
    }
}
