//! Finds the functions, subgraphs and slots that `use` and `mount` name.

use hashbrown::HashMap;

use super::{Body, Draft, invalid, unknown};
use crate::{Assembly, Error, ModuleId, ModuleSpec, Part, Result};

/// What a declaration may name. A module reaches only its own code, so it cannot borrow another slot's grants.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    Project(&'a Assembly),
    Module(ModuleId),
}

/// Something whose nodes a scope takes in.
pub(super) enum Member<'a> {
    /// Those of a module's functions that are in this subgraph, or in none.
    Functions(ModuleId, Option<String>),
    Project(&'a str, &'a Assembly),
}

impl<'a> Member<'a> {
    pub fn of(slot: &'a str, part: &'a Part) -> Self {
        match part {
            Part::Module(id) => Self::Functions(*id, None),
            Part::Project(project) => Self::Project(slot, project),
        }
    }
}

/// Every module's functions, as they are written.
pub(super) struct Library<'a> {
    pub drafts: Vec<Vec<Draft<'a>>>,
    positions: Vec<HashMap<&'a str, usize>>,
}

impl<'a> Library<'a> {
    pub fn read(modules: &'a [ModuleSpec], problems: &mut Vec<Error>) -> Self {
        let mut library = Self { drafts: Vec::new(), positions: Vec::new() };
        for (id, module) in modules.iter().enumerate() {
            let mut functions: Vec<_> = module.descriptor.functions.iter().collect();
            functions.sort_by_cached_key(|function| function.source_order());
            let written = functions.into_iter().map(|function| Draft::written(id, module, function));
            let drafts: Vec<_> =
                written.filter_map(|draft| draft.map_err(|error| problems.push(error)).ok()).collect();
            let positions = drafts.iter().enumerate().filter_map(|(position, draft)| match draft.body {
                Body::Function(function) => Some((function.name.as_str(), position)),
                _ => None,
            });
            library.positions.push(positions.collect());
            library.drafts.push(drafts);
        }
        library
    }

    /// The function, without the attributes that say where its own node goes.
    pub fn function(&self, reach: Reach<'a>, name: &str) -> Result<Draft<'a>> {
        let has = |id: ModuleId, name: &str| self.positions[id].contains_key(name);
        let (id, name) = self.find(reach, name, "function", has, |draft| Some(&draft.name))?;
        let mut draft = self.drafts[id][self.positions[id][name]].clone();
        draft.take_optional_columns();
        let own = &mut *draft.attributes;
        (own.each, own.subgraph, own.template, own.replace) = (None, None, false, false);
        (own.when, own.unless, own.extract, own.before, own.after) = Default::default();
        Ok(draft)
    }

    pub fn member(&self, reach: Reach<'a>, name: &str) -> Result<Member<'a>> {
        if let Reach::Project(project) = reach
            && let Some((slot, part)) = project.slots.get_key_value(name)
        {
            return Ok(Member::of(slot, part));
        }
        let has = |id: ModuleId, name: &str| {
            self.drafts[id].iter().any(|draft| draft.attributes.subgraph.as_deref() == Some(name))
        };
        let what = if let Reach::Project(_) = reach { "slot or subgraph" } else { "subgraph" };
        let (id, name) = self.find(reach, name, what, has, |draft| draft.attributes.subgraph.as_ref())?;
        Ok(Member::Functions(id, Some(name.to_owned())))
    }

    /// The one module that has `name`, which may be written `slot.name`.
    fn find<'n>(
        &self,
        reach: Reach<'a>,
        name: &'n str,
        what: &str,
        has: impl Fn(ModuleId, &str) -> bool,
        candidate: impl for<'d> Fn(&'d Draft<'a>) -> Option<&'d String> + Copy,
    ) -> Result<(ModuleId, &'n str)> {
        let modules: Vec<_> = match reach {
            Reach::Module(id) => vec![("", id)],
            Reach::Project(project) => {
                let slots = project.slots.iter();
                slots.filter_map(|(slot, part)| Some((slot.as_str(), part.module()?))).collect()
            }
        };
        let (slot, short) = name.rsplit_once('.').map_or((None, name), |(slot, short)| (Some(slot), short));
        let is_meant =
            |(own, id): &&(&str, ModuleId)| slot.is_none_or(|slot| slot == *own) && has(*id, short);
        match modules.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [&(_, id)] => Ok((id, short)),
            [] => {
                let slots = modules.iter().map(|(slot, _)| *slot).filter(|_| what.starts_with("slot"));
                let inside = modules.iter().flat_map(|&(_, id)| &self.drafts[id]).filter_map(candidate);
                Err(unknown(
                    format!("no {what} is named `{name}`"),
                    short,
                    slots.chain(inside.map(String::as_str)),
                ))
            }
            [(first, _), (second, _), ..] => {
                Err(invalid(format!("both `{first}` and `{second}` have a `{name}`"))
                    .hint(format!("name one, as in \"{first}.{name}\"")))
            }
        }
    }
}

impl Part {
    fn module(&self) -> Option<ModuleId> {
        if let Self::Module(id) = self { Some(*id) } else { None }
    }
}
