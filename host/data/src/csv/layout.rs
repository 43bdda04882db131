//! Works out from a file's first records how it was saved.

use std::collections::HashMap;
use std::sync::Arc;

use wadi_graph::{Error, ErrorKind, Result};

use super::records::{Field, Fields, Records, Separator};
use crate::options::set_it;
use crate::text::{Text, not_utf8};
use crate::{Blob, FileKind, Format, ReadOptions};

const SAMPLE_RECORDS: usize = 200;

pub(super) struct Layout {
    pub separator: Separator,
    pub header_line: u64,
    pub names: Vec<String>,
    pub decimal_marks: Vec<DecimalMark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
    /// Its numbers look like `1.234`, in a file where others have decimal commas.
    Ambiguous,
    /// A comma is set, but commas separate the fields and no number of the sample has one. Such is every file that Wadi writes.
    Doubtful,
}

impl DecimalMark {
    /// Whether this number's point might be of either kind.
    pub fn leaves_open(self, text: &str) -> bool {
        text.contains('.') && (self == Self::Ambiguous || (self == Self::Doubtful && !text.contains(',')))
    }
}

impl Layout {
    pub fn of(blob: &Arc<dyn Blob>, kind: FileKind, options: &ReadOptions) -> Result<Self> {
        let usual = if kind.format == Format::Tsv { b'\t' } else { b',' };
        let candidates = options.delimiter.map_or(vec![b'|', b';', b',', b'\t', usual], |given| vec![given]);
        let count_titles =
            |sample: &[Record]| if options.header_line.is_some() { Ok(0) } else { count_titles(sample) };
        let read = |separator| (separator, sample(blob, kind, separator, options.header_line.unwrap_or(1)));
        let samples = candidates.into_iter().map(|byte| {
            let plain = read(Separator { byte, is_spaced: false });
            let may_be_spaced =
                plain.1.as_ref().map_or(true, |sample| sample.iter().any(|record| record.is_spaced));
            let has_spaced_header = |sample: &[Record]| {
                count_titles(sample)
                    .is_ok_and(|titles| sample.get(titles).is_some_and(|header| header.is_spaced))
            };
            let spaced = (may_be_spaced && byte != b' ').then(|| read(Separator { byte, is_spaced: true }));
            spaced.filter(|(_, sample)| sample.as_deref().is_ok_and(has_spaced_header)).unwrap_or(plain)
        });
        // Of equals, the last wins.
        let (separator, sample) = samples
            .max_by_key(|(_, sample)| regularity(sample.as_deref().unwrap_or_default()))
            .expect("a candidate");
        let sample = sample?;
        let titles = count_titles(&sample)?;
        let Some((header, rows)) = sample[titles..].split_first() else {
            return Err(Error::new(ErrorKind::Data, "it has no header"));
        };
        if (0..header.width()).any(|position| {
            header.field(position).is_some_and(|name| str::from_utf8(name).is_err() || name.contains(&0))
        }) {
            return Err(not_utf8(header.line));
        }

        let mut names: Vec<_> = header.texts().collect();
        // Spreadsheets pad each line to the widest that the sheet ever had.
        while names.last() == Some(&"")
            && rows.iter().all(|row| row.field(names.len() - 1).is_none_or(<[u8]>::is_empty))
        {
            names.pop();
        }
        let named = |(position, name): (usize, &&str)| {
            if name.is_empty() { format!("column_{}", position + 1) } else { name.to_string() }
        };
        Ok(Self {
            separator,
            header_line: header.line,
            decimal_marks: decimal_marks(rows, names.len(), separator, options),
            names: names.iter().enumerate().map(named).collect(),
        })
    }
}

struct Record {
    fields: Vec<Option<Vec<u8>>>,
    line: u64,
    /// Whether it has separators, and a space after each.
    is_spaced: bool,
}

impl Record {
    fn width(&self) -> usize {
        self.fields.len()
    }

    fn field(&self, position: usize) -> Option<&[u8]> {
        self.fields.get(position)?.as_deref()
    }

    /// Each field without the space around it; empty where it has no value or is not text.
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.fields
            .iter()
            .map(|field| str::from_utf8(field.as_deref().unwrap_or_default()).unwrap_or_default().trim())
    }
}

