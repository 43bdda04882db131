//! Changes to a core module that keep it from leaving the sandbox where the compiler's code would.

mod copies;
mod dispatch;

use std::ops::Range;

use wasm_encoder::{CodeSection, Module, RawSection};
use wasmparser::{
    ElementItems, ElementKind, Export, FunctionBody, Operator, Parser, Payload, Result, TypeRef,
};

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
    exports: Vec<Export<'a>>,
    sections: Vec<(u8, Range<usize>)>,
}

impl<'a> Survey<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let mut survey = Self::default();
        Parser::new(0).parse_all(module).try_for_each(|payload| survey.note(payload?)).map(|()| survey)
    }

    fn note(&mut self, payload: Payload<'a>) -> Result<()> {
        self.sections.extend(payload.as_section());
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
            Payload::ExportSection(exports) => self.exports = exports.into_iter().collect::<Result<_>>()?,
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

    /// An exported function's index, and its position among the bodies.
    fn export(&self, name: &str) -> Option<(u32, usize)> {
        let index = self.exports.iter().find(|export| export.name == name)?.index;
        Some((index, (index as usize).checked_sub(self.types.len() - self.bodies.len())?))
    }
}

/// It does what it did. One that was not built with the SDK is left as it is.
pub(crate) fn rewritten(module: &[u8]) -> Result<Vec<u8>> {
    let survey = Survey::of(module)?;
    let (switch, copier) = (survey.switch(), survey.export(copies::COPIER));
    let mut code = CodeSection::new();
    for (position, body) in survey.bodies.iter().enumerate() {
        match (&switch, copier) {
            (Some((own, switch)), _) if *own == position => code.function(switch),
            (_, Some((copier, own))) if own != position => code.raw(&copies::calling(copier, body)?),
            _ => code.raw(body.as_bytes()),
        };
    }
    let mut rewritten = Module::new();
    for (id, range) in survey.sections {
        if id == wasm_encoder::Section::id(&code) {
            rewritten.section(&code)
        } else {
            rewritten.section(&RawSection { id, data: &module[range] })
        };
    }
    Ok(rewritten.finish())
}
