//! Works out what an effect asks for, from its template or from what its function returned.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_cast::display::array_value_to_string;
use serde::Deserialize;
use wadi_graph::{Description, Effect, Error, ErrorKind, Piece, Purpose, Result, Template};

use crate::{Place, arrow_error};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Asked {
    Scan(Place),
    Sql { query: String },
    Save(Place),
}

/// `scalars` are the effect's values, then any returned description.
pub(super) fn asked(effect: &Effect, scalars: &[&[ArrayRef]]) -> Result<Asked> {
    match &effect.description {
        Description::Sql(query) => Ok(Asked::Sql { query: query.clone() }),
        Description::Place { url, options } => {
            let fill = |template, is_url| fill(template, is_url, effect, scalars);
            let options = options.iter().map(|(key, template)| Ok((key.clone(), fill(template, false)?)));
            let place = Place { url: fill(url, true)?, options: options.collect::<Result<_>>()? };
            Ok(if effect.purpose == Purpose::Save { Asked::Save(place) } else { Asked::Scan(place) })
        }
        Description::Returned => {
            let json = scalars[effect.values.len()][0].as_string::<i32>().iter().next().flatten();
            let null =
                || Error::new(ErrorKind::Node, "an argument is null, but its parameter is not an Option");
            serde_json::from_str(json.ok_or_else(null)?).map_err(|error| unknown().cause(error))
        }
    }
}

pub(super) fn unknown() -> Error {
    Error::new(ErrorKind::Module, "it describes something other than what it says that it returns")
}

fn fill(
    Template(pieces): &Template,
    is_url: bool,
    effect: &Effect,
    scalars: &[&[ArrayRef]],
) -> Result<String> {
    pieces.iter().try_fold(String::new(), |text, piece| match piece {
        Piece::Text(fixed) => Ok(text + fixed),
        &Piece::Value(position) => {
            let (name, scalar) = (&effect.values[position], &scalars[position][0]);
            let refuse = |reason: &str| Err(Error::new(ErrorKind::Data, format!("`{name}` {reason}")));
            if scalar.logical_null_count() > 0 || scalar.data_type().is_nested() {
                return refuse("is null, a list or a record, so it cannot fill in text");
            }
            let value = array_value_to_string(scalar, 0).map_err(arrow_error)?;
            // A hole at the start may be any URL. A later one stays under what stands before it.
            let escapes = value.contains(['*', '?', '[', '#', '%', '\\'])
                || value.split('/').any(|part| matches!(part, "." | ".."))
                || format!("{}{value}", text.rsplit('/').next().unwrap_or_default()).starts_with("../")
                || (!text.contains("://") && format!("{text}{value}").contains("://"));
            if is_url && !text.is_empty() && escapes {
                return refuse(&format!("is {value:?}, which would be more than a name in a URL"));
            }
            Ok(text + &value)
        }
    })
}
