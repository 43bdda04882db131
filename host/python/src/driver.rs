//! Runs requests, and answers questions about the graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use wadi::engine::Collect;
use wadi::picture::{Direction, Picture, Style, View};
use wadi::{Materializer, Outputs, Project, Recording, Selection};

use crate::arrow::{self, Batches};
use crate::errors::{from_json, raise};
use crate::request::Request;
use crate::waiting::interruptibly;

/// What a project says of every request and picture.
#[derive(Serialize, Deserialize)]
pub struct Defaults {
    outputs: Vec<String>,
    pub files: Vec<(Option<String>, String)>,
    pub read: BTreeMap<String, String>,
    styles: Vec<(String, String)>,
}

impl Defaults {
    pub fn of(project: &Project) -> Self {
        let manifest = project.manifest();
        let (read, styles) =
            (manifest.read.0.clone().into_iter().collect(), manifest.styles.clone().into_iter().collect());
        Self { outputs: project.outputs().to_vec(), files: project.files(), read, styles }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Question {
    tags: Vec<String>,
    upstream_of: Vec<String>,
    downstream_of: Vec<String>,
    between: Option<(String, String)>,
    outputs: Vec<String>,
    overrides: Vec<String>,
    orient: Orient,
    show_legend: bool,
    show_schema: bool,
    hide_inputs: bool,
    clusters: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Orient {
    #[default]
    Lr,
    Tb,
    Rl,
    Bt,
}

impl Question {
    fn selection(&self) -> Selection {
        let (upstream_of, downstream_of, between) =
            (self.upstream_of.clone(), self.downstream_of.clone(), self.between.clone());
        Selection {
            tags: self.tags.iter().map(|tag| tag.as_str().into()).collect(),
            upstream_of,
            downstream_of,
            between,
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Attached {
    Load { name: String, url: String, options: BTreeMap<String, String> },
    LoadValue { name: String, url: String, options: BTreeMap<String, String> },
    Save { name: String, url: String, options: BTreeMap<String, String>, nodes: Vec<String> },
    Use { name: String, function: String, bind: BTreeMap<String, Json> },
}

impl From<Attached> for Materializer {
    fn from(attached: Attached) -> Self {
        let (own, options) = match attached {
            Attached::Load { name, url, options } => (Self::load(name, &url), options),
            Attached::LoadValue { name, url, options } => (Self::load_value(name, &url), options),
            Attached::Save { name, url, options, nodes } => (Self::save(name, nodes, &url), options),
            Attached::Use { name, function, bind } => {
                return bind
                    .into_iter()
                    .fold(Self::using(name, &function), |own, (key, read)| own.bind(&key, read));
            }
        };
        options.iter().fold(own, |own, (key, value)| own.option(key, value))
    }
}

/// Each output's name, type, kind and rows.
pub type Values = Vec<(String, String, (&'static str, Batches))>;

#[pyclass(frozen, module = "wadi._native")]
pub struct Driver {
    pub driver: Arc<wadi::Driver>,
    pub defaults: Defaults,
    pub recording: Recording,
}

impl Driver {
    pub fn values(&self, outputs: Outputs) -> Values {
        outputs
            .values
            .into_iter()
            .map(|(name, value)| (name.clone(), self.type_of(&name), arrow::tagged(value)))
            .collect()
    }
}

#[pymethods]
impl Driver {
    fn default_outputs(&self) -> Vec<String> {
        self.defaults.outputs.clone()
    }

    /// Empty if it is not known.
    fn type_of(&self, name: &str) -> String {
        let graph = self.driver.graph();
        graph.position(name).map(|id| graph.nodes()[id].returns.ty().to_string()).unwrap_or_default()
    }

    fn execute(
        &self,
        py: Python<'_>,
        request: &Request,
        outputs: Vec<String>,
        materializers: &str,
    ) -> PyResult<Values> {
        let (asked, attached) = (
            request.asking(outputs),
            Vec::from_iter(from_json::<Vec<Attached>>(materializers)?.into_iter().map(Materializer::from)),
        );
        let run = || {
            if attached.is_empty() {
                self.driver.execute(&asked)
            } else {
                self.driver.materialize(&attached, &asked)
            }
        };
        request.raised.or(interruptibly(py, &request.monitor, run)?).map(|outputs| self.values(outputs))
    }

    /// The outputs side by side.
    fn table(&self, py: Python<'_>, request: &Request, outputs: Vec<String>) -> PyResult<Batches> {
        let sink = Arc::new(Collect::default());
        let asked = request.request.clone().to_sink(outputs, sink.clone());
        request
            .raised
            .or(interruptibly(py, &request.monitor, || self.driver.execute(&asked))?)
            .map(|_| Batches::of(sink.take()))
    }

    /// The plan as JSON. The outputs of each target must fit in one table.
    fn check(&self, py: Python<'_>, request: &Request, targets: Vec<Vec<String>>) -> PyResult<String> {
        let asked = targets.into_iter().fold(request.request.clone(), |asked, outputs| {
            asked.to_sink(outputs, Arc::new(Collect::default()))
        });
        py.detach(|| self.driver.check(&asked))
            .map(|checked| self.driver.graph().plan_as_json(checked.plan()).to_string())
            .map_err(raise)
    }

    fn fit(&self, py: Python<'_>, request: &Request, outputs: Vec<String>, url: &str) -> PyResult<()> {
        let asked = request.asking(outputs);
        request.raised.or(interruptibly(py, &request.monitor, || {
            self.driver.save_bundle(&self.driver.fit(&asked)?, url)
        })?)
    }

    fn validate(&self) -> PyResult<()> {
        self.driver.validate().map_err(raise)
    }

    fn nodes(&self, question: &str) -> PyResult<String> {
        let graph = self.driver.graph();
        let selected = graph.select(&from_json::<Question>(question)?.selection()).map_err(raise)?;
        Ok(selected
            .into_iter()
            .map(|id| graph.node_as_json(&graph.nodes()[id]))
            .collect::<Json>()
            .to_string())
    }

    fn picture(&self, py: Python<'_>, question: &str, format: &str) -> PyResult<String> {
        let asked: Question = from_json(question)?;
        let draw = || {
            let view = View {
                selection: asked.selection(),
                outputs: asked.outputs,
                overrides: asked.overrides,
                direction: match asked.orient {
                    Orient::Lr => Direction::Right,
                    Orient::Tb => Direction::Down,
                    Orient::Rl => Direction::Left,
                    Orient::Bt => Direction::Up,
                },
                hide_inputs: asked.hide_inputs,
                hide_legend: !asked.show_legend,
                schemas: asked.show_schema,
                clusters: asked.clusters,
                styles: self
                    .defaults
                    .styles
                    .iter()
                    .map(|(tag, colour)| Style::new(tag, colour))
                    .collect::<wadi::Result<_>>()?,
            };
            Picture::new(self.driver.graph(), &view)?.render(format.parse()?)
        };
        py.detach(draw).map_err(raise)
    }

    fn snapshot<'py>(&self, py: Python<'py>) -> PyResult<(String, BTreeMap<String, Bound<'py, PyBytes>>)> {
        let snapshot = self.driver.snapshot().map_err(raise)?;
        let blobs = snapshot.blobs.into_iter().map(|(digest, bytes)| (digest, PyBytes::new(py, &bytes)));
        Ok((json!([snapshot.description, self.defaults]).to_string(), blobs.collect()))
    }
}
