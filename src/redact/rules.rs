//! Which keys look secret, and which functions deal in secrets.

use serde_json::Value;

use crate::input::glob::Globs;

/// A word that ends in one of these is secret, as in `dbpassword`.
const ENDINGS: &[&str] =
    &["password", "passwd", "passphrase", "secret", "token", "credential", "apikey", "privatekey", "authorization"];
/// The kinds of `key` that are secret. Most keys, such as `sort_key`, are not.
const KINDS_OF_KEY: &[&str] =
    &["api", "private", "priv", "access", "account", "auth", "signing", "encryption", "license", "master", "shared"];
/// A key that ends in one of these is about a secret, and holds none.
#[rustfmt::skip]
const METADATA_WORDS: &[&str] = &[
    "age", "authentication", "count", "days", "dir", "enabled", "endpoint", "expire", "expires", "expiry", "file", "host",
    "len", "length", "limit", "name", "path", "policy", "required", "server", "service", "size", "timeout", "ttl", "type",
    "uri", "url", "used",
];
const MAX_KEY_BYTES: usize = 128;

/// A source's functions that deal in secrets. They apply to all reports, as scripts push their results too.
#[derive(Clone, Debug)]
pub struct SecretFunctions {
    /// Their whole return is secret.
    pub returns_secrets: Globs,
    /// They take a secret as a plain argument, after the name of what it is for.
    pub takes_secrets: Globs,
    /// The keys in their return are packages' names, such as `passwd`.
    pub list_packages: Globs,
    /// They call the function that one of their first two arguments names.
    pub wrappers: Globs,
    /// What may stand before a function's name without making it another function.
    pub prefixes: &'static [&'static str],
    /// A map with this key holds keyword arguments.
    pub keyword_mark: &'static str,
}

/// Additions to the built-in rules, and exemptions from them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub is_off: bool,
    /// In lower case.
    pub keys: Option<Globs>,
    pub kept_keys: Option<Globs>,
    pub funs: Option<Globs>,
    pub kept_funs: Option<Globs>,
    pub of_sources: Vec<SecretFunctions>,
}

fn matches_any(globs: &Option<Globs>, value: &str) -> bool {
    globs.as_ref().is_some_and(|globs| globs.matches(value))
}

impl Rules {
    pub fn is_secret(&self, key: &str) -> bool {
        let is_listed = |globs: &Option<Globs>| globs.is_some() && matches_any(globs, &key.to_lowercase());
        key.len() <= MAX_KEY_BYTES && (looks_secret(key) || is_listed(&self.keys)) && !is_listed(&self.kept_keys)
    }

    /// Whether its whole return is secret. For a look-up such as `config.get`, that depends on the key that it names.
    pub fn gives_secrets(&self, fun: &str, names_secret: bool) -> bool {
        let bare = self.bare(fun);
        let is_listed = |globs| matches_any(globs, fun) || matches_any(globs, bare);
        let is_look_up = fun.ends_with(".get") || fun.ends_with(".option");
        let is_known = self.of_sources.iter().any(|source| source.returns_secrets.matches(bare));
        !is_listed(&self.kept_funs) && (is_known || is_listed(&self.funs) || (is_look_up && names_secret))
    }

    pub fn lists_packages(&self, fun: &str) -> bool {
        self.of_sources.iter().any(|source| source.list_packages.matches(fun))
    }

    pub fn wraps_another(&self, fun: &str) -> bool {
        self.of_sources.iter().any(|source| source.wrappers.matches(self.bare(fun)))
    }

    pub fn takes_secrets(&self, fun: &str) -> bool {
        self.of_sources.iter().any(|source| source.takes_secrets.matches(self.bare(fun)))
            && !matches_any(&self.kept_funs, fun)
    }

    pub fn holds_keywords(&self, argument: &Value) -> bool {
        self.of_sources.iter().any(|source| argument.get(source.keyword_mark).is_some())
    }

    fn bare<'a>(&self, fun: &'a str) -> &'a str {
        let prefixes = self.of_sources.iter().flat_map(|source| source.prefixes);
        prefixes.fold(fun, |fun, prefix| fun.trim_start_matches(prefix))
    }
}

fn looks_secret(key: &str) -> bool {
    // A fast path: most keys have none of these stems, and need not be split into words.
    let has_stem = |three: &[u8]| {
        let three = [three[0] | 0x20, three[1] | 0x20, three[2] | 0x20];
        matches!(&three, b"pas" | b"sec" | b"tok" | b"cre" | b"key" | b"aut" | b"pwd")
    };
    // A path, a sentence or a Salt state's key may mention a password without being the name of one.
    if !key.as_bytes().windows(3).any(has_stem) || key.contains(['/', '|']) || key.matches(' ').count() > 2 {
        return false;
    }
    let words = words(key);
    let is_secret = |(index, word): (usize, &String)| {
        let (before, is_last) = (index.checked_sub(1).map(|index| words[index].as_str()), index + 1 == words.len());
        match word.strip_suffix('s').filter(|_| !word.ends_with("ss")).unwrap_or(word) {
            "bypass" | "compass" | "askpass" | "nopasswd" => false,
            word if word.ends_with("pass") => is_last,
            // `PWD` alone is the working directory, but `Pwd` is from a connection string.
            "pwd" => key == "Pwd" || before.is_some_and(|before| before != "old"),
            "key" => before.is_some_and(|kind| KINDS_OF_KEY.contains(&kind)),
            word => ENDINGS.iter().any(|ending| word.ends_with(ending)),
        }
    };
    words.iter().enumerate().any(is_secret) && words.last().is_none_or(|last| !METADATA_WORDS.contains(&last.as_str()))
}

/// In lower case, from `snake_case`, `kebab-case`, `camelCase` and the like.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for c in key.chars() {
        spaced.extend((was_lower && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        was_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(Into::into).collect()
}
