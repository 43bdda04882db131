//! Turns a module's functions into nodes, refusing signatures that make no sense.

use wadi_attributes::{Attributes, PerRow};

use crate::descriptor::{Function, Parameter, Returns, View};
use crate::node::{Argument, Call, Definition, Dependency, Node};
use crate::{Error, ErrorKind, Literal, ModuleId, Result, Type};

/// The function's own node, then any that are extracted from it.
pub(crate) fn define(module: ModuleId, function: &Function) -> Result<Vec<Node>> {
    let attributes = Attributes::from_document(&function.attributes).map_err(|error| {
        invalid("its attributes cannot be read").cause(error).hint("the module may need a newer wadi")
    })?;
    check_signature(function, &attributes)?;

    let mut dependencies = Vec::new();
    let mut arguments = Vec::new();
    for parameter in &function.parameters {
        let start = dependencies.len();
        dependencies.extend(dependencies_of(parameter, &attributes)?);
        arguments.push(Argument { view: parameter.view.clone(), dependencies: start..dependencies.len() });
    }
    let same_rows_as = same_rows_as(function, &arguments, &attributes.per_row)?;
    let node = Node {
        name: function.name.clone(),
        doc: function.doc.clone(),
        tags: attributes.tag,
        module: Some(module),
        location: function.location.clone(),
        returns: function.returns.clone(),
        dependencies,
        definition: Definition::Call(Call {
            function: function.index,
            arguments,
            window: attributes.window,
            same_rows_as,
        }),
    };
    let columns = if attributes.extract { function.returns.columns() } else { &[] };
    let extracted: Vec<_> = columns.iter().map(|column| extract(&node, &column.name, &column.ty)).collect();
    Ok([node].into_iter().chain(extracted).collect())
}

fn extract(parent: &Node, field: &str, ty: &Type) -> Node {
    let dependency = Dependency {
        name: parent.name.clone(),
        node: 0,
        parameter: parent.name.clone(),
        ty: parent.returns.ty().clone(),
        default: None,
    };
    Node {
        doc: format!("A column of `{}`.", parent.name),
        tags: parent.tags.clone(),
        module: parent.module,
        location: parent.location.clone(),
        dependencies: vec![dependency],
        definition: Definition::Extract { field: field.to_owned() },
        ..Node::input(field, ty)
    }
}

fn dependencies_of(parameter: &Parameter, attributes: &Attributes) -> Result<Vec<Dependency>> {
    let own_name = std::slice::from_ref(&parameter.name);
    let names = attributes.over.get(&parameter.name).map_or(own_name, |names| names.as_slice());
    let types = parameter.view.types();
    if names.len() != types.len() {
        let message =
            format!("`{}` reads {} columns, but {} are named", parameter.name, types.len(), names.len());
        return Err(
            invalid(message).hint(format!("name them with `#[node(over({} = [x, y]))]`", parameter.name))
        );
    }
    let dependency = |(name, ty): (&String, &Type)| Dependency {
        name: name.clone(),
        node: 0,
        parameter: parameter.name.clone(),
        ty: ty.clone(),
        default: attributes.default.get(&parameter.name).cloned().map(Literal::Json),
    };
    Ok(names.iter().zip(types).map(dependency).collect())
}

fn check_signature(function: &Function, attributes: &Attributes) -> Result<()> {
    let takes = |is: fn(&View) -> bool| function.parameters.iter().any(|parameter| is(&parameter.view));
    let named = |name: &str| function.parameters.iter().find(|parameter| parameter.name == name);
    let returns_rows = matches!(function.returns, Returns::Column(_) | Returns::Table(_));
    let takes_window = takes(|view| matches!(view, View::Window(_)));

    if let Some(name) = attributes.parameters().find(|name| named(name).is_none()) {
        return Err(invalid(format!("an attribute names `{name}`, which is not one of its parameters")));
    }
    if takes_window != attributes.window.is_some() {
        return Err(invalid("a `Window` parameter and the `window` attribute go together")
            .hint("for example: #[node(window(rows = 3))] fn recent(spend: Window<f64>) -> f64"));
    }
    if takes_window && !matches!(function.returns, Returns::Value(_)) {
        return Err(invalid("it takes a window, so it must return one value for each row"));
    }
    if takes(|view| *view == View::Batch) && !returns_rows {
        return Err(invalid("it takes a batch, so it must return a batch or a column")
            .hint("one value from many rows needs a `Folded`, `Column` or `Table` parameter"));
    }
    if attributes.extract && function.returns.columns().is_empty() {
        return Err(invalid("`extract` needs a node that returns a table"));
    }
    Ok(())
}

fn same_rows_as(function: &Function, arguments: &[Argument], per_row: &PerRow) -> Result<Vec<usize>> {
    let streams = arguments.iter().any(|argument| argument.view == View::Batch);
    let has_rows = |view: &View| {
        if streams { *view == View::Batch } else { matches!(view, View::Column(_) | View::Table) }
    };
    let kept = function.parameters.iter().zip(arguments).filter(|(parameter, _)| match per_row {
        PerRow::Promised(promised) => *promised && has_rows(&parameter.view),
        PerRow::Of(name) => *name == parameter.name && has_rows(&parameter.view),
    });
    let kept: Vec<_> = kept.map(|(_, argument)| argument.dependencies.start).collect();
    let returns_rows = matches!(function.returns, Returns::Column(_) | Returns::Table(_));
    if *per_row != PerRow::default() && (kept.is_empty() || !returns_rows) {
        return Err(invalid("`per_row` is for a node that takes and returns a column, a batch or a table"));
    }
    Ok(kept)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Module, message)
}
