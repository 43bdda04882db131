//! The flags for publishing, finding and pinning modules.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use wadi::TagFilter;

use super::{GraphArgs, ListFormat};

/// What is left out is taken from the release before.
#[derive(Args)]
pub struct PublishArgs {
    /// A component, a crate's folder, or a .py or .sql file
    #[arg(value_name = "MODULE")]
    pub module: PathBuf,
    /// oci://HOST/TEAM/NAME:VERSION
    pub reference: String,
    /// Sign it with this secret key [default: the PEM text in WADI_SIGNING_KEY, if that is set]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// One line on what it is for
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// Who answers for it
    #[arg(long = "owner", value_name = "NAME")]
    pub owners: Vec<String>,
    /// An SPDX expression, such as Apache-2.0
    #[arg(long, value_name = "SPDX")]
    pub license: Option<String>,
    /// Its docs [default: a crate's README.md]
    #[arg(long, value_name = "FILE")]
    pub readme: Option<PathBuf>,
}

#[derive(Args)]
pub struct SearchArgs {
    /// Each must be in its name, its description, or a node's name, doc or tags
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Only modules with a node that has this tag
    #[arg(long = "tag", value_name = "KEY[=VALUE,...]")]
    pub tags: Vec<TagFilter>,
    /// Only this team's modules
    #[arg(long)]
    pub team: Option<String>,
    /// Only modules that have this node or template
    #[arg(long, value_name = "NODE")]
    pub provides: Vec<String>,
    /// Only modules that could take the place of this slot's
    #[arg(long, value_name = "SLOT")]
    pub fits: Option<String>,
    /// Ask the hub, even if the local index is under an hour old
    #[arg(long, conflicts_with = "offline")]
    pub refresh: bool,
    /// Look in this hub [default: `hubs` in wadi.toml]
    #[arg(long = "hub", value_name = "URL")]
    pub hubs: Vec<String>,
    #[arg(long, default_value = "table")]
    pub format: ListFormat,
    #[command(flatten)]
    pub graph: GraphArgs,
}

#[derive(Args)]
pub struct AddArgs {
    /// A reference; TEAM/NAME in one of the project's hubs; or wadi:NAME. A range may follow, as in :^1.2
    #[arg(value_name = "MODULE")]
    pub module: String,
    /// The slot to fill or replace [default: a new one, named as the module is]
    #[arg(long)]
    pub slot: Option<String>,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// The slots to update [default: all]
    #[arg(value_name = "SLOT")]
    pub slots: Vec<String>,
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Show the change, and leave wadi.lock as it is
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Subcommand)]
pub enum HubCommand {
    /// Write a pair of signing keys: NAME.key, which is secret, and NAME.pub
    Keygen { name: PathBuf },
    /// Keep a version from being locked by anyone who has not locked it yet
    Yank {
        /// oci://HOST/TEAM/NAME:VERSION
        reference: String,
    },
    /// Write a hub's catalogue as a static site
    Site {
        /// The hub [default: the one in wadi.toml]
        #[arg(long, value_name = "URL")]
        hub: Option<String>,
        #[arg(short, long, value_name = "DIR", default_value = "site")]
        output: PathBuf,
        /// Add the playground, and a copy of each module to open in it
        #[cfg(feature = "serve")]
        #[arg(long)]
        playground: bool,
    },
}
