//! Checks a function's signature against its attributes, and says what each parameter reads.

use indexmap::IndexSet;
use wadi_attributes::{Attributes, Binding, PerRow};

use super::reads::Reads;
use crate::descriptor::{Function, Parameter, Returns, View};
use crate::draft::invalid;
use crate::{Argument, Call, Read, Result, Setting, Type};

pub(super) fn define(function: &Function, reads: &mut Reads<'_, '_>) -> Result<Call> {
    let (draft, attributes) = (reads.draft, &reads.draft.attributes);
    check_signature(function, attributes)?;
    let mut arguments = Vec::with_capacity(function.parameters.len());
    for (parameter, binding) in function.parameters.iter().zip(&draft.arguments) {
        arguments.push(argument(parameter, binding, reads)?);
    }

    let mut window = Vec::new();
    if let Some(given) = &attributes.window {
        let settings = [
            (Setting::Rows, &given.rows, Type::I64),
            (Setting::Duration, &given.duration, Type::Duration),
            (Setting::Lag, &given.lag, Type::I64),
            (Setting::Min, &given.min, Type::I64),
            (Setting::Order, &given.order, Type::Any),
        ];
        for (setting, binding, ty) in settings {
            window.extend(
                binding
                    .as_ref()
                    .map(|binding| reads.read(binding, &ty, "window"))
                    .transpose()?
                    .map(|read| (setting, read)),
            );
        }
    }
    let keys = match &attributes.by {
        Some(Binding::Group(members)) => members.iter().map(|(_, key)| key).collect(),
        key => Vec::from_iter(key),
    };
    Ok(Call {
        function: function.index,
        name: function.name.clone(),
        arguments,
        window,
        is_sorted: attributes.window.as_ref().is_some_and(|window| window.sorted),
        keys: keys.into_iter().map(|key| reads.read(key, &Type::Any, "by")).collect::<Result<_>>()?,
        mask: attributes.r#where.as_ref().map(|mask| reads.read(mask, &Type::Bool, "where")).transpose()?,
        same_rows_as: same_rows_as(function, &attributes.per_row)?,
        effect: super::effect::of_function(function, draft)?,
        http: attributes.http.then(|| super::effect::retry(draft)).transpose()?,
        draws: function
            .parameters
            .iter()
            .position(|parameter| attributes.draws.as_ref() == Some(&parameter.name)),
        needs: attributes.needs.clone(),
        cache: attributes.cache,
        is_unpredictable: false,
    })
}

fn argument(parameter: &Parameter, binding: &Binding, reads: &mut Reads<'_, '_>) -> Result<Argument> {
    let Parameter { name, view } = parameter;
    let collects = reads.draft.attributes.collect.contains(name);
    let attributes = &reads.draft.attributes;
    let reads = match (view.types(), binding) {
        _ if attributes.draws.as_ref() == Some(name) => vec![reads.read(binding, &Type::I64, name)?],
        ([Type::Table], Binding::Node(_)) if attributes.columns.contains_key(name) => {
            let read = reads.read(binding, &Type::Table, name)?;
            reads.dependencies.last_mut().expect("a node was read").columns =
                Some(attributes.columns[name].iter().cloned().collect::<IndexSet<_>>().into_iter().collect());
            vec![read]
        }
        ([Type::List(item)], _) if collects => {
            vec![Read::Collect(Box::new(reads.read(binding, item, name)?), (**item).clone())]
        }
        _ if collects => return Err(invalid(format!("it collects `{name}`, so that must be a `Vec`"))),
        ([ty], _) => vec![reads.read(binding, ty, name)?],
        (types, Binding::Group(members)) if members.len() == types.len() => {
            let columns = members.iter().zip(types);
            columns.map(|((_, member), ty)| reads.read(member, ty, name)).collect::<Result<_>>()?
        }
        (types, _) => {
            let error =
                invalid(format!("`{name}` folds {} columns, but it is bound to {binding}", types.len()));
            return Err(error.hint(format!("name them with `#[node(bind({name} = [x, y]))]`")));
        }
    };
    Ok(Argument { view: view.clone(), reads })
}

