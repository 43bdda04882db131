//! A project's data tests: inputs, overrides and expected outputs, from `tests/*.toml`.

mod compare;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use arrow_schema::DataType;
use serde_json::Value as Json;
use wadi_data::write::{JsonValue, to_json};
use wadi_engine::Place;
use wadi_engine::{Collect, column_key};
use wadi_graph::{Error, ErrorKind, Result};
use wadi_manifest::DataTest;

use crate::world::caller;
use crate::{Builder, Driver, Project, Request, split_place};

const FOLDER: &str = "tests";
const TOLERANCE: f64 = 1e-9;

pub struct Test {
    /// `file::table`
    pub name: String,
    root: PathBuf,
    case: DataTest,
}

impl Project {
    /// In the order of the files' names, and then of each file.
    pub fn tests(&self) -> Result<Vec<Test>> {
        let folder = self.root().join(FOLDER);
        let unreadable =
            |path: &Path| Error::wrap::<io::Error>(ErrorKind::Io, format!("cannot read {}", path.display()));
        let entries =
            folder.exists().then(|| fs::read_dir(&folder)).transpose().map_err(unreadable(&folder))?;
        let paths = entries.into_iter().flatten().map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>().map_err(unreadable(&folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")));
        paths.sort();
        let mut tests = Vec::new();
        for path in paths {
            let cases = DataTest::parse_all(&fs::read_to_string(&path).map_err(unreadable(&path))?);
            let file = path.file_stem().unwrap_or_default().to_string_lossy();
            for (name, case) in
                cases.map_err(|error| error.context(format!("cannot use {}", path.display())))?
            {
                tests.push(Test { name: format!("{file}::{name}"), root: self.root().to_owned(), case });
            }
        }
        Ok(tests)
    }
}

impl Test {
    /// `profile` is for a test that names none. `adjust` changes the project's builder, before the test's
    /// own config is set. The error has a problem for each output that is not as expected.
    pub fn run(&self, profile: Option<&str>, adjust: &dyn Fn(Builder) -> Builder) -> Result<()> {
        let case = &self.case;
        let project = Project::open(&self.root, case.profile.as_deref().or(profile))?;
        let builder = case
            .config
            .iter()
            .fold(adjust(project.builder()), |builder, (key, value)| builder.config(key, value.clone()));
        let driver = builder.build()?;
        let mut bare = project.request::<String>([]);
        bare.default_files.clear();

        let mut expected: Vec<_> = case
            .expect
            .iter()
            .flat_map(|(name, value)| compare::by_node(driver.graph(), name, value))
            .collect();
        for place in case.expect_from.iter() {
            expected.extend(self.expected_in_file(place, &driver)?);
        }
        let outputs: Vec<_> = expected.iter().map(|(name, _)| name).chain(case.outputs.iter()).collect();
        if outputs.is_empty() {
            return Err(Error::new(ErrorKind::Config, "it runs nothing")
                .hint("give `expect`, `expect_from` or `outputs`"));
        }
        Error::all(case.outputs.iter().filter_map(|name| driver.graph().find(name).err()))?;
        let mut request =
            case.inputs.iter().fold(bare, |request, (name, value)| request.input(name, value.clone()));
        for (name, value) in
            case.overrides.iter().flat_map(|(name, value)| compare::by_node(driver.graph(), name, value))
        {
            request = request.override_node(name, value);
        }
        for place in case.from.iter() {
            request = match split_place(place) {
                (Some(node), file) => request.node_from(node, self.path(file)),
                (None, file) => request.from(self.path(file)),
            };
        }
        let failed = |message: String| Error::new(ErrorKind::Check, message);
        match (as_json(&driver, request, &outputs), &case.error) {
            (Err(error), Some(text)) if error.to_string().contains(text) => Ok(()),
            (Err(error), Some(text)) => Err(error.context(format!("the run failed, but not with {text:?}"))),
            (Ok(_), Some(text)) => {
                Err(failed(format!("the run succeeded, but it should fail with {text:?}")))
            }
            (found, None) => {
                let tolerance = case.tolerance.unwrap_or(TOLERANCE);
                Error::all(expected.iter().zip(found?).filter_map(|((name, expected), (found, form, ty))| {
                    let differences = compare::differences(
                        &found,
                        expected,
                        form != JsonValue::Scalar,
                        compare::Tolerance(tolerance, &ty),
                    );
                    let error = failed(format!("`{name}` is not as expected"));
                    (!differences.is_empty()).then(|| differences.into_iter().fold(error, Error::cause))
                }))
            }
        }
    }

    fn path(&self, file: &str) -> String {
        if file.contains("://") {
            file.to_owned()
        } else {
            self.root.join(FOLDER).join(file).to_string_lossy().into_owned()
        }
    }

    /// Reads the file as an override of each node, so that its text takes the node's type. It is one that Wadi
    /// wrote, so the project's read options are not for it.
    fn expected_in_file(&self, place: &str, driver: &Driver) -> Result<Vec<(String, Json)>> {
        let (bare, (node, file)) = (&Request::default(), split_place(place));
        let (path, graph) = (self.path(file), driver.graph());
        let nodes = match node {
            Some(node) => vec![node.to_owned()],
            None => {
                let source = driver
                    .world(bare)
                    .scan_as(&caller(), &Place { url: path.clone(), ..Place::default() })?;
                let node = |name: &String| {
                    if graph.find(name).is_ok() { name.clone() } else { column_key(name).into_owned() }
                };
                source.columns().iter().map(|column| node(&column.name)).collect()
            }
        };
        let read = |name: String| {
            let mut request = match graph.find(&name) {
                Ok(id) if !graph.nodes()[id].is_input() => bare.clone().node_from(&name, &path),
                _ => bare.clone().from(&path),
            };
            request = request.checks(wadi_graph::Checking::None);
            let (rows, ..) = as_json(driver, request, &[&name])?.remove(0);
            Ok((name, rows))
        };
        nodes.into_iter().map(read).collect()
    }
}

fn as_json(
    driver: &Driver,
    request: Request,
    outputs: &[&String],
) -> Result<Vec<(Json, JsonValue, DataType)>> {
    let sinks: Vec<_> = outputs.iter().map(|_| Arc::new(Collect::default())).collect();
    let request = outputs
        .iter()
        .zip(&sinks)
        .fold(request, |request, (name, sink)| request.to_sink([*name], sink.clone()));
    let checked = driver.check(&request)?;
    driver.execute(&request)?;
    let forms = checked.plan().targets.iter().map(JsonValue::of);
    let output = |(sink, form): (&Arc<Collect>, JsonValue)| {
        let batches = sink.take();
        let fields = batches[0].schema_ref().fields();
        let ty = if form == JsonValue::Table {
            DataType::Struct(fields.clone())
        } else {
            fields[0].data_type().clone()
        };
        Ok((to_json(batches, form)?, form, ty))
    };
    sinks.iter().zip(forms).map(output).collect()
}
