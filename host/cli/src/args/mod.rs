//! The command line.

mod hub;
mod operating;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
pub use hub::*;
pub use operating::*;
use wadi::picture::{self, Style};
use wadi::{Selection, TagFilter};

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
    /// Show a module's nodes, and the grants that they need
    Inspect(InspectArgs),
    /// Draw the graph, one run of it, or a part of it
    Graph(PictureArgs),
    /// Compare two profiles or two versions of a module, and exit 1 if the change breaks a consumer
    Diff(DiffArgs),
    /// Run the project's data tests, from tests/*.toml
    Test(TestArgs),
    /// Save the folds and models that some outputs rest on, as a bundle for `run` and `serve`
    Fit(FitArgs),
    /// Run once for each day of a range, or for each day that the destination lacks
    Backfill(BackfillArgs),
    /// Answer HTTP requests; SIGHUP swaps in the project as it then is
    #[cfg(feature = "serve")]
    Serve(ServeArgs),
    /// Open the project in the browser playground, or write that as a static site
    #[cfg(feature = "serve")]
    Playground(PlaygroundArgs),
    /// List, show, compare and report on the project's runs
    Runs(RunsArgs),
    /// List cached results, explain a miss, or clear them
    Cache(CacheArgs),
    /// Publish a module to a hub, as a version that never changes
    Publish(PublishArgs),
    /// Find modules by words, tags, team or interface
    Search(SearchArgs),
    /// Put a hub's module in a slot, and lock its version
    Add(AddArgs),
    /// Lock the latest versions that fit, and show what they change
    Update(UpdateArgs),
    /// Make signing keys, yank a version, or write a hub's catalogue
    #[command(subcommand)]
    Hub(HubCommand),
    /// Print shell completions, or the JSON schema of wadi.toml
    #[command(subcommand)]
    Generate(GenerateCommand),
}

#[derive(Subcommand)]
pub enum GenerateCommand {
    /// Print a script that completes wadi's commands and flags
    Completions { shell: clap_complete::Shell },
    /// Print the JSON schema of wadi.toml
    Schema,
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

#[derive(Args)]
pub struct InspectArgs {
    /// A slot of the project, or a module's path or reference
    #[arg(value_name = "MODULE")]
    pub module: String,
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    pub format: ListFormat,
}

/// What decides the graph.
#[derive(Args, Clone, Default)]
pub struct GraphArgs {
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Put a crate, a component, a .py or .sql file, an oci:// reference or another project's wadi.toml in a slot
    #[arg(long = "module", value_name = "SLOT=SOURCE", value_parser = pair)]
    pub modules: Vec<(String, String)>,
    /// Set a config value
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub config: Vec<(String, String)>,
    /// Fail if wadi.lock would change
    #[arg(long)]
    pub locked: bool,
    /// Reach no hub; for `check`, also open no loader's table and plan no query
    #[arg(long)]
    pub offline: bool,
}

/// What decides a run of the graph.
#[derive(Args)]
pub struct RequestArgs {
    /// The outputs [default: `outputs` in wadi.toml]
    #[arg(value_name = "NODE")]
    pub nodes: Vec<String>,
    /// Take the nodes that have this tag as outputs too; with several, those that have them all
    #[arg(long = "tag", value_name = "KEY[=VALUE,...]")]
    pub tags: Vec<TagFilter>,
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
    /// Keep only the rows of the --from table, or of a loader or a query, for which this SQL holds
    #[arg(long = "where", value_name = "[NODE:]PREDICATE", value_parser = filter)]
    pub filters: Vec<(Option<String>, String)>,
    /// Say how to write: format, partition_by, compression, delimiter, for_spreadsheet, key or load_id
    #[arg(long = "write-option", value_name = "KEY=VALUE", value_parser = pair)]
    pub write_options: Vec<(String, String)>,
    /// Say how to read files: format, delimiter, header_line, decimal, date_format, empty_rows, total_row or sheet
    #[arg(long = "read-option", value_name = "KEY=VALUE", value_parser = pair)]
    pub read_options: Vec<(String, String)>,
    /// Take folds and models from this file of `wadi fit`
    #[arg(long, value_name = "URL")]
    pub bundle: Option<String>,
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
    #[command(flatten)]
    pub execution: ExecutionArgs,
    /// After a failure, finish and publish the outputs that do not depend on it
    #[arg(long)]
    pub keep_going: bool,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub request: RequestArgs,
    /// With json, print the plan
    #[arg(long, default_value = "table")]
    pub format: ListFormat,
}

/// What narrows the graph. Where a node is named, `tag:KEY[=VALUE]` stands for all that have the tag.
#[derive(Args)]
pub struct SelectionArgs {
    /// Only nodes with this tag, and one of these values if any are given
    #[arg(long = "tag", value_name = "KEY[=VALUE,...]")]
    pub tags: Vec<TagFilter>,
    /// Only this node and what it depends on; `tag:KEY` stands for every node with that tag
    #[arg(long, value_name = "NODE")]
    pub upstream_of: Vec<String>,
    /// Only this node and what depends on it; `tag:KEY` stands for every node with that tag
    #[arg(long, value_name = "NODE")]
    pub downstream_of: Vec<String>,
    /// Only nodes on a path from one to the other
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    pub between: Vec<String>,
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        Selection {
            tags: self.tags.clone(),
            upstream_of: self.upstream_of.clone(),
            downstream_of: self.downstream_of.clone(),
            between: self.between.first().cloned().zip(self.between.get(1).cloned()),
        }
    }
}

