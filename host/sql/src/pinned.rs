//! A query that runs once, however often it is read, because a second run might give other rows.

use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::SchemaRef;
use wadi_engine::{Claim, Monitor, Pruner, Scanner, Source, SourceColumn, copy, table_array};
use wadi_graph::{Result, Type};

use crate::conform::{conform, schema_of};

pub(crate) struct Pinned {
    pub query: Arc<dyn Source>,
    pub monitor: Monitor,
    pub rows: OnceLock<Result<Arc<dyn Source>>>,
}

impl Source for Pinned {
    fn name(&self) -> &str {
        self.query.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        self.query.columns()
    }

    fn is_ordered(&self) -> bool {
        self.query.is_ordered()
    }

    fn size(&self) -> Option<u64> {
        self.query.size()
    }

    fn explain(&self) -> Result<Option<String>> {
        self.query.explain()
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let rows = self.rows.get_or_init(|| {
            let spool = wadi_store::spool(self.name())?;
            copy(&*self.query, &*spool, &self.monitor).and_then(|()| spool.finish())
        });
        Ok(Box::new(Declared(rows.clone()?.scan(columns, None)?, schema_of(self.columns(), columns))))
    }
}

/// Reads what was kept as text as the types that nodes declare.
struct Declared(Box<dyn Scanner>, SchemaRef);

impl Scanner for Declared {
    fn claim(&mut self, rows: usize, batch_rows: usize) -> Result<Claim> {
        let (claim, schema) = (self.0.claim(rows, batch_rows)?, self.1.clone());
        let decode = move || {
            let tables = (claim.decode)()?;
            tables
                .iter()
                .map(|table| conform(&RecordBatch::from(table.as_struct()), &schema).map(table_array))
                .collect()
        };
        Ok(Claim { decode: Box::new(decode), ..claim })
    }
}
