//! What a node's values were like, in a few numbers.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use crate::kernels::spread::Spread;
use crate::values::types::type_name;

/// Where rows stream, statistics are of one in this many, so that they cost little beside the nodes.
const SAMPLE_STEP: usize = 32;
/// A column with more distinct values than this has no categories to speak of.
const MOST_CATEGORIES: usize = 1000;
const TOP: usize = 5;
const MOST_COLUMNS: usize = 256;
const LONGEST_TEXT: usize = 200;

/// Counts of rows and nulls are exact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub r#type: String,
    pub rows: u64,
    pub nulls: u64,
    /// How many rows `numbers` and `top` are of.
    pub sampled: u64,
    /// Of a scalar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numbers: Option<Numbers>,
    /// The commonest values, and how often each was seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub top: Vec<(String, u64)>,
    /// Of a table or a record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<(String, Summary)>,
}

/// Of the finite ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Numbers {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub std_dev: f64,
}

impl Summary {
    /// Only the types and the counts.
    pub fn without_values(&self) -> Self {
        let columns =
            self.columns.iter().map(|(name, column)| (name.clone(), column.without_values())).collect();
        Self { r#type: self.r#type.clone(), rows: self.rows, nulls: self.nulls, columns, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coverage {
    Scalar,
    AllRows,
    Sample,
}

#[derive(Default)]
pub(crate) struct Observer {
    summary: Summary,
    range: Option<(f64, f64)>,
    spread: Spread,
    categories: HashMap<String, u64>,
    columns: Vec<(String, Observer)>,
}

fn texts(array: &ArrayRef) -> impl Iterator<Item = String> {
    let (formatter, nulls) =
        (ArrayFormatter::try_new(array, &FormatOptions::new()).ok(), array.logical_nulls());
    let valid = (0..array.len()).filter(move |&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
    valid.filter_map(move |row| formatter.as_ref()?.value(row).try_to_string().ok()).map(|mut text| {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text
    })
}

impl Observer {
    pub fn add(&mut self, array: &ArrayRef, coverage: Coverage) {
        let (summary, ty) = (&mut self.summary, array.data_type());
        if summary.r#type.is_empty() {
            summary.r#type = match ty {
                DataType::Struct(_) => if coverage == Coverage::Scalar { "record" } else { "table" }.into(),
                _ => type_name(ty),
            };
        }
        summary.rows += array.len() as u64;
        summary.nulls += array.logical_null_count() as u64;
        if let DataType::Struct(fields) = ty {
            let unseen = fields.iter().take(MOST_COLUMNS).skip(self.columns.len());
            self.columns.extend(unseen.map(|field| (field.name().clone(), Self::default())));
            let columns = self.columns.iter_mut().zip(array.as_struct().columns());
            return columns.for_each(|((_, observer), column)| observer.add(column, coverage));
        }
        match coverage {
            _ if ty.is_binary() || (ty.is_nested() && coverage != Coverage::Scalar) => {}
            Coverage::Scalar => summary.value = texts(array).next(),
            Coverage::AllRows => self.add_sample(array),
            Coverage::Sample => self.add_sample(&array.slice(0, array.len().div_ceil(SAMPLE_STEP))),
        }
    }

    fn add_sample(&mut self, sample: &ArrayRef) {
        let ty = sample.data_type();
        self.summary.sampled += sample.len() as u64;
        if let Some(Ok(numbers)) = ty.is_numeric().then(|| arrow_cast::cast(sample, &DataType::Float64)) {
            let finite =
                numbers.as_primitive::<Float64Type>().iter().flatten().filter(|number| number.is_finite());
            let finite = Float64Array::from_iter_values(finite);
            let widen = |(min, max): (f64, f64), (low, high): (f64, f64)| (min.min(low), max.max(high));
            self.range =
                finite.values().iter().map(|&number| (number, number)).chain(self.range).reduce(widen);
            self.spread.add(Spread::of(&finite));
        }
        let mut texts = texts(sample).take_while(|_| !ty.is_floating());
        while self.categories.len() <= MOST_CATEGORIES
            && let Some(text) = texts.next()
        {
            *self.categories.entry(text).or_default() += 1;
        }
    }

    pub fn finish(self) -> Summary {
        let Spread { count, mean, squares } = self.spread;
        let std_dev = (squares / (count - 1.0).max(1.0)).sqrt();
        let numbers = self
            .range
            .filter(|_| std_dev.is_finite() && mean.is_finite())
            .map(|(min, max)| Numbers { min, max, mean, std_dev });
        let has_categories = self.categories.len() <= MOST_CATEGORIES;
        let mut top: Vec<_> =
            self.categories.into_iter().filter(|(_, count)| has_categories && *count > 1).collect();
        top.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        top.truncate(TOP);
        let columns = self.columns.into_iter().map(|(name, column)| (name, column.finish())).collect();
        Summary { numbers, top, columns, ..self.summary }
    }
}
