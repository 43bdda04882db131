//! Turns a workbook's sheet into CSV, so that titles, gaps and types are read by one set of rules.

use std::fmt::Write;
use std::io::BufReader;
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use wadi_graph::{Error, ErrorKind, Result, did_you_mean};

use crate::blob::BlobReader;
use crate::options::set_it;
use crate::{Blob, ReadOptions};

/// The text is held in memory, and a small file can unpack to any size.
const LARGEST_SHEET: usize = 1 << 30;

type Workbook = Xlsx<BufReader<BlobReader>>;

fn damaged(error: XlsxError) -> Error {
    Error::new(ErrorKind::Data, "it is not a whole xlsx workbook").cause(error)
}

/// Each row is on the line of its own number, unless a cell above it has a line break.
pub(crate) fn as_csv(blob: &Arc<dyn Blob>, options: &ReadOptions) -> Result<String> {
    let mut workbook = Xlsx::new(BufReader::new(BlobReader::new(blob))).map_err(damaged)?;
    let sheet = choose_sheet(&mut workbook, options.sheet.as_deref())?;
    let (mut first, mut last) = (u32::MAX, 0);
    each_cell(&mut workbook, &sheet, |(_, column), _| {
        (first, last) = (first.min(column), last.max(column));
        Ok(true)
    })?;

    let (mut csv, mut at) = (String::new(), None::<(u32, u32)>);
    let commas = |csv: &mut String, count: u32| csv.extend(std::iter::repeat_n(',', count as usize));
    each_cell(&mut workbook, &sheet, |(row, column), value| {
        if at.is_some_and(|at| at >= (row, column)) || row >= 1 << 20 || last >= 1 << 14 {
            return Err(Error::new(ErrorKind::Data, "its cells are out of order, or outside the sheet"));
        }
        let (at_row, mut at_column) = at.replace((row, column)).unwrap_or((0, last));
        if row > at_row || csv.is_empty() {
            commas(&mut csv, last - at_column);
            csv.extend(std::iter::repeat_n('\n', (row - at_row) as usize));
            at_column = first;
        }
        commas(&mut csv, column - at_column);
        write_cell(value, options.decimal_comma == Some(true), &mut csv);
        if csv.len() > LARGEST_SHEET {
            return Err(Error::new(ErrorKind::Limit, "the sheet has over 1 GiB of text"));
        }
        Ok(true)
    })?;
    commas(&mut csv, at.map_or(0, |(_, column)| last - column));
    Ok(csv)
}

/// Visits the cells that have values, while `visit` says to go on.
fn each_cell(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut((u32, u32), &DataRef<'_>) -> Result<bool>,
) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let is_blank = matches!(cell.get_value(), DataRef::Empty | DataRef::SharedString(""))
            || matches!(cell.get_value(), DataRef::String(text) if text.is_empty());
        if !is_blank && !visit(cell.get_position(), cell.get_value())? {
            break;
        }
    }
    Ok(())
}

fn choose_sheet(workbook: &mut Workbook, given: Option<&str>) -> Result<String> {
    let sheets = workbook.sheets_metadata().to_vec();
    let names = || sheets.iter().map(|sheet| sheet.name.as_str());
    if let Some(given) = given {
        return names()
            .find(|name| name.to_lowercase() == given.to_lowercase())
            .map(str::to_owned)
            .ok_or_else(|| {
                Error::new(ErrorKind::Data, format!("it has no sheet `{given}`"))
                    .maybe_hint(did_you_mean(given, names()))
                    .hint(format!("its sheets are: {}", names().collect::<Vec<_>>().join(", ")))
            });
    }
    let mut filled = Vec::new();
    for sheet in sheets
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
    {
        each_cell(workbook, &sheet.name, |_, _| {
            filled.push(sheet.name.clone());
            Ok(false)
        })?;
    }
    match &filled[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::new(ErrorKind::Data, "no visible sheet has any values")),
        _ => Err(Error::new(ErrorKind::Data, format!("it has several sheets: {}", filled.join(", ")))
            .hint(format!("say which: {}", set_it("sheet=NAME")))),
    }
}

fn write_cell(value: &DataRef<'_>, decimal_comma: bool, csv: &mut String) {
    let mut quoted = |text: &str| write!(csv, "\"{}\"", text.replace('"', "\"\""));
    _ = match value {
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quoted(text),
        DataRef::Float(number) if decimal_comma => quoted(&number.to_string().replace('.', ",")),
        DataRef::Float(number) => write!(csv, "{number}"),
        DataRef::Int(number) => write!(csv, "{number}"),
        DataRef::Bool(flag) => write!(csv, "{flag}"),
        // Excel shows no date for these either.
        DataRef::DateTime(time)
            if time.as_f64().abs() > 3e6 || (time.as_f64() < 0.0 && !time.is_duration()) =>
        {
            write!(csv, "{}", time.as_f64())
        }
        DataRef::DateTime(time) => {
            match (time.as_duration().filter(|_| time.is_duration()), time.as_datetime()) {
                (Some(duration), _) => write!(csv, "{duration}"),
                (_, Some(moment)) if time.as_f64() < 1.0 => write!(csv, "{}", moment.time()),
                (_, Some(moment)) if time.as_f64().fract() == 0.0 => write!(csv, "{}", moment.date()),
                (_, Some(moment)) => write!(csv, "{moment}"),
                _ => write!(csv, "{}", time.as_f64()),
            }
        }
        DataRef::Error(error) => write!(csv, "{error}"),
        DataRef::Empty => Ok(()),
    };
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTime;
    use calamine::ExcelDateTimeType::{DateTime, TimeDelta};

    use super::*;

    #[test]
    fn a_date_out_of_range_stays_a_number() {
        for (days, kind) in [(-1.5, DateTime), (4e6, DateTime), (-1e300, DateTime), (1e300, TimeDelta)] {
            let mut csv = String::new();
            write_cell(&DataRef::DateTime(ExcelDateTime::new(days, kind, false)), false, &mut csv);
            assert_eq!(csv, days.to_string());
        }
    }
}
