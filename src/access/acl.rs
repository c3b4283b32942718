//! What a provider lets one account run, and so what that account may read.

use std::collections::BTreeMap;
use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Rule;
use crate::input::glob::Globs;
use crate::job::{Call, Time};
use crate::redact::MASK;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Acl {
    pub rules: Vec<Rule>,
    /// The rules as they were written, for people.
    pub summary: Vec<String>,
    /// Why something in it grants nothing.
    pub warnings: Vec<String>,
    /// What the account has by its groups, which the provider says only at a login. Only the provider reads these.
    pub of_groups: Vec<Value>,
    /// When the provider was last asked.
    pub checked_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallPattern {
    pub fun: Pattern,
    /// Functions that nobody may run.
    pub except: Vec<Pattern>,
    /// Each of these arguments must be there. None takes any value.
    pub args: Vec<Option<Pattern>>,
    pub kwargs: BTreeMap<String, Option<Pattern>>,
}

#[derive(Clone, Debug, derive_more::Display, SerializeDisplay, DeserializeFromStr)]
pub struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, regex::Error> {
        text.parse().map(Self)
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl Acl {
    /// The minions on which one of these functions may be run, with whatever arguments.
    pub(super) fn minions_running(&self, funs: &[&str]) -> Globs {
        let has_one = |pattern: &CallPattern| pattern.takes_any_arguments() && funs.iter().any(|fun| pattern.has(fun));
        let rules = self.rules.iter().filter(|rule| rule.calls.as_ref().is_none_or(|calls| calls.iter().any(has_one)));
        Globs::union(rules.map(|rule| &*rule.minions))
    }
}

impl CallPattern {
    fn has(&self, fun: &str) -> bool {
        self.fun.matches(fun) && !self.except.iter().any(|pattern| pattern.matches(fun))
    }

    fn takes_any_arguments(&self) -> bool {
        self.args.is_empty() && self.kwargs.is_empty()
    }

    /// Whether it matches the call's function of this index.
    pub(super) fn matches(&self, call: &Call, index: usize) -> bool {
        call.fun.iter().nth(index).is_some_and(|fun| self.has(fun))
            && (self.takes_any_arguments() || self.matches_arguments(call, index))
    }

    fn matches_arguments(&self, call: &Call, index: usize) -> bool {
        let all: Value = serde_json::from_str(call.arg.get()).unwrap_or_default();
        // With several functions, each has its own list.
        let own = if call.fun.only().is_some() { &all } else { &all[index] };
        let own = own.as_array().map_or(&[][..], Vec::as_slice);
        let (args, kwargs) = match own.split_last() {
            Some((last, before)) if last.get("__kwarg__").is_some() => (before, last),
            _ => (own, &Value::Null),
        };
        self.args.iter().enumerate().all(|(index, pattern)| fits(pattern.as_ref(), args.get(index)))
            && self.kwargs.iter().all(|(name, pattern)| fits(pattern.as_ref(), kwargs.get(name)))
    }
}

/// Salt matches the value as Python prints it. Where we cannot know that text, it does not fit.
fn fits(pattern: Option<&Pattern>, value: Option<&Value>) -> bool {
    let (Some(Pattern(regex)), Some(value)) = (pattern, value) else { return value.is_some() };
    match value {
        Value::String(text) => !text.contains(MASK) && regex.is_match(text),
        Value::Bool(flag) => regex.is_match(if *flag { "True" } else { "False" }),
        Value::Number(number) => number.is_i64() && regex.is_match(number.as_str()),
        _ => false,
    }
}
