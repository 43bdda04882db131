//! Defines the nodes that load, query and save.

use std::time::Duration;

use super::reads::Reads;
use crate::descriptor::{Function, Returns, View};
use crate::draft::{Draft, invalid};
use crate::{Definition, Description, Effect, Purpose, Result, Retry, Type};

const FIRST_DELAY: Duration = Duration::from_secs(1);

/// `None` for a function that only computes.
pub(super) fn of_function(function: &Function, draft: &Draft<'_>) -> Result<Option<Effect>> {
    let names = |is: fn(&View) -> bool| -> Vec<_> {
        let taken = function.parameters.iter().filter(|parameter| is(&parameter.view));
        taken.map(|parameter| parameter.name.clone()).collect()
    };
    let (values, tables) =
        (names(|view| matches!(view, View::Value(_))), names(|view| *view == View::Relation));
    let purpose = match function.returns {
        Returns::Deferred(_) => Purpose::Table,
        Returns::Saved if tables.len() == 1 => Purpose::Save,
        Returns::Saved => return Err(invalid("it returns a `Save`, so it must take one `Relation`")),
        _ if !tables.is_empty() => {
            return Err(invalid("it takes a `Relation`, so it must return a `Sql` or a `Save`")
                .hint("to see a table's rows, take a `Batch` or a `Table`"));
        }
        _ if draft.attributes.retry.is_some() && !draft.attributes.http => {
            return Err(invalid("`retry` is for a node that has effects, such as a scan")
                .hint("this one sees only its inputs, so it would fail the same way again"));
        }
        _ => return Ok(None),
    };
    let description = function.sql.clone().map_or(Description::Returned, Description::Sql);
    placed(Effect { values, tables, ..Effect::new(purpose, description) }, draft).map(Some)
}

/// A view of a `.sql` file, whose parameters are its values and then its tables.
pub(super) fn view(function: &Function, reads: &mut Reads<'_, '_>) -> Result<Definition> {
    let effect = of_function(function, reads.draft)?.ok_or_else(|| invalid("a view is a table"))?;
    with_reads(effect, reads)
}

pub(super) fn declared(effect: &Effect, reads: &mut Reads<'_, '_>) -> Result<Definition> {
    with_reads(placed(effect.clone(), reads.draft)?, reads)
}

fn with_reads(effect: Effect, reads: &mut Reads<'_, '_>) -> Result<Definition> {
    let values = effect.values.iter().map(|name| (name, Type::Any));
    let typed =
        values.chain(effect.tables.iter().map(|name| (name, Type::Table))).zip(&reads.draft.arguments);
    let reads = typed.map(|((name, ty), binding)| reads.read(binding, &ty, name)).collect::<Result<_>>()?;
    Ok(Definition::Effect(Box::new(effect), reads))
}

/// With the slot that answers for it, and its retries.
fn placed(effect: Effect, draft: &Draft<'_>) -> Result<Effect> {
    let owner = draft.module.map(|(_, slot)| slot.to_owned()).or(effect.owner.clone());
    Ok(Effect { owner, retry: retry(draft)?, ..effect })
}

pub(super) fn retry(draft: &Draft<'_>) -> Result<Option<Retry>> {
    let Some(retry) = &draft.attributes.retry else { return Ok(None) };
    let delay = retry.delay.as_deref().map_or(Ok(FIRST_DELAY), humantime::parse_duration);
    let delay =
        delay.map_err(|error| invalid("its `delay` is not a duration such as \"500ms\"").cause(error))?;
    Ok(Some(Retry { attempts: retry.attempts.get(), delay }))
}