#[derive(Args)]
pub struct LsArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// List the modules' functions as they are written, with templates, steps and every variant
    #[arg(long, conflicts_with_all = ["upstream_of", "downstream_of", "between"])]
    pub functions: bool,
    #[arg(long, default_value = "table")]
    pub format: ListFormat,
    #[command(flatten)]
    pub graph: GraphArgs,
}

#[derive(Args)]
pub struct PictureArgs {
    /// Only what a run of these needs [default: every node]
    #[arg(value_name = "NODE")]
    pub nodes: Vec<String>,
    /// Where to put it; the extension picks the format [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// svg, dot or mermaid [default: by the extension, or svg]
    #[arg(long)]
    pub format: Option<picture::Format>,
    /// Draw this node as overridden, without what only it needs
    #[arg(long = "override", value_name = "NODE[=VALUE]")]
    pub overrides: Vec<String>,
    /// As for `run`; the file is not read
    #[arg(long, value_name = "[NODE=]URL")]
    pub from: Vec<String>,
    /// As for `run`; no input is needed to draw
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = pair)]
    pub inputs: Vec<(String, String)>,
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// The way that data flows
    #[arg(long, default_value = "right")]
    pub direction: Direction,
    /// Leave out inputs and config
    #[arg(long)]
    pub hide_inputs: bool,
    /// Leave out the legend
    #[arg(long)]
    pub hide_legend: bool,
    /// List each table's declared columns
    #[arg(long)]
    pub schemas: bool,
    /// Draw a box round each module and each mount
    #[arg(long)]
    pub clusters: bool,
    /// Colour the nodes that have a tag, as in pii:crimson
    #[arg(long = "style", value_name = "KEY[=VALUE]:COLOUR")]
    pub styles: Vec<Style>,
    #[command(flatten)]
    pub graph: GraphArgs,
}

/// The usual flags describe the new side, and the `--old` ones the other.
#[derive(Args)]
pub struct DiffArgs {
    /// Two versions of a module, to compare with no project
    #[arg(num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set,
          conflicts_with_all = ["profile", "modules", "old_profile", "old_modules", "old_config"])]
    pub versions: Vec<String>,
    #[command(flatten)]
    pub new: GraphArgs,
    /// The profile to compare with [default: none]
    #[arg(long, value_name = "NAME")]
    pub old_profile: Option<String>,
    /// A module to compare with
    #[arg(long = "old-module", value_name = "SLOT=SOURCE", value_parser = pair)]
    pub old_modules: Vec<(String, String)>,
    /// A config value to compare with
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub old_config: Vec<(String, String)>,
    #[arg(long, default_value = "table")]
    pub format: ListFormat,
}

#[derive(Args)]
pub struct TestArgs {
    /// Only tests that have one of these in their name
    #[arg(value_name = "TEXT")]
    pub filters: Vec<String>,
    #[command(flatten)]
    pub graph: GraphArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Direction {
    Right,
    Down,
    Left,
    Up,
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

/// `::` is SQL's cast.
fn filter(text: &str) -> Result<(Option<String>, String), &'static str> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
    let named = text.split_once(':').filter(|(name, rest)| is_name(name) && !rest.starts_with(':'));
    Ok(named
        .map_or((None, text.to_owned()), |(name, predicate)| (Some(name.to_owned()), predicate.to_owned())))
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected a name, `=` and a value")?;
    Ok((key.to_owned(), value.to_owned()))
}
