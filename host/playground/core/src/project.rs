//! A resolved wadi.toml, and what the page shows of it.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use wadi_engine::Module;
use wadi_grants::{ALWAYS_PROTECTED, Grant, Grants, Protected, Refusals};
use wadi_graph::{Assembly, Consumers, Graph, Part, Result};
use wadi_manifest::Manifest;
use wadi_picture::{Format, Picture, Style, View};

use crate::guest::PageModule;

pub struct Project {
    pub manifest: Manifest,
    pub modules: Vec<Arc<dyn Module>>,
    pub graph: Arc<Graph>,
    pub grants: Grants,
    pub refusals: Refusals,
}

/// A number would lose its type or its digits on its way through JavaScript.
fn as_toml(value: &Json) -> String {
    match value {
        Json::Array(all) => format!("[{}]", Vec::from_iter(all.iter().map(as_toml)).join(", ")),
        Json::Object(all) => {
            let pairs = all.iter().map(|(key, own)| format!("{} = {}", json!(key), as_toml(own)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
        plain => plain.to_string(),
    }
}

impl Project {
    pub fn resolve(manifest: Manifest, digests: Vec<String>, earlier: Option<&Self>) -> Result<Self> {
        let (mut modules, mut specs) = (Vec::<Arc<dyn Module>>::new(), Vec::new());
        for ((slot, source), digest) in manifest.modules.iter().zip(digests) {
            let known = earlier.iter().flat_map(|own| &own.modules).find(|module| module.digest() == digest);
            let limits = manifest.limits.get(slot).map(|given| given.or_defaults()).unwrap_or_default();
            let module =
                PageModule::load(slot, source, digest, limits, known.map(|own| own.descriptor().clone()))
                    .map_err(|error| error.context(format!("cannot load the module `{slot}`")))?;
            specs.push(module.spec(slot.clone()));
            modules.push(Arc::new(module));
        }
        let assembly = Assembly {
            slots: manifest.modules.keys().cloned().zip((0..).map(Part::Module)).collect(),
            wiring: manifest.wiring.clone(),
            config: manifest.config.iter().map(|(key, value)| (key.clone(), value.clone().into())).collect(),
        };
        let given =
            manifest.grants.iter().map(|(slot, given)| (slot.clone(), Grant::listed(given).collect()));
        let grants = Grants { given: given.collect(), ..Grants::default() };
        let tags = manifest.flow.tags.iter().flat_map(|tags| tags.iter()).map(String::as_str);
        let protected: Protected =
            [ALWAYS_PROTECTED].into_iter().chain(tags).map(|tag| (tag.into(), Vec::new())).collect();
        let mut graph = Graph::resolve(specs, &assembly);
        grants.validate().and_then(|()| grants.validate_names(&graph, &protected))?;
        let refusals = grants.refusals(&mut graph, &protected);
        Ok(Self { manifest, modules, graph: Arc::new(graph), grants, refusals })
    }

    /// Those of wadi.toml. If it names none, the computed nodes that nothing reads.
    pub fn outputs(&self) -> Vec<String> {
        let nodes = self.graph.nodes();
        self.manifest.outputs.clone().unwrap_or_else(|| {
            let mut is_read = vec![false; nodes.len()];
            nodes.iter().flat_map(|node| &node.dependencies).for_each(|read| is_read[read.node] = true);
            let ends = nodes
                .iter()
                .zip(is_read)
                .filter(|(node, is_read)| !is_read && self.graph.kind(node) == "node");
            ends.map(|(node, _)| node.name.clone()).collect()
        })
    }

    pub fn view(&self, earlier: Option<&Self>) -> Result<Json> {
        let (graph, outputs) = (&self.graph, self.outputs());
        let styles = self.manifest.styles.iter().map(|(tag, colour)| Style::new(tag, colour));
        let view = View {
            clusters: true,
            hide_legend: true,
            styles: styles.collect::<Result<_>>()?,
            ..View::default()
        };
        let picture = Picture::new(graph, &view)?;
        let (names, edges) = picture.parts();
        let nodes = names.into_iter().map(|name| Ok(graph.node_as_json(&graph.nodes()[graph.find(name)?])));
        let problems = self.refusals.validate(graph).err().map(crate::problems).unwrap_or_default();
        Ok(json!({
            "svg": picture.render(Format::Svg)?,
            "nodes": nodes.collect::<Result<Vec<_>>>()?,
            "edges": edges,
            "outputs": outputs,
            "slots": Vec::from_iter(&self.manifest.modules),
            "config": Vec::from_iter(self.manifest.config.iter().map(|(key, value)| (key, as_toml(value)))),
            "from": Vec::from_iter(self.manifest.files()),
            "problems": problems,
            "diff": earlier.map(|own| own.graph.diff(graph, Consumers::Project(&own.outputs()))),
        }))
    }
}
