//! Takes the place of `wadi-sql` in a build that leaves it out. Whatever needs SQL says so.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wadi_engine::{Functions, Monitor, OpenTable, Query, Saver, Source, Usage};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::{Error, Result};
use wadi_store::Settings;

fn absent<T>() -> Result<T> {
    Err(Error::without_feature("sql"))
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    pub root: PathBuf,
    pub connections: BTreeMap<String, Settings>,
    pub engine: Option<String>,
    pub memory: Option<u64>,
}

pub enum Mode {}

impl Mode {
    pub fn of(_: &BTreeMap<String, String>) -> Result<Self> {
        absent()
    }
}

pub struct Session;

impl Session {
    pub fn new(_: Setup, _: usize, _: Monitor) -> Self {
        Self
    }

    pub fn query(
        &self,
        _: Query,
        _: &Functions,
        _: &dyn Fn(&str, &str) -> Result<()>,
    ) -> Result<Arc<dyn Source>> {
        absent()
    }

    pub fn filter(&self, _: OpenTable, _: &[String], _: &Functions) -> Result<Arc<dyn Source>> {
        absent()
    }

    pub fn table(&self, _: &str, _: &str) -> Result<Arc<dyn Source>> {
        absent()
    }

    pub fn saver(&self, _: &str, _: &str, mode: Mode) -> Result<Box<dyn Saver>> {
        match mode {}
    }

    pub fn vet(&self, _: &str) -> Result<()> {
        absent()
    }
}

pub fn for_use(source: Arc<dyn Source>, _: Usage) -> Arc<dyn Source> {
    source
}

pub fn views(_: &str, _: &str) -> Result<Descriptor> {
    absent()
}
