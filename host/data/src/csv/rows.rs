//! Collects the cells of some columns, a batch of rows at a time.

use std::sync::Arc;

use arrow_array::BinaryArray;
use arrow_array::builder::BinaryBuilder;
use wadi_graph::{Error, ErrorKind, Result};

use super::layout::Layout;
use super::records::{Record, Records};
use crate::Blob;
use crate::options::set_it;

/// Arrow's offsets end at 2 GiB.
const LARGEST_BATCH: usize = 1 << 30;

pub(super) struct Cells {
    pub columns: Vec<BinaryArray>,
    /// Each row's line.
    pub lines: Vec<u64>,
}

pub(super) struct Rows {
    records: Records,
    width: usize,
    positions: Vec<usize>,
    keep_empty_rows: Option<bool>,
    /// The next row, once `nulls_due` rows of nulls have been given.
    record: Record,
    nulls_due: u64,
    has_row: bool,
}

impl Rows {
    pub fn new(
        blob: &Arc<dyn Blob>,
        layout: &Layout,
        positions: Vec<usize>,
        keep_empty_rows: Option<bool>,
    ) -> Result<Self> {
        let (mut records, mut record) = (Records::new(blob, layout.delimiter), Record::default());
        while records.read(&mut record)? && record.line < layout.header_line {}
        let width = layout.names.len();
        let mut rows =
            Self { records, width, positions, keep_empty_rows, record, nulls_due: 0, has_row: false };
        rows.advance().map(|()| rows)
    }

    pub fn is_done(&self) -> bool {
        !self.has_row && self.nulls_due == 0
    }

    pub fn read(&mut self, rows: usize) -> Result<Cells> {
        let mut columns: Vec<_> = self.positions.iter().map(|_| BinaryBuilder::new()).collect();
        let mut lines = Vec::new();
        while lines.len() < rows && !self.is_done() {
            lines.push(self.record.line);
            if self.nulls_due > 0 {
                self.nulls_due -= 1;
                columns.iter_mut().for_each(BinaryBuilder::append_null);
                continue;
            }
            for (column, &position) in columns.iter_mut().zip(&self.positions) {
                if column.values_slice().len() > LARGEST_BATCH {
                    return Err(Error::new(
                        ErrorKind::Limit,
                        format!("by line {}, one batch of a column is over 1 GiB", self.record.line),
                    ));
                }
                column.append_option(self.record.field(position));
            }
            self.advance()?;
        }
        Ok(Cells { columns: columns.iter_mut().map(BinaryBuilder::finish).collect(), lines })
    }

    /// Finds the next row with a value. An empty one on the way, such as `,,`, is a row of nulls to a
    /// database and a spacer to a spreadsheet's user, so between two rows it takes a setting.
    fn advance(&mut self) -> Result<()> {
        let (mut empty_rows, mut first_line) = (0, None);
        loop {
            self.has_row = self.records.read(&mut self.record)?;
            if !self.has_row {
                break;
            }
            let Record { line, blank_lines_before, .. } = self.record;
            // With one column, a blank line is all that an empty row can look like.
            if self.width == 1 && blank_lines_before > 0 {
                empty_rows += blank_lines_before;
                first_line.get_or_insert(line - blank_lines_before);
            }
            if !self.record.is_empty() {
                break;
            }
            if self.record.width() >= self.width {
                empty_rows += 1;
                first_line.get_or_insert(line);
            }
        }
        match (self.keep_empty_rows, first_line) {
            (Some(true), _) => self.nulls_due = empty_rows,
            (None, Some(line)) if self.has_row => {
                let message = format!("line {line} has no values: it may be a row of nulls, or only a gap");
                return Err(Error::new(ErrorKind::Data, message)
                    .hint(format!("say which: {}", set_it("empty_rows=keep (or skip)"))));
            }
            _ => {}
        }
        if self.has_row { self.check_width() } else { Ok(()) }
    }

    fn check_width(&self) -> Result<()> {
        let (line, width) = (self.record.line, self.record.width());
        if width == self.width
            || (width > self.width
                && (self.width..width).all(|extra| self.record.field(extra).is_none_or(<[u8]>::is_empty)))
        {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Data,
            format!("line {line} has {width} fields, but the header has {}", self.width),
        )
        .hint(format!("if the line is right, set `delimiter` or `header_line`: {}", set_it("KEY=VALUE"))))
    }
}
