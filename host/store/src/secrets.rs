//! Settings that take their secrets from the environment, and keeping those out of messages.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use wadi_graph::{Error, ErrorKind, Result};

/// In a value, `${NAME}` is that environment variable.
pub type Settings = BTreeMap<String, String>;

/// Hiding anything shorter would garble messages, and protect nothing.
const SHORTEST: usize = 4;

/// What other people's error messages must not repeat.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Fills in the environment's values, and remembers what is secret in the result.
    pub fn expand(&mut self, settings: &Settings) -> Result<Settings> {
        let mut expand = |(key, text): (&String, &String)| {
            let (mut value, mut rest) = (String::new(), text.as_str());
            while let Some((before, (name, after))) =
                rest.split_once("${").and_then(|(before, after)| Some((before, after.split_once('}')?)))
            {
                let found = std::env::var(name).map_err(|_| {
                    Error::new(
                        ErrorKind::Config,
                        format!("`{key}` needs the environment variable {name}, which is not set"),
                    )
                })?;
                self.note(name, &found);
                (value, rest) = (value + before + &found, after);
            }
            value += rest;
            self.note(key, &value);
            Ok((key.clone(), value))
        };
        settings.iter().map(&mut expand).collect()
    }

    /// The same for a request's headers, whose secrets are hidden in replies too. So a short value from the
    /// environment, such as `production`, is one only if its header's name or its own says so.
    pub fn expand_headers(&mut self, headers: &Settings) -> Result<Settings> {
        const SURELY_SECRET: usize = 16;
        let names = headers
            .values()
            .flat_map(|text| text.split("${").skip(1))
            .filter_map(|rest| rest.split_once('}'));
        let values = names.filter_map(|(name, _)| std::env::var(name).ok());
        values.filter(|value| value.len() >= SURELY_SECRET).for_each(|value| self.note("secret", &value));
        let expanded = self.expand(headers)?;
        let credentials = expanded
            .iter()
            .filter(|(name, _)| ["auth", "cookie"].iter().any(|word| name.to_lowercase().contains(word)));
        credentials
            .filter_map(|(_, value)| value.rsplit([' ', '=']).find(|part| !part.is_empty()))
            .for_each(|value| self.note("secret", value));
        Ok(expanded)
    }

    pub fn hide(&self, text: String) -> String {
        self.0
            .iter()
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "***") } else { text })
    }

    /// Whether a name leaves no doubt that it is of a secret. `signups` and `passengers` do not.
    pub fn is_secret(name: &str) -> bool {
        const PARTS: [&str; 8] =
            ["secret", "token", "key", "passw", "passcode", "passphrase", "pwd", "signature"];
        let name = name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic());
        (PARTS.iter().any(|part| name.contains(part))
            || words.any(|word| word == "sig" || word.ends_with("pass")))
            && !name.contains("skip")
    }

    /// Remembers a value whose name says that it is secret, and any password inside a URL or `a=b` text.
    pub fn note(&mut self, name: &str, value: &str) {
        let may_be_secret = |name: &str| {
            let name = name.to_lowercase();
            ["secret", "token", "key", "pass", "pwd", "sig"].iter().any(|word| name.contains(word))
                && !name.contains("skip")
        };
        let pairs = value.split([' ', ';', '&', '?']).filter_map(|pair| pair.split_once('='));
        let user = value.rsplit_once('@').map(|(user, _)| user.rsplit("://").next().unwrap_or(user));
        let found = pairs.filter(|(name, _)| may_be_secret(name)).map(|(_, value)| value.trim_matches('\''));
        for secret in found
            .chain(user.and_then(|user| Some(user.split_once(':')?.1)))
            .chain(may_be_secret(name).then_some(value))
        {
            self.0.extend([secret.to_owned(), percent_decode_str(secret).decode_utf8_lossy().into_owned()]);
        }
        self.0.retain(|secret| secret.len() >= SHORTEST);
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// The message without these secrets, and without any URL's query.
    pub fn scrub(&self, message: impl ToString) -> String {
        let message = self.hide(message.to_string());
        let words = message
            .split(' ')
            .map(|word| if word.contains("://") { word.split('?').next().unwrap_or(word) } else { word });
        words.collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_wherever_a_driver_takes_one() {
        for uri in
            ["postgresql://me:hunter%402@db/shop", "host=db password=hunter@2", "me:hunter%402@account/shop"]
        {
            let mut secrets = Secrets::default();
            secrets.expand(&[("uri".into(), uri.into())].into()).unwrap();
            assert!(!secrets.scrub(format!("cannot use {uri}, or hunter@2")).contains("hunter"), "{uri}");
        }
    }
}
