//! What a node's values must be like.

use std::fmt;

use serde_json::Value as Json;
use wadi_attributes::{self as attributes, Binding, Bounds};

use crate::draft::invalid;
use crate::{Field, Result, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub rule: Rule,
    /// Whether the run goes on if it fails.
    pub warn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Range(Box<Bounds<Json>>),
    Values(Vec<Json>),
    Type(Type),
    NullShare(f64),
    NanShare(f64),
    Unique,
    Mean(Bounds<f64>),
    StdDev(Bounds<f64>),
    Schema(Vec<Field>),
    /// The name of a node of bools.
    Holds(String),
}

impl Check {
    /// One for each key that is given.
    pub(crate) fn all_of(given: &attributes::Check) -> Result<Vec<Self>> {
        let attributes::Check {
            range,
            values,
            r#type,
            null_share,
            nan_share,
            unique,
            mean,
            std_dev,
            schema,
            holds,
            warn,
        } = given.clone();
        if null_share.into_iter().chain(nan_share).any(|share| !(0.0..=1.0).contains(&share)) {
            return Err(invalid("a share is a number from 0 to 1"));
        }
        let is_open = |bounds: &Bounds<f64>| bounds.each().next().is_none();
        if range.iter().any(|range| range.each().next().is_none()) || mean.iter().chain(&std_dev).any(is_open)
        {
            return Err(invalid("a check has no bound").hint("give some of min, above, max and below"));
        }
        let holds = holds.map(|binding| match binding {
            Binding::Node(name) => Ok(Rule::Holds(name)),
            other => Err(invalid(format!("`holds` names a node of bools, not {other}"))),
        });
        let rules = [
            (!schema.is_empty()).then(|| Field::parse_all(&schema).map(Rule::Schema)).transpose()?,
            r#type.map(|ty| ty.parse().map(Rule::Type)).transpose()?,
            range.map(Box::new).map(Rule::Range),
            values.map(Rule::Values),
            null_share.map(Rule::NullShare),
            nan_share.map(Rule::NanShare),
            unique.then_some(Rule::Unique),
            mean.map(Rule::Mean),
            std_dev.map(Rule::StdDev),
            holds.transpose()?,
        ];
        let checks: Vec<_> = rules.into_iter().flatten().map(|rule| Self { rule, warn }).collect();
        if checks.is_empty() { Err(invalid("a check has no rule")) } else { Ok(checks) }
    }
}

impl Rule {
    /// Whether it could say anything of values of this type.
    pub(crate) fn suits(&self, ty: &Type) -> bool {
        let is_plain = !matches!(ty, Type::List(_) | Type::Record(_) | Type::Opaque(_) | Type::Table);
        match self {
            _ if *ty == Type::Any => true,
            Self::Range(_) | Self::Values(_) => is_plain,
            Self::Type(wanted) => ty.overlaps(wanted),
            Self::NanShare(_) | Self::Mean(_) | Self::StdDev(_) => ty.is_number(),
            Self::Schema(_) => matches!(ty, Type::Record(_) | Type::Table),
            Self::NullShare(_) => *ty != Type::Table,
            Self::Unique | Self::Holds(_) => true,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        match self {
            Self::Range(bounds) => write!(f, "range {bounds}"),
            Self::Values(values) => {
                let shown: Vec<_> = values.iter().take(SHOWN).map(Json::to_string).collect();
                write!(
                    f,
                    "values in [{}{}]",
                    shown.join(", "),
                    if values.len() > SHOWN { ", ..." } else { "" }
                )
            }
            Self::Type(ty) => write!(f, "type {ty}"),
            Self::NullShare(share) => write!(f, "null share <= {share}"),
            Self::NanShare(share) => write!(f, "NaN share <= {share}"),
            Self::Unique => f.write_str("unique"),
            Self::Mean(bounds) => write!(f, "mean {bounds}"),
            Self::StdDev(bounds) => write!(f, "deviation {bounds}"),
            Self::Schema(columns) => write!(f, "schema {}", Type::Record(columns.clone())),
            Self::Holds(name) => write!(f, "{name} holds"),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule, if self.warn { " (warn)" } else { "" })
    }
}
