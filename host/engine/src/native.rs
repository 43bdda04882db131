//! The embedding program's own functions as a module. They run with no sandbox and no limits.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use serde_json::{Map, Value as Json};
use wadi_graph::attributes::Attributes;
use wadi_graph::descriptor::{Descriptor, Function, Parameter, Returns, View};
use wadi_graph::plan::{Port, Program};
use wadi_graph::{Error, ErrorKind, Limits, Result};

use crate::ipc::{self, Expected, Pieces};
use crate::{
    Fault, Instance, Module, Monitor, Runnable, States, Value, arrow_error, convert, repeat, table_array,
};

type Body = dyn Fn(&[Value]) -> Result<Value> + Send + Sync;

/// A trusted node. It may be called from several threads at once, and with a version more than once for a row.
#[derive(Clone)]
#[must_use]
pub struct NativeFunction {
    described: Function,
    attributes: Map<String, Json>,
    version: Option<String>,
    body: Arc<Body>,
}

impl NativeFunction {
    /// `body` is given a value for each parameter. For a `View::Value` that is a scalar, or a column of some rows
    /// with their nulls; if any is a column, it must return a column of that length.
    pub fn new(
        name: impl Into<String>,
        returns: Returns,
        body: impl Fn(&[Value]) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let (doc, location, parameters, attributes) = Default::default();
        let described = Function {
            index: 0,
            name: name.into(),
            doc,
            location,
            parameters,
            returns,
            attributes,
            sql: None,
        };
        Self { described, attributes: Map::new(), version: None, body: Arc::new(body) }
    }

    pub fn parameter(mut self, name: impl Into<String>, view: View) -> Self {
        self.described.parameters.push(Parameter { name: name.into(), view });
        self
    }

    /// `location` is `file:line`.
    pub fn doc(mut self, doc: impl Into<String>, location: impl Into<String>) -> Self {
        (self.described.doc, self.described.location) = (doc.into(), location.into());
        self
    }

    /// As wadi.toml would spell it.
    pub fn attribute(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.attributes.insert(key.into(), value.into());
        self
    }

    /// Lets its results be cached: a promise that they follow from its arguments and this text alone.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    fn call(&self, arguments: &[&Held], rows: usize) -> Result<Held> {
        let value = |(parameter, held): (&Parameter, &&Held)| match parameter.view {
            View::Value(_) if held.is_scalar => Value::Scalar(held.array.clone()),
            View::Value(_) | View::Column(_) => held.array.clone().into(),
            _ => RecordBatch::from(held.array.as_struct()).into(),
        };
        let Function { parameters, returns, .. } = &self.described;
        let array = convert(
            &(self.body)(&Vec::from_iter(parameters.iter().zip(arguments).map(value)))?.to_array()?,
            returns.ty(),
            None,
        )?;
        let is_scalar = parameters
            .iter()
            .zip(arguments)
            .all(|(parameter, held)| held.is_scalar || !parameter.view.streams());
        let (is_value, wanted) = (matches!(returns, Returns::Value(_)), if is_scalar { 1 } else { rows });
        if is_value && array.len() != wanted {
            return Err(Error::new(
                ErrorKind::Node,
                format!("it returned {} values for {wanted} rows", array.len()),
            ));
        }
        Ok(Held { array, is_scalar: is_value && is_scalar })
    }
}

pub struct NativeModule {
    descriptor: Arc<Descriptor>,
    functions: Arc<[NativeFunction]>,
}

impl NativeModule {
    pub fn new(functions: Vec<NativeFunction>) -> Result<Self> {
        let describe = |(function, index): (&NativeFunction, u32)| {
            let Function { name, parameters, returns, .. } = &function.described;
            let is_plain = |parameter: &Parameter| {
                matches!(parameter.view, View::Value(_) | View::Column(_) | View::Batch | View::Table)
            };
            if !parameters.iter().all(is_plain) || matches!(returns, Returns::Deferred(_) | Returns::Saved) {
                return Err(Error::new(
                    ErrorKind::Module,
                    format!("`{name}` is native, so it may take and return only values, columns and tables"),
                ));
            }
            let mut required = function.attributes.clone();
            required.extend(function.version.is_none().then(|| ("cache".into(), false.into())));
            Ok(Function {
                index,
                attributes: Attributes::document(&required.into()),
                ..function.described.clone()
            })
        };
        let descriptor =
            Descriptor { functions: functions.iter().zip(0..).map(describe).collect::<Result<_>>()? };
        Ok(Self { descriptor: Arc::new(descriptor), functions: functions.into() })
    }
}

