//! Draws a graph, or a part of one. It does no I/O.
//!
//! [`Picture::new`] decides what is shown, and each format only spells that. Every format escapes all
//! text, so names and docs stay text.

mod dot;
mod layout;
mod look;
mod mermaid;
mod picture;
mod route;
mod svg;

use std::str::FromStr;

pub use look::Role;
pub use picture::{Picture, Sketch};
use wadi_graph::{Error, ErrorKind, Result, Selection, TagFilter};

/// What to draw, and how. The default is every node.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// Only what a run of these needs. No input has to be supplied.
    pub outputs: Vec<String>,
    /// Nodes whose values that run is given.
    pub overrides: Vec<String>,
    pub selection: Selection,
    pub direction: Direction,
    pub hide_inputs: bool,
    pub hide_legend: bool,
    /// Lists each table's declared columns.
    pub schemas: bool,
    /// Draws a box round each module, and each mount of one.
    pub clusters: bool,
    /// A node takes the last that matches it.
    pub styles: Vec<Style>,
}

/// The way that data flows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Right,
    Down,
    Left,
    Up,
}

impl Direction {
    /// As DOT and Mermaid spell it.
    fn code(self) -> &'static str {
        match self {
            Self::Right => "LR",
            Self::Down => "TB",
            Self::Left => "RL",
            Self::Up => "BT",
        }
    }
}

/// The colour of the nodes that have a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    tag: TagFilter,
    colour: String,
}

impl Style {
    /// A colour is a CSS name or `#rrggbb`. Nothing else is let into a picture unescaped.
    pub fn new(tag: &str, colour: &str) -> Result<Self> {
        let is_hex =
            |digits: &str| digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_name = !colour.is_empty() && colour.bytes().all(|letter| letter.is_ascii_alphabetic());
        if !is_name && !colour.strip_prefix('#').is_some_and(is_hex) {
            return Err(Error::new(ErrorKind::Config, format!("{colour:?} is not a colour"))
                .hint("give a name such as crimson, or a code such as #d1242f"));
        }
        Ok(Self { tag: tag.into(), colour: colour.to_ascii_lowercase() })
    }
}

impl FromStr for Style {
    type Err = Error;

    /// `TAG:COLOUR`
    fn from_str(text: &str) -> Result<Self> {
        let missing = || Error::new(ErrorKind::Config, "expected a tag, `:` and a colour");
        text.rsplit_once(':').ok_or_else(missing).and_then(|(tag, colour)| Self::new(tag, colour))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Svg,
    Dot,
    Mermaid,
}

impl FromStr for Format {
    type Err = Error;

    /// From its name or a file's extension.
    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "svg" => Ok(Self::Svg),
            "dot" | "gv" => Ok(Self::Dot),
            "mermaid" | "mmd" => Ok(Self::Mermaid),
            _ => Err(Error::new(ErrorKind::Request, format!("{name:?} is not a format of picture"))
                .hint("the formats are svg, dot (.dot, .gv) and mermaid (.mmd)")),
        }
    }
}

impl Picture {
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Svg => svg::render(self),
            Format::Dot => Ok(dot::render(self)),
            Format::Mermaid => Ok(mermaid::render(self)),
        }
    }
}

/// Text as XML holds it, and so also DOT's labels and tooltips. Control characters are not allowed even
/// as references.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' | '\'' | '\\' | '\n' => format!("&#{};", u32::from(c)),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => '\u{fffd}'.to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
