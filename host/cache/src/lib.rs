//! Where results are kept: a private folder, and perhaps a bucket that a team shares.
//!
//! The engine decides what is looked up and what is stored. Nothing here can fail a run: an entry that
//! is missing, damaged or cannot be written costs only time.

mod entry;
mod folder;
mod notes;
mod session;

pub use folder::{Folder, Listed};
pub use session::Session;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct CacheSettings {
    /// Bytes that the folder may take. Past them, the entries that were used longest ago go.
    pub size: u64,
    /// Keeps every result, and not only those that are costly beside their size.
    pub keeps_all: bool,
    /// A folder or a bucket's URL. Whoever can write there can choose a run's results.
    pub shared: Option<String>,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self { size: 10 << 30, keeps_all: false, shared: None }
    }
}
