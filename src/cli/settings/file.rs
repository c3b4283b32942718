//! The configuration file.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, Command, FromArgMatches};
use toml::{Table, Value};

use super::Settings;
use super::environment::credentials;
use crate::input::units::parse_duration;
use crate::job::{Jid, text};
use crate::net::parse_url;
use crate::source::salt::{self, DEFAULT_SOCKET};

fn read_table(path: &Path) -> anyhow::Result<Table> {
    let bytes = std::fs::read(path).context("cannot be read")?;
    let source = crate::input::decode_text(&bytes)?;
    // The parser's own message quotes the line, which may hold a password.
    source.parse().map_err(|error: toml::de::Error| {
        let line =
            1 + source[..error.span().map_or(0, |span| source.floor_char_boundary(span.start))].matches('\n').count();
        anyhow!("line {line}: {}", text::one_line(error.message()))
    })
}

pub fn read_store(path: &Path) -> anyhow::Result<Option<String>> {
    read_table(path)?.remove("store").map(|store| scalar("store", store)).transpose()
}

/// The file's keys become the flags' defaults, so each is read by its flag's own parser, and none can be forgotten.
pub fn read<A: Args>(path: &Path) -> anyhow::Result<(Settings, Vec<salt::Settings>)> {
    let mut table = read_table(path)?;
    let masters = match table.remove("salt") {
        Some(Value::Array(tables)) => tables,
        single => Vec::from_iter(single),
    };
    let masters = masters
        .into_iter()
        .enumerate()
        .map(|(index, table)| read_master(table).with_context(|| format!("[[salt]] number {}", index + 1)));
    let masters = masters.collect::<anyhow::Result<_>>()?;

    let own = Settings::augment_args(Command::new("jobtide"));
    let known: Vec<_> = own.get_arguments().map(|arg| arg.get_id().as_str()).filter(|&id| id != "config").collect();
    let mut command = A::augment_args(Command::new("jobtide"));
    for (key, value) in table {
        let id = key.replace('-', "_");
        ensure!(known.contains(&id.as_str()), "unknown key `{key}`; the keys are {}, and salt", known.join(", "));
        let is_list = own.get_arguments().any(|arg| arg.get_id() == &id && arg.get_value_delimiter().is_some());
        let text = match (id.as_str(), value) {
            ("salt_socket", Value::Boolean(false)) => continue,
            ("salt_socket", Value::Boolean(true)) => DEFAULT_SOCKET.into(),
            (_, Value::Array(items)) if items.is_empty() && is_list => continue,
            (_, Value::Array(items)) if is_list => {
                items.into_iter().map(|item| scalar(&key, item)).collect::<anyhow::Result<Vec<_>>>()?.join(",")
            }
            (_, value) => scalar(&key, value)?,
        };
        command = command.mut_arg(&id, |arg| arg.default_value(text));
    }
    let matches = command.try_get_matches_from(std::env::args_os().skip(1)).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", text::first_line(&message).unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok((Settings::from_arg_matches(&matches)?, masters))
}

fn scalar(key: &str, value: Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        other => bail!("`{key}` must be text, a number, true or false, and is of type {}", other.type_str()),
    }
}

fn read_master(table: Value) -> anyhow::Result<salt::Settings> {
    const KEYS: [&str; 10] =
        ["name", "socket", "api", "api_ca", "cache", "user", "password", "eauth", "jid_prefix", "syndic_wait"];
    let Value::Table(table) = table else { bail!("must be a table") };
    let mut values = [const { None }; KEYS.len()];
    for (key, value) in table {
        let index = KEYS.iter().position(|known| *known == key.replace('-', "_"));
        values[index.with_context(|| format!("unknown key `{key}`; the keys are {}", KEYS.join(", ")))?] =
            Some(scalar(&key, value)?);
    }
    let [name, socket, api, ca, cachedir, user, password, eauth, jid_prefix, syndic_wait] = values;
    for (key, text) in [("name", &name), ("jid_prefix", &jid_prefix)] {
        text.as_deref().map(str::parse::<Jid>).transpose().map_err(|fault| anyhow!("`{key}` {fault}"))?;
    }
    ensure!(socket.is_some() || api.is_some(), "needs `socket` or `api`");
    Ok(salt::Settings {
        name,
        socket: socket.map(Into::into),
        api: api.as_deref().map(parse_url).transpose().map_err(|fault| anyhow!("`api`: {fault}"))?,
        ca: ca.map(Into::into),
        cachedir: cachedir.map(Into::into),
        credentials: credentials(user, password, eauth).context("`user` and `password` must be set together")?,
        jid_prefix: jid_prefix.unwrap_or_default(),
        syndic_wait: syndic_wait
            .as_deref()
            .map(parse_duration)
            .transpose()
            .map_err(|fault| anyhow!("`syndic_wait`: {fault}"))?,
    })
}
