//! The value of one filter key: comma-separated globs, any of which may match.

use std::collections::BTreeSet;
use std::str::{Chars, FromStr};

use regex::{Regex, RegexBuilder};
use strum::VariantArray;

use crate::job::Functions;

/// Compiled size allowed per filter key, since every subscriber holds its own.
const REGEX_LIMIT: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GlobError {
    #[error("has an empty value; leave the key out to match everything")]
    Empty,
    #[error("ends in a backslash, which must be followed by the character that it escapes")]
    TrailingBackslash,
    #[error("has a `[` that is never closed; write `\\[` to match a bracket")]
    OpenClass,
    #[error("has a `[...]` whose range runs backwards")]
    BackwardRange,
    #[error(
        "has too many wildcards: compiled, they pass the limit of 1 MiB, which is about 700 globs with one `*` each; plain names do not count"
    )]
    TooManyWildcards,
}

/// `*` matches any text, `?` one character, `[a-c]` and `[!a-c]` one of a set. A backslash escapes.
#[derive(Clone, Debug, derive_more::Display, serde_with::SerializeDisplay, serde_with::DeserializeFromStr)]
#[display("{text}")]
pub struct Globs {
    text: String,
    /// Most filters are plain names, which need no regex and can use an index.
    literals: BTreeSet<String>,
    wildcards: Option<Regex>,
    /// What each glob with wildcards has before the first.
    prefixes: BTreeSet<String>,
}

impl Globs {
    /// Matches exactly these values, whatever characters they hold.
    pub fn any_of(values: &[&str]) -> Self {
        let escape = |c| r"\*?[, ".contains(c).then_some('\\');
        let escaped = |value: &&str| value.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect::<String>();
        let text = values.iter().map(escaped).collect::<Vec<_>>().join(",");
        let literals = values.iter().map(|&value| value.into()).collect();
        Self { text, literals, wildcards: None, prefixes: BTreeSet::new() }
    }

    /// Matches what any of these does. It matches nothing if together they are too large.
    pub fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let texts: BTreeSet<_> = all.into_iter().map(Self::as_str).filter(|text| !text.is_empty()).collect();
        Vec::from_iter(texts).join(",").parse().unwrap_or_else(|_| Self::any_of(&[]))
    }

    /// Every value that matches sorts between these two, so an index can find them.
    pub fn bounds(&self) -> (String, String) {
        let lowest = self.literals.first().into_iter().chain(self.prefixes.first()).min();
        let highest = self.prefixes.iter().map(|prefix| format!("{prefix}{}", char::MAX));
        (lowest.cloned().unwrap_or_default(), highest.chain(self.literals.last().cloned()).max().unwrap_or_default())
    }

    pub fn literal(value: &str) -> Self {
        Self::any_of(&[value])
    }

    pub fn matches(&self, value: &str) -> bool {
        self.literals.contains(value) || self.wildcards.as_ref().is_some_and(|regex| regex.is_match(value))
    }

    /// Whether any one of the functions matches, or all of them as they are written together.
    pub fn matches_functions(&self, functions: &Functions) -> bool {
        functions.iter().any(|name| self.matches(name))
            || (functions.only().is_none() && self.matches(&functions.to_string()))
    }

    /// The variants of an enum whose names match.
    pub fn select<T: VariantArray + Copy + Into<&'static str>>(&self) -> Vec<T> {
        T::VARIANTS.iter().copied().filter(|&variant| self.matches(variant.into())).collect()
    }

    /// Every value that matches, if there are no wildcards.
    pub fn literals(&self) -> Option<&BTreeSet<String>> {
        self.wildcards.is_none().then_some(&self.literals)
    }

    /// The first plain value that is none of `words`; or the whole filter, if its wildcards match none of them.
    pub fn first_unknown(&self, words: &[&str]) -> Option<&str> {
        let literal = self.literals.iter().find(|literal| !words.contains(&literal.as_str()));
        literal.map(String::as_str).or((!words.iter().any(|word| self.matches(word))).then_some(&self.text))
    }

    /// What matches the values that are not plain, in a dialect that PostgreSQL shares.
    pub fn wildcard_regex(&self) -> Option<String> {
        self.wildcards.as_ref().map(|regex| regex.as_str().replacen("(?s:", "(?:", 1))
    }

    pub fn plain_values(&self) -> impl Iterator<Item = &str> {
        self.literals.iter().map(String::as_str)
    }

    /// Text that parses to the same globs.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Globs {
    type Err = GlobError;

    fn from_str(text: &str) -> Result<Self, GlobError> {
        let mut literals = BTreeSet::new();
        let (mut patterns, mut prefixes) = (Vec::new(), BTreeSet::new());
        let mut chars = text.chars();
        loop {
            let (glob, has_more) = Glob::read(&mut chars)?;
            if glob.regex.is_empty() {
                return Err(GlobError::Empty);
            }
            if glob.has_wildcard {
                patterns.push(glob.regex);
                prefixes.insert(glob.prefix);
            } else {
                literals.insert(glob.prefix);
            }
            if !has_more {
                break;
            }
        }
        let wildcards = (!patterns.is_empty())
            .then(|| RegexBuilder::new(&format!("^(?s:{})$", patterns.join("|"))).size_limit(REGEX_LIMIT).build())
            .transpose()
            .map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => GlobError::TooManyWildcards,
                _ => GlobError::BackwardRange,
            })?;
        Ok(Self { text: text.into(), literals, wildcards, prefixes })
    }
}

