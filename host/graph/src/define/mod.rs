//! Turns a draft into a node, refusing what makes no sense.

mod call;
mod effect;
mod reads;

use reads::Reads;

use crate::descriptor::Returns;
use crate::draft::{Body, Draft, as_group, check_name, invalid};
use crate::node::{Definition, Node};
use crate::{Check, Error, ErrorKind, Purpose, RESPONSE, Result, SAVED, Type};

pub(crate) fn define(draft: &Draft<'_>) -> Result<Node> {
    check_name(&draft.name)?;
    let mut reads = Reads { draft, dependencies: Vec::with_capacity(draft.arguments.len()) };
    let (mut returns, mut definition) = (returns(draft)?, None);
    if let Some(error) = unavailable(draft) {
        definition = Some(Definition::Unavailable(error));
    } else if !matches!(draft.body, Body::Function(_)) {
        draft.check_attributes_without_function()?;
    }
    let definition = definition.map_or_else(|| definition_of(draft, &mut reads), Ok)?;

    if draft.attributes.fan_out {
        returns = match (returns, &draft.body) {
            (_, Body::Input(_)) => {
                return Err(invalid("an input cannot fan out").hint("give it an `alias` that does"));
            }
            (Returns::Value(Type::List(item)), _) => Returns::Value(*item),
            (untyped @ Returns::Value(Type::Any), _) => untyped,
            (other, _) => return Err(invalid(format!("`fan_out` needs a list, but it is {other}"))),
        };
    }
    let checks = draft.attributes.check.iter().map(Check::all_of).collect::<Result<Vec<_>>>()?;
    Ok(Node {
        name: draft.name.clone(),
        namespace: draft.namespace.clone(),
        doc: draft.doc.clone(),
        tags: draft.attributes.tag.clone(),
        module: draft.module.map(|(id, _)| id).filter(|_| !matches!(draft.body, Body::Input(_))),
        location: draft.location.to_owned(),
        returns,
        dependencies: reads.dependencies,
        definition,
        fans_out: draft.attributes.fan_out,
        checks: checks.concat(),
    })
}

fn unavailable(draft: &Draft<'_>) -> Option<Error> {
    if draft.is_active() {
        return draft.lack.clone().map(|error| error.context(format!("cannot define {}", draft.describe())));
    }
    let error = Error::new(ErrorKind::Config, format!("no variant of `{}` matches the config", draft.name));
    Some(draft.unmatched.iter().fold(error, Error::cause).hint("choose one with --config KEY=VALUE"))
}

fn returns(draft: &Draft<'_>) -> Result<Returns> {
    let columns = draft.schema()?;
    let returns = match &draft.body {
        Body::Function(_) if draft.attributes.http => Returns::of(&RESPONSE),
        Body::Function(function) => function.returns.clone(),
        Body::Alias(ty) | Body::Extract { ty, .. } | Body::Input(Some(ty)) => Returns::of(ty),
        Body::Assemble | Body::Lookup(_) => Returns::of(&Type::Table),
        Body::Effect(effect) => match effect.purpose {
            Purpose::Table => Returns::Deferred(Vec::new()),
            Purpose::Value => Returns::of(&Type::Any),
            Purpose::Save => Returns::Saved,
        },
        Body::Piped | Body::Input(None) | Body::Pending => Returns::of(&Type::Any),
    };
    Ok(match returns {
        Returns::Deferred(_) => Returns::Deferred(columns),
        Returns::Table(_) => Returns::Table(columns),
        Returns::Saved if columns.is_empty() => Returns::of(&SAVED),
        other if columns.is_empty() => other,
        Returns::Value(Type::Any) => Returns::Table(columns),
        other => return Err(invalid(format!("a schema is for a table, but it is {other}"))),
    })
}

fn definition_of(draft: &Draft<'_>, reads: &mut Reads<'_, '_>) -> Result<Definition> {
    let mut only = |ty: &Type| reads.read(&draft.arguments[0], ty, &draft.name);
    Ok(match &draft.body {
        Body::Function(function) if function.sql.is_some() => effect::view(function, reads)?,
        Body::Effect(effect) => effect::declared(effect, reads)?,
        Body::Lookup(columns) if columns.is_empty() => return Err(invalid("its lookup has no key")),
        Body::Lookup(columns) => {
            let table = reads.read(&draft.arguments[0], &Type::Table, "table")?;
            let keys = columns.iter().zip(&draft.arguments[1..]);
            let on = keys.map(|(column, key)| Ok((column.clone(), reads.read(key, &Type::Any, column)?)));
            Definition::Lookup { table, on: on.collect::<Result<_>>()? }
        }
        Body::Function(function) => Definition::Call(Box::new(call::define(function, reads)?)),
        Body::Input(ty) => Definition::Input { is_declared: ty.is_some() },
        Body::Alias(ty) => Definition::Alias(only(ty)?),
        Body::Piped => Definition::Alias(only(&Type::Any)?),
        Body::Extract { field, fill, .. } => {
            Definition::Extract { parent: only(&Type::Any)?, field: field.clone(), fill: fill.clone() }
        }
        Body::Assemble => {
            Definition::Alias(reads.read(&as_group(draft.arguments[0].clone()), &Type::Table, &draft.name)?)
        }
        Body::Pending => return Err(invalid("it has no function until it is looked up")),
    })
}
