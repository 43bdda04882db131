//! Loaders and savers that a caller attaches for one run.

use serde_json::{Value as Json, json};
use wadi_graph::attributes::Attributes;
use wadi_graph::{Error, ErrorKind, Graph, Result, Wiring};

/// A node, as a table of `[nodes]` in wadi.toml would declare it. In a URL or an option, `{name}` stands
/// for that node's value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Materializer {
    pub(crate) name: String,
    /// The attribute that says what it is.
    kind: &'static str,
    attributes: Json,
}

impl Materializer {
    fn new(name: impl Into<String>, kind: &'static str, body: Json) -> Self {
        Self { name: name.into(), kind, attributes: json!({ kind: body }) }
    }

    /// Supplies an input, or takes the place of a node, with a table.
    pub fn load(node: impl Into<String>, url: &str) -> Self {
        Self::new(node, "load", json!({ "url": url }))
    }

    /// The same with a file that is one value, such as a model.
    pub fn load_value(node: impl Into<String>, url: &str) -> Self {
        Self::new(node, "load_value", json!({ "url": url }))
    }

    /// Writes these nodes side by side. The output `name` is a record of what was written.
    pub fn save<S: Into<String>>(
        name: impl Into<String>,
        nodes: impl IntoIterator<Item = S>,
        url: &str,
    ) -> Self {
        let nodes: Vec<String> = nodes.into_iter().map(Into::into).collect();
        Self::new(name, "save", json!({ "url": url, "of": nodes }))
    }

    /// A module's own loader or saver, as `slot.function`.
    pub fn using(name: impl Into<String>, function: &str) -> Self {
        Self::new(name, "use", function.into())
    }

    /// One of the options that `docs/files.md` lists. A module's function takes its own by [`bind`](Self::bind).
    pub fn option(mut self, key: &str, value: &str) -> Self {
        // No such attribute exists, so a run says that a function has no options.
        let table = if self.kind == "use" { "options" } else { self.kind };
        self.attributes[table][key] = value.into();
        self
    }

    /// What a parameter reads, as in wadi.toml: `"node"`, `["a", "b"]` or `{"value": "text"}`.
    pub fn bind(mut self, parameter: &str, binding: impl Into<Json>) -> Self {
        self.attributes["bind"][parameter] = binding.into();
        self
    }

    pub(crate) fn add_to(&self, wiring: &mut Wiring, graph: &Graph) -> Result<()> {
        let invalid =
            Error::wrap(ErrorKind::Request, format!("the materializer `{}` is not valid", self.name));
        let own: Attributes = serde_json::from_value(self.attributes.clone()).map_err(invalid)?;
        let is_computed = graph.position(&self.name).is_some_and(|id| !graph.nodes()[id].is_input());
        // What the project says of this name, such as its columns and its checks, still holds.
        let said = wiring.nodes.shift_remove(&self.name).unwrap_or_default();
        let replace = is_computed && said.bodies() == 0;
        let Attributes { tag, schema, check, extract, .. } = said;
        wiring.nodes.insert(self.name.clone(), Attributes { tag, schema, check, extract, replace, ..own });
        Ok(())
    }
}
