//! The two passes over a call or a return: mask what is labelled as secret, then the same values wherever they recur.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use serde_json::Value;

use super::mask::{MASK, Mask, masked, rewrite_keys};
use super::{Rules, text};
use crate::job::{Call, Outcome};

/// A shorter value occurs by chance too often to be masked anywhere but at its key.
const MIN_CHARS: usize = 6;
/// Bounds the automaton that finds a job's secrets. A secret past this is still masked at its key.
const MAX_BYTES: usize = 64 << 10;

/// Secret values, in each encoding in which they may recur.
#[derive(Clone, Default)]
pub struct Secrets {
    pub values: Arc<BTreeSet<String>>,
    pub bytes: usize,
    /// Some did not fit.
    pub has_overflowed: bool,
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn contains_all(&self, other: &Self) -> bool {
        other.values.is_subset(&self.values)
    }

    fn learn(&mut self, secret: &str) {
        // Line by line, as a diff or a reason shows it.
        for line in secret.lines().map(str::trim).filter(|line| line.chars().nth(MIN_CHARS - 1).is_some()) {
            let in_json = Value::from(line).to_string();
            self.add(line);
            self.add(&in_json[1..in_json.len() - 1]);
            self.add(&form_urlencoded::byte_serialize(line.as_bytes()).collect::<String>());
        }
    }

    fn add(&mut self, value: &str) {
        if self.values.contains(value) || MASK.contains(value) {
            return;
        }
        if self.bytes + value.len() > MAX_BYTES {
            self.has_overflowed = true;
        } else {
            self.bytes += value.len();
            Arc::make_mut(&mut self.values).insert(value.into());
        }
    }

    /// The union of both, ready for [`Self::mask`].
    pub fn with(&self, other: &Self) -> Self {
        let mut both = Self { has_overflowed: self.has_overflowed || other.has_overflowed, ..self.clone() };
        for value in other.values.iter() {
            both.add(value);
        }
        // A DFA would take hundreds of times the memory. Building fails only on billions of bytes.
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA));
        both.finder = (!both.is_empty()).then(|| builder.build(both.values.iter()).ok()).flatten();
        both
    }
}

impl Mask for Secrets {
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.finder.iter().flat_map(|finder| finder.find_iter(text)).map(|found| found.range()).collect()
    }
}

/// A package may be called `passwd`. Matches a version such as `1:4.13+dfsg1-1` or `3.6.1`, or a map of `old` and
/// `new` ones. Where the keys `are_packages`, whatever begins with a digit is a version.
fn is_package_version(value: &Value, are_packages: bool) -> bool {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\d+:)?\d+\.\d([0-9a-z.+~]*-[0-9a-z.+~_]+|\d*\.\d+)$").expect("a valid regex"));
    match value {
        Value::String(text) if are_packages && text.starts_with(|c: char| c.is_ascii_digit()) => true,
        Value::String(text) => text.is_empty() || VERSION.is_match(text),
        Value::Array(versions) => {
            are_packages && versions.iter().all(|one| one.is_object() || is_package_version(one, true))
        }
        Value::Object(fields) if are_packages && fields.contains_key("version") => true,
        Value::Object(change) => change.values().all(|one| one.is_string() && is_package_version(one, are_packages)),
        _ => false,
    }
}

/// The first pass: masks labelled secrets, and collects their values.
pub struct Scan<'a> {
    rules: &'a Rules,
    pub secrets: Secrets,
    pub has_masked: bool,
    /// What is scanned is the return of a function that lists packages.
    pub has_packages: bool,
}

