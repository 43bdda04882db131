//! Settings for what a file cannot say about itself.

use wadi_graph::{Error, ErrorKind, Result, did_you_mean};

use crate::Format;

const KEYS: [&str; 6] = ["format", "delimiter", "header_line", "decimal", "date_format", "empty_rows"];

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub(crate) format: Option<Format>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) header_line: Option<u64>,
    pub(crate) decimal_comma: Option<bool>,
    pub(crate) date_format: Option<String>,
    pub(crate) keep_empty_rows: Option<bool>,
}

impl ReadOptions {
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let invalid = |takes: &str| {
            Error::new(ErrorKind::Config, format!("the read option `{key}` takes {takes}, not `{value}`"))
        };
        match (key, value) {
            ("format", _) => self.format = Some(value.parse()?),
            ("delimiter", "tab" | "\\t") => self.delimiter = Some(b'\t'),
            ("delimiter", _) if value.len() == 1 && !value.contains(['"', '\r', '\n']) => {
                self.delimiter = Some(value.as_bytes()[0])
            }
            ("delimiter", _) => return Err(invalid("one ASCII character, or `tab`")),
            ("header_line", _) => {
                self.header_line = Some(value.parse().map_err(|_| invalid("a line number"))?)
            }
            ("decimal", "." | ",") => self.decimal_comma = Some(value == ","),
            ("decimal", _) => return Err(invalid("`.` or `,`")),
            ("date_format", _) => self.date_format = Some(value.to_owned()),
            ("empty_rows", "keep" | "skip") => self.keep_empty_rows = Some(value == "keep"),
            ("empty_rows", _) => return Err(invalid("`keep` or `skip`")),
            _ => {
                let error = Error::new(ErrorKind::Config, format!("there is no read option `{key}`"));
                return Err(error
                    .maybe_hint(did_you_mean(key, KEYS))
                    .hint(format!("there are: {}", KEYS.join(", "))));
            }
        }
        Ok(())
    }
}

/// A hint that says how to give a read option.
pub(crate) fn set_it(setting: &str) -> String {
    format!("--read-option {setting}, or the same key under [read] in wadi.toml")
}
