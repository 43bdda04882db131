//! Turns the requests that a node returns into their responses.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::DataType;
use wadi_graph::{Error, ErrorKind, Limit, NodeId, RESPONSE, Result, Retry};

use super::describe::unknown;
use super::morsel::Rows;
use super::pass::ActivePass;
use crate::{Exchange, HttpRequest, HttpResponse, arrow_error, data_type};

impl ActivePass<'_> {
    pub(super) fn send(
        &self,
        id: NodeId,
        retry: Option<Retry>,
        batches: &[ArrayRef],
        rows: &Rows,
    ) -> Result<Vec<ArrayRef>> {
        let prepared = self.environment.prepared;
        let node = &prepared.graph.nodes()[id];
        let (slot, limits) = prepared.owner(id).expect("a call is in a module");
        let mut bytes = 0;
        let mut send = |requests: &ArrayRef| {
            let requests = requests.as_string::<i32>();
            let (positions, texts): (Vec<_>, Vec<_>) =
                requests.iter().enumerate().filter_map(|(row, text)| Some((row, text?))).unzip();
            let read = |(&row, text)| {
                serde_json::from_str::<HttpRequest>(text).map_err(|error| (Some(row), unknown().cause(error)))
            };
            let parsed = positions.iter().zip(texts).map(read).collect::<Result<_, _>>()?;
            // Arrow's offsets end at 2 GiB.
            let room = (limits.output - bytes).min(i32::MAX as usize);
            let exchange = Exchange { slot, node: &node.name, limits, retry, room, requests: parsed };
            let responses = self
                .environment
                .world
                .http(exchange)
                .map_err(|(sent, error)| (sent.map(|sent| positions[sent]), error))?;
            bytes += responses.iter().map(|response| response.body.len()).sum::<usize>();
            if bytes > limits.output {
                return Err((None, limits.refusal(Limit::Output, slot)));
            }
            response_array(requests, responses).map_err(|error| (None, error))
        };
        let blame = |batch: usize, (row, error): (Option<usize>, Error)| match error.kind() {
            ErrorKind::Cancelled => error,
            _ => error.at(prepared
                .graph
                .failure(node, row.and_then(|row| Some(rows.start_of(batch)? + row as u64)))),
        };
        batches
            .iter()
            .enumerate()
            .map(|(batch, requests)| send(requests).map_err(|failure| blame(batch, failure)))
            .collect()
    }
}

/// Null where there was no request.
fn response_array(requests: &dyn Array, responses: Vec<HttpResponse>) -> Result<ArrayRef> {
    let (mut statuses, mut bodies, mut responses) =
        (Int64Builder::new(), StringBuilder::new(), responses.into_iter());
    for row in 0..requests.len() {
        let response = requests.is_valid(row).then(|| responses.next()).flatten();
        statuses.append_option(response.as_ref().map(|response| response.status.into()));
        bodies.append_option(response.map(|response| response.body));
    }
    let DataType::Struct(fields) = data_type(&RESPONSE) else { unreachable!("a response is a record") };
    let columns: Vec<ArrayRef> = vec![Arc::new(statuses.finish()), Arc::new(bodies.finish())];
    Ok(Arc::new(StructArray::try_new(fields, columns, requests.nulls().cloned()).map_err(arrow_error)?))
}