impl<'a> Scan<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, secrets: Secrets::default(), has_masked: false, has_packages: false }
    }

    /// Returns the functions whose returns are secret. `args` is the parsed `call.arg`.
    pub fn call(&mut self, call: &mut Call, args: &mut [Value]) -> Vec<String> {
        let mut withheld = Vec::new();
        for (index, fun) in call.fun.iter().enumerate() {
            // With several functions, each has its own list of arguments.
            let own = match call.fun.only() {
                Some(_) => &mut *args,
                None => args.get_mut(index).and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default(),
            };
            if self.function(fun, own) {
                withheld.push(fun.to_owned());
            }
        }
        self.list(args, Self::argument);
        self.text(&mut call.tgt);
        let mut functions = call.fun.to_string();
        self.text(&mut functions);
        call.fun = functions.as_str().into();
        withheld
    }

    pub fn outcome(&mut self, outcome: &mut Outcome) {
        self.value(&mut outcome.value);
        if let Some(error) = &mut outcome.error {
            self.text(error);
        }
        for step in &mut outcome.steps {
            self.text(&mut step.id);
            self.text(&mut step.name);
            self.text(&mut step.comment);
            // As in `Ini_setting[DEFAULT/db_password]`.
            let names_secret = step.name.rsplit(['/', ' ', ':']).next().is_some_and(|key| self.rules.is_secret(key));
            if names_secret && let Some(value) = step.changes.get_mut("value") {
                self.hide(value);
            }
            self.value(&mut step.changes);
        }
    }

    /// Masks the positional arguments of a function that takes secrets. True if its return is secret.
    fn function(&mut self, fun: &str, args: &mut [Value]) -> bool {
        let key = args.iter().find_map(|arg| arg["key"].as_str().or_else(|| arg.as_str()?.strip_prefix("key=")));
        let key = key.or_else(|| args.first()?.as_str());
        let names_secret = key.is_some_and(|key| self.rules.is_secret(key));
        let wrapped = args.iter().take(2).filter_map(Value::as_str).filter(|_| self.rules.wraps_another(fun));
        let gives_secrets = [fun].into_iter().chain(wrapped).any(|fun| self.rules.gives_secrets(fun, names_secret));
        if (names_secret && fun.contains(".set")) || self.rules.takes_secrets(fun) {
            let mut plain: Vec<_> = args.iter_mut().filter(|arg| !self.rules.holds_keywords(arg)).collect();
            let name = usize::from(plain.len() > 1);
            for arg in &mut plain[name..] {
                self.hide(arg);
            }
        }
        gives_secrets
    }

    /// Here `key=value` runs to the end of the argument, spaces and all. `KEY=value` starts a shell command.
    fn argument(&mut self, arg: &mut Value) {
        let original = arg.as_str().map(str::to_owned).unwrap_or_default();
        self.value(arg);
        if let Some((key, value)) = original.split_once('=')
            && !key.contains(' ')
            && key.contains(char::is_lowercase)
            && value.contains(' ')
            && self.rules.is_secret(key)
        {
            self.hide(&mut value.into());
            *arg = format!("{key}={MASK}").into();
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => self.list(items, Self::value),
            Value::Object(map) => {
                // A Salt state's key holds its name, which may be a whole command.
                let rules = self.rules;
                rewrite_keys(map, |key| !text::find(key, rules).is_empty(), |key| self.text(key));
                // As in a container's `env`.
                let names_secret = map.get("name").and_then(Value::as_str).is_some_and(|name| rules.is_secret(name));
                for (key, item) in map {
                    let is_secret = rules.is_secret(key) || (names_secret && key == "value");
                    if is_secret && !is_package_version(item, self.has_packages) {
                        self.hide(item)
                    } else {
                        self.value(item)
                    }
                }
            }
            _ => {}
        }
    }

    /// What follows a flag such as `--password` is its value.
    fn list(&mut self, items: &mut [Value], scan: fn(&mut Self, &mut Value)) {
        let mut is_after_flag = false;
        for item in items {
            let flag = item.as_str().and_then(|text| text.strip_prefix("--"));
            let is_value = is_after_flag && flag.is_none();
            is_after_flag = flag.is_some_and(|flag| !flag.contains(['=', ' ']) && self.rules.is_secret(flag));
            if is_value { self.hide(item) } else { scan(self, item) }
        }
    }

    pub fn text(&mut self, text: &mut String) {
        let found = text::find(text, self.rules);
        if found.is_empty() {
            return;
        }
        for text::Found { at, is_doubtful } in &found {
            self.learn(&text[at.clone()], *is_doubtful);
        }
        *text = masked(text, found.into_iter().map(|found| found.at));
        self.has_masked = true;
    }

    /// Collects the values in a secret that was found by its label.
    pub fn learn(&mut self, secret: &str, is_doubtful: bool) {
        let secret = &*text::without_escapes(secret);
        // Inline pillar may have a whole map under a secret key.
        let nested = secret.starts_with(['{', '[']).then(|| crate::input::yaml::parse(secret, |word| word.into()).ok());
        match nested.flatten() {
            Some(mut nested) => self.hide(&mut nested),
            None if is_doubtful => {}
            None => {
                for line in secret.lines().map(|line| line.trim_start_matches([' ', '+', '-'])) {
                    let word = line.trim_start_matches("Bearer ").split(" #").next().unwrap_or(line);
                    self.secrets.learn(word.trim_end_matches([',', ';', ')']));
                }
                self.secrets.learn(secret);
            }
        }
    }

    /// Masks all that a secret key holds, but keeps its shape. A flag or an empty value gives nothing away.
    fn hide(&mut self, value: &mut Value) {
        match value {
            Value::Null | Value::Bool(_) => return,
            Value::String(text) if text.is_empty() => return,
            Value::Array(items) => {
                for item in items {
                    self.hide(item);
                }
                return;
            }
            Value::Object(map) => {
                for (key, item) in map {
                    // User and host names are masked here, but are too common to be masked everywhere.
                    let is_common = ["user", "username", "name", "host", "port", "database"].contains(&key.as_str());
                    if is_common && !item.is_object() {
                        *item = MASK.into()
                    } else {
                        self.hide(item)
                    }
                    self.has_masked |= is_common;
                }
                return;
            }
            Value::String(text) => self.secrets.learn(text),
            Value::Number(number) => self.secrets.learn(number.as_str()),
        }
        *value = MASK.into();
        self.has_masked = true;
    }
}
