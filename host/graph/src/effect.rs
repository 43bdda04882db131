//! What the host does outside the sandbox on a node's behalf: loading, querying and saving.

use std::sync::LazyLock;

use indexmap::IndexSet;
use wadi_attributes::Transfer;

use crate::draft::{check_name, invalid};
use crate::{Field, Result, Retry, Type, redacted};

/// What a saver says that it wrote.
pub static SAVED: LazyLock<Type> = LazyLock::new(|| {
    let fields =
        [("location", Type::String), ("rows", Type::I64), ("bytes", Type::I64), ("digest", Type::String)];
    Type::Record(fields.map(|(name, ty)| Field { name: name.into(), ty }).into())
});

/// The value of a node that returns an HTTP request.
pub static RESPONSE: LazyLock<Type> = LazyLock::new(|| {
    Type::Record(
        [("status", Type::I64), ("body", Type::String)]
            .map(|(name, ty)| Field { name: name.into(), ty })
            .into(),
    )
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Table,
    /// One value that is a whole file, such as a model.
    Value,
    Save,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub purpose: Purpose,
    pub description: Description,
    /// The slot whose grants bound it. `None` for the project's own, which needs none.
    pub owner: Option<String>,
    /// The names of the scalars that its description may use.
    pub values: Vec<String>,
    /// The names by which it knows the tables that it reads.
    pub tables: Vec<String>,
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Description {
    /// The node's function returns it.
    Returned,
    Place {
        url: Template,
        options: Vec<(String, Template)>,
    },
    Sql(String),
}

/// Text with holes for the effect's values.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A position in the effect's `values`.
    Value(usize),
}

impl Effect {
    pub(crate) fn new(purpose: Purpose, description: Description) -> Self {
        Self { purpose, description, owner: None, values: Vec::new(), tables: Vec::new(), retry: None }
    }

    pub(crate) fn of_transfer(purpose: Purpose, transfer: &Transfer) -> Result<Self> {
        match (purpose, &transfer.of) {
            (Purpose::Save, None) => return Err(invalid("`save` needs `of`: the nodes to write")),
            (Purpose::Table | Purpose::Value, Some(_)) => return Err(invalid("`of` is for `save`")),
            _ => {}
        }
        let mut names = IndexSet::new();
        let url = Template::parse(&transfer.url, &mut names)?;
        let options =
            transfer.options.iter().map(|(key, text)| Ok((key.clone(), Template::parse(text, &mut names)?)));
        let description = Description::Place { url, options: options.collect::<Result<_>>()? };
        let tables = transfer.of.iter().map(|_| "of".to_owned()).collect();
        Ok(Self { values: names.into_iter().collect(), tables, ..Self::new(purpose, description) })
    }

    /// The values that fill its URL before the host, the bucket or the folder is settled.
    pub(crate) fn open_destination(&self) -> Vec<&str> {
        let Description::Place { url: Template(pieces), .. } = &self.description else { return Vec::new() };
        let (mut start, mut names) = (String::new(), Vec::new());
        for piece in pieces {
            let is_open = start.split_once("://").map_or(start.is_empty(), |(_, rest)| !rest.contains('/'));
            match piece {
                Piece::Text(text) => start += text,
                Piece::Value(position) => names.extend(is_open.then(|| self.values[*position].as_str())),
            }
        }
        names
    }

    fn text(&self, Template(pieces): &Template) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(position) => format!("{{{}}}", self.values[*position]),
        };
        pieces.iter().map(piece).collect()
    }

    /// Its URL as it is written, if no function gives it.
    pub(crate) fn place(&self) -> Option<String> {
        if let Description::Place { url, .. } = &self.description { Some(self.text(url)) } else { None }
    }

    /// What it does, in a line.
    pub(crate) fn spell(&self) -> String {
        let text = |template| self.text(template);
        let verb = match self.purpose {
            Purpose::Table => "load",
            Purpose::Value => "load_value",
            Purpose::Save => "save",
        };
        match &self.description {
            Description::Place { url, options } => {
                let (url, options) =
                    (text(url), options.iter().map(|(key, value)| format!(" {key}={}", text(value))));
                format!("{verb} {}{}", redacted(&url), options.collect::<String>())
            }
            Description::Sql(query) => query.split_whitespace().collect::<Vec<_>>().join(" "),
            Description::Returned => verb.to_owned(),
        }
    }
}

impl Template {
    /// `{name}` is a hole, and `{{` is a brace.
    fn parse(mut text: &str, names: &mut IndexSet<String>) -> Result<Self> {
        let mut pieces = Vec::new();
        while let Some((before, after)) = text.split_once('{') {
            pieces.push(Piece::Text(before.replace("}}", "}")));
            if let Some(rest) = after.strip_prefix('{') {
                pieces.push(Piece::Text("{".into()));
                text = rest;
                continue;
            }
            let hole = after.split_once('}').filter(|(name, _)| check_name(name).is_ok());
            let (name, rest) = hole.ok_or_else(|| {
                invalid("a `{` must start a node's name, as in {day}").hint("write a brace itself as `{{`")
            })?;
            pieces.push(Piece::Value(names.insert_full(name.to_owned()).0));
            text = rest;
        }
        pieces.push(Piece::Text(text.replace("}}", "}")));
        Ok(Self(pieces))
    }
}
