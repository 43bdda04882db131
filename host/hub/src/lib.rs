//! The module hub: publishing, finding and fetching modules.
//!
//! A hub is an OCI registry, or a folder or a bucket of OCI image layouts. Nothing that it says is trusted:
//! each blob is held to its digest, and each manifest to its name and its signature, before any code is compiled.

mod artifact;
mod client;
mod fetch;
mod index;
mod layout;
mod publish;
mod reference;
#[cfg(feature = "registry")]
mod registry;
mod signature;
mod site;
mod store;

pub use artifact::{Card, Digest, Module};
pub use client::Client;
pub use fetch::{Release, Trust};
pub use index::{Listing, Query};
pub use publish::Published;
pub use reference::{Reference, Wanted};
pub use semver::Version;
pub use signature::{PublicKey, SecretKey};
pub use site::site;
use wadi_graph::{Error, ErrorKind, Result};

/// What a registry and a folder have in common. A repository is `team/name`.
trait Hub: Send + Sync {
    fn repositories(&self) -> Result<Vec<String>>;

    /// None if there is no such repository.
    fn tags(&self, repository: &str) -> Result<Vec<String>>;

    /// By a tag or a digest. Unverified.
    fn manifest(&self, repository: &str, name: &str) -> Result<Option<Vec<u8>>>;

    /// Unverified, and cut short soon after `size` bytes.
    fn blob(&self, repository: &str, digest: &Digest, size: u64) -> Result<Option<Vec<u8>>>;

    /// The blobs, and then the manifest under the tag.
    fn push(&self, repository: &str, tag: &str, manifest: &[u8], blobs: &[&[u8]]) -> Result<()>;
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, message)
}
