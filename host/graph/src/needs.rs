//! The grants that modules' functions ask for.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::{Description, Graph, Node, Purpose};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Need {
    /// Its key under `[grants.SLOT]`.
    pub grant: &'static str,
    /// Its value, if the node declares one.
    pub of: Option<String>,
    pub node: String,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unknown = if matches!(self.grant, "clock" | "entropy") { "true" } else { "(known when it runs)" };
        write!(f, "{} = {}, for `{}`", self.grant, self.of.as_deref().unwrap_or(unknown), self.node)
    }
}

fn needs(node: &Node) -> Vec<Need> {
    let call = node.call();
    let declared = call.and_then(|call| call.needs.as_deref()).cloned().unwrap_or_default();
    let effect = node.effect();
    let reads = effect.is_some_and(|effect| {
        effect.purpose != Purpose::Save
            && effect.tables.is_empty()
            && !matches!(effect.description, Description::Sql(_))
    });
    let writes = effect.is_some_and(|effect| effect.purpose == Purpose::Save);
    let kinds = [
        ("read", reads, declared.read.0),
        ("write", writes, declared.write.0),
        ("http", call.is_some_and(|call| call.http.is_some()), declared.http.0),
        ("clock", declared.clock, Vec::new()),
        ("entropy", declared.entropy, Vec::new()),
    ];
    let each = |(grant, is_implied, values): (_, bool, Vec<String>)| {
        let unknown = (is_implied && values.is_empty()).then_some(None);
        values.into_iter().map(Some).chain(unknown).map(move |of| Need { grant, of, node: node.name.clone() })
    };
    kinds.into_iter().flat_map(each).collect()
}

impl Graph {
    /// Of every function, whether or not this config makes a node of it.
    pub fn needs(&self) -> BTreeSet<Need> {
        self.functions().iter().flat_map(needs).collect()
    }

    /// Those that no function of another graph has.
    pub fn needs_beyond(&self, other: &Self) -> Vec<Need> {
        let had = other.needs();
        self.needs()
            .into_iter()
            .filter(|need| had.iter().all(|old| (old.grant, &old.of) != (need.grant, &need.of)))
            .collect()
    }
}
