//! Works out from the grants which slots have a way out, and what may not reach them.

use std::collections::HashSet;

use wadi_graph::plan::Plan;
use wadi_graph::{
    Definition, Description, Effect, Error, ErrorKind, Graph, Mark, NodeId, Policy, Purpose, Result,
    TagFilter, Trust,
};

use crate::{Grant, Grants, Location, redacted};

pub const ALWAYS_PROTECTED: &str = "pii";

/// Each protected tag, and what has it in the project as it was before any swap or replacement.
pub type Protected = Vec<(TagFilter, Vec<Mark>)>;

/// Each node that may not run: it lacks a grant, or would be given what its slot may not see.
pub struct Refusals(Vec<(NodeId, Error)>);

impl Refusals {
    /// Fails with all that is wrong whatever the request, and with each node that no run could have.
    pub fn validate(&self, graph: &Graph) -> Result<()> {
        Error::all(graph.validate().err().into_iter().chain(self.0.iter().map(|(_, error)| error.clone())))
    }

    pub fn admit(&self, graph: &Graph, plan: Plan) -> Result<Plan> {
        let mut runs = vec![false; graph.nodes().len()];
        plan.nodes.iter().for_each(|&id| runs[id] = true);
        plan.overridden.iter().for_each(|&id| runs[id] = false);
        Error::all(self.0.iter().filter(|(id, _)| runs[*id]).map(|(_, error)| error.clone())).map(|()| plan)
    }
}

impl Grants {
    /// The first grant of a slot by which data could leave, in words.
    fn way_out(&self, slot: &str, computes_urls: bool) -> Option<String> {
        self.of(slot).iter().find_map(|grant| match grant {
            Grant::Write(url) => Some(format!("write {}", redacted(url))),
            Grant::Http { allow, .. } => Some(redacted(allow)),
            Grant::Read(url) => match Location::parse(url, &self.root).ok()? {
                Location::Table { .. } => Some(format!("query {url}")),
                Location::Remote { .. } if computes_urls => {
                    Some(format!("ask for any URL under {}", redacted(url)))
                }
                _ => None,
            },
            _ => None,
        })
    }

    pub fn may_have_way_out(&self) -> bool {
        self.given.keys().any(|slot| self.way_out(slot, true).is_some())
    }

    pub fn is_lifted(&self, node: &str) -> bool {
        self.given.values().flatten().any(|grant| matches!(grant, Grant::Lifts(name) if name == node))
    }

    pub fn marks(&self, graph: &Graph, tag: &TagFilter) -> Vec<Mark> {
        graph.marks(&graph.bearers(tag), |node| self.is_lifted(node))
    }

    pub fn refusals(&self, graph: &mut Graph, protected: &Protected) -> Refusals {
        let leaks = graph.protect(&self.policy(graph, protected));
        let unmet = graph.nodes().iter().enumerate().filter_map(|(id, node)| {
            let call = node.call()?;
            let slot = graph.acting_slot(node)?;
            let error = self.meet(slot, call).err()?;
            Some((id, error.context(format!("node `{}` of module `{slot}` lacks a grant", node.name))))
        });
        Refusals(unmet.chain(leaks).collect())
    }

    fn policy(&self, graph: &Graph, protected: &Protected) -> Policy {
        let is_computed = |effect: &Effect| {
            effect.purpose != Purpose::Save
                && (effect.description == Description::Returned || !effect.values.is_empty())
        };
        let effects =
            graph.nodes().iter().filter_map(|node| node.effect()).filter(|effect| is_computed(effect));
        let computing_urls: HashSet<_> = effects.filter_map(|effect| effect.owner.as_ref()).collect();
        let trust = |(slot, grants): (&String, &Vec<Grant>)| {
            let mut trust =
                Trust { way_out: self.way_out(slot, computing_urls.contains(slot)), ..Trust::default() };
            for grant in grants {
                match grant {
                    Grant::Sees(tag) => trust.sees.push(tag.as_str().into()),
                    Grant::Lifts(node) => trust.lifts.push(node.clone()),
                    _ => {}
                }
            }
            (slot.clone(), trust)
        };
        let with_own = |(tag, earlier): &(TagFilter, Vec<Mark>)| {
            (tag.clone(), [self.marks(graph, tag), earlier.clone()].concat())
        };
        Policy {
            marks: protected.iter().map(with_own).collect(),
            slots: self.given.iter().map(trust).collect(),
        }
    }

    /// A misspelt tag or node would allow nothing, and the refusal would not say why.
    pub fn validate_names(&self, graph: &Graph, protected: &Protected) -> Result<()> {
        let seen = self.given.iter().flat_map(|(slot, grants)| grants.iter().map(move |grant| (slot, grant)));
        Error::all(seen.filter_map(|(slot, grant)| {
            match grant {
                Grant::Sees(tag) if protected.iter().all(|(own, _)| *own != tag.as_str().into()) => Some(
                    Error::new(
                        ErrorKind::Config,
                        format!("`{slot}` sees `{tag}`, which is not a protected tag"),
                    )
                    .hint("list it in `tags` under [flow] in wadi.toml"),
                ),
                Grant::Lifts(name) => match graph.find(name).map(|id| &graph.nodes()[id]) {
                    Ok(node)
                        if matches!(node.definition, Definition::Unavailable(_))
                            || graph.may_lift(slot, node) =>
                    {
                        None
                    }
                    Ok(_) => Some(
                        Error::new(
                            ErrorKind::Config,
                            format!("`{slot}` lifts `{name}`, which it does not compute"),
                        )
                        .hint("name a node of that slot; if the node has steps after it, name the last step"),
                    ),
                    Err(error) => Some(error.context(format!("`{slot}` lifts a node that is not there"))),
                },
                _ => None,
            }
        }))
    }
}
