//! Turns a draft into a node, refusing what makes no sense.

mod call;
mod reads;

use reads::Reads;
use wadi_attributes::Binding;

use crate::descriptor::Returns;
use crate::draft::{Body, Draft, check_name, invalid};
use crate::node::{Definition, Node};
use crate::{Check, Error, ErrorKind, Result, Type};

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
        Body::Function(function) => function.returns.clone(),
        Body::Alias(ty) | Body::Extract { ty, .. } | Body::Input(Some(ty)) => Returns::of(ty),
        Body::Assemble => Returns::of(&Type::Table),
        Body::Piped | Body::Input(None) | Body::Pending => Returns::of(&Type::Any),
    };
    Ok(match returns {
        Returns::Deferred(_) => Returns::Deferred(columns),
        Returns::Table(_) => Returns::Table(columns),
        other if columns.is_empty() => other,
        Returns::Value(Type::Any) => Returns::Table(columns),
        other => return Err(invalid(format!("a schema is for a table, but it is {other}"))),
    })
}

fn definition_of(draft: &Draft<'_>, reads: &mut Reads<'_, '_>) -> Result<Definition> {
    let mut only = |ty: &Type| reads.read(&draft.arguments[0], ty, &draft.name);
    Ok(match &draft.body {
        Body::Function(function) => Definition::Call(Box::new(call::define(function, reads)?)),
        Body::Input(ty) => Definition::Input { is_declared: ty.is_some() },
        Body::Alias(ty) => Definition::Alias(only(ty)?),
        Body::Piped => Definition::Alias(only(&Type::Any)?),
        Body::Extract { field, fill, .. } => {
            Definition::Extract { parent: only(&Type::Any)?, field: field.clone(), fill: fill.clone() }
        }
        Body::Assemble => Definition::Alias(match &draft.arguments[0] {
            Binding::Group(_) => only(&Type::Table)?,
            one => reads.read(&Binding::Group(vec![(None, one.clone())]), &Type::Table, &draft.name)?,
        }),
        Body::Pending => return Err(invalid("it has no function until it is looked up")),
    })
}
