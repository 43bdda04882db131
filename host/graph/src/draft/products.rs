//! The nodes that one draft gives rise to: `each` and `extract`.

use std::sync::Arc;

use wadi_attributes::{Each, Extraction};

use super::config::Config;
use super::expand::check_weight;
use super::{Body, Draft, invalid};
use crate::descriptor::Returns;
use crate::{Error, ErrorKind, Field, Purpose, RESPONSE, Result, SAVED, Type};

impl<'a> Draft<'a> {
    pub(super) fn multiply(&self, each: Each, config: &Config<'_>) -> Result<Vec<Self>> {
        let nodes = match each {
            Each::Nodes(nodes) => nodes,
            Each::Config(key) => {
                serde_json::from_value(config.require(&key)?).map(Arc::new).map_err(Error::wrap(
                    ErrorKind::Config,
                    format!("the config key `{key}` must be a table of nodes, each with a table of bindings"),
                ))?
            }
        };
        let weight = self.doc.len() + format!("{:?}{:?}", *self.attributes, self.arguments).len();
        check_weight(weight.saturating_mul(nodes.len()))?;
        let product = |(name, bind): (&String, _)| {
            let mut draft = Self { name: name.clone(), weight, ..self.clone() };
            draft.doc = draft.doc.replace("{node}", &draft.name);
            draft.rebind(bind).map_err(|error| error.context(format!("cannot make `{}`", draft.name)))?;
            Ok(draft)
        };
        let mut drafts = Vec::with_capacity(nodes.len());
        nodes.iter().try_for_each(|node| product(node).map(|draft| drafts.push(draft))).map(|()| drafts)
    }

    pub(super) fn extracted(&mut self) -> Result<Vec<Self>> {
        if !self.attributes.extract.all && self.attributes.extract.nodes.is_empty() {
            return Ok(Vec::new());
        }
        let declared = self.declared_parts()?;
        let is_scanned = match &self.body {
            Body::Function(function) => matches!(function.returns, Returns::Deferred(_)),
            Body::Effect(effect) => effect.purpose == Purpose::Table,
            _ => false,
        };
        self.take_optional_columns();
        let mut extract = std::mem::take(&mut self.attributes.extract);
        if extract.all && declared.is_empty() {
            return Err(
                invalid("`extract` alone needs a record, or a table with a schema").hint("list the columns")
            );
        }
        for part in declared.iter().filter(|_| extract.all) {
            extract.nodes.entry(part.name.clone()).or_default();
        }
        // A type that is declared for a file's column holds whether or not a run needs that node.
        for (name, extraction) in extract.nodes.iter().filter(|(_, each)| is_scanned && each.fill.is_none()) {
            let column = extraction.from.as_ref().unwrap_or(name);
            if let Some(ty) =
                extraction.r#type.as_ref().filter(|_| declared.iter().all(|own| own.name != *column))
            {
                self.attributes.schema.entry(column.clone()).or_insert(ty.clone());
            }
        }
        check_weight(self.tag_weight().saturating_mul(extract.nodes.len()))?;
        let node = |(name, Extraction { from, r#type, fill }): (String, Extraction)| {
            let field = from.unwrap_or_else(|| name.clone());
            let known =
                declared.iter().find(|part| part.name == field).map_or(Type::Any, |part| part.ty.clone());
            let ty = r#type.map_or(Ok(known), |ty| ty.parse())?;
            let doc = format!("`{field}` of `{}`.", self.name);
            let draft = self.offspring(
                &name,
                Body::Extract { field, ty, fill: fill.map(|fill| Box::new(fill.into())) },
                &self.name,
            );
            Ok(Self { doc, may_replace: self.may_replace || self.attributes.replace, ..draft })
        };
        extract.nodes.into_iter().map(node).collect()
    }

    /// A column that has a fill is declared only for its type, and is no promise.
    pub(super) fn take_optional_columns(&mut self) {
        for (name, extraction) in self.attributes.extract.nodes.iter().filter(|(_, each)| each.fill.is_some())
        {
            self.columns.retain(|column| column.name != *extraction.from.as_ref().unwrap_or(name));
        }
    }

    fn declared_parts(&self) -> Result<Vec<Field>> {
        let ty = match &self.body {
            Body::Function(_) if self.attributes.http => &RESPONSE,
            Body::Function(function) => match &function.returns {
                Returns::Value(Type::List(item)) if self.attributes.fan_out => item,
                returns => returns.ty(),
            },
            Body::Effect(effect) if effect.purpose == Purpose::Save => &SAVED,
            Body::Input(Some(ty)) | Body::Extract { ty, .. } => ty,
            _ => &Type::Any,
        };
        if let Type::Record(fields) = ty { Ok(fields.clone()) } else { self.schema() }
    }

    /// The columns that its module and wadi.toml declare.
    pub fn schema(&self) -> Result<Vec<Field>> {
        let mut columns = self.columns.clone();
        columns.retain(|column| !self.attributes.schema.contains_key(&column.name));
        columns.extend(Field::parse_all(&self.attributes.schema)?);
        Ok(columns)
    }
}
