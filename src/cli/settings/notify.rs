//! The [[notify]] tables of the configuration file. No error here quotes a URL, a secret or a header's value.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use strum::VariantNames;
use toml::{Table, Value};

use crate::http::parse_filter;
use crate::input::decode_text;
use crate::input::toml::{scalar, scalars};
use crate::input::units::parse_timeout;
use crate::job::text;
use crate::notify::{Format, Secret, Target};
use crate::system::net;

const DEFAULT_FILTER: &str = "type=finished&status=failed,timed-out";
const DEFAULT_TIMEOUT: &str = "15";
const MAX_NAME_BYTES: usize = 64;
const MAX_TARGETS: usize = 100;

/// jobtide or its HTTP client sets these.
const OWN_HEADERS: &[&str] =
    &["webhook-id", "webhook-timestamp", "webhook-signature", "content-type", "content-length", "transfer-encoding"];

/// `path` is that of the file.
pub fn take_targets(file: &mut Table, path: &Path) -> anyhow::Result<Vec<Arc<Target>>> {
    let tables = match file.remove("notify") {
        Some(Value::Array(tables)) => tables,
        single => Vec::from_iter(single),
    };
    ensure!(tables.len() <= MAX_TARGETS, "has {} [[notify]] tables, and the limit is {MAX_TARGETS}", tables.len());
    let mut targets: Vec<Arc<Target>> = Vec::new();
    for (table, number) in tables.into_iter().zip(1..) {
        let name = table.get("name").and_then(Value::as_str).filter(|name| is_name(name));
        let place =
            format!("[[notify]] number {number}{}", name.map(|name| format!(" (`{name}`)")).unwrap_or_default());
        let target = read_target(table, path).context(place.clone())?;
        if let Some(index) = targets.iter().position(|earlier| earlier.name == target.name) {
            bail!("{place}: `name` is that of number {} too; give each target a name of its own", index + 1);
        }
        targets.push(target.into());
    }
    Ok(targets)
}

fn is_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
    name.len() <= MAX_NAME_BYTES && name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed)
}

fn read_target(table: Value, config: &Path) -> anyhow::Result<Target> {
    let Value::Table(mut table) = table else { bail!("must be a table, with `name` and `url`") };
    // These two can hold several values. They stay in the list below, so that an error names every key.
    let (secret, headers) = (table.remove("secret"), table.remove("headers"));
    #[rustfmt::skip]
    let keys = [
        "name", "url", "url_file", "secret", "secret_file", "headers", "headers_file", "format", "filter", "ca", "timeout",
    ];
    let [name, url, url_file, _, secret_file, _, headers_file, format, filter, ca, timeout] =
        scalars(table.into(), keys)?;
    // Otherwise `notify test` could find a file that the service, which starts elsewhere, does not.
    let beside_config = |file: Option<String>| file.map(|file| config.with_file_name("").join(file));
    let [url_file, secret_file, headers_file, ca] = [url_file, secret_file, headers_file, ca].map(beside_config);

    let name = name.context("needs `name`, such as name = \"ops\"")?;
    ensure!(
        is_name(&name),
        "`name` must be a word of at most {MAX_NAME_BYTES} letters, digits, `.`, `_` and `-`, with a letter or a digit first"
    );
    let format = format.map_or(Ok(Format::Json), |format| format.trim().to_lowercase().parse());
    let format = format.map_err(|_| anyhow!("`format` must be one of {}", Format::VARIANTS.join(", ")))?;
    ensure!(
        !filter.as_ref().is_some_and(|filter| filter.contains("://")),
        "`filter` must be only the query of a URL, such as \"{DEFAULT_FILTER}\""
    );
    let filter = parse_filter(filter.as_deref().unwrap_or(DEFAULT_FILTER)).map_err(|fault| {
        anyhow!("`filter`: {fault}; write it as the query of /events, such as \"{DEFAULT_FILTER}\"")
    })?;
    let timeout = parse_timeout(timeout.as_deref().unwrap_or(DEFAULT_TIMEOUT));
    let timeout = timeout.map_err(|fault| anyhow!("`timeout`: {fault}"))?;
    let holds_secret = secret.is_some() || headers.is_some() || (url.is_some() && format != Format::Json);
    let url = read_url(url, url_file.as_deref(), format)?;
    drop(net::client(&url, ca.as_deref()).context("`ca`")?);
    Ok(Target {
        name,
        url,
        secrets: read_secrets(secret, secret_file.as_deref())?,
        headers: read_headers(headers, headers_file.as_deref())?,
        ca,
        timeout,
        format,
        filter,
        secret_files: [url_file, secret_file, headers_file, holds_secret.then(|| config.into())]
            .into_iter()
            .flatten()
            .collect(),
    })
}

