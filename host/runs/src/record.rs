//! One run's lines, and questions about them.

use indexmap::IndexMap;
use wadi_engine::Summary;
use wadi_graph::{Error, ErrorKind, Result};

use crate::line::{Artifact, Check, End, Entry, Header, Line, Pass, Stage, Status, VERSION};

#[derive(Clone, Debug)]
pub struct Record {
    pub header: Header,
    /// With the header's own.
    pub lines: Vec<Line>,
}

macro_rules! entries {
    ($($name:ident: $variant:ident of $ty:ty),*) => {$(
        pub fn $name(&self) -> impl Iterator<Item = &$ty> {
            self.lines.iter().filter_map(|line| if let Entry::$variant(own) = &line.entry { Some(own) } else { None })
        }
    )*};
}

impl Record {
    /// `None` if the run never started.
    pub fn of(lines: Vec<Line>) -> Option<Self> {
        let Entry::Started(header) = &lines.first()?.entry else { return None };
        Some(Self { header: header.clone(), lines })
    }

    /// A run that was killed may have left its last line unfinished.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let lines = || bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let first = lines().next().and_then(|line| serde_json::from_slice::<serde_json::Value>(line).ok());
        if let Some(version) =
            first.and_then(|first| first["version"].as_u64()).filter(|&own| own != u64::from(VERSION))
        {
            return Err(Error::of_version(ErrorKind::Data, version, VERSION));
        }
        let parse = |(line, number)| {
            serde_json::from_slice(line)
                .map_err(Error::wrap(ErrorKind::Data, format!("line {number} is damaged")))
        };
        let lines = lines().zip(1u64..).map(parse).collect::<Result<_>>()?;
        Self::of(lines).ok_or_else(|| Error::new(ErrorKind::Data, "it does not start as a run record does"))
    }

    entries!(loads: Load of Artifact, saves: Save of Artifact, checks: Check of Check, stages: Stage of Stage, ends: Finished of End);

    /// The end of its id, which is the random part.
    pub fn short_id(&self) -> String {
        self.header.id.simple().to_string()[24..].to_owned()
    }

    /// Its line in a list of runs.
    pub fn overview(&self) -> serde_json::Value {
        let Header { id, time, profile, outputs, .. } = &self.header;
        serde_json::json!({ "id": id, "time": time, "status": self.status(), "seconds": self.seconds(), "profile": profile, "outputs": outputs })
    }

    pub fn status(&self) -> Status {
        self.ends().next().map_or(Status::Unfinished, |end| end.status)
    }

    pub fn seconds(&self) -> f64 {
        self.lines.last().map_or(0.0, |line| line.at)
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.ends().flat_map(|end| &end.errors)
    }

    /// Each node that the host saw, and after it each of its columns as `node[column]`.
    pub fn summaries(&self) -> IndexMap<String, &Summary> {
        let mut all = IndexMap::new();
        for line in &self.lines {
            if let Entry::Node { name, summary } = &line.entry {
                all.insert(name.clone(), summary);
                all.extend(summary.columns.iter().map(|(column, own)| (format!("{name}[{column}]"), own)));
            }
        }
        all
    }

    /// Each pass, with its stages.
    pub fn timeline(&self) -> Vec<(&Pass, Vec<&Stage>)> {
        let (mut passes, mut stages) = (Vec::new(), Vec::new());
        for line in &self.lines {
            match &line.entry {
                Entry::Stage(stage) => stages.push(stage),
                Entry::Pass(pass) => passes.push((pass, std::mem::take(&mut stages))),
                _ => {}
            }
        }
        passes
    }
}
