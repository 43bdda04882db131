//! What happened in a run, in a form that may be kept and sent on: no secrets, and no protected values.
//!
//! A [`Scribe`] turns a run's events into [`Line`]s. JSON logs, records, reports, traces and lineage are
//! all made from those.

mod archive;
mod compare;
mod html;
mod line;
mod openlineage;
mod otlp;
mod record;
mod scribe;
mod sections;

pub use archive::{Archive, RecordFile};
pub use compare::differences;
pub use html::report;
pub use line::{Artifact, Check, End, Entry, GraphNode, Header, Line, Pass, Stage, Status};
pub use openlineage::lineage_events;
pub use otlp::trace;
pub use record::Record;
pub use scribe::Scribe;
pub use sections::{Context, Section, cache_section, listing, sections};
pub use uuid::Uuid;
