//! The bytes that cross into and out of the sandbox.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch, StringViewArray};
use arrow_buffer::Buffer;
use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::engine::ipc::Pieces;
use wadi::engine::{Fault, Instance, Module, Runnable};
use wadi::graph::descriptor::Descriptor;
use wadi::graph::plan::Program;
use wadi::{Builder, Driver, Monitor, Request};
use wadi_tests::{assert_has, kit, load, python, seeded, wire};

use crate::values::everything;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    In,
    Out,
}

type Tap = Arc<dyn Fn(Way, Vec<u8>) -> Vec<u8> + Send + Sync>;

/// The real thing, with each stream joined and put through a function on its way.
struct Tapped<T>(T, Tap);

fn incoming(streams: &[Pieces], tap: &Tap) -> Vec<Pieces> {
    let joined = streams.iter().map(|pieces| pieces.iter().flat_map(|piece| piece.to_vec()).collect());
    // Cut again with no regard for buffers, which a module must also take.
    joined.map(|stream| tap(Way::In, stream).chunks(13).map(Buffer::from).collect()).collect()
}

impl Module for Tapped<Arc<dyn Module>> {
    fn descriptor(&self) -> &Arc<Descriptor> {
        self.0.descriptor()
    }

    fn digest(&self) -> String {
        self.0.digest()
    }

    fn limits(&self) -> wadi::Limits {
        self.0.limits()
    }

    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable> {
        Box::new(Tapped(self.0.prepare(program, output_schema), self.1.clone()))
    }
}

impl Runnable for Tapped<Box<dyn Runnable>> {
    fn open(&self, constants: &[Pieces], monitor: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(Tapped(self.0.open(&incoming(constants, &self.1), monitor)?, self.1.clone())))
    }
}

impl Instance for Tapped<Box<dyn Instance>> {
    fn push(&mut self, rows: u32, inputs: &[Pieces]) -> Result<Option<Buffer>, Fault> {
        Ok(self
            .0
            .push(rows, &incoming(inputs, &self.1))?
            .map(|stream| self.1(Way::Out, stream.to_vec()).into()))
    }

    fn finish(&mut self) -> Result<Vec<wadi::engine::States>, Fault> {
        self.0.finish()
    }
}

fn tapped(
    module: &str,
    definitions: &str,
    tap: impl Fn(Way, Vec<u8>) -> Vec<u8> + Send + Sync + 'static,
) -> Driver {
    Builder::new()
        .module(module, wire(Arc::new(Tapped(load(module), Arc::new(tap))), definitions))
        .build()
        .unwrap()
}

/// Every stream of a run, in order.
fn streams(module: &str, definitions: &str, request: &Request) -> Vec<Vec<u8>> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let streams = seen.clone();
    let record = move |_, stream: Vec<u8>| {
        streams.lock().unwrap().push(stream.clone());
        stream
    };
    tapped(module, definitions, record).execute(request).unwrap();
    std::mem::take(&mut seen.lock().unwrap())
}

#[test]
fn pyarrow_reads_both_ways_and_can_write_both_ways() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let streams = seen.clone();
    let through_pyarrow = move |way, stream: Vec<u8>| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, stream).unwrap();
        streams
            .lock()
            .unwrap()
            .push((way, serde_json::from_str::<Json>(&python("restream.py", &[file.path()])).unwrap()));
        std::fs::read(&file).unwrap()
    };
    let definitions = "same = echo(record); recent = sum_of_3(x); y = add(recent, shift)";
    let request = Request::new(["same", "y"])
        .input("record", everything())
        .input("x", json!([1, null, 4]))
        .input("shift", 0.5);
    let outputs = tapped("kit", definitions, through_pyarrow.clone()).execute(&request).unwrap();
    let direct = kit(definitions).execute(&request).unwrap();
    for name in ["same", "y"] {
        assert_eq!(&outputs[name].to_array().unwrap(), &direct[name].to_array().unwrap());
    }
    let table = Request::new(["y"]).input("x", json!([{"age": 17}, {"age": 18}]));
    tapped("tables", "y = adults(x)", through_pyarrow).execute(&table).unwrap();

    let seen = seen.lock().unwrap();
    let records = &seen[1].1[0];
    assert_eq!(
        (&records[0]["price"], &records[0]["day"], &records[1]),
        (&json!("-19.99"), &json!("1969-12-31"), &Json::Null)
    );
    let expected = [
        (Way::In, json!([[0.5]])),
        (Way::In, json!([records, [[1.0], [1.0, null], [1.0, null, 4.0]]])),
        (Way::Out, json!([records, [1.5, 1.5, 5.5]])),
        (Way::In, json!([[17, 18]])),
        (Way::Out, json!([[18]])),
    ];
    assert_eq!(*seen, expected);
}

#[test]
fn rows_outside_a_slice_do_not_ride_along() {
    let texts: ArrayRef = Arc::new(StringViewArray::from(vec![
        "SECRET, and long enough for a buffer",
        "public, and long enough too",
    ]));
    let table = RecordBatch::try_from_iter([("text", texts.slice(1, 1))]).unwrap();
    let as_column = streams("kit", "y = length(text)", &Request::new(["y"]).columns(table.clone()));
    let as_table = streams("tables", "y = unchanged(x)", &Request::new(["y"]).input("x", table));
    for stream in [&as_column[0], &as_table[0]] {
        let text = String::from_utf8_lossy(stream);
        assert!(text.contains("public") && !text.contains("SECRET"));
    }
}

