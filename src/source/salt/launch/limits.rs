//! Keeps a limited token's launches to its minions and functions. Salt sees only the server's account, and cannot.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Result;
use crate::access::TokenLimits;
use crate::input::glob::Globs;
use crate::job::{Functions, text};
use crate::source::salt::bus::event::{joined, list, plain};
use crate::source::salt::{is_plain_glob, reports_on_others};
use crate::source::{LaunchError, Order, Target};

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[A-Za-z0-9_.]+$").expect("a valid regex"));

fn refusal(reason: String) -> LaunchError {
    LaunchError::NotGranted(text::one_line(&reason))
}

/// The order as it may be sent.
pub fn apply(limits: &TokenLimits, order: Order) -> Result<Order> {
    if limits.is_none() {
        return Ok(order);
    }
    let no_runner = || refusal("a runner can reach every minion, and so needs a token without limits".into());
    let target = order.target.clone().filter(|_| !reports_on_others(&joined(&order.fun).as_str().into()));
    let target = target.ok_or_else(no_runner)?;
    if let Some(odd) = list(&order.fun).iter().map(plain).find(|fun| !FUNCTION.is_match(fun)) {
        return Err(refusal(format!("`{odd}` is not the name of one function")));
    }
    check_functions(limits, &joined(&order.fun).as_str().into())?;
    let target = limits.minions.as_ref().map_or(Ok(target.clone()), |granted| narrow(target, granted))?;
    Ok(Order { target: Some(target), ..order })
}

pub fn check_functions(limits: &TokenLimits, functions: &Functions) -> Result<()> {
    let Some(granted) = &limits.funs else { return Ok(()) };
    match functions.iter().find(|fun| !granted.matches(fun)) {
        Some(fun) => Err(refusal(format!("this token may run and kill only `{granted}`, and not `{fun}`"))),
        None => Ok(()),
    }
}

fn narrow(target: Target, granted: &Globs) -> Result<Target> {
    let text = joined(&target.tgt);
    let names: Vec<_> = match (&*target.tgt_type, &target.tgt) {
        ("list", Value::Array(names)) => names.iter().map(plain).collect(),
        ("list", _) => text.split(',').map(|name| name.trim().to_owned()).collect(),
        ("glob", _) if !text.contains(['*', '?', '[']) => vec![text],
        ("glob", _) => return narrow_glob(text, granted),
        (other, _) => {
            return Err(refusal(format!(
                "this token is limited to some minions, so it can target by glob or list, and not by {other}"
            )));
        }
    };
    // Salt could split a name at a comma, into two that are not granted.
    if let Some(name) = names.iter().find(|name| !granted.matches(name) || name.contains(',')) {
        return Err(refusal(format!(
            "this token may reach only the minions `{granted}`, and `{name}` is not one of them"
        )));
    }
    Ok(if target.tgt_type == "list" { Target { tgt: names.into(), ..target } } else { target })
}

/// To the token, no other minions exist. So `*` means all of its own.
fn narrow_glob(glob: String, granted: &Globs) -> Result<Target> {
    let own: Vec<_> = granted.as_str().split(',').map(str::trim).collect();
    // Anything else could be read as more of the expression, or mean other minions to Salt than it does here.
    if let Some(odd) = own.iter().copied().chain([&*glob]).find(|word| !is_plain_glob(word)) {
        return Err(refusal(format!(
            "a glob cannot be kept to this token's minions because of `{odd}`; target a list"
        )));
    }
    Ok(match &own[..] {
        _ if own.contains(&&*glob) => Target { tgt: glob.into(), tgt_type: "glob".into() },
        [only] if glob == "*" => Target { tgt: (*only).into(), tgt_type: "glob".into() },
        _ => Target { tgt: format!("{glob} and ( {} )", own.join(" or ")).into(), tgt_type: "compound".into() },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent(granted: &str, tgt: Value, tgt_type: &str) -> Option<Value> {
        narrow(Target { tgt, tgt_type: tgt_type.into() }, &granted.parse().unwrap()).ok().map(|target| target.tgt)
    }

    #[test]
    fn a_glob_is_narrowed_and_names_are_checked() {
        for (granted, tgt, tgt_type, expected) in [
            ("web*,db1", json!("*"), "glob", json!("* and ( web* or db1 )")),
            ("web*", json!("*"), "glob", json!("web*")),
            ("web*,db1", json!("web*"), "glob", json!("web*")),
            ("web*", json!("web[1-3]"), "glob", json!("web[1-3] and ( web* )")),
            ("web*,db1", json!("db1"), "glob", json!("db1")),
            ("web*,db1", json!("web1, db1"), "list", json!(["web1", "db1"])),
            (r"my\ host", json!(["my host"]), "list", json!(["my host"])),
        ] {
            assert_eq!(sent(granted, tgt, tgt_type), Some(expected));
        }
    }

    #[test]
    fn whatever_could_reach_another_minion_is_refused() {
        for (granted, tgt, tgt_type) in [
            ("web*", json!("db1"), "glob"),
            ("web*", json!("* or db*"), "glob"),
            ("web*", json!("G@os:*"), "glob"),
            ("web*", json!("web1,db1"), "list"),
            ("web*", json!(["web1,db1"]), "list"),
            ("web*", json!("web.*|db1"), "pcre"),
            ("web*", json!("web*"), "compound"),
            ("web[^1]", json!("*"), "glob"),
            ("web[1,2]", json!("*"), "glob"),
            ("web*,or", json!("*"), "glob"),
        ] {
            assert_eq!(sent(granted, tgt.clone(), tgt_type), None, "{granted} {tgt}");
        }
    }
}
