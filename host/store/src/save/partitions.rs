//! Writes a folder for each value of some columns. It replaces the partitions that it has rows for.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields};
use arrow_select::interleave::interleave_record_batch;
use tempfile::TempDir;
use wadi_data::{FileKind, Format, ReadOptions, WriteOptions};
use wadi_engine::{
    Append, ColumnIndex, Saver, Sink, SourceColumn, Written, arrow_error, data_type, digest_text,
    nearest_type, plain_encoding, rows_by_key,
};
use wadi_graph::{Error, ErrorKind, Result};

use super::{Encoder, in_parallel, unwritable};
use crate::dataset::{columns_of, folder_of, is_hidden, with_columns};
use crate::journal::{self, Journal, PREFIX};
use crate::volume::{Entry, Volume, join};

/// Each has a writer in memory, and more than this is almost always a column chosen by mistake.
const MOST_PARTITIONS: usize = 10_000;

pub(crate) struct Partitions {
    name: String,
    volume: Arc<dyn Volume>,
    folder: String,
    kind: FileKind,
    options: WriteOptions,
    /// Tells this write's staged files from any other's.
    id: String,
    /// Filled in as partitions are found. It never moves, so appends can borrow from it.
    encoders: Box<[OnceLock<Box<Encoder>>]>,
    /// Each partition's place in `encoders`, by its folder.
    numbers: Mutex<BTreeMap<String, usize>>,
    /// The columns in the files.
    fields: OnceLock<Fields>,
    scratch: TempDir,
    staged: AtomicUsize,
    journal: OnceLock<Journal>,
    is_committed: AtomicBool,
}

/// Opens its file only to add to it, since a process may have only so many open.
struct Appender(PathBuf);

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        File::options().create(true).append(true).open(&self.0)?.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The positions of the columns that name folders, and of those that go in the files.
pub fn partition_columns(
    names: &[impl AsRef<str>],
    options: &WriteOptions,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let index = ColumnIndex::new(names.iter().map(AsRef::as_ref))?;
    let keys = options.partition_by.iter().map(|name| index.find(name)).collect::<Result<Vec<_>>>()?;
    let others: Vec<_> = (0..names.len()).filter(|position| !keys.contains(position)).collect();
    if others.is_empty() || keys.len() + others.len() > names.len() {
        return Err(Error::new(
            ErrorKind::Request,
            "`partition_by` names a column twice, or leaves none for the files",
        ));
    }
    Ok((keys, others))
}

