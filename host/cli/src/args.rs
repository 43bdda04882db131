//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use wadi::TagFilter;

/// Run data and ML pipelines made of sandboxed Wasm modules.
#[derive(Parser)]
#[command(name = "wadi", version)]
pub struct Cli {
    /// Work as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a project with one Rust module
    New {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Build Rust modules into components
    Build(BuildArgs),
    /// Compute nodes, and print them or write them to files
    Run(RunArgs),
    /// Find all that can be known to be wrong without running
    Check(CheckArgs),
    /// List nodes
    Ls(LsArgs),
}

#[derive(Args)]
pub struct BuildArgs {
    /// A crate's folder [default: each crate in wadi.toml]
    #[arg(value_name = "CRATE")]
    pub folder: Option<PathBuf>,
    /// Where to put the component [default: build/NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
}

/// What decides the graph.
#[derive(Args)]
pub struct GraphArgs {
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Put a crate or a component in a slot
    #[arg(long = "module", value_name = "SLOT=SOURCE", value_parser = pair)]
    pub modules: Vec<(String, String)>,
    /// Set a config value
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub config: Vec<(String, String)>,
}

/// What decides a run of the graph.
#[derive(Args)]
pub struct RequestArgs {
    /// The outputs [default: `outputs` in wadi.toml]
    #[arg(value_name = "NODE")]
    pub nodes: Vec<String>,
    /// Supply an input; a JSON array is a column
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = pair)]
    pub inputs: Vec<(String, String)>,
    /// Use this value in place of a node's own
    #[arg(long = "override", value_name = "NODE=VALUE", value_parser = pair)]
    pub overrides: Vec<(String, String)>,
    /// Supply inputs from a file's columns, or supply or override one node
    #[arg(long, value_name = "[NODE=]URL")]
    pub from: Vec<String>,
    /// Write the outputs as one table, or write one node
    #[arg(long, value_name = "[NODE=]URL")]
    pub to: Vec<String>,
    /// Say how to read files: format, delimiter, header_line, decimal, date_format or empty_rows
    #[arg(long = "read-option", value_name = "KEY=VALUE", value_parser = pair)]
    pub read_options: Vec<(String, String)>,
    #[command(flatten)]
    pub graph: GraphArgs,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub request: RequestArgs,
    /// How to print the outputs [default: table, unless --to takes them]
    #[arg(long)]
    pub format: Option<Format>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub request: RequestArgs,
}

#[derive(Args)]
pub struct LsArgs {
    /// Only nodes with this tag, and one of these values if any are given
    #[arg(long = "tag", value_name = "KEY[=VALUE,...]")]
    pub tags: Vec<TagFilter>,
    /// Only this node and what it depends on
    #[arg(long, value_name = "NODE")]
    pub upstream_of: Vec<String>,
    /// Only this node and what depends on it
    #[arg(long, value_name = "NODE")]
    pub downstream_of: Vec<String>,
    /// Only nodes on a path from one to the other
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    pub between: Vec<String>,
    #[arg(long, default_value = "table")]
    pub format: ListFormat,
    #[command(flatten)]
    pub graph: GraphArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ListFormat {
    Table,
    Json,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected a name, `=` and a value")?;
    Ok((key.to_owned(), value.to_owned()))
}
