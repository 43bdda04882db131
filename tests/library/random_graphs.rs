//! Random graphs over random data, against an evaluation that knows nothing of stages or batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow_schema::DataType;
use proptest::prelude::*;
use proptest::sample::Index;
use wadi::{Builder, Request, Value};
use wadi_tests::{cutting, load, nonzero, seeded, wire};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Float,
    Integer,
    Flag,
    Text,
    List,
}
use Kind::{Flag, Float, Integer, List, Text};

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Null,
    F(f64),
    I(i64),
    B(bool),
    T(String),
    L(Vec<i64>),
}
use Cell::{B, F, I, L, Null, T};

#[derive(Clone, Debug)]
struct Node {
    name: String,
    kind: Kind,
    is_scalar: bool,
    cells: Vec<Cell>,
}

/// Each function of the kit: how many of its first parameters see one row, what it takes, what it gives.
const FUNCTIONS: [(&str, usize, &[Kind], Kind); 22] = [
    ("add", 2, &[Float, Float], Float),
    ("divide", 2, &[Float, Float], Float),
    ("add_integers", 2, &[Integer, Integer], Integer),
    ("low_bits", 1, &[Integer], Integer),
    ("is_less", 2, &[Float, Float], Flag),
    ("choose", 3, &[Flag, Float, Float], Float),
    ("or_else", 2, &[Float, Float], Float),
    ("if_positive", 1, &[Float], Float),
    ("label", 1, &[Integer], Text),
    ("longer", 2, &[Text, Text], Text),
    ("length", 1, &[Text], Integer),
    ("count_to", 1, &[Integer], List),
    ("list_sum", 1, &[List], Integer),
    ("sum_of_3", 0, &[Float], Float),
    ("lag_40", 0, &[Text], Text),
    ("reversed", 0, &[Float], Float),
    ("total", 0, &[Integer], Integer),
    ("count", 0, &[Float], Integer),
    ("least", 0, &[Text], Text),
    ("last_letters", 0, &[Text, Flag], Text),
    ("below_max", 1, &[Float, Float], Float),
    ("over_rows", 1, &[Float, Text], Float),
];

fn floats(cells: &[Cell]) -> impl Iterator<Item = f64> {
    cells.iter().filter_map(|cell| if let F(value) = cell { Some(*value) } else { None })
}

fn evaluate(function: &str, plain: &[&Cell], whole: &[Vec<Cell>], row: usize) -> Cell {
    match (function, plain) {
        ("add", [F(a), F(b)]) => F(a + b),
        ("divide", [F(a), F(b)]) => F(a / b),
        ("add_integers", [I(a), I(b)]) => I(a + b),
        ("low_bits", [I(a)]) => I(a % 1000),
        ("is_less", [F(a), F(b)]) => B(a < b),
        ("choose", [B(flag), F(a), F(b)]) => F(if *flag { *a } else { *b }),
        ("or_else", [F(a), F(_)] | [Null, F(a)]) => F(*a),
        ("if_positive", [F(a)]) if *a > 0.0 => F(*a),
        ("label", [I(a)]) => T(format!("é{a}")),
        ("longer", [T(a), T(b)]) => T(if b.len() > a.len() { b } else { a }.clone()),
        ("length", [T(a)]) => I(a.len() as i64),
        ("count_to", [I(a)]) => L((0..a.rem_euclid(4)).collect()),
        ("list_sum", [L(a)]) => I(a.iter().sum()),
        ("sum_of_3", _) => {
            floats(&whole[0][row.saturating_sub(2)..=row]).reduce(|a, b| a + b).map_or(Null, F)
        }
        ("lag_40", _) if row >= 40 => whole[0][row - 40].clone(),
        ("reversed", _) => whole[0][whole[0].len() - 1 - row].clone(),
        ("total", _) => I(whole[0].iter().map(|cell| if let I(value) = cell { *value } else { 0 }).sum()),
        ("count", _) => I(floats(&whole[0]).count() as i64),
        ("least", _) => whole[0]
            .iter()
            .filter_map(|cell| if let T(text) = cell { Some(text.clone()) } else { None })
            .min()
            .map_or(Null, T),
        ("last_letters", _) => {
            let letter =
                |pair: (&Cell, &Cell)| if let (T(text), B(true)) = pair { text.chars().last() } else { None };
            T(whole[0].iter().zip(&whole[1]).filter_map(letter).collect())
        }
        ("below_max", [F(a)]) => floats(&whole[0])
            .reduce(|max, b| if b > max || b.is_nan() { b } else { max })
            .map_or(Null, |max| F(max - a)),
        ("over_rows", [F(a)]) => F(a / whole[0].len() as f64),
        _ => Null,
    }
}

