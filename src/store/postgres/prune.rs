//! Removing what retention has given up. Autovacuum then frees the room for reuse.

use super::columns::{Columns, JOB_BYTES, MINION_BYTES, ROW_BYTES, bigint};
use super::session::Session;
use super::write::CALL_SIZE;
use crate::job::Time;
use crate::store::{Cursor, Result, Seq};

pub fn events(session: &mut Session<'_>, floor: Seq, before: Time, limit: usize) -> Result<Option<Cursor>> {
    let sql = "SELECT seq, tag, time < $3 FROM events WHERE seq > $1 ORDER BY seq LIMIT $2";
    let oldest = session
        .all(sql, &[&bigint(floor), &bigint(limit), &before.millis()], |row| Ok((row.cursor(0)?, row.value(2)?)))?;
    let Some((last, _)) = oldest.into_iter().take_while(|&(_, is_old)| is_old).last() else { return Ok(None) };
    // With both ends, so that it does not walk over the dead rows of earlier steps.
    let sql = format!("DELETE FROM events WHERE seq > $1 AND seq <= $2 RETURNING -octet_length(json) - {ROW_BYTES}");
    session.change(&sql, &[&bigint(floor), &bigint(last.seq)])?;
    Ok(Some(last))
}

pub fn jobs(session: &mut Session<'_>, floor: Seq, limit: usize) -> Result<bool> {
    let keys: Vec<i64> = session.all(
        "SELECT key FROM jobs WHERE finished_seq <= $1 AND status <> 'running'
         AND (SELECT seq FROM events WHERE job = key AND seq > $1 LIMIT 1) IS NULL
         AND (SELECT true FROM minions WHERE job = key AND deadline IS NOT NULL LIMIT 1) IS NULL
         ORDER BY finished_seq LIMIT $2",
        &[&bigint(floor), &bigint(limit)],
        |row| row.value(0),
    )?;
    if keys.is_empty() {
        return Ok(false);
    }
    session
        .execute("DELETE FROM launches WHERE jid = ANY(ARRAY(SELECT jid FROM jobs WHERE key = ANY($1)))", &[&keys])?;
    session.change(&format!("DELETE FROM jobs WHERE key = ANY($1) RETURNING -{JOB_BYTES}"), &[&keys])?;
    session.change(&format!("DELETE FROM calls WHERE job = ANY($1) RETURNING -({CALL_SIZE})"), &[&keys])?;
    session.execute("INSERT INTO discarded SELECT unnest($1::bigint[])", &[&keys]).map(|()| true)
}

/// Several jobs at a time, as most are small and each statement is a round trip.
pub fn sweep(session: &mut Session<'_>, limit: usize) -> Result<bool> {
    let keys: Vec<i64> =
        session.all("SELECT job FROM discarded ORDER BY job LIMIT $1", &[&bigint(limit)], |row| row.value(0))?;
    if keys.is_empty() {
        return Ok(false);
    }
    for (table, bytes) in
        [("returns", format!("octet_length(packed) + {ROW_BYTES}")), ("minions", MINION_BYTES.to_string())]
    {
        let sql = format!(
            "DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE job = ANY($1) LIMIT $2)) RETURNING -({bytes})"
        );
        if session.change(&sql, &[&keys, &bigint(limit)])? == limit {
            return Ok(true);
        }
    }
    session.execute("DELETE FROM discarded WHERE job = ANY($1)", &[&keys]).map(|()| true)
}

pub fn tidy(session: &Session<'_>, before: Time, lapsed: Time) -> Result<()> {
    session.execute("DELETE FROM sign_ins WHERE expires_at < $1", &[&lapsed.millis()])?;
    session.execute("DELETE FROM names WHERE last_job < coalesce((SELECT min(key) FROM jobs), last_job + 1)", &[])?;
    let sql =
        "DELETE FROM launches WHERE first_sent_at < $1 AND NOT EXISTS (SELECT FROM jobs WHERE jid = launches.jid)";
    session.execute(sql, &[&before.min(lapsed).millis()])?;
    let sql = "DELETE FROM gaps WHERE until < least($1, (SELECT published_at FROM jobs ORDER BY key LIMIT 1))";
    session.execute(sql, &[&before.millis()])
}
