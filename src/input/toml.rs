//! Values of the configuration file, as the text that a flag would have.

use anyhow::{Context, bail};
use toml::Value;

pub fn scalar(key: &str, value: Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        other => bail!("`{key}` must be text, a number, true or false, and is of type {}", other.type_str()),
    }
}

/// The value of each of these keys in a table that has no others. A key may be written with `-` for `_`.
pub fn scalars<const N: usize>(table: Value, keys: [&str; N]) -> anyhow::Result<[Option<String>; N]> {
    let Value::Table(table) = table else { bail!("must be a table") };
    let mut values = [const { None }; N];
    for (key, value) in table {
        let index = keys.iter().position(|known| *known == key.replace('-', "_"));
        let advice = "A setting of the whole server must stand above the first table";
        let index =
            index.with_context(|| format!("unknown key `{key}`; the keys are {}. {advice}", keys.join(", ")))?;
        values[index] = Some(scalar(&key, value)?);
    }
    Ok(values)
}
