//! What a request supplies, for the smaller runs that a cluster's job is made of.

use wadi_graph::{Node, Role};

use crate::Request;

pub(super) fn role_of(node: &Node) -> Role {
    if node.is_input() { Role::Input } else { Role::Override }
}

impl Request {
    /// With the project's files for these nodes as its own.
    pub(super) fn with_node_files(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut request = self.clone();
        let is_taken = |node: &str| !self.supplies(node) && is_wanted(node);
        request.files.extend(
            self.default_files.iter().filter(|(node, _)| node.as_deref().is_some_and(is_taken)).cloned(),
        );
        request
    }

    /// The same values, for a run on the way to this request's outputs.
    pub(super) fn for_part(&self, outputs: impl IntoIterator<Item = String>) -> Self {
        let mut request = self.clone().keep_going(false);
        (request.targets, request.recording) = (Vec::new(), None);
        outputs.into_iter().fold(request, Self::output)
    }
}
