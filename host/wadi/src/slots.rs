//! Loads what is in each slot: a module, or another project and all that is in its slots.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use wadi_engine::Module;
use wadi_graph::{Assembly, Error, ErrorKind, Graph, Limits, ModuleSpec, Part, Result};

use wadi_hub::Reference;
use wadi_manifest::MANIFEST;
use wadi_store::redacted;

use crate::releases::Releases;
use crate::source::{Code, Loader};
use crate::{ModuleSource, Project};

/// Each project is one turn of a recursion, and may name the next one many times.
const MOST_PROJECTS: usize = 256;

pub(crate) struct Slots<'a> {
    pub limits: &'a IndexMap<String, Limits>,
    pub loader: Loader<'a>,
    /// Where a hub's relative folder starts.
    pub root: &'a Path,
    pub releases: &'a RefCell<Releases>,
    pub loaded: Loaded,
}

/// An inner project's slots are named `outer.inner`.
#[derive(Default)]
pub(crate) struct Loaded {
    pub specs: Vec<ModuleSpec>,
    pub modules: Vec<Arc<dyn Module>>,
    /// `None` for a module that the caller loaded.
    pub code: Vec<Option<Code>>,
    /// The folder of each inner project, by its slot.
    pub projects: IndexMap<String, PathBuf>,
}

impl Loaded {
    pub fn push(&mut self, slot: String, module: Arc<dyn Module>, code: Option<Code>) {
        self.specs.push(module.spec(slot));
        self.modules.push(module);
        self.code.push(code);
    }
}

impl Slots<'_> {
    pub fn load(
        &mut self,
        prefix: &str,
        sources: impl Iterator<Item = (String, ModuleSource)>,
    ) -> Result<IndexMap<String, Part>> {
        let part = |(own_name, source): (String, ModuleSource)| {
            let slot = format!("{prefix}{own_name}");
            if let ModuleSource::Path(path) = &source
                && path.ends_with(MANIFEST)
            {
                return Ok((own_name, Part::Project(Box::new(self.project(&slot, path)?))));
            }
            let limits = self.limits.get(&slot).copied().unwrap_or_default();
            let (module, code) = self.module(source, &slot, limits)?;
            self.loaded.push(slot, module, code);
            Ok((own_name, Part::Module(self.loaded.modules.len() - 1)))
        };
        sources.map(part).collect()
    }

    fn module(
        &self,
        source: ModuleSource,
        slot: &str,
        limits: Limits,
    ) -> Result<(Arc<dyn Module>, Option<Code>)> {
        let (from, code) = match source {
            ModuleSource::Loaded(module) => return Ok((module, None)),
            ModuleSource::Bytes(bytes) => (String::new(), self.loader.code(String::new(), bytes)),
            ModuleSource::Text { name, text } => (String::new(), self.loader.code(name, text.into())),
            ModuleSource::Path(path) => match path.to_str().filter(|source| Reference::is_one(source)) {
                Some(source) => {
                    let fetched = self.releases.borrow_mut().fetch(source, self.root, limits.size);
                    (
                        format!(" from {}", redacted(source)),
                        fetched.and_then(|(name, bytes)| self.loader.code(name, bytes)),
                    )
                }
                None => (format!(" from {}", path.display()), self.loader.read(&path, slot, limits)),
            },
        };
        let loaded = code.and_then(|code| Ok((code.load(slot, limits, self.loader.cache)?, Some(code))));
        loaded.map_err(|error| error.context(format!("cannot load the module `{slot}`{from}")))
    }

    /// The project with no node replaced: as it is, and as it was before each round of swaps.
    pub fn earlier_graphs(
        &self,
        project: &Assembly,
        swapped: &IndexMap<String, Vec<ModuleSource>>,
    ) -> Result<Vec<Graph>> {
        let graph = |round: usize| {
            let loaded = Loaded {
                specs: self.loaded.specs.clone(),
                modules: self.loaded.modules.clone(),
                ..Loaded::default()
            };
            let (mut loader, mut project) = (Slots { loaded, ..*self }, project.clone());
            let sources = swapped
                .iter()
                .filter_map(|(slot, sources)| Some((slot.clone(), sources.get(round)?.clone())));
            project.slots.extend(loader.load("", sources).map_err(|error| {
                error.context("cannot learn the tags of a module that was swapped out").cause(
                    "if wadi.toml has every tag that matters, set `keep_swapped_tags = false` under [flow]",
                )
            })?);
            Ok(Graph::resolve_unreplaced(loader.loaded.specs, &project))
        };
        (0..=swapped.values().map(Vec::len).max().unwrap_or(0)).map(graph).collect()
    }

    /// Takes its modules, wiring and config. Its grants and limits are not the outer project's word.
    fn project(&mut self, slot: &str, manifest: &Path) -> Result<Assembly> {
        let project = Project::open(manifest.with_file_name("."), None)
            .map_err(|error| error.context(format!("cannot load the project `{slot}`")))?;
        let is_outer = |(outer, root): (&String, &PathBuf)| {
            slot.starts_with(&format!("{outer}.")) && root == project.root()
        };
        if self.loaded.projects.iter().any(is_outer) {
            return Err(Error::new(
                ErrorKind::Config,
                format!("the project in {} includes itself", project.root().display()),
            ));
        }
        if self.loaded.projects.len() == MOST_PROJECTS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("it includes more than {MOST_PROJECTS} projects"),
            ));
        }
        self.loaded.projects.insert(slot.to_owned(), project.root().to_owned());
        self.releases.borrow_mut().enter(&project)?;
        let sources = project.modules().map(|(slot, source)| (slot.to_owned(), source.into()));
        let slots = self.load(&format!("{slot}."), sources.collect::<Vec<_>>().into_iter())?;
        self.releases.borrow_mut().leave();
        Ok(Assembly { slots, wiring: project.wiring().clone(), config: project.config().collect() })
    }
}
