//! The values that a request needs, and how each is made: the form between nodes and passes.

use hashbrown::HashMap;

use crate::plan::{Action, HostOp, RowKind, RowSetId, Store};
use crate::{Ambient, Field, ModuleId, NodeId, Setting, Type};

pub(crate) type ValueId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub op: Op,
    pub inputs: Vec<ValueId>,
    pub extent: Extent,
    /// `None` for outside data that is taken as it comes.
    pub ty: Option<Type>,
    /// What it is, for messages.
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Scalar,
    /// A column or table that is held in memory.
    Whole,
    /// A column or table that streams.
    Rows(RowSetId),
}

impl Extent {
    pub fn row_set(self) -> Option<RowSetId> {
        if let Self::Rows(row_set) = self { Some(row_set) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Binding(usize),
    Scan(usize),
    /// Whole to rows.
    Replay,
    /// Rows to whole.
    Gather {
        for_module: Option<ModuleId>,
    },
    /// Each morsel's groups and their states, to one state for each group. The step merges.
    Reduce(StepOp),
    /// Rows to a file or a database, and what was written to a scalar.
    Store(Store),
    /// Follows a streaming node that returns a column or a table.
    Settle {
        columns: Vec<Field>,
    },
    Host(HostOp),
    Step(StepOp),
}

impl Op {
    /// Whether it may give another value if it is run again.
    pub fn is_impure(&self) -> bool {
        match self {
            Self::Step(step) => step.action == Action::Call && step.may_differ,
            other => matches!(other, Self::Host(HostOp::Http(..))),
        }
    }

    /// Whether its value is there only once a whole pass is over.
    pub fn ends_pass(&self) -> bool {
        matches!(self, Self::Gather { .. } | Self::Reduce(_) | Self::Store(_))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct StepOp {
    pub node: NodeId,
    pub module: ModuleId,
    pub action: Action,
    pub function: u32,
    pub parameter: u32,
    pub yields: Yields,
    pub ambient: Ambient,
    /// Whether a second call with the same arguments may give another value.
    pub may_differ: bool,
    /// Whether it has a stage of its own, so that no change to its neighbours makes it run again.
    pub is_cached_apart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Yields {
    /// A value for each row, so it can share a call with others.
    Values,
    /// A column or table with as many rows as this argument.
    RowsOf(usize),
    AnyRows,
}

#[derive(Debug)]
pub(crate) struct RowSet {
    pub label: String,
    /// The value whose rows these are. Without one, the first column laid on them decides.
    pub anchor: Option<ValueId>,
    pub kind: RowKind,
    /// For a fan-out: where its lists lie, and all of them.
    pub parent: Option<(Extent, ValueId)>,
}

#[derive(Debug, Default)]
pub(crate) struct Values {
    pub all: Vec<Value>,
    pub row_sets: Vec<RowSet>,
    /// The nodes that each value is, if the run observes them.
    pub observed: HashMap<ValueId, Vec<NodeId>>,
    /// So that ten readers of one column as f64 share one conversion.
    derived: HashMap<(ValueId, Derived), ValueId>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Derived {
    Field(String, Option<ValueId>),
    Converted(Type),
    Repeated(RowSetId),
    Gathered(Option<ModuleId>),
    Spread(RowSetId),
    Grouped(Vec<ValueId>),
    Members(Vec<ValueId>),
    Framed(Vec<(Setting, ValueId)>),
    Folded { module: ModuleId, accumulator: u32, columns: Vec<ValueId> },
    Viewed(Option<ValueId>),
    Spooled,
}

impl std::ops::Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.all[id]
    }
}

impl Values {
    pub fn add(
        &mut self,
        op: Op,
        inputs: Vec<ValueId>,
        extent: Extent,
        ty: Option<Type>,
        label: String,
    ) -> ValueId {
        self.all.push(Value { op, inputs, extent, ty, label });
        self.all.len() - 1
    }

    /// A value made from just one other, whose label it keeps.
    pub fn after(&mut self, input: ValueId, op: Op, extent: Extent, ty: Option<Type>) -> ValueId {
        self.add(op, vec![input], extent, ty, self[input].label.clone())
    }

    pub fn once(&mut self, from: ValueId, how: Derived, make: impl FnOnce(&mut Self) -> ValueId) -> ValueId {
        let key = (from, how);
        if let Some(&value) = self.derived.get(&key) {
            return value;
        }
        let value = make(self);
        self.derived.insert(key, value);
        value
    }

    pub fn new_row_set(&mut self, label: String) -> RowSetId {
        self.row_sets.push(RowSet { label, anchor: None, kind: RowKind::Plain, parent: None });
        self.row_sets.len() - 1
    }

    pub fn kind(&self, value: ValueId) -> RowKind {
        self[value].extent.row_set().map_or(RowKind::Plain, |rows| self.row_sets[rows].kind)
    }

    /// Makes `value` the one that decides how many rows its row set has.
    pub fn anchor(&mut self, value: ValueId) -> ValueId {
        if let Some(row_set) = self[value].extent.row_set() {
            self.row_sets[row_set].anchor = Some(value);
        }
        value
    }

    pub fn replay(&mut self, whole: ValueId, row_set: RowSetId) -> ValueId {
        self.after(whole, Op::Replay, Extent::Rows(row_set), self[whole].ty.clone())
    }

    pub fn gather(&mut self, value: ValueId, for_module: Option<ModuleId>) -> ValueId {
        match (&self[value].op, self[value].extent) {
            (_, Extent::Scalar | Extent::Whole) => return value,
            (Op::Replay, _) => return self[value].inputs[0],
            _ => {}
        }
        self.once(value, Derived::Gathered(for_module), |values| {
            values.after(value, Op::Gather { for_module }, Extent::Whole, values[value].ty.clone())
        })
    }

    pub fn repeat(&mut self, value: ValueId, extent: Extent) -> ValueId {
        let (Extent::Scalar, Extent::Rows(row_set)) = (self[value].extent, extent) else { return value };
        self.once(value, Derived::Repeated(row_set), |values| {
            values.after(value, Op::Host(HostOp::Repeat), extent, values[value].ty.clone())
        })
    }

    /// Ties every value that only borrows a row set to that row set's anchor.
    pub fn tie_to_anchors(&mut self) {
        for id in 0..self.all.len() {
            let value = &mut self.all[id];
            if let (Op::Replay | Op::Host(HostOp::Repeat), Extent::Rows(row_set)) = (&value.op, value.extent)
            {
                let anchor = *self.row_sets[row_set].anchor.get_or_insert(id);
                if anchor != id {
                    value.inputs.push(anchor);
                }
            }
        }
    }

    /// For each value, whether it can be had without reading any rows.
    pub fn need_no_rows(&self) -> Vec<bool> {
        self.all.iter().fold(Vec::new(), |mut flags, value| {
            flags.push(
                value.extent == Extent::Scalar
                    && !value.op.ends_pass()
                    && value.inputs.iter().all(|&input| flags[input]),
            );
            flags
        })
    }

    /// The inputs that a value reads, as against an anchor that it only waits for.
    pub fn read_inputs(&self, id: ValueId) -> &[ValueId] {
        match self[id].op {
            Op::Replay | Op::Host(HostOp::Repeat) => &self[id].inputs[..1],
            _ => &self[id].inputs,
        }
    }
}
