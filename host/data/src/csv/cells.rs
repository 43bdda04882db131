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

fn non_null(text: Option<&str>) -> Option<&str> {
    text.filter(|text| text.starts_with(|c: char| c.is_ascii_digit()) || !NULLS.contains(&text.trim_ascii()))
}

impl CellReader {
    pub fn read(&self, texts: &[Option<&str>], ty: &Type, records: &[Span]) -> Result<ArrayRef> {
        self.parse(texts, ty).map_err(|Unparsed(row)| {
            let text = texts[row].unwrap_or_default();
            let hint = match ty {
                _ if ty.integer_range().is_some() && self.parse(&texts[row..=row], &Type::F64).is_ok() => {
                    Some("it is a number that this type cannot hold; take a wider one, or a float".into())
                }
                _ if ty.is_number() && (text.contains(',') || self.mark != DecimalMark::Point) => {
                    Some(format!("say which mark is the decimal one: {}", set_it("decimal=, (or decimal=.)")))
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

    fn parse(&self, texts: &[Option<&str>], ty: &Type) -> Result<ArrayRef, Unparsed> {
        if *ty == Type::String {
            return parse_texts(texts.iter().copied(), ty, &self.format);
        }
        if self.mark == DecimalMark::Ambiguous && ty.is_number() {
            texts
                .iter()
                .position(|text| text.is_some_and(|text| text.contains('.')))
                .map_or(Ok(()), |row| Err(Unparsed(row)))?;
        }
        parse_texts(texts.iter().copied().map(non_null), ty, &self.format)
    }

    /// The first type that holds these cells and all that `so_far` held; `None` while all are null.
    pub fn infer(&self, texts: &[Option<&str>], so_far: Option<Type>) -> Option<Type> {
        let values = || texts.iter().copied().filter_map(non_null).map(str::trim_ascii);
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
                .find(|ty| is_plain(ty) && self.parse(texts, ty).is_ok())
                .cloned()
                .unwrap_or(Type::String),
        )
    }
}
