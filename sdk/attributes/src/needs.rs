//! What a node asks for beyond its inputs. wadi.toml grants each to its slot, or the node does not run.

use serde::Deserialize;

use crate::OneOrMany;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Needs {
    pub clock: bool,
    /// Randomness that no seed repeats.
    pub entropy: bool,
    pub read: OneOrMany<String>,
    pub write: OneOrMany<String>,
    /// Each is methods and a URL: `GET POST https://api.example.com/v1/`.
    pub http: OneOrMany<String>,
}

impl Needs {
    pub fn extend(&mut self, more: Self) {
        self.clock |= more.clock;
        self.entropy |= more.entropy;
        self.read.extend(more.read.0);
        self.write.extend(more.write.0);
        self.http.extend(more.http.0);
    }
}