/// A function, its arguments, its module, and whether it is an output or is overridden by its own values.
type Choice = (Index, [Index; 3], usize, bool, bool);

/// Adds a node and gives its definition, unless the graph has nothing that the function takes.
fn grow(nodes: &mut Vec<Node>, rows: usize, (function, picks, ..): &Choice) -> Option<String> {
    let &(function, plain, takes, kind) = function.get(&FUNCTIONS);
    let argument = |(position, wanted): (usize, &Kind)| {
        let fits = |node: &&Node| {
            (node.kind == *wanted || (node.kind, *wanted) == (Integer, Float))
                && (position < plain || !node.is_scalar)
        };
        let candidates: Vec<_> = nodes.iter().filter(fits).collect();
        let mut node = Node::clone(candidates.get(picks[position].index(candidates.len().max(1)))?);
        node.cells.iter_mut().for_each(|cell| {
            if let (I(value), Float) = (&cell, wanted) {
                *cell = F(*value as f64)
            }
        });
        Some(node)
    };
    let arguments = takes.iter().enumerate().map(argument).collect::<Option<Vec<_>>>()?;
    let is_scalar = !matches!(function, "sum_of_3" | "lag_40" | "reversed")
        && arguments[..plain].iter().all(|node| node.is_scalar);
    let whole: Vec<_> = arguments[plain..].iter().map(|node| node.cells.clone()).collect();
    let cell = |row| {
        let plain: Vec<_> =
            arguments[..plain].iter().map(|node| &node.cells[if node.is_scalar { 0 } else { row }]).collect();
        evaluate(function, &plain, &whole, row)
    };
    let name = format!("n{}", nodes.len());
    nodes.push(Node {
        name: name.clone(),
        kind,
        is_scalar,
        cells: (0..if is_scalar { 1 } else { rows }).map(cell).collect(),
    });
    Some(format!(
        "{name} = {function}({});",
        arguments.iter().map(|node| node.name.as_str()).collect::<Vec<_>>().join(", ")
    ))
}

/// The node's values in a random encoding, as slices of a longer array.
fn supply(node: &Node, (encoding, skipped, chunk): &(Index, usize, usize)) -> Value {
    let cells = || std::iter::repeat_n(&Null, *skipped).chain(&node.cells).chain([&Null]);
    let dictionary = DataType::Dictionary(Box::new(DataType::Int16), Box::new(DataType::Utf8));
    let (array, encodings): (ArrayRef, &[DataType]) = match node.kind {
        Float => (
            Arc::new(
                cells().map(|cell| if let F(v) = cell { Some(*v) } else { None }).collect::<Float64Array>(),
            ),
            &[],
        ),
        Flag => (
            Arc::new(
                cells().map(|cell| if let B(v) = cell { Some(*v) } else { None }).collect::<BooleanArray>(),
            ),
            &[],
        ),
        Integer => (
            Arc::new(
                cells().map(|cell| if let I(v) = cell { Some(*v) } else { None }).collect::<Int64Array>(),
            ),
            &[DataType::Int32],
        ),
        Text | List => (
            Arc::new(
                cells().map(|cell| if let T(v) = cell { Some(v) } else { None }).collect::<StringArray>(),
            ),
            &[DataType::LargeUtf8, DataType::Utf8View, dictionary],
        ),
    };
    let recoded =
        encodings.get(encoding.index(encodings.len() + 1)).map(|to| arrow_cast::cast(&array, to).unwrap());
    let array = recoded.filter(|recoded| recoded.logical_null_count() == array.null_count()).unwrap_or(array);
    let (array, rows) = (array.slice(*skipped, node.cells.len()), node.cells.len());
    if node.is_scalar {
        return Value::Scalar(array);
    }
    Value::Column(
        (0..rows.max(1))
            .step_by(*chunk)
            .map(|start| array.slice(start, (rows - start).min(*chunk)))
            .collect(),
    )
}

fn cells(value: &Value, kind: Kind) -> Vec<Cell> {
    fn all<V: wadi::engine::FromValue>(value: &Value, cell: fn(V) -> Cell) -> Vec<Cell> {
        value.to_vec::<Option<V>>().unwrap().into_iter().map(|value| value.map_or(Null, cell)).collect()
    }
    match kind {
        Float => all(value, F),
        Integer => all(value, I),
        Flag => all(value, B),
        Text => all(value, T),
        List => {
            let list = |list: Option<ArrayRef>| {
                list.map_or(Null, |list| L(list.as_primitive::<Int64Type>().values().to_vec()))
            };
            value.to_array().unwrap().as_list::<i32>().iter().map(list).collect()
        }
    }
}