#[test]
fn values_under_nulls_do_not_ride_along() {
    use arrow_array::{BinaryArray, Int64Array, ListArray, StructArray};
    use arrow_buffer::{NullBuffer, OffsetBuffer};
    for rows in [3, 16] {
        let is_public = |row: usize| row != 1;
        let words = || (0..rows).map(|row| if is_public(row) { *b"public.." } else { *b"SECRET.." });
        let mask = Some(NullBuffer::from_iter((0..rows).map(is_public)));
        let numbers =
            |mask| Arc::new(Int64Array::new(words().map(i64::from_le_bytes).collect(), mask)) as ArrayRef;
        let (offsets, bytes, _) = BinaryArray::from_iter_values(words()).into_parts();
        let field = Arc::new(arrow_schema::Field::new("item", arrow_schema::DataType::Int64, true));
        let list = |values, mask| {
            Arc::new(ListArray::new(field.clone(), OffsetBuffer::from_lengths(vec![1; rows]), values, mask))
        };
        let columns: [ArrayRef; 5] = [
            numbers(mask.clone()),
            Arc::new(BinaryArray::new(offsets, bytes, mask.clone())),
            list(numbers(None), mask.clone()),
            list(numbers(mask.clone()), None),
            Arc::new(StructArray::new(vec![field.clone()].into(), vec![numbers(None)], mask.clone())),
        ];
        for column in columns {
            let request =
                Request::new(["y"]).input("x", RecordBatch::try_from_iter([("a", column.clone())]).unwrap());
            let sent =
                String::from_utf8_lossy(&streams("tables", "y = unchanged(x)", &request)[0]).into_owned();
            assert!(sent.contains("public") && !sent.contains("SECRET"), "{}", column.data_type());
        }
        let request =
            Request::new(["y"]).columns(RecordBatch::try_from_iter([("x", numbers(mask.clone()))]).unwrap());
        assert!(!String::from_utf8_lossy(&streams("kit", "y = label(x)", &request)[0]).contains("SECRET"));
    }
}

#[test]
fn forged_arrow_is_refused_before_it_is_believed() {
    wadi_tests::under_memory_cap(|| {
        use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
        let encode = |column: ArrayRef, options: IpcWriteOptions| {
            let batch = RecordBatch::try_from_iter([("a", column)]).unwrap();
            let mut writer =
                StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
            writer.write(&batch).and_then(|()| writer.into_inner()).unwrap()
        };
        let texts: ArrayRef = Arc::new(arrow_array::StringArray::from(vec!["word"; 77]));
        let honest = encode(texts.clone(), IpcWriteOptions::default());
        let replaced = |from: &[u8], to: &[u8]| {
            let mut bytes = honest.clone();
            (0..bytes.len())
                .filter(|&at| honest[at..].starts_with(from))
                .for_each(|at| bytes[at..][..to.len()].copy_from_slice(to));
            bytes
        };
        let nest = |inner: ArrayRef, _| {
            Arc::new(arrow_array::StructArray::try_from(vec![("a", inner)]).unwrap()) as ArrayRef
        };
        let lz4 = IpcWriteOptions::default()
            .try_with_compression(Some(arrow_ipc::CompressionType::LZ4_FRAME))
            .unwrap();
        let views = arrow_cast::cast(&texts, &arrow_schema::DataType::Utf8View).unwrap();
        for (forged, expected) in [
            (replaced(&77i64.to_le_bytes(), &(1i64 << 60).to_le_bytes()), "claims more rows"),
            (replaced(&308i64.to_le_bytes(), &(1i64 << 60).to_le_bytes()), "outside the body"),
            (replaced(b"word", b"\xff"), "UTF"),
            (honest[..honest.len() - 20].to_vec(), "must end after one batch"),
            (encode(texts.clone(), lz4), "it is compressed"),
            (encode((0..100).fold(texts.clone(), nest), IpcWriteOptions::default()), "depth"),
            (encode(views, IpcWriteOptions::default()), "Utf8View"),
        ] {
            let once = Mutex::new(Some(forged));
            let forge =
                move |way, stream| once.lock().unwrap().take_if(|_| way == Way::Out).unwrap_or(stream);
            let driver = tapped("tables", "y = adults(x)", forge);
            let run = || wadi_tests::json_of(&driver, "y", json!({ "x": [{ "age": 30 }] }));
            assert_has(run().unwrap_err(), &["output is not valid", expected]);
            assert_eq!(run().unwrap(), json!([{ "age": 30 }]));
        }
    });
}

#[test]
fn output_of_the_wrong_type_or_length_is_refused() {
    wadi_tests::under_memory_cap(|| {
        let other =
            |definitions, x| streams("kit", definitions, &Request::new(["y"]).input("x", x)).pop().unwrap();
        for (forged, expected) in [
            (other("y = label(x)", vec![1, 2]), "it has Utf8 where Float64 was declared"),
            (other("y = add(x, x)", vec![1]), "one row for each of 2, but it returned 1"),
            (b"not arrow".to_vec(), "a message is cut short"),
        ] {
            let driver =
                tapped(
                    "kit",
                    "y = add(x, x)",
                    move |way, stream| if way == Way::Out { forged.clone() } else { stream },
                );
            assert_has(
                driver.execute(&Request::new(["y"]).input("x", vec![1.0, 2.0])).unwrap_err(),
                &["node `y`", expected],
            );
        }
    });
}

#[test]
fn a_damaged_stream_is_refused_or_valid() {
    let stream = streams("kit", "y = echo(x)", &Request::new(["y"]).input("x", everything())).pop().unwrap();
    let edits = prop::collection::vec(
        (0..stream.len(), prop_oneof![Just(0u8), Just(0x7f), Just(0xff), any::<u8>()]),
        1..4,
    );
    proptest!(seeded(20_000), |(edits in edits)| {
        let mut damaged = stream.clone();
        edits.into_iter().for_each(|(position, byte)| damaged[position] = byte);
        wadi_tests::untrusted::stream(&damaged);
    });
}