/// Without blank lines and comments. There is at least one.
fn lines_of(key: &str, path: &Path) -> anyhow::Result<Vec<String>> {
    // The path is not quoted, in case the secret itself was put in its place.
    let bytes = std::fs::read(path).with_context(|| {
        format!("`{key}` must name a file that can be read, by its full path or from beside this one")
    })?;
    let content = decode_text(&bytes).with_context(|| format!("`{key}`"))?;
    let lines = content.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.map(String::from).collect();
    ensure!(!lines.is_empty(), "`{key}` names an empty file; fill it, or leave the key out");
    Ok(lines)
}

fn read_url(url: Option<String>, file: Option<&Path>, format: Format) -> anyhow::Result<Url> {
    let (key, text) = match (url, file) {
        (Some(url), None) => ("url", url),
        (None, Some(file)) => ("url_file", lines_of("url_file", file)?.join(" ")),
        (None, None) => bail!("needs `url` or `url_file`"),
        (Some(_), Some(_)) => bail!("has both `url` and `url_file`; remove one"),
    };
    // The parser would encode a space, and drop a line break.
    let is_one_word = !text.trim().contains(char::is_whitespace);
    let url = Url::parse(&text).ok().filter(|url| is_one_word && matches!(url.scheme(), "http" | "https"));
    let url = url.with_context(|| format!("`{key}` must be one URL that begins with https:// or http://"))?;
    ensure!(
        format != Format::Ntfy || url.path() != "/",
        "`{key}` must end in the topic, as in https://ntfy.example/alerts"
    );
    Ok(url)
}

fn read_secrets(secret: Option<Value>, file: Option<&Path>) -> anyhow::Result<Vec<Secret>> {
    let (key, texts) = match (secret, file) {
        (None, None) => return Ok(Vec::new()),
        (Some(Value::Array(all)), None) => {
            ("secret", all.into_iter().map(|one| scalar("secret", one)).collect::<anyhow::Result<_>>()?)
        }
        (Some(one), None) => ("secret", vec![scalar("secret", one)?]),
        (None, Some(file)) => ("secret_file", lines_of("secret_file", file)?),
        (Some(_), Some(_)) => bail!("has both `secret` and `secret_file`; remove one"),
    };
    ensure!((1..=2).contains(&texts.len()), "`{key}` must have one secret, or two while they are rotated");
    let parse = |text: &String| {
        text.parse().map_err(|fault| anyhow!("`{key}` {fault}; make one with: echo whsec_$(openssl rand -base64 32)"))
    };
    texts.iter().map(parse).collect()
}

fn read_headers(table: Option<Value>, file: Option<&Path>) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let table = match table {
        None => Table::new(),
        Some(Value::Table(table)) => table,
        Some(_) => bail!("`headers` must be a table, such as {{ Authorization = \"Bearer …\" }}"),
    };
    for (name, value) in table {
        add_header(&mut headers, &name, &scalar("headers", value)?).context("`headers`")?;
    }
    for line in file.map(|file| lines_of("headers_file", file)).transpose()?.unwrap_or_default() {
        let (name, value) = line.split_once(':').context("`headers_file` must have `Name: value` on each line")?;
        add_header(&mut headers, name, value).context("`headers_file`")?;
    }
    Ok(headers)
}

fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> anyhow::Result<()> {
    let name: HeaderName = name.trim().parse().map_err(|_| anyhow!("a name must be letters, digits and `-`"))?;
    let shown = text::cut(name.as_str(), 60).into_owned();
    ensure!(!OWN_HEADERS.contains(&name.as_str()), "jobtide sets `{shown}` itself; remove it");
    let mut value: HeaderValue =
        value.trim().parse().map_err(|_| anyhow!("the value of `{shown}` must be one line of text"))?;
    value.set_sensitive(true);
    let earlier = headers.try_insert(name, value).context("there are too many")?;
    ensure!(earlier.is_none(), "`{shown}` is given twice; remove one");
    Ok(())
}
