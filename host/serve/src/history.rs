//! The earlier rows that windows need. A request's rows run after those of their own keys.

use arrow_array::{ArrayRef, UInt32Array};
use wadi::engine::{Keys, arrow_error};
use wadi::graph::NodeId;
use wadi::{Error, ErrorKind, Result, Type};

use crate::service::Port;

pub(crate) struct History {
    /// One for each input.
    columns: Vec<ArrayRef>,
    /// The inputs that every window is by.
    key_positions: Vec<usize>,
    keys: Keys,
    /// For each key, its rows in order.
    rows: Vec<Vec<u32>>,
}

impl History {
    /// `windows` has the keys and the order of each. `most_rows` keeps only the last of each key, in that order.
    pub fn load(
        read: impl FnOnce(&[(String, Type)]) -> Result<Vec<ArrayRef>>,
        inputs: &[Port],
        windows: Vec<(Vec<NodeId>, Option<NodeId>)>,
        most_rows: Option<usize>,
    ) -> Result<Self> {
        let key_positions: Vec<_> = (0..inputs.len())
            .filter(|&at| windows.iter().all(|(keys, _)| keys.contains(&inputs[at].id)))
            .collect();
        let order = inputs.iter().position(|input| windows[0].1 == Some(input.id));
        let is_alike = |(keys, own): &(Vec<_>, _)| {
            keys.len() == key_positions.len() && *own == order.map(|at| inputs[at].id)
        };
        if most_rows.is_some() && !windows.iter().all(is_alike) {
            return Err(Error::new(
                ErrorKind::Config,
                "`history_rows` needs every window to have the same keys and order, and those to be inputs",
            ));
        }
        let wanted: Vec<_> = inputs.iter().map(|input| (input.name.clone(), input.ty.clone())).collect();
        let columns = read(&wanted).map_err(|error| error.context("cannot load the history"))?;
        let mut history = Self { columns, key_positions, keys: Keys::default(), rows: Vec::new() };
        let numbers = match &history.keys_of(&history.columns)[..] {
            [] => vec![0; history.columns[0].len()],
            keys => history.keys.number(keys)?,
        };
        for (row, number) in (0..).zip(numbers) {
            history.rows.resize_with(history.rows.len().max(number as usize + 1), Vec::new);
            history.rows[number as usize].push(row);
        }
        if let Some(most) = most_rows {
            let ranks = order.map(|at| arrow_ord::rank::rank(&history.columns[at], None)).transpose();
            let ranks = ranks.map_err(arrow_error)?;
            for rows in &mut history.rows {
                rows.sort_by_key(|&row| ranks.as_ref().map(|ranks| ranks[row as usize]));
                rows.drain(..rows.len().saturating_sub(most));
            }
        }
        Ok(history)
    }

    fn keys_of(&self, columns: &[ArrayRef]) -> Vec<ArrayRef> {
        self.key_positions.iter().map(|&position| columns[position].clone()).collect()
    }

    /// A request's columns, each after its history.
    pub fn before(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let mut numbers: Vec<_> = match &self.keys_of(columns)[..] {
            [] => vec![0],
            keys => self.keys.find(keys)?.into_iter().flatten().collect(),
        };
        numbers.sort_unstable();
        numbers.dedup();
        let rows = UInt32Array::from_iter_values(
            numbers.iter().filter_map(|&number| self.rows.get(number as usize)).flatten().copied(),
        );
        let joined = |(earlier, own): (&ArrayRef, &ArrayRef)| {
            arrow_select::concat::concat(&[&arrow_select::take::take(earlier, &rows, None)?, own])
        };
        self.columns.iter().zip(columns).map(joined).collect::<Result<_, _>>().map_err(arrow_error)
    }
}
