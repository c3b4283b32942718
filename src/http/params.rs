//! Query and path parameters. A handler reads its query into a struct, and a parameter that it lacks is an error.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use strum::VariantNames;

use super::{Problem, Result};
use crate::feed::{Start, Until};
use crate::input::fields::{self, Converted, as_list, field_types, from_pairs, string};
use crate::input::glob::Globs;
use crate::input::units::parse_duration;
use crate::job::{Condition, Jid, JobStatus, MinionId, MinionStatus, text};
use crate::store::{HistoryPosition, JobKey};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;
const MAX_WORDS: usize = 16;
const MAX_WAIT: Duration = Duration::from_secs(86_400);

/// A query or a form, as it was sent.
#[derive(Clone, Debug, Default)]
pub struct Params(pub Vec<(String, String)>);

impl Params {
    pub fn from_form(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    /// A form sends its empty fields too. Elsewhere an empty value is more likely an unset shell variable.
    pub fn without_blanks(mut self) -> Self {
        self.0.retain(|(_, value)| !value.trim().is_empty());
        self
    }

    /// Only what `T` takes, because links to pages gain parameters such as `utm_source` on their way.
    pub fn for_page<T: JsonSchema>(mut self) -> Self {
        if !self.0.is_empty() {
            let schema = schemars::schema_for!(T);
            self.0.retain(|(key, _)| schema.as_value()["properties"].get(key).is_some());
        }
        self.without_blanks()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// As a query string, with `name` set to `value`, or without it.
    pub fn with(&self, name: &str, value: Option<&str>) -> String {
        let others = self.0.iter().filter(|(key, _)| key != name);
        let own = value.map(|value| (name, value));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(others).extend_pairs(own).finish()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse_object(from_pairs(self.0.clone()))
    }
}

pub fn parse_object<T: DeserializeOwned>(object: Map<String, Value>) -> Result<T> {
    Ok(fields::read(Value::Object(object), "is not a parameter here; this takes")?)
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::from_form(parts.uri.query().unwrap_or("").as_bytes()))
    }
}

/// A query, read into its struct.
pub struct Query<T>(pub T);

/// For a route that takes no parameter.
pub type NoQuery = Query<NoParams>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Ok(params) = Params::from_request_parts(parts, state).await;
        params.parse().map(Self)
    }
}

/// A page's query. See [`Params::for_page`].
pub struct PageQuery<T>(pub T);

impl<T: DeserializeOwned + JsonSchema, S: Sync> FromRequestParts<S> for PageQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Ok(params) = Params::from_request_parts(parts, state).await;
        params.for_page::<T>().parse().map(Self)
    }
}

/// The ids in a path.
pub struct Ids<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Ids<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(ids)) => Ok(Self(ids)),
            Err(_) => {
                let detail = "an id in the path is invalid: ids are percent-encoded UTF-8 of at most 255 bytes, without control characters";
                Err(Problem::new(StatusCode::BAD_REQUEST, detail))
            }
        }
    }
}

field_types! {
    TextParam(String) = once, { "type": "string" };
    FlagParam(bool) = |value| flag(&once(value)?), { "type": "boolean" };
    GlobsParam(Globs) = globs, { "type": "string" };
    JobStatuses(Globs) = |value| globs_over(value, JobStatus::VARIANTS), { "type": "string" };
    MinionStatuses(Globs) = |value| globs_over(value, MinionStatus::VARIANTS), { "type": "string" };
    ConditionNames(Globs) = |value| globs_over(value, Condition::VARIANTS), { "type": "string" };
    JidParam(Jid) = parsed, { "type": "string" };
    MinionParam(MinionId) = parsed, { "type": "string" };
    ListPosition(JobKey) = parsed, { "type": "string" };
    StartParam(Start) = parsed, { "type": "string" };
    UntilParam(Until) = parsed, { "type": "string" };
    Words(Vec<String>) = |value| words(&once(value)?), { "type": "string" };
    Limit(usize) = |value| limit(&once(value)?), { "type": "integer" };
    Wait(Duration) = |value| wait(&once(value)?), { "type": "number" };
    ZoneParam(TimeZone) = |value| time_zone(&once(value)?), { "type": "string" };
    WholeNumber(usize) = |value| whole_number(&once(value)?), { "type": "integer" };
    HistoryPlace(HistoryPosition) = parsed, { "type": "string" };
}

impl Limit {
    pub fn or_default(asked: Option<&Self>) -> usize {
        asked.map_or(DEFAULT_LIMIT, |limit| limit.0)
    }
}

pub fn once(value: Value) -> Converted<String> {
    let [only] = as_list(value).try_into().map_err(|_| "is given more than once")?;
    string(only)
}

pub fn parsed<T: FromStr<Err: Display>>(value: Value) -> Converted<T> {
    fields::parsed(once(value)?.into())
}

/// A key that is repeated means the same as its values joined by commas.
fn globs(value: Value) -> Converted<Globs> {
    fields::parsed(fields::joined(value, usize::MAX)?.into())
}

/// Globs over a fixed set of words. A misspelt one would otherwise match nothing, in silence.
pub fn globs_over(value: Value, words: &[&str]) -> Converted<Globs> {
    let globs = globs(value)?;
    match globs.first_unknown(words) {
        Some(unknown) => Err(format!("has {:?}, which is none of {}", text::cut(unknown, 60), words.join(", "))),
        None => Ok(globs),
    }
}

fn flag(text: &str) -> Converted<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err("must be true or false".into()),
    }
}

fn words(text: &str) -> Converted<Vec<String>> {
    let words: Vec<_> = text.split_whitespace().map(Into::into).collect();
    if words.len() > MAX_WORDS { Err(format!("has more than {MAX_WORDS} words")) } else { Ok(words) }
}

fn whole_number(text: &str) -> Converted<usize> {
    // Small enough to count on from, in any database.
    text.parse::<u32>().map(|number| number as usize).map_err(|_| "must be a whole number".into())
}

fn limit(text: &str) -> Converted<usize> {
    let limit = text.trim().parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
    limit.ok_or_else(|| format!("must be a whole number from 1 to {MAX_LIMIT}"))
}

pub fn wait(text: &str) -> Converted<Duration> {
    let wait = parse_duration(text).ok().filter(|wait| *wait <= MAX_WAIT);
    wait.ok_or_else(|| format!("must be a number of seconds from 0 to {}", MAX_WAIT.as_secs()))
}

fn time_zone(name: &str) -> Converted<TimeZone> {
    TimeZone::get(name.trim()).map_err(|_| "must be the name of a time zone, such as Europe/Warsaw".into())
}
