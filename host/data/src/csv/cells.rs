//! Reads the text of one column's cells as a type.

use arrow_array::ArrayRef;
use wadi_engine::{TextFormat, Unparsed, parse_texts};
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::layout::DecimalMark;
use crate::options::set_it;
use crate::text::Span;

/// How programs write a missing value in a column that is not text.
const NULLS: [&str; 9] = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N"];

#[derive(Clone)]
pub(super) struct CellReader {
    pub name: String,
    pub mark: DecimalMark,
    pub format: TextFormat,
}

/// A column's cells. `None` is a field with nothing in it.
pub(super) trait Texts<'a>: ExactSizeIterator<Item = Option<&'a str>> + Clone {}
impl<'a, T: ExactSizeIterator<Item = Option<&'a str>> + Clone> Texts<'a> for T {}

#[inline(always)]
fn non_null(text: Option<&str>) -> Option<&str> {
    text.filter(|text| matches!(text.as_bytes(), [b'-'..=b'9', ..]) || !is_null_word(text))
}

#[inline(never)]
fn is_null_word(text: &str) -> bool {
    NULLS.contains(&text.trim_ascii())
}

impl CellReader {
    pub fn read<'a>(&self, texts: impl Texts<'a>, ty: &Type, records: &[Span]) -> Result<ArrayRef> {
        self.parse(texts.clone(), ty).map_err(|Unparsed(row)| {
            let text = texts.clone().nth(row).flatten().unwrap_or_default();
            let hint = match ty {
                _ if ty.integer_range().is_some() && self.parse([Some(text)].into_iter(), &Type::F64).is_ok() => {
                    Some("it is a number that this type cannot hold; take a wider one, or a float".into())
                }
                _ if ty.is_number() && self.mark == DecimalMark::Doubtful && self.mark.leaves_open(text) => Some(format!(
                    "`decimal` is a comma, but no number in the first rows has one; say what points are: {}",
                    set_it("decimal=. (or delimiter=, if they group thousands)")
                )),
                _ if ty.is_number() && (text.contains(',') || self.mark != DecimalMark::Point) => {
                    Some(format!("say which mark is the decimal one: {}", set_it("decimal=, (or decimal=.)")))
                }
                Type::Date if self.parse([Some(text)].into_iter(), &Type::DateTime).is_ok() => {
                    Some("it has a time of day; take it as a DateTime".into())
                }
                Type::Date | Type::DateTime => {
                    Some(format!("say how dates are spelt: {}", set_it("date_format=%d/%m/%Y")))
                }
                Type::Timestamp => Some(
                    "an instant needs a zone, as in 2024-01-31T09:00:00Z; take a DateTime otherwise".into(),
                ),
                _ => None,
            };
            let shown: String = text.chars().take(80).collect();
            let message = format!(
                "line {}, column `{}`: {shown:?} cannot be read as {ty}",
                records[row].line, self.name
            );
            Error::new(ErrorKind::Data, message).maybe_hint(hint)
        })
    }

    fn parse<'a>(&self, texts: impl Texts<'a>, ty: &Type) -> Result<ArrayRef, Unparsed> {
        if *ty == Type::String {
            return parse_texts(texts, ty, &self.format);
        }
        if matches!(self.mark, DecimalMark::Ambiguous | DecimalMark::Doubtful) && ty.is_number() {
            texts
                .clone()
                .position(|text| text.is_some_and(|text| self.mark.leaves_open(text)))
                .map_or(Ok(()), |row| Err(Unparsed(row)))?;
        }
        parse_texts(texts.map(non_null), ty, &self.format)
    }

    /// The first type that holds these cells and all that `so_far` held; `None` while all are null.
    pub fn infer<'a>(&self, texts: impl Texts<'a>, so_far: Option<Type>) -> Option<Type> {
        let values = || texts.clone().filter_map(non_null).map(str::trim_ascii);
        if so_far == Some(Type::String) || values().next().is_none() {
            return so_far;
        }
        // Guess a type only where writing the value back would say the same: `007` and `+44` are text.
        let is_code = |text: &str| {
            text.starts_with('+')
                || text.strip_prefix('0').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_plain = |ty: &Type| match ty {
            Type::Bool => {
                values().all(|text| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false"))
            }
            Type::I64 => values().all(|text| !is_code(text) && !text.contains(['.', ','])),
            Type::F64 => !values().any(is_code),
            Type::Date => values().all(|text| {
                !text.contains(':') && text.len() >= 8 && text.contains(|c: char| !c.is_ascii_digit())
            }),
            _ => true,
        };
        let candidates: &[Type] = match &so_far {
            None => &[Type::Bool, Type::I64, Type::F64, Type::Date, Type::DateTime, Type::Timestamp],
            Some(Type::I64) => &[Type::I64, Type::F64],
            Some(Type::Date) => &[Type::Date, Type::DateTime],
            Some(ty) => std::slice::from_ref(ty),
        };
        Some(
            candidates
                .iter()
                .find(|ty| is_plain(ty) && self.parse(texts.clone(), ty).is_ok())
                .cloned()
                .unwrap_or(Type::String),
        )
    }
}
