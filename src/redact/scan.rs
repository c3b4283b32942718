//! The two passes over a call or a return: mask what is labelled as secret, then the same values wherever they recur.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use serde_json::Value;

use super::{Rules, text};

pub const MASK: &str = "[redacted]";

/// A shorter value occurs by chance too often to be masked anywhere but at its key.
const LEAST_CHARS: usize = 6;
/// Bounds the automaton that looks for them. A secret past this is still masked at its key.
const MAX_BYTES: usize = 64 << 10;

/// Secret values, in each spelling in which they may recur.
#[derive(Clone, Default)]
pub struct Secrets {
    values: BTreeSet<String>,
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
        for line in secret.lines().map(str::trim).filter(|line| line.chars().nth(LEAST_CHARS - 1).is_some()) {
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
        self.has_overflowed |= self.bytes + value.len() > MAX_BYTES;
        if self.bytes + value.len() <= MAX_BYTES {
            self.bytes += value.len();
            self.values.insert(value.into());
        }
    }

    /// Both, ready for [`Self::mask`].
    pub fn with(&self, other: &Self) -> Self {
        let mut both = Self { has_overflowed: self.has_overflowed || other.has_overflowed, ..self.clone() };
        other.values.iter().for_each(|value| both.add(value));
        // A DFA would take hundreds of times the memory. Building fails only on billions of bytes.
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA));
        both.finder = (!both.is_empty()).then(|| builder.build(&both.values).ok()).flatten();
        both
    }

    /// True if anything was masked.
    pub fn mask(&self, text: &mut String) -> bool {
        let Some(finder) = self.finder.as_ref().filter(|finder| finder.is_match(text.as_str())) else { return false };
        let mut masked = String::new();
        finder.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(MASK);
            true
        });
        *text = masked;
        true
    }

    pub fn mask_value(&self, value: &mut Value) -> bool {
        if self.finder.is_none() {
            return false;
        }
        match value {
            Value::String(text) => self.mask(text),
            Value::Number(number) if self.values.contains(number.as_str()) => {
                std::mem::replace(value, MASK.into()) != MASK
            }
            Value::Array(items) => items.iter_mut().fold(false, |any, item| self.mask_value(item) | any),
            Value::Object(map) => {
                let in_keys = rewrite_keys(
                    map,
                    |key| self.finder.as_ref().is_some_and(|finder| finder.is_match(key)),
                    |key| _ = self.mask(key),
                );
                map.values_mut().fold(in_keys, |any, item| self.mask_value(item) | any)
            }
            _ => false,
        }
    }
}

/// If any key `needs` it. Keys that become equal are numbered, so that no entry is lost.
fn rewrite_keys(
    map: &mut serde_json::Map<String, Value>,
    needs: impl Fn(&str) -> bool,
    mut rewrite: impl FnMut(&mut String),
) -> bool {
    if !map.keys().any(|key| needs(key)) {
        return false;
    }
    for (index, (mut key, value)) in std::mem::take(map).into_iter().enumerate() {
        rewrite(&mut key);
        map.insert(if map.contains_key(&key) { format!("{key} ({})", index + 1) } else { key }, value);
    }
    true
}

/// A package may be called `passwd`. Such as `1:4.13+dfsg1-1`, or the `old` and `new` of one.
fn is_package_version(value: &Value) -> bool {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\d+:)?\d+\.\d[0-9a-z.+~]*-[0-9a-z.+~_]+$").expect("a valid regex"));
    let is_version = |value: &Value| value.as_str().is_some_and(|text| text.is_empty() || VERSION.is_match(text));
    is_version(value) || value.as_object().is_some_and(|change| change.values().all(is_version))
}

/// The first pass.
pub struct Scan<'a> {
    rules: &'a Rules,
    pub secrets: Secrets,
    pub has_masked: bool,
}

impl<'a> Scan<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, secrets: Secrets::default(), has_masked: false }
    }

    /// Masks the plain arguments of a function that takes secrets so. True if its return is secret.
    pub fn function(&mut self, fun: &str, args: &mut [Value]) -> bool {
        let key = args.iter().find_map(|arg| arg["key"].as_str().or_else(|| arg.as_str()?.strip_prefix("key=")));
        let key = key.or_else(|| args.first()?.as_str());
        let names_secret = key.is_some_and(|key| self.rules.is_secret(key));
        let wrapped = args.iter().take(2).filter_map(Value::as_str).filter(|_| self.rules.wraps_another(fun));
        let gives_secrets = [fun].into_iter().chain(wrapped).any(|fun| self.rules.gives_secrets(fun, names_secret));
        if (names_secret && fun.contains(".set")) || self.rules.takes_secrets(fun) {
            let mut plain: Vec<_> = args.iter_mut().filter(|arg| !self.rules.holds_keywords(arg)).collect();
            let name = usize::from(plain.len() > 1);
            plain[name..].iter_mut().for_each(|arg| self.hide(arg));
        }
        gives_secrets
    }

    /// Here `key=value` runs to the end of the argument, spaces and all. `KEY=value` starts a shell command.
    pub fn argument(&mut self, arg: &mut Value) {
        let pair =
            arg.as_str().and_then(|text| text.split_once('=')).map(|(key, value)| (key.to_owned(), value.to_owned()));
        self.value(arg);
        if let Some((key, value)) =
            pair.filter(|(key, value)| !key.contains(' ') && key.contains(char::is_lowercase) && value.contains(' '))
            && self.rules.is_secret(&key)
        {
            self.hide(&mut value.into());
            *arg = format!("{key}={MASK}").into();
        }
    }

    pub fn value(&mut self, value: &mut Value) {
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
                    if is_secret && !is_package_version(item) { self.hide(item) } else { self.value(item) }
                }
            }
            _ => {}
        }
    }

    /// What follows a flag such as `--password` is its value.
    pub fn list(&mut self, items: &mut [Value], scan: fn(&mut Self, &mut Value)) {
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
        let (mut masked, mut copied) = (String::new(), 0);
        for text::Found { at, is_doubtful } in found {
            let secret = &text[at.clone()];
            // Inline pillar may have a whole map under a secret key.
            let nested =
                secret.starts_with(['{', '[']).then(|| crate::input::yaml::parse(secret, |word| word.into()).ok());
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
            masked.extend([&text[copied..at.start], MASK]);
            copied = at.end;
        }
        *text = masked + &text[copied..];
        self.has_masked = true;
    }

    /// Masks all that a secret key holds, but keeps its shape. A flag or an empty value gives nothing away.
    pub fn hide(&mut self, value: &mut Value) {
        match value {
            Value::Null | Value::Bool(_) => return,
            Value::String(text) if text.is_empty() => return,
            Value::Array(items) => return items.iter_mut().for_each(|item| self.hide(item)),
            Value::Object(map) => {
                for (key, item) in map {
                    // Who and where are masked here, but are too common to be masked everywhere.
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
        (*value, self.has_masked) = (MASK.into(), true);
    }
}
