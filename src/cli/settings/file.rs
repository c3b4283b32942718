//! The configuration file.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use clap::{Args, Command, FromArgMatches};
use reqwest::Url;
use toml::{Table, Value};

use super::ServerFlags;
use super::notify::take_targets;
use crate::http::site::parse_public_url;
use crate::input::toml::scalar;
use crate::job::text;
use crate::notify::Target;
use crate::source::list::SourceTables;

/// The parts of the file that no flag stands for.
#[derive(Default)]
pub struct Tables {
    pub sources: SourceTables,
    pub targets: Vec<Arc<Target>>,
}

fn read_table(path: &Path) -> anyhow::Result<Table> {
    let bytes = std::fs::read(path).context("cannot be read")?;
    let source = crate::input::decode_text(&bytes)?;
    // The parser's own message quotes the line, which may hold a password.
    source.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| source.floor_char_boundary(span.start));
        anyhow!("line {}: {}", 1 + source[..offset].matches('\n').count(), text::one_line(error.message()))
    })
}

pub fn read_store(path: &Path) -> anyhow::Result<Option<String>> {
    read_table(path)?.remove("store").map(|store| scalar("store", store)).transpose()
}

/// With the public URL, to which their messages link.
pub fn read_targets(path: &Path) -> anyhow::Result<(Vec<Arc<Target>>, Option<Url>)> {
    let mut table = read_table(path)?;
    let url = table.remove("public_url").or_else(|| table.remove("public-url"));
    let url =
        url.map(|url| parse_public_url(&scalar("public_url", url)?).map_err(|fault| anyhow!("`public_url`: {fault}")));
    Ok((take_targets(&mut table, path)?, url.transpose()?))
}

/// The file's keys become the flags' defaults, so every flag has a key, which its own parser reads.
pub fn read<A: Args>(path: &Path) -> anyhow::Result<(ServerFlags, Tables)> {
    let mut table = read_table(path)?;
    let tables = Tables { sources: SourceTables::take_from(&mut table)?, targets: take_targets(&mut table, path)? };

    let own = ServerFlags::augment_args(Command::new("jobtide"));
    let known: Vec<_> = own.get_arguments().map(|arg| arg.get_id().as_str()).filter(|&id| id != "config").collect();
    let keys = format!("{}, notify, and {}", known.join(", "), SourceTables::KEYS);
    let mut command = A::augment_args(Command::new("jobtide"));
    for (key, value) in table {
        let id = key.replace('-', "_");
        ensure!(known.contains(&id.as_str()), "unknown key `{key}`; the keys are {keys}");
        let is_list = own.get_arguments().any(|arg| arg.get_id() == &id && arg.get_value_delimiter().is_some());
        let text = match value {
            Value::Array(items) if items.is_empty() && is_list => continue,
            Value::Array(items) if is_list => {
                items.into_iter().map(|item| scalar(&key, item)).collect::<anyhow::Result<Vec<_>>>()?.join(",")
            }
            value => scalar(&key, value)?,
        };
        command = command.mut_arg(&id, |arg| arg.default_value(text));
    }
    let matches = command.try_get_matches_from(std::env::args_os().skip(1)).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", text::first_line(&message).unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok((ServerFlags::from_arg_matches(&matches)?, tables))
}
