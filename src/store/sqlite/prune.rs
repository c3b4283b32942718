//! Removing what retention has given up. SQLite reuses the pages that this frees.

use rusqlite::{OptionalExtension, params};

use super::Session;
use super::columns::cursor;
use crate::job::{Jid, Time};
use crate::store::{Cursor, JobKey, Result, Seq};

pub fn events(session: &Session<'_>, floor: Seq, before: Time, limit: usize) -> Result<Option<Cursor>> {
    let sql = "SELECT seq, tag, time FROM events WHERE seq > ? ORDER BY seq LIMIT ?";
    let oldest = session.all(sql, params![floor, limit], |row| Ok((cursor(row, 0)?, row.get::<_, Time>(2)?)))?;
    let Some((last, _)) = oldest.into_iter().take_while(|&(_, time)| time < before).last() else { return Ok(None) };
    session.execute("DELETE FROM events WHERE seq <= ?", [last.seq])?;
    Ok(Some(last))
}

pub fn jobs(session: &Session<'_>, floor: Seq, limit: usize) -> Result<bool> {
    let jobs: Vec<(JobKey, Jid)> = session.all(
        "SELECT key, jid FROM jobs INDEXED BY jobs_by_end WHERE finished_seq <= ? AND status != 'running'
         AND NOT EXISTS (SELECT 1 FROM events WHERE job = key)
         AND NOT EXISTS (SELECT 1 FROM minions WHERE job = key AND deadline IS NOT NULL) LIMIT ?",
        params![floor, limit],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    for (key, jid) in &jobs {
        session.execute("DELETE FROM jobs WHERE key = ?", [key])?;
        session.execute("DELETE FROM calls WHERE job = ?", [key])?;
        session.execute("DELETE FROM launches WHERE jid = ?", [jid])?;
        session.execute("INSERT INTO discarded VALUES (?)", [key])?;
    }
    // Together, for the reason given at `Session::unindexed`.
    for (key, _) in &jobs {
        session.execute("DELETE FROM trigrams WHERE rowid = ?", [key])?;
    }
    Ok(!jobs.is_empty())
}

pub fn sweep(session: &Session<'_>, limit: usize) -> Result<bool> {
    let next = session.one("SELECT job FROM discarded LIMIT 1", [], |row| row.get::<_, JobKey>(0));
    let Some(job) = next.optional()? else { return Ok(false) };
    for sql in [
        "DELETE FROM returns WHERE rowid IN (SELECT rowid FROM returns WHERE job = ?1 LIMIT ?2)",
        "DELETE FROM minions WHERE job = ?1 AND name IN (SELECT name FROM minions WHERE job = ?1 LIMIT ?2)",
    ] {
        if session.db().prepare_cached(sql)?.execute(params![job, limit])? == limit {
            return Ok(true);
        }
    }
    session.execute("DELETE FROM discarded WHERE job = ?", [job]).map(|()| true)
}

pub fn tidy(session: &Session<'_>, before: Time, lapsed: Time) -> Result<()> {
    session.execute("DELETE FROM sign_ins WHERE expires_at < ?", [lapsed])?;
    session.execute("DELETE FROM names WHERE last_job < coalesce((SELECT min(key) FROM jobs), last_job + 1)", [])?;
    let sql = "DELETE FROM launches WHERE first_sent_at < ? AND jid NOT IN (SELECT jid FROM jobs)";
    session.execute(sql, [before.min(lapsed)])?;
    let sql =
        "DELETE FROM gaps WHERE until < min(?1, coalesce((SELECT published_at FROM jobs ORDER BY key LIMIT 1), ?1))";
    session.execute(sql, [before])
}
