//! What one request must compute, and in what order.
//!
//! A plan is a list of passes. A pass streams one source through a list of operations, a morsel at a
//! time. What a later pass needs is *held* in between: scalars, fold states and gathered columns.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Ambient, Check, Effect, Field, Literal, ModuleId, NodeId, Result, Retry, Setting, Type};

/// A place in a morsel, which holds one column or one table.
pub type Slot = usize;
/// A place that lasts from pass to pass. The first ones hold the plan's bindings.
pub type HeldId = usize;
/// Rows that belong together, so that columns on it can be combined row by row.
pub type RowSetId = usize;

#[derive(Debug)]
pub struct Planned {
    /// Known even when planning fails, so that bad values can be reported along with that.
    pub bindings: Vec<Binding>,
    pub scans: Vec<Scan>,
    pub plan: Result<Plan>,
}

/// A value that is known before the run, and the type that it must take.
#[derive(Clone, Debug)]
pub struct Binding {
    /// What it is, for messages: "the input `spend`".
    pub label: String,
    pub source: Bound,
    /// `None` takes the value as it is.
    pub ty: Option<Type>,
    /// Whether it is a column rather than a scalar.
    pub is_column: bool,
    /// Whether it is one of the caller's input columns, which must all be of one length.
    pub shares_caller_rows: bool,
}

#[derive(Clone, Debug)]
pub enum Bound {
    /// A position in the request's `supplied`.
    Supplied(usize),
    Literal(Literal),
}

/// A table that is read from outside.
#[derive(Clone, Debug)]
pub struct Scan {
    pub origin: ScanOrigin,
    pub expects: Vec<Expectation>,
    /// How many passes stream it.
    pub passes: usize,
    /// How many queries and filters read it.
    pub readers: usize,
    /// What relies on the order of its rows, for messages.
    pub ordered_for: Option<String>,
}

impl Scan {
    pub(crate) fn new(origin: ScanOrigin) -> Self {
        Self { origin, expects: Vec::new(), passes: 0, readers: 0, ordered_for: None }
    }
}

/// A column that is read from a table, and as what.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub name: String,
    pub ty: Option<Type>,
    pub is_required: bool,
}

#[derive(Clone, Debug)]
pub enum ScanOrigin {
    /// A position in the request's `supplied`.
    Supplied(usize),
    /// `inputs` has the scan of each of the effect's tables.
    Deferred {
        node: NodeId,
        effect: Box<Effect>,
        inputs: Vec<usize>,
    },
    Filtered {
        of: usize,
        predicates: Vec<String>,
    },
    /// An earlier pass wrote it to disk.
    Spooled,
    /// Stands in for a table that nodes would compute.
    Empty(Vec<Field>),
}

