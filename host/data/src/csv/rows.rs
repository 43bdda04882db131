//! Finds the records that are rows.

use wadi_graph::{Error, ErrorKind, Result};

use super::layout::Layout;
use super::records::{Fields, Records};
use crate::ReadOptions;
use crate::options::set_it;
use crate::text::{Block, Span, Splitter, Text};

pub(super) struct Rows {
    records: Records,
    width: usize,
    keep_empty_rows: Option<bool>,
    keep_total_row: Option<bool>,
    /// The next row, once `nulls_due` rows of nulls have been given.
    next: Option<Span>,
    nulls_due: u64,
}

impl Rows {
    pub fn new(text: Text, layout: &Layout, options: &ReadOptions) -> Result<Self> {
        let &ReadOptions { keep_empty_rows, keep_total_row, .. } = options;
        let mut records = Records::new(text, layout.separator);
        while records.next()?.is_some_and(|record| record.line < layout.header_line) {}
        let mut rows = Self {
            records,
            width: layout.names.len(),
            keep_empty_rows,
            keep_total_row,
            next: None,
            nulls_due: 0,
        };
        rows.advance().map(|()| rows)
    }

    /// Finds the next row with a value. An empty one on the way, such as `,,`, is a row of nulls to a
    /// database and a spacer to a spreadsheet's user, so between two rows it takes a setting.
    fn advance(&mut self) -> Result<()> {
        let (mut empty_rows, mut first_line) = (0, None);
        self.next = loop {
            let record = self.records.next()?;
            // With one column, a blank line is all that an empty row can look like.
            if self.width == 1 && self.records.blank_lines > 0 {
                empty_rows += self.records.blank_lines;
                first_line = first_line.or(record.map(|record| record.line - self.records.blank_lines));
            }
            let Some(record) = record else { break None };
            let Some(width) = self.records.empty_width(record) else { break Some(record) };
            if width >= self.width {
                empty_rows += 1;
                first_line.get_or_insert(record.line);
            }
        };
        match (self.keep_empty_rows, first_line) {
            (Some(true), _) => self.nulls_due = empty_rows,
            (None, Some(line)) if self.next.is_some() => {
                let message = format!("line {line} has no values: it may be a row of nulls, or only a gap");
                return Err(Error::new(ErrorKind::Data, message)
                    .hint(format!("say which: {}", set_it("empty_rows=keep (or skip)"))));
            }
            _ => {}
        }
        Ok(())
    }

    /// A spreadsheet's last row often sums the others, and would double each sum that took it for data.
    fn is_skipped_total(&self, last: Span) -> Result<bool> {
        let (mut bytes, mut fields) = (self.records.text.bytes[last.start..last.end].to_vec(), Vec::new());
        Fields::new(self.records.separator).split(
            &mut bytes,
            Span { start: 0, end: last.end - last.start, ..last },
            &mut fields,
        );
        let cells = fields
            .into_iter()
            .flatten()
            .map(|(start, end)| String::from_utf8_lossy(&bytes[start as usize..end as usize]));
        let label =
            cells.map(|cell| cell.trim_matches([' ', ':']).to_lowercase()).find(|cell| !cell.is_empty());
        let is_total =
            self.width > 1 && matches!(label.as_deref(), Some("total" | "totals" | "grand total" | "sum"));
        match self.keep_total_row {
            None if is_total => Err(Error::new(
                ErrorKind::Data,
                format!("line {} may be a total of the rows above it, or a row itself", last.line),
            )
            .hint(format!("say which: {}", set_it("total_row=skip (or keep)")))),
            keep => Ok(is_total && keep == Some(false)),
        }
    }
}

impl Splitter for Rows {
    /// A row of nulls is a record of no bytes.
    fn block(&mut self, rows: usize) -> Result<Block> {
        let mut records = Vec::new();
        while records.len() < rows && !self.is_done() {
            if self.nulls_due > 0 {
                self.nulls_due -= 1;
                records.push(Span { start: 0, end: 0, line: self.records.text.line });
            } else {
                records.extend(self.next);
                self.records.extend_plain(&mut records, rows);
                self.advance()?;
                if self.next.is_none() && self.is_skipped_total(records[records.len() - 1])? {
                    records.pop();
                }
            }
        }
        let end = self.next.map_or(self.records.text.position, |next| next.start);
        self.next = self.next.map(|next| Span { start: 0, end: next.end - end, ..next });
        Ok(Block { bytes: self.records.text.take(end), records })
    }

    fn is_done(&self) -> bool {
        self.next.is_none() && self.nulls_due == 0
    }
}
