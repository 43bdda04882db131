//! Gives types to the nodes that have no function to declare one.

use petgraph::graph::NodeIndex;

use crate::descriptor::Returns;
use crate::schedule::postorder;
use crate::{Definition, Field, Graph, Node, NodeId, Read, Type};

impl Graph {
    /// From what a node reads where that has a type, and else from what its readers take.
    pub(crate) fn infer_types(&mut self) {
        let is_open =
            |node: &Node| !matches!(node.definition, Definition::Call(_) | Definition::Unavailable(_));
        let order = postorder((0..self.nodes.len()).filter(|&id| is_open(&self.nodes[id])), |id| {
            let reads = self.nodes[id].dependencies.iter().map(|dependency| dependency.node);
            reads.filter(|&read| is_open(&self.nodes[read]))
        });
        for &id in &order {
            if let Some(returns) = self.type_from_reads(&self.nodes[id]) {
                self.nodes[id].returns = returns;
            }
        }
        for &id in order.iter().rev() {
            if *self.nodes[id].returns.ty() == Type::Any {
                self.take_type_of_readers(id);
            }
        }
    }

    fn type_from_reads(&self, node: &Node) -> Option<Returns> {
        // An undeclared input has no type of its own, only readers.
        let returns = |read: &Read| match read {
            Read::Node(position) => Some(&self.nodes[node.dependencies[*position].node])
                .filter(|read| !matches!(read.definition, Definition::Input { is_declared: false }))
                .map(|read| &read.returns),
            _ => None,
        };
        let found = match &node.definition {
            Definition::Alias(Read::Group(members, Type::Table)) => {
                let columns = members.iter().flat_map(|(name, member)| match returns(member) {
                    Some(table) if *table.ty() == Type::Table => table.columns().to_vec(),
                    other => {
                        let ty = other.and_then(|other| other.ty().known());
                        Vec::from_iter(ty.map(|ty| Field { name: name.clone(), ty: ty.clone() }))
                    }
                });
                let declared = node.returns.columns();
                let columns = columns.filter(|column| declared.iter().all(|other| other.name != column.name));
                return Some(Returns::Table(columns.chain(declared.iter().cloned()).collect()));
            }
            _ if *node.returns.ty() != Type::Any => return None,
            Definition::Alias(read) => match returns(read)? {
                Returns::Deferred(columns) => Returns::Table(columns.clone()),
                other => other.clone(),
            },
            Definition::Extract { parent, field, .. } => {
                let parent = returns(parent)?;
                let fields = if let Type::Record(fields) = parent.ty() { fields } else { parent.columns() };
                Returns::of(&fields.iter().find(|each| each.name == *field)?.ty)
            }
            _ => return None,
        };
        match (node.fans_out, found) {
            (true, Returns::Value(Type::List(item))) => Some(Returns::Value(*item)),
            (true, _) => None,
            (false, found) => Some(found),
        }
    }

    /// The widest type that any node takes an input as, unless some clash. It is the same for every
    /// request, so what orders or groups by the input does not depend on what else is asked for.
    pub(crate) fn read_as(&self, input: &str) -> Option<&Type> {
        let mut types = self.readers_types(self.position(input)?);
        let first = types.next()?;
        types.try_fold(first, |widest, ty| {
            widest.overlaps(ty).then(|| if widest.widens_to(ty) { ty } else { widest })
        })
    }

    fn readers_types(&self, id: NodeId) -> impl Iterator<Item = &Type> {
        let readers = self.edges.neighbors(NodeIndex::new(id));
        let reads = readers.flat_map(|reader| &self.nodes[reader.index()].dependencies);
        reads.filter(move |read| read.node == id).filter_map(|read| read.ty.known())
    }

    /// The narrowest type serves every reader, except that an `f32` would round what an `f64` is to get.
    fn take_type_of_readers(&mut self, id: NodeId) {
        let narrowest = self.readers_types(id).reduce(|best, ty| match ty.widens_to(best) {
            _ if ty.rounds_unlike(best) => &Type::F64,
            true => ty,
            false => best,
        });
        let Some(returns) = narrowest.map(Returns::of) else { return };
        let node = &mut self.nodes[id];
        node.returns = returns;
        let ty = node.defined_type();
        match &mut node.definition {
            Definition::Alias(Read::Node(position)) => node.dependencies[*position].ty = ty,
            Definition::Alias(Read::Value(_, own)) => *own = ty,
            _ => {}
        }
    }
}