#[derive(Debug)]
pub struct Plan {
    pub passes: Vec<Pass>,
    pub held: usize,
    /// One for each of the request's targets.
    pub targets: Vec<Target>,
    /// The nodes that run or are read, in an order that they could run in.
    pub nodes: Vec<NodeId>,
    /// Those of them whose values the request supplies.
    pub overridden: Vec<NodeId>,
    /// For each of the graph's nodes, whether this run has one value of it, and not rows.
    pub is_scalar: Vec<bool>,
    pub checks: Vec<PlannedCheck>,
    /// Whether the run is timed and its values are summarised.
    pub observes: bool,
    /// Whether a failure stops only what depends on it. Each node then has a stage of its own.
    pub keep_going: bool,
    /// The checks that must wait until a table is opened, in words.
    pub deferred_checks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Target {
    /// `None` if every output is a scalar.
    pub row_set: Option<RowSetId>,
    pub has_table: bool,
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct PlannedCheck {
    pub node: NodeId,
    pub check: Check,
    /// The type of the node's values, where that is known before they are read.
    pub ty: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Plain,
    /// A fan-out's. They are few and costly, so each goes to a thread of its own and is computed once.
    Items,
    /// One for each key. Their numbers mean nothing to a user.
    Groups,
}

#[derive(Debug)]
pub struct Pass {
    pub source: Source,
    /// What the source's rows are, for messages.
    pub label: String,
    pub kind: RowKind,
    /// Held values, each put whole into a slot of every morsel.
    pub loads: Vec<(HeldId, Slot)>,
    pub operations: Vec<Operation>,
    pub slots: usize,
    /// How many row sets a morsel has. The source's is the first.
    pub row_sets: usize,
    /// Every held value that it reads, in ascending order.
    pub reads: Vec<HeldId>,
    /// Held values that no later pass needs.
    pub releases: Vec<HeldId>,
    /// The slots to summarise, and the nodes whose values they hold. No other pass has those nodes.
    pub observed: BTreeMap<Slot, Vec<NodeId>>,
}

impl Pass {
    /// Whether a user would count it as a pass over rows.
    pub fn reads_rows(&self) -> bool {
        !matches!(self.source, Source::Once) && self.kind != RowKind::Groups
    }

    /// The node of each step that a module runs.
    pub fn computed(&self) -> impl Iterator<Item = &NodeId> {
        self.operations.iter().filter_map(|operation| operation.kind.stage()).flat_map(|stage| &stage.nodes)
    }
}

/// Where a pass's rows come from. They go into slot 0.
#[derive(Debug)]
pub enum Source {
    /// One row and no columns: the pass that computes scalars and whole columns.
    Once,
    Held(HeldId),
    Scan {
        /// A position in [`Planned::scans`].
        scan: usize,
        /// What is held once a deferred table is open.
        opened: Option<HeldId>,
        /// The columns that this pass reads; `None` for all.
        columns: Option<Vec<String>>,
    },
}

#[derive(Debug)]
pub struct Operation {
    pub kind: Kind,
    /// What it computes, for messages.
    pub label: String,
    /// The row set that it runs along, as a position in the morsel.
    pub row_set: usize,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    /// Slots that no later operation reads.
    pub frees: Vec<Slot>,
}

#[derive(Debug)]
pub enum Kind {
    Stage(Stage),
    Host(HostOp),
    /// From groups and a morsel's states for them, holds one state for each group. The stage merges.
    Reduce {
        held: HeldId,
        merge: Stage,
    },
    /// Lays a held column along the row set.
    Replay(HeldId),
    /// Keeps its input for a later pass. With a module, only as much as that module's memory takes.
    Hold {
        held: HeldId,
        for_module: Option<ModuleId>,
    },
    /// Writes its first input. The others are the effect's. What was written is held.
    Store {
        held: HeldId,
        store: Store,
    },
    /// Checks that what a node returned has one schema, with these columns. If it is on rows of its
    /// own, numbers them.
    Settle {
        columns: Vec<Field>,
        starts: Option<usize>,
    },
}

impl Kind {
    pub fn stage(&self) -> Option<&Stage> {
        match self {
            Self::Stage(stage) | Self::Reduce { merge: stage, .. } => Some(stage),
            _ => None,
        }
    }

    /// Whether its rows leave the run.
    pub fn is_sink(&self) -> bool {
        matches!(self, Self::Host(HostOp::Write(_)) | Self::Store { .. })
    }
}

#[derive(Clone, Debug)]
pub enum Store {
    /// To a temporary file, which is then this scan's table.
    Spool(usize),
    Save {
        node: NodeId,
        effect: Box<Effect>,
        /// Whether the table is one scalar, which a file can hold as it is.
        is_value: bool,
    },
}

/// The operations that a plan runs as lowering states them.
#[derive(Clone, Debug, PartialEq)]
pub enum HostOp {
    /// A table's column or a record's field, as it is. A second input fills in for an absent one.
    Field(String),
    /// To the one encoding of this type, if nothing is lost.
    Convert(Type),
    /// Bools as 0 and 1.
    Count,
    /// A scalar on every row.
    Repeat,
    /// A whole column as a scalar list.
    Listify(Type),
    /// For each row, its inputs as a list. With keys, as a map.
    Pack { element: Type, keys: Option<Vec<String>> },
    /// The items of whole lists, as many as this module may have.
    Flatten(Option<ModuleId>),
    /// From the seed on each row, the draws of the node with this name.
    Draws(String),
    /// Sends a node's requests, and gives the responses.
    Http(NodeId, Option<Retry>),
    /// From whole lists and a value for each, that value for each item.
    Spread,
    /// From whole lists and a value for each item, lists of those values.
    Regroup(Type),
    /// Key columns as one dictionary, whose values are the morsel's distinct keys.
    Group,
    /// That dictionary with each key's number in the whole pass as its values.
    Number,
    /// From that dictionary before it is numbered, the keys that no earlier morsel had.
    NewKeys,
    /// From whole keys, their states and an empty state, a table whose last row is for every other key.
    /// Key columns are named for these positions in the node's `by`.
    Pin(Vec<usize>),
    /// From such a table and each column of `by`, a view for each row of its key's state.
    Recall,
    /// From groups, a mask or both, each row's group in the morsel, or null to leave the row out.
    Members,
    /// From a value for each group, and groups, that value for each row.
    Land,
    /// A view of each state. With groups as well, a view for each row of its group's state.
    View,
    /// Each row's window over the first input. The settings say what the others are.
    Frame { element: Type, settings: Vec<Setting>, sorts: bool, is_order_typed: bool },
    /// Judges its first input by the check at this position in the plan's. A second gives the samples.
    Check(usize),
    /// Its inputs side by side as a table. A table among them gives all its columns.
    Assemble(Vec<Part>),
    /// Hands a table to the target at this position.
    Write(usize),
    /// Opens this scan's table. The inputs are its effect's values, then any returned description.
    Open(usize),
    /// Reads a file as one value of this type.
    Fetch(NodeId, Box<Effect>, Option<Type>),
    /// Refuses a save that could not be made, before any rows are computed for it.
    Vet(NodeId, Box<Effect>),
    /// From whole key columns and as many others, for each row of those the row that has its key.
    Match,
    /// From a whole column or table and those matches, the matching rows.
    Pick { without: Vec<String> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub name: String,
    pub ty: Option<Type>,
}

/// One module's nodes that can run together in one call. `wit/module.wit` documents the program.
#[derive(Debug)]
pub struct Stage {
    pub module: ModuleId,
    pub program: Program,
    /// The node that each step belongs to.
    pub nodes: Vec<NodeId>,
    /// The operation's inputs, grouped into the program's constants and then its inputs.
    pub streams: Vec<Stream>,
    /// The types of the emitted columns, which are the operation's first outputs. The states of
    /// updating steps follow them.
    pub emits: Vec<Type>,
    pub length: Length,
}

#[derive(Debug)]
pub struct Stream {
    pub slots: Vec<Slot>,
    pub types: Vec<Type>,
}

/// How many rows a stage must emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// As many as it was pushed.
    OfBatch,
    /// As many as this whole column or table has.
    Of(Slot),
    Any,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub slots: u32,
    pub steps: Vec<Step>,
    pub arguments: Vec<u32>,
    pub constants: Vec<Port>,
    pub inputs: Vec<Port>,
    pub output: Option<Port>,
    pub ambient: Ambient,
}

#[derive(Clone, Debug)]
pub enum Port {
    Columns(Vec<u32>),
    Table(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub action: Action,
    pub function: u32,
    pub parameter: u32,
    pub arguments: u32,
    pub result: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Call,
    Update,
    UpdateGroups,
    Merge,
}

impl Action {
    pub fn updates(self) -> bool {
        matches!(self, Self::Update | Self::UpdateGroups)
    }
}