fn inputs(rows: usize) -> Vec<BoxedStrategy<Node>> {
    let input = |name: &'static str, kind, is_scalar| {
        let cell = match kind {
            Float => {
                prop_oneof![20 => -9.0..9.0, 1 => Just(0.0), 1 => Just(f64::INFINITY), 1 => Just(f64::NAN)]
                    .prop_map(F)
                    .boxed()
            }
            Integer => (-50..50i64).prop_map(I).boxed(),
            Flag => any::<bool>().prop_map(B).boxed(),
            Text | List => "[a-cé]{0,15}".prop_map(T).boxed(),
        };
        let with_nulls = move |nulls: f64| {
            prop::option::weighted(1.0 - nulls, cell.clone()).prop_map(|cell| cell.unwrap_or(Null))
        };
        let cells = prop_oneof![Just(1e-9), Just(0.2), Just(0.95)].prop_flat_map(move |nulls| {
            prop::collection::vec(with_nulls(nulls), if is_scalar { 1 } else { rows })
        });
        cells.prop_map(move |cells| Node { name: name.to_owned(), kind, is_scalar, cells }).boxed()
    };
    let columns = [("x", Float), ("y", Float), ("count", Integer), ("flag", Flag), ("text", Text)];
    columns
        .into_iter()
        .map(|(name, kind)| input(name, kind, false))
        .chain([input("rate", Float, true), input("word", Text, true)])
        .collect()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_run_equals_a_naive_evaluation(
        mut nodes in prop_oneof![0..3usize, 0..130usize, 130..300usize].prop_flat_map(inputs),
        choices in prop::collection::vec((any::<Index>(), any::<[Index; 3]>(), 0..3usize, any::<bool>(), prop::bool::weighted(0.1)), 1..20),
        layouts in prop::collection::vec((any::<Index>(), 0..11usize, 1..150usize), 7),
        (batch_rows, morsel_batches, threads) in (prop_oneof![1..20usize, 60..200usize], 1..5usize, 1..5usize),
    ) {
        let (rows, input_count) = (nodes[0].cells.len(), nodes.len());
        let (mut definitions, mut outputs, mut overridden) = (vec![String::new(); 3], Vec::new(), Vec::new());
        for choice @ &(_, _, module, is_output, is_overridden) in &choices {
            let Some(definition) = grow(&mut nodes, rows, choice) else { continue };
            definitions[module] += &definition;
            outputs.extend(is_output.then_some(nodes.len() - 1));
            overridden.extend((is_overridden && nodes[nodes.len() - 1].kind != List).then_some(nodes.len() - 1));
        }
        outputs.push(nodes.len() - 1);
        // An integer past this could overflow, or be inexact as a float; other tests cover those.
        prop_assume!(nodes.iter().flat_map(|node| &node.cells).all(|cell| !matches!(cell, I(value) if value.abs() > 1 << 40)));

        let modules = definitions.iter().enumerate();
        let driver = modules.fold(Builder::new(), |builder, (slot, text)| builder.module(format!("m{slot}"), wire(load("kit"), text))).build().unwrap();
        let mut request = Request::new(outputs.iter().map(|&id| &nodes[id].name)).cutting(cutting(batch_rows, morsel_batches)).threads(nonzero(threads));
        for (id, (node, layout)) in nodes[..input_count].iter().zip(&layouts).enumerate() {
            if driver.graph().find(&node.name).is_ok() || outputs.contains(&id) {
                request = request.input(&node.name, supply(node, layout));
            }
        }
        request = overridden.iter().fold(request, |request, &id| request.override_node(&nodes[id].name, supply(&nodes[id], &layouts[id % 7])));

        let results = driver.execute(&request).map_err(|error| TestCaseError::fail(format!("{error}\n{definitions:?}")))?;
        for node in outputs.iter().map(|&id| &nodes[id]) {
            let value = &results[node.name.as_str()];
            prop_assert_eq!(matches!(value, Value::Scalar(_)), node.is_scalar);
            // As text, so that NaN equals NaN and 0 does not equal -0.
            prop_assert_eq!(format!("{:?}", cells(value, node.kind)), format!("{:?}", node.cells), "{} of {:?}", node.name, definitions);
        }
    }
}
