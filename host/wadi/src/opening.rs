//! Opens the files that a request names.

use wadi_data::{FileKind, Format, ReadOptions};
use wadi_engine::{Place, Value, column_key};
use wadi_graph::plan::{Planned, Scan, ScanOrigin};
use wadi_graph::{Error, ErrorKind, Graph, Result, Role, Supplied, Type};
use wadi_store::redacted;

use crate::Request;
use crate::world::{RunWorld, caller};

impl Request {
    /// A table, unless the file is one value of the node that it is for, whose type is `ty`.
    pub(crate) fn read(&self, url: &str, ty: Option<&Type>, world: &RunWorld<'_>) -> Result<Value> {
        let place = Place { url: url.to_owned(), options: self.read_options.clone() };
        let format =
            FileKind::of(&redacted(url), ReadOptions::of(&place.options)?.kind).map(|kind| kind.format);
        let (table, value) =
            (|| world.scan_as(&caller(), &place).map(Value::Source), || world.value_as(&caller(), &place));
        match (format, ty) {
            (_, None | Some(Type::Table)) => table(),
            (Ok(Format::Bytes), _)
            | (Ok(Format::Json), Some(Type::Opaque(_) | Type::Record(_) | Type::List(_))) => value(),
            // A number, or an array of them, is no table.
            (Ok(Format::Json), _) => table().or_else(|error| {
                if error.kind() == ErrorKind::Data { value().or(Err(error)) } else { Err(error) }
            }),
            _ => table(),
        }
    }

    /// Opens the files, and gives the request as the planner takes it, with its values in the same order.
    pub(crate) fn open(
        &self,
        graph: &Graph,
        world: &RunWorld<'_>,
    ) -> Result<(wadi_graph::Request, Vec<Value>)> {
        ReadOptions::of(&self.read_options)?;
        let is_replaced = |node: &Option<String>| {
            let by_value = |(name, role, _): &(String, Role, Value)| {
                node.as_ref().map_or(*role == Role::Columns, |node| node == name)
            };
            self.files.iter().any(|(other, _)| other == node) || self.values.iter().any(by_value)
        };
        let files = self.default_files.iter().filter(|(node, _)| !is_replaced(node)).chain(&self.files);
        let files = files.map(|(node, url)| {
            let ty =
                node.as_ref().and_then(|node| graph.position(node)).map(|id| graph.nodes()[id].returns.ty());
            let (name, role) =
                node.clone().map_or_else(|| (redacted(url), Role::Columns), |node| (node, Role::Either));
            Ok((name, role, self.read(url, ty, world)?))
        });

        let (mut supplied, mut values, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for each in self.values.iter().cloned().map(Ok).chain(files) {
            let described = each.and_then(|(name, role, value): (String, Role, Value)| {
                let (value, shape) = value.for_request(&name)?;
                values.push(value);
                supplied.push(Supplied { name, role, shape });
                Ok(())
            });
            errors.extend(described.err());
        }
        let targets = self.targets.iter().map(|(outputs, _)| outputs.clone()).collect();
        let &Self { keep_going, checks, caches, .. } = self;
        let (filters, observes) = (self.filters.clone(), self.is_observed());
        Error::all(errors).map(|()| {
            (
                wadi_graph::Request {
                    targets,
                    supplied,
                    keep_going,
                    checks,
                    caches,
                    observes,
                    filters,
                    only_opens: false,
                },
                values,
            )
        })
    }

    /// Refuses a file that nothing reads, where its columns were evidently meant for nodes that a loader feeds.
    /// `values` are those of [`open`](Self::open), which end with the caller's files.
    pub(crate) fn check_files_are_read(
        &self,
        graph: &Graph,
        planned: &Planned,
        values: &[Value],
    ) -> Result<()> {
        for (position, (node, url)) in (values.len() - self.files.len()..).zip(&self.files) {
            let is_own = |scan: &Scan| matches!(scan.origin, ScanOrigin::Supplied(own) if own == position);
            let (None, Value::Source(table), false) =
                (node, &values[position], planned.scans.iter().any(is_own))
            else {
                continue;
            };
            let outputs = Vec::from_iter(self.targets.iter().flat_map(|(names, _)| names).cloned());
            let needed = graph.needed_with(&graph.find_all(&outputs)?, &self.pins());
            let nodes = table.columns().iter().filter_map(|column| graph.position(&column_key(&column.name)));
            let mut nodes = nodes.filter(|id| needed.contains(id)).map(|id| &graph.nodes()[id]);
            if let Some(node) = nodes.find(|node| !node.is_input() && !self.supplies(&node.name)) {
                return Err(Error::new(ErrorKind::Request, format!("nothing reads {}", redacted(url)))
                    .cause(format!("it has the column `{}`, but that is computed, and no input", node.name))
                    .hint("to put the file in the place of a loader or another node, use --from NODE=URL"));
            }
        }
        Ok(())
    }
}
