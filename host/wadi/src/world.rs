//! Gives a run its files, buckets and databases, inside each slot's grants.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use wadi_cache::{CacheSettings, Folder};
use wadi_engine::{
    Exchange, Functions, Monitor, OpenTable, Place, Query, Saver, Sent, Source, Spool, Usage, Value, World,
};
use wadi_grants::{Grant, Grants, Permit, Right};
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::{Access, Location, Storage, partition_columns, redacted};

use crate::Request;
use crate::sql::{Mode, Session, Setup};

/// What a driver's runs share.
#[derive(Default)]
pub(crate) struct Outside {
    pub grants: Grants,
    pub storage: Storage,
    pub sql: Setup,
    pub results: CacheSettings,
    pub result_folder: Option<Folder>,
}

pub(crate) struct RunWorld<'a> {
    outside: &'a Outside,
    monitor: &'a Monitor,
    sql: Session,
    destinations: Mutex<Vec<Location>>,
    began: Instant,
    tracks: bool,
}

/// A caller's own URLs need no grant, and start at the working folder.
pub(crate) fn caller() -> Permit<'static> {
    Permit { root: Path::new(""), within: None, private_network: true }
}

impl<'a> RunWorld<'a> {
    pub fn new(outside: &'a Outside, request: &'a Request) -> Self {
        let (monitor, tracks) = (&request.monitor, request.caches || request.is_observed());
        let sql = Session::new(outside.sql.clone(), request.thread_count(), monitor.clone());
        Self { outside, monitor, sql, destinations: Mutex::default(), began: Instant::now(), tracks }
    }

    fn access<'p>(&'p self, permit: &'p Permit<'_>) -> Access<'p> {
        Access {
            root: permit.root,
            within: permit.within.as_deref(),
            private_network: permit.private_network,
            monitor: self.monitor,
            tracks: self.tracks,
        }
    }

    pub fn stamp_as(&self, permit: &Permit<'_>, url: &str) -> Option<String> {
        self.outside.storage.stamp(url, self.access(permit))
    }

    pub fn scan_as(&self, permit: &Permit<'_>, place: &Place) -> Result<Arc<dyn Source>> {
        match Location::parse(&place.url, permit.root)? {
            Location::Table { connection, name } => self.sql.table(&connection, &name),
            _ => self.outside.storage.scan(place, self.access(permit)),
        }
    }

    pub fn value_as(&self, permit: &Permit<'_>, place: &Place) -> Result<Value> {
        self.outside.storage.value(place, self.access(permit))
    }

    /// `columns` are those of the table, if they are known yet.
    pub fn vet_as(&self, permit: &Permit<'_>, place: &Place, columns: Option<&[String]>) -> Result<()> {
        let location = Location::parse(&place.url, permit.root)?;
        match &location {
            Location::Table { connection, .. } => {
                _ = self.sql.vet(connection).and(Mode::of(&place.options))?
            }
            _ => {
                let (_, options) = Storage::vet(place)?;
                if let Some(columns) = columns.filter(|_| !options.partition_by.is_empty()) {
                    partition_columns(columns, &options)
                        .map_err(|error| error.context(format!("cannot write {}", redacted(&place.url))))?;
                }
            }
        }
        let mut destinations = self.destinations.lock().unwrap_or_else(PoisonError::into_inner);
        if destinations.iter().any(|other| other.covers(&location) || location.covers(other)) {
            let message = format!("two outputs would both be written to {}", redacted(&place.url));
            return Err(Error::new(ErrorKind::Request, message));
        }
        destinations.push(location);
        Ok(())
    }

    pub fn saver_as(&self, permit: &Permit<'_>, place: &Place, is_value: bool) -> Result<Box<dyn Saver>> {
        match Location::parse(&place.url, permit.root)? {
            Location::Table { connection, name } => {
                self.sql.saver(&connection, &name, Mode::of(&place.options)?)
            }
            _ => self.outside.storage.saver(place, is_value, self.access(permit)),
        }
    }
}

impl World for RunWorld<'_> {
    fn scan(&self, slot: Option<&str>, place: &Place) -> Result<Arc<dyn Source>> {
        self.scan_as(&self.outside.grants.permit(slot, Right::Read, &place.url)?, place)
    }

    fn value(&self, slot: Option<&str>, place: &Place) -> Result<Value> {
        self.value_as(&self.outside.grants.permit(slot, Right::Read, &place.url)?, place)
    }

    fn query(&self, slot: Option<&str>, query: Query, functions: &Functions) -> Result<Arc<dyn Source>> {
        let may_read = |connection: &str, table: &str| {
            self.outside.grants.permit(slot, Right::Read, &format!("db://{connection}/{table}")).map(drop)
        };
        self.sql.query(query, functions, &may_read)
    }

    fn filter(
        &self,
        table: OpenTable,
        predicates: &[String],
        functions: &Functions,
    ) -> Result<Arc<dyn Source>> {
        self.sql.filter(table, predicates, functions)
    }

    fn for_use(&self, source: Arc<dyn Source>, usage: Usage) -> Arc<dyn Source> {
        crate::sql::for_use(crate::batches::for_use(source, usage, self.monitor), usage)
    }

    fn vet(&self, slot: Option<&str>, place: &Place) -> Result<()> {
        self.vet_as(&self.outside.grants.permit(slot, Right::Write, &place.url)?, place, None)
    }

    fn saver(&self, slot: Option<&str>, place: &Place, is_value: bool) -> Result<Box<dyn Saver>> {
        self.saver_as(&self.outside.grants.permit(slot, Right::Write, &place.url)?, place, is_value)
    }

    fn http(&self, exchange: Exchange<'_>) -> Sent {
        let Outside { grants, storage, .. } = self.outside;
        let private_network = grants.of(exchange.slot).contains(&Grant::PrivateNetwork);
        let granted = grants.http(exchange.slot).map_err(|error| (None, error))?;
        storage.http(exchange, &granted, self.access(&Permit { private_network, ..caller() }))
    }

    fn spool(&self, name: &str) -> Result<Box<dyn Spool>> {
        wadi_store::spool(name)
    }

    fn stamp(&self, slot: Option<&str>, place: &Place) -> Option<String> {
        let permit = |right| self.outside.grants.permit(slot, right, &place.url).ok();
        self.stamp_as(&permit(Right::Read).or_else(|| permit(Right::Write))?, &place.url)
    }

    fn shown(&self, url: &str) -> String {
        redacted(url)
    }

    fn now(&self) -> Duration {
        self.began.elapsed()
    }

    fn wait(&self, delay: Duration, monitor: &Monitor) -> Result<()> {
        /// How soon a cancelled run stops waiting.
        const NAP: Duration = Duration::from_millis(20);
        let started = Instant::now();
        while let Some(left) = delay.checked_sub(started.elapsed()) {
            monitor.proceed()?;
            std::thread::sleep(left.min(NAP));
        }
        Ok(())
    }
}
