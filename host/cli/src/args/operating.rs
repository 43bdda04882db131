//! The flags for running a pipeline in production, and for looking back at its runs.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use wadi::chrono::NaiveDate;

use super::{ListFormat, RequestArgs};

/// How a run is carried out. None of it changes a result.
#[derive(Args)]
pub struct ExecutionArgs {
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Neither reuse results nor keep them
    #[arg(long)]
    pub no_cache: bool,
    /// Print every event to stderr, as the run's record has it
    #[arg(long, value_name = "FORMAT")]
    pub log: Option<LogFormat>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub request: RequestArgs,
    /// Where to put the bundle
    #[arg(short, long, value_name = "URL")]
    pub output: String,
    #[command(flatten)]
    pub execution: ExecutionArgs,
}

#[derive(Args)]
pub struct BackfillArgs {
    #[command(flatten)]
    pub request: RequestArgs,
    /// The first day [default: the destination's first]
    #[arg(long, value_name = "DAY")]
    pub start: Option<NaiveDate>,
    /// The last day [default: yesterday, in UTC]
    #[arg(long, value_name = "DAY")]
    pub end: Option<NaiveDate>,
    /// Also run the days that the destination has
    #[arg(long)]
    pub redo: bool,
    #[command(flatten)]
    pub execution: ExecutionArgs,
}

#[cfg(feature = "serve")]
#[derive(Args, Clone)]
pub struct ServeArgs {
    /// The outputs to expose [default: `outputs` under [serve], or else the project's]
    #[arg(value_name = "NODE")]
    pub nodes: Vec<String>,
    /// Any address but loopback needs a token in WADI_SERVE_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: std::net::SocketAddr,
    /// Take folds and models from this file of `wadi fit`
    #[arg(long, value_name = "URL")]
    pub bundle: Option<String>,
    #[command(flatten)]
    pub graph: super::GraphArgs,
}

#[derive(Args)]
pub struct RunsArgs {
    #[command(subcommand)]
    pub command: Option<RunsCommand>,
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value = "20", global = true)]
    pub limit: usize,
    #[arg(long, default_value = "table", global = true)]
    pub format: ListFormat,
}

/// A RUN is the end of an id, `last`, or `last~1` for the one before.
#[derive(Subcommand)]
pub enum RunsCommand {
    /// List the latest runs; the default
    List,
    /// Show all that one run recorded
    Show {
        /// The end of an id, `last`, or `last~1` for the one before
        #[arg(default_value = "last")]
        run: String,
    },
    /// Show what differs between two runs
    Compare {
        #[arg(default_value = "last~1")]
        old: String,
        #[arg(default_value = "last")]
        new: String,
    },
    /// Write one run as an HTML page, with its graph and a timeline
    Report {
        #[arg(default_value = "last")]
        run: String,
        #[arg(short, long, value_name = "FILE", default_value = "report.html")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub struct CacheArgs {
    #[command(subcommand)]
    pub command: Option<CacheCommand>,
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// List the results that this machine has; the default
    List,
    /// Say what a run took from the cache, and why it computed the rest
    Explain {
        /// Only the passes that compute this node
        node: Option<String>,
        /// The end of a run's id
        #[arg(long, default_value = "last")]
        run: String,
    },
    /// Remove every result from this machine
    Clear,
}

#[cfg(feature = "serve")]
#[derive(Args)]
pub struct PlaygroundArgs {
    /// A loopback address; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    pub listen: std::net::SocketAddr,
    /// Overlay [profile.NAME] of wadi.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Only print the address
    #[arg(long)]
    pub no_open: bool,
    /// Write the static site, with nothing of the project, and serve nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["listen", "profile", "no_open"])]
    pub export: Option<std::path::PathBuf>,
}