fn sample(
    blob: &Arc<dyn Blob>,
    kind: FileKind,
    separator: Separator,
    first_line: u64,
) -> Result<Vec<Record>> {
    let mut records = Records::new(Text::new(blob, kind.compression)?, separator);
    let (mut splitter, mut fields, mut sample) = (Fields::new(separator), Vec::new(), Vec::new());
    while sample.len() < SAMPLE_RECORDS
        && let Some(record) = records.next()?
    {
        if record.line >= first_line && records.empty_width(record).is_none() {
            let bytes = &mut records.text.bytes;
            let mut later = bytes[record.start..record.end]
                .split(|&byte| byte == separator.byte)
                .skip(1)
                .filter(|part| !part.is_empty())
                .peekable();
            let is_spaced = later.peek().is_some() && later.all(|part| part[0] == b' ');
            splitter.split(bytes, record, &mut fields);
            let copy = |field: &Field| field.map(|(start, end)| bytes[start as usize..end as usize].to_vec());
            sample.push(Record { fields: fields.iter().map(copy).collect(), line: record.line, is_spaced });
        }
    }
    Ok(sample)
}

/// How many records have the commonest width, and that width. A delimiter that splits nothing scores 0.
fn regularity(sample: &[Record]) -> (usize, usize) {
    let mut counts = HashMap::new();
    sample.iter().for_each(|record| *counts.entry(record.width()).or_insert(0) += 1);
    counts
        .into_iter()
        .map(|(width, count)| (count, width))
        .max()
        .filter(|&(_, width)| width > 1)
        .unwrap_or_default()
}

/// A title has text in its first cell alone, or is narrower than the table. It stands above a line that
/// can only be a header: one as wide as the table, with several names and no number.
fn count_titles(sample: &[Record]) -> Result<usize> {
    let (_, width) = regularity(sample);
    let filled = |record: &Record| record.texts().filter(|text| !text.is_empty()).count();
    let is_title =
        |record: &&Record| record.texts().skip(1).all(str::is_empty) || record.width() * 2 <= width;
    let titles = sample.iter().take_while(is_title).count();
    let has_number = |record: &Record| {
        record
            .texts()
            .any(|text| text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic))
    };
    let is_header = |record: &&Record| record.width() == width && filled(record) > 1 && !has_number(record);
    let Some(header) = sample.get(titles).filter(is_header).filter(|_| titles > 0) else { return Ok(0) };
    // Over nothing but text, and with no gap, the title may be the header and the header a row.
    if header.line == sample[0].line + titles as u64 && !sample[titles..].iter().any(has_number) {
        let message =
            format!("its header may be line {}, or line {} under a title", sample[0].line, header.line);
        return Err(
            Error::new(ErrorKind::Data, message).hint(format!("say which: {}", set_it("header_line=N")))
        );
    }
    Ok(titles)
}

fn decimal_marks(
    rows: &[Record],
    columns: usize,
    separator: Separator,
    options: &ReadOptions,
) -> Vec<DecimalMark> {
    if let Some(comma) = options.decimal_comma {
        let has_comma = |text: &str| decimal_parts(text, ',', '.').is_some();
        let is_doubtful = separator.byte == b','
            && options.delimiter.is_none()
            && !rows.iter().flat_map(Record::texts).any(has_comma);
        let mark = match comma {
            true if is_doubtful => DecimalMark::Doubtful,
            true => DecimalMark::Comma,
            false => DecimalMark::Point,
        };
        return vec![mark; columns];
    }
    let (mut commas, mut points, mut has_point) =
        (vec![false; columns], vec![false; columns], vec![false; columns]);
    for (column, text) in rows.iter().flat_map(|row| row.texts().take(columns).enumerate()) {
        commas[column] |= proves_decimal_mark(text, ',', '.');
        points[column] |= proves_decimal_mark(text, '.', ',');
        has_point[column] |= text.contains('.');
    }
    let any_comma = commas.contains(&true);
    let mark = |column: usize| match (commas[column], points[column]) {
        (_, true) => DecimalMark::Point,
        (true, _) => DecimalMark::Comma,
        _ if any_comma && has_point[column] => DecimalMark::Ambiguous,
        _ if any_comma && !points.contains(&true) => DecimalMark::Comma,
        _ => DecimalMark::Point,
    };
    (0..columns).map(mark).collect()
}

/// What stands before and after `mark`, if this is a number that has one.
fn decimal_parts(text: &str, mark: char, group: char) -> Option<(&str, &str)> {
    let (whole, fraction) = text.trim_start_matches(['-', '+']).split_once(mark)?;
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    (whole.split(group).all(is_digits) && is_digits(fraction)).then_some((whole, fraction))
}

/// Whether this is a number in which `mark` cannot be grouping thousands.
fn proves_decimal_mark(text: &str, mark: char, group: char) -> bool {
    decimal_parts(text, mark, group)
        .is_some_and(|(whole, fraction)| fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0'))
}