fn check_signature(function: &Function, attributes: &Attributes) -> Result<()> {
    let takes = |is: fn(&View) -> bool| function.parameters.iter().any(|parameter| is(&parameter.view));
    let is_parameter = |name: &&String| function.parameters.iter().any(|parameter| parameter.name == **name);
    let returns_rows = matches!(function.returns, Returns::Column(_) | Returns::Table(_));
    let takes_window = takes(|view| matches!(view, View::Window(_)));
    let takes_fold = takes(|view| matches!(view, View::Folded { .. }));
    let window = attributes.window.as_deref();

    if let Some(name) = attributes.collect.iter().find(|name| !is_parameter(name)) {
        return Err(invalid(format!("it collects `{name}`, which is not one of its parameters")));
    }
    let view_of =
        |name: &String| function.parameters.iter().find(|own| own.name == *name).map(|own| &own.view);
    let mut narrowed = attributes.columns.iter();
    if let Some((name, _)) = narrowed.find(|(name, columns)| {
        columns.is_empty() || view_of(name).is_none_or(|view| view.types() != [Type::Table])
    }) {
        return Err(invalid(format!(
            "`columns` must name some columns of a table, which it does not for `{name}`"
        )));
    }
    if let Some(name) = &attributes.draws
        && (view_of(name) != Some(&View::Value(Type::U64)) || takes(|view| *view == View::Batch))
    {
        return Err(invalid(format!("its draws, `{name}`, must be a u64 of a node that takes no `Batch`"))
            .hint("draw in a node of plain values, so that the draws do not depend on where batches end"));
    }
    if attributes.http && (function.returns != Returns::Value(Type::String) || attributes.fan_out) {
        return Err(invalid("`http` is for a node that returns one request, as a string of JSON"));
    }
    if takes_window != window.is_some_and(|window| window.rows.is_some() || window.duration.is_some())
        || (window.is_some() && !takes_window)
    {
        return Err(invalid("a `Window` parameter and a `window` with `rows` or `duration` go together")
            .hint("for example: #[node(window(rows = 3))] in Rust, or @window(rows=3) in Python"));
    }
    if window.is_some_and(|window| window.order.is_none() && (window.duration.is_some() || window.sorted)) {
        return Err(invalid("its window needs an `order`")
            .hint("for example: window(duration = \"7d\", order = day)"));
    }
    if (takes_window || attributes.by.is_some()) && !matches!(function.returns, Returns::Value(_)) {
        return Err(invalid("it takes a window or has a key, so it must return one value for each row"));
    }
    if attributes.by.is_some() && !takes_window && !takes_fold {
        return Err(invalid("`by` is for a node that takes a `Window` or a `Folded`"));
    }
    if attributes.r#where.is_some() && (takes_window || !takes_fold) {
        return Err(invalid("`where` is for a node that takes a `Folded`, and no `Window`"));
    }
    if takes(|view| *view == View::Batch) && !returns_rows {
        return Err(invalid("it takes a batch, so it must return a batch or a column")
            .hint("one value from many rows needs a `Folded`, `Column` or `Table` parameter"));
    }
    Ok(())
}

fn same_rows_as(function: &Function, per_row: &PerRow) -> Result<Vec<usize>> {
    let streams = function.parameters.iter().any(|parameter| parameter.view == View::Batch);
    let has_rows = |view: &View| {
        if streams { *view == View::Batch } else { matches!(view, View::Column(_) | View::Table) }
    };
    let kept = function.parameters.iter().enumerate().filter(|(_, parameter)| match per_row {
        PerRow::Promised(promised) => *promised && has_rows(&parameter.view),
        PerRow::Of(name) => *name == parameter.name && has_rows(&parameter.view),
    });
    let kept: Vec<_> = kept.map(|(position, _)| position).collect();
    let returns_rows = matches!(function.returns, Returns::Column(_) | Returns::Table(_));
    if *per_row != PerRow::default() && (kept.is_empty() || !returns_rows) {
        return Err(invalid("`per_row` is for a node that takes and returns a column, a batch or a table"));
    }
    Ok(kept)
}