impl Module for NativeModule {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        let named = self.functions.iter().map(|function| (&function.described.name, &function.version));
        blake3::hash(format!("{:?}", Vec::from_iter(named)).as_bytes()).to_string()
    }

    fn limits(&self) -> Limits {
        Limits { memory: usize::MAX, ..Limits::default() }
    }

    fn is_native(&self) -> bool {
        true
    }

    fn prepare(&self, program: &Program, _: &[u8]) -> Box<dyn Runnable> {
        let slots = vec![None; program.slots as usize];
        Box::new(Stage { functions: self.functions.clone(), program: Arc::new(program.clone()), slots })
    }
}

#[derive(Clone)]
struct Held {
    array: ArrayRef,
    /// Whether its one row stands for every row.
    is_scalar: bool,
}

#[derive(Clone)]
struct Stage {
    functions: Arc<[NativeFunction]>,
    program: Arc<Program>,
    slots: Vec<Option<Held>>,
}

impl Stage {
    fn receive(&mut self, ports: &[Port], streams: &[Pieces], is_scalar: bool) -> Result<()> {
        for (port, stream) in ports.iter().zip(streams) {
            let batch = ipc::decode(&ipc::joined(stream), Expected::AnyTable)?;
            let (slots, arrays) = match port {
                Port::Table(slot) => (std::slice::from_ref(slot), vec![table_array(batch)]),
                Port::Columns(slots) => (&slots[..], batch.columns().to_vec()),
            };
            slots
                .iter()
                .zip(arrays)
                .for_each(|(&slot, array)| self.slots[slot as usize] = Some(Held { array, is_scalar }));
        }
        Ok(())
    }

    fn held(&self, slot: u32) -> &Held {
        self.slots[slot as usize].as_ref().expect("a slot is written before it is read")
    }

    fn emit(&self, port: &Port, rows: usize) -> Result<Buffer> {
        let column = |&slot: &u32| match self.held(slot) {
            Held { array, is_scalar: true } => Ok((slot.to_string(), repeat(array, &[rows])?.remove(0))),
            Held { array, .. } => Ok((slot.to_string(), array.clone())),
        };
        let table = match port {
            Port::Table(slot) => self.held(*slot).array.clone(),
            Port::Columns(slots) => table_array(
                RecordBatch::try_from_iter(slots.iter().map(column).collect::<Result<Vec<_>>>()?)
                    .map_err(arrow_error)?,
            ),
        };
        ipc::encode_table(&table).map(|pieces| ipc::joined(&pieces))
    }
}

impl Runnable for Stage {
    fn open(&self, constants: &[Pieces], _: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        let mut stage = self.clone();
        stage.receive(&self.program.constants, constants, true)?;
        Ok(Box::new(stage))
    }
}

impl Instance for Stage {
    fn push(&mut self, rows: u32, inputs: &[Pieces]) -> Result<Option<Buffer>, Fault> {
        let program = self.program.clone();
        self.receive(&program.inputs, inputs, false)?;
        let mut unread = program.arguments.iter();
        for (position, step) in (0..).zip(&program.steps) {
            let arguments: Vec<_> =
                unread.by_ref().take(step.arguments as usize).map(|&slot| self.held(slot)).collect();
            let result = self.functions[step.function as usize].call(&arguments, rows as usize);
            self.slots[step.result as usize] =
                Some(result.map_err(|error| Fault { step: Some(position), ..error.into() })?);
        }
        Ok(program.output.as_ref().map(|port| self.emit(port, rows as usize)).transpose()?)
    }

    fn finish(&mut self) -> Result<Vec<States>, Fault> {
        unreachable!("it has no folds")
    }
}
