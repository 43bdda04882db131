//! Sends a module's copies of unknown length to the SDK, which makes short ones without leaving the sandbox.
//!
//! Rust's standard library is compiled ahead, so no setting could do this for its strings.

use wasm_encoder::InstructionSink;
use wasmparser::{FunctionBody, Operator, Result};

/// The SDK's function that does what `memory.copy` does.
pub(super) const COPIER: &str = "wadi_copy";

/// The body, with calls of `copier`. wasmtime itself expands a copy whose length is a small constant.
pub(super) fn calling(copier: u32, body: &FunctionBody<'_>) -> Result<Vec<u8>> {
    let (mut operators, base) = (body.get_operators_reader()?, body.range().start);
    let (mut code, mut kept, mut follows_constant) = (Vec::new(), 0, false);
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        if matches!(operator, Operator::MemoryCopy { dst_mem: 0, src_mem: 0 }) && !follows_constant {
            code.extend(&body.as_bytes()[kept..start - base]);
            InstructionSink::new(&mut code).call(copier);
            kept = operators.original_position() - base;
        }
        follows_constant = matches!(operator, Operator::I32Const { .. });
    }
    code.extend(&body.as_bytes()[kept..]);
    Ok(code)
}

#[test]
fn only_copies_of_unknown_length_outside_the_copier_become_calls() {
    let module = |copy: &str| {
        wat::parse_str(format!(
            r#"(module (memory 1)
            (func (param i32)
                (memory.copy (i32.const 0) (i32.const 9) (i32.const 8))
                ({copy} (i32.const 0) (i32.const 9) (local.get 0)))
            (func (export "wadi_copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2))))"#
        ))
        .unwrap()
    };
    assert_eq!(super::rewritten(&module("memory.copy")).unwrap(), module("call 1"));
}
