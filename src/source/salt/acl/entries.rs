//! An account's entries under `external_auth`, read as Salt's `fill_auth_list` and `auth_check` read them.
//!
//! Where that is in doubt, an entry grants nothing.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::access::{CallPattern, Pattern};
use crate::input::glob::Globs;
use crate::source::salt::bus::event::{list, plain};

/// What Python's `re` refuses, or reads otherwise than we do.
static UNLIKE_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[[^\]]*(\[|&&|--|~~)|\\[pPzx<>]|\\b\{|\(\?[^:]|[*+?}][*+{]|([$^]|\\[bBA])[*+?{]|\{[^}]*[^\d,}]")
        .expect("a valid regex")
});

/// An account's entries.
#[derive(Debug, Default, PartialEq)]
pub struct Entries {
    pub own: Vec<Value>,
    /// Each with the groups that had it at the login.
    pub of_groups: Vec<(Value, Vec<String>)>,
}

/// Some functions on the minions that a compound target matches.
pub struct Permission {
    pub target: String,
    pub calls: Vec<CallPattern>,
    /// The functions as they were written.
    pub written: Vec<String>,
}

impl Entries {
    /// `accounts` is the eauth's table. `claimed` are the entries that a login gave, or an earlier `of_groups`.
    pub fn of(accounts: &Map<String, Value>, user: &str, claimed: &[Value], is_permissive: bool) -> Self {
        let of = |name: &str| accounts.get(name).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let (groups, users): (Vec<_>, Vec<_>) = accounts.keys().partition(|name| name.ends_with('%'));
        // Salt takes the user's name for a pattern, and each key for text. So `*` counts only if no key matches.
        let is_named = users.iter().any(|name| *name != "*" && may_match(user, name));
        let own = match is_named {
            true if !user.ends_with('%') => of(user),
            false if !is_permissive => of("*"),
            _ => &[],
        };
        // A login's answer does not name the groups. It mixes their entries with the user's own and with those of `*`.
        let with_groups = |claimed: &Value| {
            serde_json::from_value(claimed.clone()).unwrap_or_else(|_| {
                let having = groups.iter().filter(|name| of(name).contains(claimed));
                (claimed.clone(), having.map(|name| name.to_string()).collect())
            })
        };
        // So an entry ends when any of those groups loses it, as that one may be the account's.
        let still_holds = |(entry, groups): &(Value, Vec<String>)| {
            let is_of_groups = !groups.is_empty() && groups.iter().all(|name| of(name).contains(entry));
            is_of_groups && !of("*").contains(entry) && !of(user).contains(entry)
        };
        Self { own: own.to_vec(), of_groups: claimed.iter().map(with_groups).filter(still_holds).collect() }
    }

    /// `forbidden` are the functions that nobody may run.
    pub fn permissions(&self, forbidden: &[Pattern], warnings: &mut Vec<String>) -> Vec<Permission> {
        let mut permissions = Vec::<Permission>::new();
        for entry in self.own.iter().chain(self.of_groups.iter().map(|(entry, _)| entry)) {
            let (target, conditions) = match (entry, only_pair(entry)) {
                (Value::String(fun), _) if !fun.starts_with('@') => ("*", entry),
                (_, Some((target, conditions))) if !target.starts_with('@') => (target, conditions),
                _ => continue,
            };
            let mut permission = Permission { target: target.into(), calls: Vec::new(), written: Vec::new() };
            for condition in list(conditions) {
                let fun = only_pair(condition).map_or_else(|| plain(condition), |(fun, _)| fun.into());
                let Some(calls) = call_patterns(condition, forbidden) else {
                    warnings.push(format!(
                        "The entry `{fun}` of Salt's ACL grants nothing here, as jobtide cannot read it"
                    ));
                    continue;
                };
                permission.calls.extend(calls);
                permission.written.push(if condition.is_string() {
                    fun
                } else {
                    format!("{fun} with certain arguments")
                });
            }
            match permissions.iter_mut().find(|earlier| earlier.target == target) {
                Some(earlier) => {
                    earlier.calls.extend(permission.calls);
                    earlier.written.extend(permission.written);
                }
                None => permissions.push(permission),
            }
        }
        permissions.retain(|permission| !permission.calls.is_empty());
        permissions
    }
}

/// Salt's `expr_match`, which tries a glob and then a regular expression. True if we cannot tell.
pub fn may_match(expression: &str, text: &str) -> bool {
    either_pattern(expression).is_none_or(|pattern| pattern.matches(text))
}

/// Matches all that the expression matches, as a glob or as a regular expression.
pub fn either_pattern(expression: &str) -> Option<Pattern> {
    let glob: Globs = expression.replace('\\', r"\\").replace(',', r"\,").parse().ok()?;
    let as_glob = glob.wildcard_regex().unwrap_or_else(|| format!("^{}$", regex::escape(expression)));
    // Python cannot read one that begins with `*` either.
    let either = if expression.starts_with('*') { as_glob } else { format!("{as_glob}|^{expression}$") };
    either.parse().ok().filter(|_| expression.starts_with('*') || !UNLIKE_PYTHON.is_match(expression))
}

fn only_pair(value: &Value) -> Option<(&str, &Value)> {
    value.as_object().filter(|map| map.len() == 1)?.iter().next().map(|(key, value)| (key.as_str(), value))
}

/// As Python's `re.match`, it need only match the start.
fn pattern(value: &Value) -> Option<Pattern> {
    let regex = value.as_str().filter(|regex| Regex::new(regex).is_ok() && !UNLIKE_PYTHON.is_match(regex))?;
    format!("^(?:{regex})").parse().ok()
}

/// A function, or a function with one or more sets of arguments.
fn call_patterns(condition: &Value, forbidden: &[Pattern]) -> Option<Vec<CallPattern>> {
    let call = |fun, args, kwargs| CallPattern { fun, except: forbidden.into(), args, kwargs };
    let Some((fun, sets)) = only_pair(condition) else {
        return Some(vec![call(pattern(condition)?, Vec::new(), BTreeMap::new())]);
    };
    let argument = |value: &Value| if value.is_null() { Some(None) } else { pattern(value).map(Some) };
    let read_set = |set: &Value| {
        let set = set.as_object()?;
        let args = set.get("args").map_or(Some(Vec::new()), |args| args.as_array()?.iter().map(argument).collect())?;
        let kwargs = set.get("kwargs").map_or(Some(BTreeMap::new()), |kwargs| {
            kwargs.as_object()?.iter().map(|(name, value)| Some((name.clone(), argument(value)?))).collect()
        })?;
        Some(call(pattern(&fun.into())?, args, kwargs))
    };
    list(sets).iter().map(read_set).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_entry_for_everyone_is_only_for_those_without_their_own_and_groups_come_from_the_login() {
        let accounts = json!({ "ann": ["a"], "bxb": ["x"], "*": ["star"], "ops%": ["ops", "star"], "dev%": ["dev"] });
        let claimed = [json!("a"), json!("star"), json!("ops"), json!("gone")];
        for (user, is_permissive, own) in
            [("ann", false, vec!["a"]), ("eve", false, vec!["star"]), ("eve", true, vec![]), ("b.b", false, vec![])]
        {
            let entries = Entries::of(accounts.as_object().unwrap(), user, &claimed, is_permissive);
            assert_eq!(json!([entries.own, entries.of_groups]), json!([own, [["ops", ["ops%"]]]]), "{user}");
        }
    }

    #[test]
    fn an_entry_ends_when_any_group_that_had_it_loses_it() {
        let read = |accounts: Value, claimed: Value| {
            json!(Entries::of(accounts.as_object().unwrap(), "ann", list(&claimed), false).of_groups)
        };
        let both = json!({ "ops%": [".*"], "admins%": [".*"] });
        let at_login = read(both.clone(), json!([".*"]));
        assert_eq!(read(both, at_login.clone()), json!([[".*", ["ops%", "admins%"]]]));
        assert_eq!(read(json!({ "ops%": [], "admins%": [".*"] }), at_login), json!([]));
    }

    #[test]
    fn an_expression_that_python_reads_otherwise_grants_nothing() {
        for regex in ["*", "a)|(b", "(?!cmd).*", "[[:alpha:]]+", r"\pL+", ".**", "[a&&b]", "a{ 1}", "^*", r"a|\b?"] {
            assert!(pattern(&regex.into()).is_none(), "{regex}");
        }
        for regex in [".*", r"test\..*", "pkg.(install|remove)$", "(?:a|b)[a-z]{1,3}.*?"] {
            assert!(pattern(&regex.into()).is_some(), "{regex}");
        }
    }
}