impl Partitions {
    pub fn new(
        name: &str,
        volume: Arc<dyn Volume>,
        folder: &str,
        kind: FileKind,
        options: WriteOptions,
    ) -> Result<Self> {
        let scratch = volume.scratch(folder)?;
        let random = scratch
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_alphanumeric(), "");
        let micros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        Ok(Self {
            name: name.to_owned(),
            volume,
            folder: folder.trim_end_matches('/').to_owned(),
            kind,
            options,
            id: format!("{micros:020}-{random}"),
            encoders: std::iter::repeat_with(OnceLock::new).take(MOST_PARTITIONS).collect(),
            numbers: Mutex::default(),
            fields: OnceLock::new(),
            scratch,
            staged: AtomicUsize::new(0),
            journal: OnceLock::new(),
            is_committed: AtomicBool::new(false),
        })
    }

    fn numbers(&self) -> MutexGuard<'_, BTreeMap<String, usize>> {
        self.numbers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn staged_name(&self, number: usize) -> String {
        format!("{PREFIX}{}-{number}.tmp", self.id)
    }

    /// A name that the volume refused in the middle of a commit would leave a journal that nobody could finish.
    fn check_length(&self, partition: &str) -> Result<()> {
        const LONGEST_FOLDER: usize = 255;
        /// A bucket's key has 1,024 bytes, with the file's name.
        const LONGEST_PATH: usize = 1000;
        let whole = (self.folder.len() + partition.len() > LONGEST_PATH).then_some(partition);
        match partition.split('/').find(|folder| folder.len() > LONGEST_FOLDER).or(whole) {
            Some(long) => {
                Err(Error::new(ErrorKind::Limit, format!("the partition {long:.60}... has too long a name"))
                    .hint(format!(
                        "a folder may have {LONGEST_FOLDER} bytes once escaped, and the path {LONGEST_PATH}"
                    )))
            }
            None => Ok(()),
        }
    }

    fn encoder(&self, partition: String) -> Result<&Encoder> {
        self.check_length(&partition)?;
        let mut numbers = self.numbers();
        let next = numbers.len();
        let number = *numbers.entry(partition).or_insert(next);
        let too_many =
            || Error::new(ErrorKind::Limit, format!("it would have more than {MOST_PARTITIONS} partitions"));
        Ok(self.encoders.get(number).ok_or_else(too_many)?.get_or_init(|| {
            let file = BufWriter::new(Appender(self.scratch.path().join(number.to_string())));
            Box::new(Encoder::new(Box::new(file), self.kind, &self.options, false))
        }))
    }

    fn split(&self, batches: &[RecordBatch]) -> Result<Vec<Append<'_>>> {
        let fields = batches[0].schema_ref().fields();
        let names = Vec::from_iter(fields.iter().map(|field| field.name()));
        let (keys, others) = partition_columns(&names, &self.options)?;
        let project = |positions: &[usize]| {
            batches
                .iter()
                .map(|batch| batch.project(positions).map_err(arrow_error))
                .collect::<Result<Vec<_>>>()
        };
        let (keys, others) = (project(&keys)?, project(&others)?);
        self.fields.get_or_init(|| others[0].schema_ref().fields().clone());
        let others: Vec<_> = others.iter().collect();
        let append = |rows: Vec<(usize, usize)>| {
            let parts =
                rows.chunks(8192).map(|rows| interleave_record_batch(&others, rows).map_err(arrow_error));
            self.encoder(folder_of(&keys[rows[0].0], rows[0].1)?)?.encode(parts.collect::<Result<_>>()?)
        };
        rows_by_key(&keys)?.into_iter().map(append).collect()
    }

    fn stage(&self) -> Result<Written> {
        let mut all = Written { location: self.name.clone(), rows: 0, bytes: 0, digest: String::new() };
        let mut hasher = blake3::Hasher::new();
        let numbers = self.numbers().clone();
        for (partition, &number) in &numbers {
            let Written { rows, bytes, digest, .. } =
                self.encoders[number].get().expect("it has rows").finish("")?;
            (all.rows, all.bytes) = (all.rows + rows, all.bytes + bytes);
            hasher.update(format!("{partition} {digest}\n").as_bytes());
        }
        self.staged.store(numbers.len(), Ordering::Relaxed);
        in_parallel(&Vec::from_iter(0..numbers.len()), |&number| {
            self.volume.adopt(
                &self.scratch.path().join(number.to_string()),
                &join(&self.folder, &self.staged_name(number)),
            )
        })?;
        Ok(Written { digest: digest_text(hasher.finalize()), ..all })
    }

    /// A folder whose files disagree cannot be read as one table.
    fn check_types(&self, kept: &[Entry]) -> Result<()> {
        let open =
            |entry: &Entry| with_columns(self.volume.open(entry, &entry.key)?, &ReadOptions::default());
        let own = self.fields.get().expect("it has rows");
        let index = ColumnIndex::new(own.iter().map(|field| field.name().as_str()))?;
        let kind = |ty: &DataType| nearest_type(ty).map_or_else(|| plain_encoding(ty), |ty| data_type(&ty));
        for SourceColumn { name, data_type: theirs } in
            columns_of(kept.iter().filter_map(|entry| open(entry).transpose()))?
        {
            if let Some((own, theirs)) =
                index.position(&name).map(|position| own[position].data_type()).zip(theirs)
                && !(own.is_null() || theirs.is_null() || kind(own).equals_datatype(&kind(&theirs)))
            {
                return Err(Error::new(
                    ErrorKind::Data,
                    format!("`{name}` is {own}, but the other partitions have {theirs}"),
                )
                .hint("declare its type, with `schema` for one; or write all the partitions again"));
            }
        }
        Ok(())
    }

    fn plan_commit(&self) -> Result<Journal> {
        journal::recover(&*self.volume, &self.folder)?;
        let (numbers, file) = (self.numbers(), format!("data.{}", self.kind.extension()));
        let columns = |partition: &str| {
            partition.split('/').map(|part| part.split('=').next().map(str::to_owned)).collect::<Vec<_>>()
        };
        let (own_columns, mut removes) = (numbers.keys().next().map(|first| columns(first)), Vec::new());
        let mut kept = Vec::new();
        for entry in self.volume.list(&self.folder, usize::MAX)? {
            let key = entry.key[self.folder.len()..].trim_start_matches('/');
            let (partition, name) = key.rsplit_once('/').unwrap_or(("", key));
            if is_hidden(key) || entry.size == 0 {
                continue;
            }
            // The old rows would stay beside the new ones, and be read twice.
            if own_columns.as_ref().is_some_and(|own| *own != columns(partition)) {
                let message = format!(
                    "it has {key}, which is not partitioned by {}",
                    self.options.partition_by.join(", ")
                );
                return Err(
                    Error::new(ErrorKind::Data, message).hint("write to a new folder, or empty this one")
                );
            }
            let is_data = FileKind::of(name, None).is_ok();
            if !is_data && numbers.contains_key(partition) {
                let message =
                    format!("it has {key}, which may hold old rows of a partition that is replaced");
                return Err(Error::new(ErrorKind::Data, message).hint("delete that file, or move it away"));
            }
            removes.extend((numbers.contains_key(partition) && name != file).then(|| key.to_owned()));
            kept.extend((is_data && !numbers.contains_key(partition)).then_some(entry));
        }
        if !numbers.is_empty()
            && matches!(self.kind.format, Format::Parquet | Format::ArrowFile | Format::ArrowStream)
        {
            self.check_types(&kept)?;
        }
        let moves =
            numbers.iter().map(|(partition, &number)| (self.staged_name(number), join(partition, &file)));
        Ok(Journal::new(moves.collect(), removes))
    }
}

