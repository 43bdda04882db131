//! Makes a module's calls of its nodes direct.
//!
//! The SDK knows its nodes only by pointer. The first call through each pointer leaves the sandbox to fill in a table,
//! and an instance that serves one row makes no second. That takes longer than the node does.

use wasm_encoder::{BlockType, Function};
use wasmparser::Operator;

use super::Survey;

/// The SDK's function that calls its last parameter with the others.
const DISPATCHER: &str = "wadi_dispatch";

impl Survey<'_> {
    /// The dispatcher's position among the bodies, and a body that has a case for each function that it could call.
    pub(super) fn switch(&self) -> Option<(usize, Function)> {
        let (dispatcher, position) = self.export(DISPATCHER)?;
        let mut operators = self.bodies[position].get_operators_reader().ok()?.into_iter().flatten();
        let (ty, table) = operators.find_map(|operator| match operator {
            Operator::CallIndirect { type_index, table_index } => Some((type_index, table_index)),
            _ => None,
        })?;
        let pointer = self.arities[ty as usize];
        (self.arities[self.types[dispatcher as usize] as usize] == pointer + 1).then_some(())?;

        let fitting =
            self.slots.iter().map(|slot| slot.filter(|&function| self.types[function as usize] == ty));
        let callees = Vec::from_iter(fitting.clone().flatten());
        let (otherwise, mut cases) = (callees.len() as u32, 0..);
        let targets =
            Vec::from_iter(fitting.map(|slot| slot.and_then(|_| cases.next()).unwrap_or(otherwise)));
        let mut body = Function::new([]);
        let mut code = body.instructions();
        (0..=otherwise).for_each(|_| _ = code.block(BlockType::Empty));
        code.local_get(pointer).br_table(targets, otherwise).end();
        for callee in callees {
            (0..pointer).for_each(|parameter| _ = code.local_get(parameter));
            code.call(callee).return_().end();
        }
        (0..=pointer).for_each(|parameter| _ = code.local_get(parameter));
        code.call_indirect(table, ty).end();
        Some((position, body))
    }
}

#[test]
fn the_dispatcher_gets_a_case_for_each_function_of_its_type() {
    let source = r#"(module
        (type $node (func (param i32)))
        (import "host" "log" (func $log (type $node)))
        (table 4 funcref) (elem (i32.const 1) $first $other $second)
        (func $first (type $node)) (func $other) (func $second (type $node))
        (func (export "wadi_dispatch") (param i32 i32) (call_indirect (type $node) (local.get 0) (local.get 1))))"#;
    let rewritten = super::rewritten(&wat::parse_str(source).unwrap()).unwrap();
    let survey = Survey::of(&rewritten).unwrap();
    let operators = survey.bodies[3].get_operators_reader().unwrap().into_iter().flatten();
    let jumps = operators.flat_map(|operator| match operator {
        Operator::BrTable { targets } => targets.targets().flatten().collect(),
        Operator::Call { function_index } => vec![function_index],
        _ => Vec::new(),
    });
    // The case of each slot, and then the function of each case.
    assert_eq!(Vec::from_iter(jumps), [2, 0, 2, 1, 1, 3]);

    let other = wat::parse_str(source.replace(DISPATCHER, "other")).unwrap();
    // Its names, which are dropped, come after its code.
    let end_of_code = Survey::of(&other).unwrap().bodies[3].range().end;
    assert_eq!(super::rewritten(&other).unwrap(), other[..end_of_code]);
}
