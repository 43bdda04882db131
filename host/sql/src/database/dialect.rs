//! The little that Wadi must know of each database's SQL.

use datafusion::sql::sqlparser::dialect as syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    DuckDb,
    Sqlite,
    Postgres,
    Redshift,
    Snowflake,
    BigQuery,
}

impl Dialect {
    pub const NAMES: [(&str, Self); 6] = [
        ("duckdb", Self::DuckDb),
        ("sqlite", Self::Sqlite),
        ("postgresql", Self::Postgres),
        ("redshift", Self::Redshift),
        ("snowflake", Self::Snowflake),
        ("bigquery", Self::BigQuery),
    ];

    pub fn syntax(self) -> &'static dyn syntax::Dialect {
        match self {
            Self::DuckDb => &syntax::DuckDbDialect,
            Self::Sqlite => &syntax::SQLiteDialect {},
            Self::Postgres => &syntax::PostgreSqlDialect {},
            Self::Redshift => &syntax::RedshiftSqlDialect {},
            Self::Snowflake => &syntax::SnowflakeDialect,
            Self::BigQuery => &syntax::BigQueryDialect,
        }
    }

    pub fn quote(self, name: &str) -> String {
        match self {
            Self::BigQuery => format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// The name that a query means when it writes this one with no quotes.
    pub fn folded(self, name: &str) -> String {
        let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        self.quote(&if self == Self::Snowflake && is_plain { name.to_uppercase() } else { name.to_owned() })
    }

    /// What goes between a string's quotes.
    pub fn escape(self, text: &str) -> String {
        match self {
            Self::DuckDb | Self::Sqlite | Self::Postgres => text.replace('\'', "''"),
            Self::Redshift | Self::Snowflake | Self::BigQuery => {
                text.replace('\\', "\\\\").replace('\'', "\\'")
            }
        }
    }

    /// Counted from 1.
    pub fn placeholder(self, number: usize) -> String {
        match self {
            Self::DuckDb | Self::Postgres | Self::Redshift => format!("${number}"),
            Self::Sqlite | Self::Snowflake | Self::BigQuery => "?".to_owned(),
        }
    }

    /// For each new connection.
    pub fn preamble(self) -> &'static [&'static str] {
        match self {
            // As on the other engines, 7 / 2 is 3.
            Self::DuckDb => &["SET integer_division = true"],
            Self::Postgres => &["SET standard_conforming_strings = on", "SET client_min_messages = error"],
            Self::Sqlite => &["PRAGMA busy_timeout = 30000"],
            Self::Redshift | Self::Snowflake | Self::BigQuery => &[],
        }
    }
}