#[derive(Default)]
struct Glob {
    regex: String,
    /// Its text up to the first wildcard.
    prefix: String,
    has_wildcard: bool,
}

impl Glob {
    /// Reads up to the next comma, and says whether there was one. Spaces around a value are not part of it.
    fn read(chars: &mut Chars<'_>) -> Result<(Self, bool), GlobError> {
        let mut glob = Self::default();
        let mut spaces = 0;
        while let Some(c) = chars.next() {
            match c {
                ',' => return Ok((glob, true)),
                ' ' => spaces += usize::from(!glob.regex.is_empty()),
                _ => {
                    for _ in 0..std::mem::take(&mut spaces) {
                        glob.push_literal(' ');
                    }
                    match c {
                        '\\' => glob.push_literal(chars.next().ok_or(GlobError::TrailingBackslash)?),
                        '*' => glob.push_wildcard(".*"),
                        '?' => glob.push_wildcard("."),
                        '[' => glob.push_wildcard(&read_class(chars)?),
                        _ => glob.push_literal(c),
                    }
                }
            }
        }
        Ok((glob, false))
    }

    fn push_literal(&mut self, c: char) {
        self.regex.push_str(&escaped(c));
        if !self.has_wildcard {
            self.prefix.push(c);
        }
    }

    fn push_wildcard(&mut self, regex: &str) {
        self.regex.push_str(regex);
        self.has_wildcard = true;
    }
}

fn read_class(chars: &mut Chars<'_>) -> Result<String, GlobError> {
    let negated = chars.as_str().starts_with(['!', '^']) && chars.next().is_some();
    let mut members = String::new();
    loop {
        match chars.next().ok_or(GlobError::OpenClass)? {
            ']' if !members.is_empty() => return Ok(format!("[{}{members}]", if negated { "^" } else { "" })),
            '-' if !members.is_empty() && !members.ends_with('-') && !chars.as_str().starts_with(']') => {
                members.push('-')
            }
            '\\' => members.push_str(&escaped(chars.next().ok_or(GlobError::TrailingBackslash)?)),
            c => members.push_str(&escaped(c)),
        }
    }
}

fn escaped(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_values() {
        for (globs, yes, no) in [
            ("web1", "web1", "web10"),
            ("web*,db?", "dbé", "db10"),
            ("web1, db1 ", "db1", " db1"),
            ("my job", "my job", "myjob"),
            ("web[1-3]", "web2", "web4"),
            ("web[!1,2]", "web3", "web,"),
            (r"a\,b", "a,b", "a"),
            (r"a\*", "a*", "ab"),
            ("state.*", "state.apply", "stateXapply"),
            ("*/0", "members/0", "members/1"),
        ] {
            let globs: Globs = globs.parse().unwrap();
            assert!(globs.matches(yes) && !globs.matches(no), "{globs:?}");
            let (lowest, highest) = globs.bounds();
            assert!((&*lowest..=&*highest).contains(&yes), "{globs:?}");
        }
    }

    fn numbered_globs(count: usize) -> String {
        (0..count).map(|number| format!("web{number}-*")).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn as_many_wildcards_fit_as_the_error_says() {
        assert!(numbered_globs(700).parse::<Globs>().unwrap().matches("web699-a"));
    }

    #[test]
    fn malformed_globs_name_their_fault() {
        for (globs, error) in [
            ("", GlobError::Empty),
            ("a,,b", GlobError::Empty),
            ("a\\", GlobError::TrailingBackslash),
            ("a[b", GlobError::OpenClass),
            ("[z-a]", GlobError::BackwardRange),
            (&numbered_globs(900), GlobError::TooManyWildcards),
        ] {
            assert_eq!(globs.parse::<Globs>().unwrap_err(), error, "{globs}");
        }
    }

    #[test]
    fn a_literal_survives_as_text() {
        let odd = r" a,*[\ ";
        let globs: Globs = Globs::literal(odd).as_str().parse().unwrap();
        assert_eq!(globs.literals().unwrap().iter().collect::<Vec<_>>(), [odd]);
    }
}
