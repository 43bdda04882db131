//! All that goes to stderr: errors, logs and progress.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
pub use wadi::store::inert;
use wadi::{BuildEvent, Error, Event, Level, Written};

use crate::args::LogFormat;
use crate::print::count;

/// A run that ends sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(700);
/// Between progress lines, where stderr is a log and not a screen.
const LOG_INTERVAL: Duration = Duration::from_secs(5);
/// More errors than this are counted, not shown.
const MOST_ERRORS: usize = 50;

#[derive(Clone)]
pub struct Terminal(Arc<Mutex<Progress>>);

struct Progress {
    bar: Option<ProgressBar>,
    /// When progress may next be shown.
    due: Instant,
    /// Whether each line must be JSON.
    is_json: bool,
}

impl Terminal {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Progress { bar: None, due: Instant::now() + PATIENCE, is_json: false })))
    }

    fn progress(&self) -> std::sync::MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn log_as(&self, format: Option<LogFormat>) {
        self.progress().is_json = format == Some(LogFormat::Json);
    }

    pub fn say(&self, text: &str) {
        if self.progress().is_json {
            return self.say_json(&serde_json::json!({ "event": "message", "text": text }));
        }
        self.write(text);
    }

    /// JSON lets some control characters stand as they are.
    pub fn say_json(&self, json: &serde_json::Value) {
        let escape = |c: char| {
            if inert(c.encode_utf8(&mut [0; 4]), false).len() > c.len_utf8() {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        };
        self.write(&json.to_string().chars().map(escape).collect::<String>());
    }

    pub fn wrote(&self, Written { rows, location, bytes, .. }: &Written) {
        self.say(&format!("wrote {} to {location} ({})", count(*rows, "row"), HumanBytes(*bytes)));
    }

    fn write(&self, text: &str) {
        let write = || _ = writeln!(io::stderr(), "{}", inert(text, true));
        match &self.progress().bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn error(&self, error: &Error) {
        self.problems("error", error);
    }

    pub fn warn(&self, error: &Error) {
        self.problems("warning", error);
    }

    fn problems(&self, label: &str, error: &Error) {
        let problems = error.problems();
        problems.iter().take(MOST_ERRORS).for_each(|problem| self.say(&format!("{label}: {problem}")));
        if problems.len() > MOST_ERRORS {
            self.say(&format!("and {} more {label}s", problems.len() - MOST_ERRORS));
        }
    }

    pub fn on_build(&self, event: BuildEvent<'_>) {
        match event {
            BuildEvent::Status(status) => self.show(status, None),
            BuildEvent::Warnings(warnings) => self.say(warnings),
        }
    }

    pub fn on_run(&self, event: Event<'_>) {
        match event {
            Event::Progress { pass, passes, source, rows, fraction } => {
                self.show(
                    &format!("pass {pass} of {passes}: {} rows of {source}", HumanCount(rows)),
                    Some(fraction),
                );
            }
            Event::Log { slot, level, message, .. } if level <= Level::Info => {
                self.say(&format!(
                    "[{slot}] {}: {}",
                    format!("{level:?}").to_lowercase(),
                    inert(message, false)
                ));
            }
            Event::Check(result) => {
                result.error().filter(|_| result.warn).iter().for_each(|error| self.warn(error))
            }
            Event::Warning(error) => self.warn(error),
            Event::Retry { node, attempt, attempts, delay, error } => {
                self.warn(
                    &error.clone().context(format!(
                        "`{node}` failed attempt {attempt} of {attempts}; waiting {delay:?}"
                    )),
                );
            }
            _ => {}
        }
    }

    /// With no `fraction` it is a step of a build, after which nothing may be heard for a while.
    fn show(&self, status: &str, fraction: Option<f64>) {
        let (mut progress, now, status) = (self.progress(), Instant::now(), inert(status, false));
        let percent = fraction.map(|fraction| format!("{:3.0}% ", fraction * 100.0)).unwrap_or_default();
        if progress.is_json {
            return;
        }
        if !io::stderr().is_terminal() {
            if now >= progress.due {
                progress.due = now + LOG_INTERVAL;
                _ = writeln!(io::stderr(), "{percent}{status}");
            }
        } else if now >= progress.due || fraction.is_none() {
            let bar = progress.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
                    .expect("a valid template");
                let bar = ProgressBar::new_spinner().with_style(style);
                bar.enable_steady_tick(Duration::from_millis(100));
                bar
            });
            bar.set_message(percent + &status);
        }
    }

    /// Ends the progress of one piece of work.
    pub fn clear(&self) {
        let mut progress = self.progress();
        progress.due = Instant::now() + PATIENCE;
        if let Some(bar) = progress.bar.take() {
            bar.finish_and_clear();
        }
    }
}
