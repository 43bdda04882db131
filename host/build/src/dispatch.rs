//! Makes a module's calls of its nodes direct.
//!
//! The SDK knows its nodes only by pointer. The first call through each pointer leaves the sandbox to fill in a table,
//! and an instance that serves one row makes no second. That takes longer than the node does.

use wasm_encoder::{BlockType, CodeSection, Function, Module, RawSection};
use wasmparser::{ElementItems, ElementKind, FunctionBody, Operator, Parser, Payload, Result, TypeRef};

/// The SDK's function that calls its last parameter with the others.
const DISPATCHER: &str = "wadi_dispatch";
/// Browsers refuse a switch of many more cases.
const MOST_SLOTS: usize = 50_000;

#[derive(Default)]
struct Survey<'a> {
    /// For each type, how many parameters it has.
    arities: Vec<u32>,
    /// For each function, imported ones first.
    types: Vec<u32>,
    bodies: Vec<FunctionBody<'a>>,
    /// The function in each slot of the table, which Rust never changes.
    slots: Vec<Option<u32>>,
    dispatcher: Option<u32>,
}

impl<'a> Survey<'a> {
    fn note(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    self.arities.push(ty?.params().len() as u32);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.types.extend(if let TypeRef::Func(ty) = import?.ty { Some(ty) } else { None });
                }
            }
            Payload::FunctionSection(types) => {
                self.types.extend(types.into_iter().collect::<Result<Vec<_>>>()?)
            }
            Payload::ExportSection(exports) => {
                self.dispatcher =
                    exports.into_iter().flatten().find(|own| own.name == DISPATCHER).map(|own| own.index);
            }
            // The linker writes one segment.
            Payload::ElementSection(segments) => {
                if let Some(segment) = segments.into_iter().next().transpose()?
                    && let ElementKind::Active { offset_expr, .. } = segment.kind
                    && let ElementItems::Functions(functions) = segment.items
                    && let Operator::I32Const { value: first } = offset_expr.get_operators_reader().read()?
                {
                    let before = std::iter::repeat_n(Ok(None), first as usize);
                    let functions = functions.into_iter().map(|function| function.map(Some));
                    self.slots = before.chain(functions).take(MOST_SLOTS).collect::<Result<_>>()?;
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            _ => {}
        }
        Ok(())
    }

    /// The dispatcher's position among the bodies, and a body that has a case for each function that it could call.
    fn switch(&self) -> Option<(usize, Function)> {
        let dispatcher = self.dispatcher? as usize;
        let position = dispatcher.checked_sub(self.types.len() - self.bodies.len())?;
        let mut operators = self.bodies[position].get_operators_reader().ok()?.into_iter().flatten();
        let (ty, table) = operators.find_map(|operator| match operator {
            Operator::CallIndirect { type_index, table_index } => Some((type_index, table_index)),
            _ => None,
        })?;
        let pointer = self.arities[ty as usize];
        (self.arities[self.types[dispatcher] as usize] == pointer + 1).then_some(())?;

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

/// The same core module, with a switch for its dispatcher if it has one.
pub(crate) fn with_direct_calls(module: &[u8]) -> Result<Vec<u8>> {
    let (mut survey, mut sections) = (Survey::default(), Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        sections.extend(payload.as_section());
        survey.note(payload)?;
    }
    let Some((position, switch)) = survey.switch() else { return Ok(module.to_vec()) };
    let mut code = CodeSection::new();
    for (own, body) in survey.bodies.iter().enumerate() {
        if own == position {
            code.function(&switch)
        } else {
            code.raw(body.as_bytes())
        };
    }
    let mut rewritten = Module::new();
    for (id, range) in sections {
        if id == wasm_encoder::Section::id(&code) {
            rewritten.section(&code)
        } else {
            rewritten.section(&RawSection { id, data: &module[range] })
        };
    }
    Ok(rewritten.finish())
}

#[test]
fn the_dispatcher_gets_a_case_for_each_function_of_its_type() {
    let source = r#"(module
        (type $node (func (param i32)))
        (import "host" "log" (func $log (type $node)))
        (table 4 funcref) (elem (i32.const 1) $first $other $second)
        (func $first (type $node)) (func $other) (func $second (type $node))
        (func (export "wadi_dispatch") (param i32 i32) (call_indirect (type $node) (local.get 0) (local.get 1))))"#;
    let rewritten = with_direct_calls(&wat::parse_str(source).unwrap()).unwrap();
    let mut survey = Survey::default();
    Parser::new(0).parse_all(&rewritten).for_each(|payload| survey.note(payload.unwrap()).unwrap());
    let operators = survey.bodies[3].get_operators_reader().unwrap().into_iter().flatten();
    let jumps = operators.flat_map(|operator| match operator {
        Operator::BrTable { targets } => targets.targets().flatten().collect(),
        Operator::Call { function_index } => vec![function_index],
        _ => Vec::new(),
    });
    // The case of each slot, and then the function of each case.
    assert_eq!(Vec::from_iter(jumps), [2, 0, 2, 1, 1, 3]);

    let other = wat::parse_str(source.replace(DISPATCHER, "other")).unwrap();
    assert_eq!(with_direct_calls(&other).unwrap(), other);
}
