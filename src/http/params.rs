//! Query and path parameters. A handler takes those that it knows, and whatever is left is an error.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::problem::Problem;
use crate::glob::Globs;
use crate::job::text;

#[derive(Clone, Debug, Default)]
pub struct Params {
    pairs: Vec<(String, String)>,
    known: Vec<&'static str>,
}

impl Params {
    pub fn new(pairs: Vec<(String, String)>) -> Self {
        Self { pairs, known: Vec::new() }
    }

    pub fn from_form(bytes: &[u8]) -> Self {
        Self::new(form_urlencoded::parse(bytes).into_owned().collect())
    }

    /// A form sends its empty fields too. Elsewhere an empty value is more likely an unset shell variable.
    pub fn without_blanks(mut self) -> Self {
        self.pairs.retain(|(_, value)| !value.trim().is_empty());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn peek(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// As a query string, with `name` set to `value`.
    pub fn with(&self, name: &str, value: &str) -> String {
        let others = self.pairs.iter().filter(|(key, _)| key != name);
        form_urlencoded::Serializer::new(String::new()).extend_pairs(others).append_pair(name, value).finish()
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>, Problem> {
        self.take_with(name, |text| text.parse().map_err(|error: T::Err| error.to_string()))
    }

    pub fn take_with<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Problem> {
        match self.take_all(name).as_slice() {
            [] => Ok(None),
            [value] => parse(value).map(Some).map_err(|fault| Problem::parameter(name, fault)),
            _ => Err(Problem::parameter(name, "is given more than once")),
        }
    }

    pub fn take_flag(&mut self, name: &'static str) -> Result<bool, Problem> {
        let flag = self.take_with(name, |text| match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("must be true or false".into()),
        });
        Ok(flag?.unwrap_or(false))
    }

    /// A key that is repeated means the same as its values joined by commas.
    pub fn take_globs(&mut self, name: &'static str) -> Result<Option<Globs>, Problem> {
        let values = self.take_all(name);
        (!values.is_empty())
            .then(|| values.join(",").parse())
            .transpose()
            .map_err(|fault| Problem::parameter(name, fault))
    }

    /// Globs over a fixed set of words. A misspelt one would otherwise match nothing, in silence.
    pub fn take_words(&mut self, name: &'static str, words: &[&str]) -> Result<Option<Globs>, Problem> {
        let globs = self.take_globs(name)?;
        match globs.as_ref().and_then(|globs| globs.stranger_to(words)) {
            Some(stranger) => Err(Problem::parameter(
                name,
                format!("has {:?}, which is none of {}", text::cut(stranger, 60), words.join(", ")),
            )),
            None => Ok(globs),
        }
    }

    pub fn finish(self) -> Result<(), Problem> {
        let Some((stray, _)) = self.pairs.first() else { return Ok(()) };
        let known = if self.known.is_empty() { "none".into() } else { self.known.join(", ") };
        Err(Problem::parameter(&text::one_line(stray), format!("is not a parameter here; this takes {known}")))
    }

    fn take_all(&mut self, name: &'static str) -> Vec<String> {
        self.known.push(name);
        self.pairs.extract_if(.., |(key, _)| key == name).map(|(_, value)| value).collect()
    }
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::from_form(parts.uri.query().unwrap_or("").as_bytes()))
    }
}

/// The ids in a path.
pub struct Ids<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Ids<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(ids)) => Ok(Self(ids)),
            Err(_) => {
                let detail = "an id in the path is invalid: ids are percent-encoded UTF-8 of at most 255 bytes, without control characters";
                Err(Problem::new(StatusCode::BAD_REQUEST, detail))
            }
        }
    }
}
