//! What the page shows of a run's events.

use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use wadi_engine::{Event, Monitor};

const MOST_LOGS: usize = 1000;

#[derive(Default)]
struct Lists {
    stages: Vec<Json>,
    checks: Vec<Json>,
    logs: Vec<Json>,
}

#[derive(Default)]
pub struct Report(Arc<Mutex<Lists>>);

impl Report {
    pub fn monitor(&self) -> Monitor {
        let lists = self.0.clone();
        Monitor::new(move |event| {
            let Lists { stages, checks, logs } = &mut *lists.lock().expect("there is one thread");
            match event {
                Event::Stage(own) => {
                    stages.push(json!({ "nodes": own.nodes, "milliseconds": own.work.as_secs_f64() * 1e3 }))
                }
                Event::Check(own) => checks.push(
                    json!({ "node": own.node, "rule": own.rule, "warn": own.warn, "failure": own.failure }),
                ),
                Event::Log { slot, node, message, .. } if logs.len() < MOST_LOGS => {
                    logs.push(json!(format!("{}: {message}", node.unwrap_or(slot))))
                }
                _ => {}
            }
        })
    }

    pub fn into_json(self) -> Json {
        let Lists { stages, checks, logs } = &*self.0.lock().expect("there is one thread");
        json!({ "stages": stages, "checks": checks, "logs": logs })
    }
}
