//! Finds the cells of some columns in a block of rows.

use memchr::memchr;
use wadi_graph::{Error, ErrorKind, Result};

use super::layout::Layout;
use super::marks::field_starts;
use super::records::{Field, Fields, Separator};
use crate::options::set_it;
use crate::text::{Block, Span, not_utf8};

#[derive(Clone, Copy)]
enum Row {
    /// Its separators alone tell its fields apart. This is its place in `starts`.
    Plain(u32),
    /// Its place in `fields`.
    Split(u32),
}

/// Where each cell lies.
struct Places<'a> {
    positions: &'a [usize],
    rows: Vec<Row>,
    starts: Vec<u32>,
    /// One for each of `positions`, row after row.
    fields: Vec<Field>,
}

pub(super) struct Grid<'a> {
    text: String,
    places: Places<'a>,
    pub records: Vec<Span>,
}

impl<'a> Grid<'a> {
    pub fn of(Block { mut bytes, records }: Block, layout: &Layout, positions: &'a [usize]) -> Result<Self> {
        let places = Places::of(&mut bytes, &records, layout, positions)?;
        let cuts_a_letter = |text: &String| {
            let is_cut = |(start, end): &(u32, u32)| text.get(*start as usize..*end as usize).is_none();
            places.fields.iter().flatten().any(is_cut)
        };
        let text = match String::from_utf8(bytes) {
            Ok(text) if !cuts_a_letter(&text) => text,
            Ok(text) => places.text_of_cells(text.as_bytes(), &records)?,
            Err(error) => places.text_of_cells(error.as_bytes(), &records)?,
        };
        Ok(Self { text, places, records })
    }

    /// By its place among the `positions`.
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Option<&str>> + Clone {
        Column { text: &self.text, places: &self.places, column, rows: self.places.rows.iter() }
    }
}

/// An iterator of its own, since the compiler would not inline a closure into each type's parser.
#[derive(Clone)]
struct Column<'a> {
    text: &'a str,
    places: &'a Places<'a>,
    column: usize,
    rows: std::slice::Iter<'a, Row>,
}

impl<'a> Iterator for Column<'a> {
    type Item = Option<&'a str>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let field = self.places.field(*self.rows.next()?, self.column);
        Some(field.map(|(start, end)| &self.text[start as usize..end as usize]))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl ExactSizeIterator for Column<'_> {}

impl<'a> Places<'a> {
    fn of(bytes: &mut [u8], records: &[Span], layout: &Layout, positions: &'a [usize]) -> Result<Self> {
        let (width, Separator { byte: separator, is_spaced }) = (layout.names.len(), layout.separator);
        let starts = if is_spaced { Vec::new() } else { field_starts(bytes, separator) };
        let (mut rows, mut fields) = (Vec::with_capacity(records.len()), Vec::new());
        let (mut splitter, mut own) = (Fields::new(layout.separator), Vec::new());
        let next_quote =
            |bytes: &[u8], from| memchr(b'"', &bytes[from..]).map_or(bytes.len(), |at| from + at);
        let (mut quote, mut first) = (next_quote(bytes, 0), 0);
        for &record in records {
            if quote < record.start {
                quote = next_quote(bytes, record.start);
            }
            if record.start < record.end && record.end <= quote && !is_spaced {
                while starts[first] < record.start as u32 {
                    first += 1;
                }
                let rest =
                    starts.get(first + width).and_then(|&next| bytes.get(next as usize - 1..record.end));
                // Spreadsheets pad lines with separators.
                if rest.is_some_and(|rest| rest.iter().all(|&byte| byte == separator)) {
                    rows.push(Row::Plain(first as u32));
                    first += width;
                    continue;
                }
            }
            splitter.split(bytes, record, &mut own);
            if record.start == record.end {
                own.resize(width, None);
            }
            check_width(&own, width, record.line)?;
            rows.push(Row::Split(fields.len() as u32));
            fields.extend(positions.iter().map(|&position| own[position]));
        }
        Ok(Self { positions, rows, starts, fields })
    }

    #[inline(always)]
    fn field(&self, row: Row, column: usize) -> Field {
        match row {
            Row::Plain(first) => {
                let place = first as usize + self.positions[column];
                Some((self.starts[place], self.starts[place + 1] - 1)).filter(|(start, end)| start < end)
            }
            Row::Split(first) => self.fields[first as usize + column],
        }
    }

    /// With spaces for all else, since a column that nothing reads may be in any encoding.
    fn text_of_cells(&self, bytes: &[u8], records: &[Span]) -> Result<String> {
        let mut kept = vec![b' '; bytes.len()];
        for (&row, record) in self.rows.iter().zip(records) {
            for (start, end) in (0..self.positions.len()).filter_map(|column| self.field(row, column)) {
                let cell = start as usize..end as usize;
                str::from_utf8(&bytes[cell.clone()]).map_err(|_| not_utf8(record.line))?;
                kept[cell.clone()].copy_from_slice(&bytes[cell]);
            }
        }
        Ok(String::from_utf8(kept).expect("each cell is text"))
    }
}

fn check_width(fields: &[Field], width: usize, line: u64) -> Result<()> {
    if fields.get(width..).is_some_and(|extra| extra.iter().flatten().all(|(start, end)| start == end)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Data,
        format!("line {line} has {} fields, but the header has {width}", fields.len()),
    )
    .hint(format!("if the line is right, set `delimiter` or `header_line`: {}", set_it("KEY=VALUE"))))
}
