//! Changes to a core module that make it faster than any setting of the compiler can.

mod copies;
mod dispatch;
mod stand_ins;

use std::ops::Range;

use wasm_encoder::{CodeSection, Module, RawSection};
use wasmparser::{
    ElementItems, ElementKind, Export, FunctionBody, KnownCustom, Name, Naming, Operator, Parser, Payload,
    Result, TypeRef,
};

/// Browsers refuse a switch of many more cases.
const MOST_SLOTS: usize = 50_000;

/// Sections that nothing reads later.
const DROPPED: [&str; 3] = ["name", "producers", "target_features"];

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
    names: Vec<Naming<'a>>,
    sections: Vec<(u8, Range<usize>)>,
}

impl<'a> Survey<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let mut survey = Self::default();
        Parser::new(0).parse_all(module).try_for_each(|payload| survey.note(payload?)).map(|()| survey)
    }

    fn note(&mut self, payload: Payload<'a>) -> Result<()> {
        let is_dropped =
            matches!(&payload, Payload::CustomSection(section) if DROPPED.contains(&section.name()));
        self.sections.extend(payload.as_section().filter(|_| !is_dropped));
        match payload {
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    for names in names {
                        if let Name::Function(names) = names? {
                            self.names = names.into_iter().collect::<Result<_>>()?;
                        }
                    }
                }
            }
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
        Some((index, self.position(index)?))
    }

    fn position(&self, function: u32) -> Option<usize> {
        (function as usize).checked_sub(self.types.len() - self.bodies.len())
    }
}

/// It does what it did. One that was not built with the SDK only loses its names.
pub(crate) fn rewritten(module: &[u8]) -> Result<Vec<u8>> {
    let survey = Survey::of(module)?;
    let (switch, copier) = (survey.switch(), survey.export(copies::COPIER));
    let mut code = CodeSection::new();
    for position in survey.with_stand_ins() {
        let body = &survey.bodies[position];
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
