//! The job list. Users' text is only ever a parameter, and each list is planned anew for its own.

use tokio_postgres::types::{ToSql, Type};

use super::columns::{Columns, bigint, column};
use super::session::Session;
use crate::glob::Globs;
use crate::job::{INLINE_LIMIT, text};
use crate::store::filters::wanted_names;
use crate::store::{JobQuery, ListedJob, Result};

#[derive(Default)]
struct Params(Vec<(Box<dyn ToSql + Sync>, Type)>);

impl Params {
    /// Gives its placeholder.
    fn add(&mut self, value: impl ToSql + Sync + 'static, kind: Type) -> String {
        self.0.push((Box::new(value), kind));
        format!("${}", self.0.len())
    }

    /// For a column of ids. PostgreSQL takes no zero byte, and no id has that or a one.
    fn matches(&mut self, column: &str, globs: &Globs) -> String {
        let plain: Vec<_> = globs.plain_values().map(|value| value.replace('\0', "\x01")).collect();
        let plain = format!("{column} = ANY({})", self.add(plain, Type::TEXT_ARRAY));
        let Some(regex) = globs.wildcard_regex() else { return plain };
        format!("({plain} OR {column} ~ {})", self.add(regex.replace('\0', "\x01"), Type::TEXT))
    }
}

pub fn jobs(session: &Session<'_>, query: &JobQuery) -> Result<Vec<ListedJob>> {
    let known = |kind| {
        session.all("SELECT name FROM names WHERE kind = $1", &[&kind], |row| Ok(row.text(0)?.unwrap_or_default()))
    };
    let names = wanted_names(query, known)?.filter(|_| !query.words.iter().any(|word| word.contains('\0')));
    let Some(names) = names else { return Ok(Vec::new()) };

    let (mut params, mut conditions) = (Params::default(), vec!["true".to_owned()]);
    for (name, values) in names {
        let values = match name {
            "fun" | "user" => params.add(column(&values, |value| value.as_bytes().to_vec()), Type::BYTEA_ARRAY),
            _ => params.add(values, Type::TEXT_ARRAY),
        };
        conditions.push(format!(r#""{name}" = ANY({values})"#));
    }
    for (comparison, number) in [
        ("published_at >=", query.since.map(|time| time.millis())),
        ("published_at <", query.until.map(|time| time.millis())),
        ("key <", query.before.map(|key| key.0)),
    ] {
        conditions.extend(number.map(|number| format!("{comparison} {}", params.add(number, Type::INT8))));
    }
    if let Some(launcher) = &query.launcher {
        conditions.push(format!("launcher = {}", params.add(launcher.as_str().to_owned(), Type::TEXT)));
    }
    conditions.extend(query.parent.as_ref().map(|globs| params.matches("parent", globs)));
    if let Some(globs) = &query.minion {
        conditions.push(format!(
            "EXISTS (SELECT FROM minions WHERE minions.job = key AND {})",
            params.matches("name", globs)
        ));
    }
    for word in &query.words {
        conditions.push(format!("strpos(search, {}) > 0", params.add(word.to_lowercase(), Type::TEXT)));
    }

    let sql = format!(
        r#"SELECT key, state, fun, "user", substr(tgt, 1, {INLINE_LIMIT} + 4), tgt_type,
                  CASE WHEN octet_length(arg) <= {INLINE_LIMIT} THEN arg ELSE 'null' END
           FROM jobs JOIN calls ON job = key WHERE {} ORDER BY key DESC LIMIT {}"#,
        conditions.join(" AND "),
        bigint(query.limit)
    );
    let params = column(&params.0, |(value, kind)| (&**value, kind.clone()));
    let listed = |row: &tokio_postgres::Row| {
        Ok(ListedJob {
            key: row.key(0)?,
            job: row.json(1)?,
            fun: row.text(2)?.unwrap_or_default(),
            user: row.text(3)?,
            tgt: text::cut(&row.text(4)?.unwrap_or_default(), INLINE_LIMIT).into_owned(),
            tgt_type: row.text(5)?,
            arg: row.json(6)?,
        })
    };
    session.wait(session.client().query_typed(&sql, &params))?.iter().map(listed).collect()
}