impl Sink for Partitions {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let appends = self.split(&batches).map_err(unwritable(&self.name))?;
        Ok(Box::new(|| appends.into_iter().try_for_each(|append| append()).map_err(unwritable(&self.name))))
    }
}

impl Saver for Partitions {
    fn prepare(&self) -> Result<Written> {
        self.stage().map_err(unwritable(&self.name))
    }

    fn ready(&self) -> Result<()> {
        self.plan_commit().map(|journal| _ = self.journal.set(journal)).map_err(unwritable(&self.name))
    }

    fn commit(&self) -> Result<()> {
        let journal = self.journal.get().expect("it is ready");
        // Even a write that reports failure may have landed, and then the staged files are the table.
        self.is_committed.store(true, Ordering::Relaxed);
        let key = journal.commit(&*self.volume, &self.folder, &self.id).map_err(unwritable(&self.name))?;
        journal.carry_out(&*self.volume, &self.folder, &key).map_err(|error| {
            error
                .context(format!("{} is written, but not all of its files are in place", self.name))
                .hint("Wadi reads the new rows; the next write there finishes the moves")
        })
    }
}

impl Drop for Partitions {
    fn drop(&mut self) {
        if !*self.is_committed.get_mut() {
            let staged = Vec::from_iter(0..*self.staged.get_mut());
            _ = in_parallel(&staged, |&number| {
                self.volume.remove(&join(&self.folder, &self.staged_name(number)))
            });
        }
    }
}
