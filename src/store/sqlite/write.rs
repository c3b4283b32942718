//! Writing to SQLite.

use rusqlite::{Params, params};

use super::columns::Json;
use super::{Session, prune};
use crate::credential::{SignIn, Token};
use crate::job::{Call, ClockTime, Ears, Jid, KeptReturn, Minion, MinionId, Source, SourceClock, SourceState, Time};
use crate::store::filters::search_text;
use crate::store::{Cursor, Gap, Head, JobKey, Launch, Lease, NewEvent, Result, Seq, StoredJob, Transaction};

impl Session<'_> {
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db().prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn put_job(&mut self, stored: &StoredJob) -> Result<()> {
        let job = &stored.job;
        self.execute(
            "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, '', NULL, ?5, ?12, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (key)
             DO UPDATE SET status = ?4, parent = ?5, published_at = ?6, deadline = ?7, finished_seq = ?10, state = ?11",
            params![
                stored.key,
                job.jid,
                job.source,
                job.status().as_str(),
                job.parent.as_ref().map(|parent| &parent.jid),
                job.published_at,
                job.deadline().map(ClockTime::millis),
                stored.start.seq,
                stored.start.tag,
                stored.finished_seq,
                Json(job),
                stored.launcher,
            ],
        )
    }

    fn put_call(&mut self, StoredJob { key, job, .. }: &StoredJob, call: &Call) -> Result<()> {
        let search = search_text(&job.jid, call);
        self.execute("UPDATE jobs SET fun = ?, user = ? WHERE key = ?", params![call.fun, call.user, key])?;
        self.execute(
            "REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?)",
            params![key, call.altered, call.tgt_type, search, call.tgt, call.arg.get()],
        )?;
        // OR IGNORE passes over a NULL user.
        let names = "INSERT OR IGNORE INTO names VALUES ('fun', ?1, ?4), ('user', ?2, ?4), ('source_path', ?3, ?4)
                     ON CONFLICT DO UPDATE SET last_job = max(last_job, ?4)";
        self.execute(names, params![call.fun, call.user, job.source, key])?;
        self.unindexed.push((*key, search));
        Ok(())
    }
}

impl Transaction for Session<'_> {
    fn put_jobs(&mut self, jobs: &[&StoredJob]) -> Result<()> {
        jobs.iter().try_for_each(|stored| self.put_job(stored))
    }

    fn put_calls(&mut self, calls: &[(&StoredJob, &Call)]) -> Result<()> {
        calls.iter().try_for_each(|(stored, call)| self.put_call(stored, call))
    }

    fn put_minions(&mut self, minions: &[(&StoredJob, &MinionId, &Minion)]) -> Result<()> {
        let mut statement = self.db().prepare_cached(
            "INSERT INTO minions VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET status = ?3, deadline = ?4, state = ?5, source_path = ?6",
        )?;
        for (stored, name, minion) in minions {
            let deadline = minion.deadline.map(ClockTime::millis);
            let source = deadline.and(Some(&stored.job.source));
            statement.execute(params![stored.key, name, minion.status.as_str(), deadline, Json(minion), source])?;
        }
        Ok(())
    }

    fn add_returns(&mut self, returns: &[(JobKey, &KeptReturn)]) -> Result<()> {
        let mut statement = self.db().prepare_cached("INSERT INTO returns VALUES (?, ?, ?, ?, ?)")?;
        for (job, kept) in returns {
            statement.execute(params![job, kept.minion, kept.ordinal, kept.role, &kept.packed[..]])?;
        }
        Ok(())
    }

    fn add_events(&mut self, events: &[NewEvent]) -> Result<()> {
        let mut statement = self.db().prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for event in events {
            statement.execute(params![
                event.cursor.seq,
                event.cursor.tag,
                event.time,
                event.job.unwrap_or(JobKey::NONE),
                event.source,
                event.kind,
                event.minion,
                event.status,
                event.json,
            ])?;
        }
        Ok(())
    }

    fn put_source(&mut self, source: &Source, state: &SourceState, ears: &Ears) -> Result<()> {
        self.execute("REPLACE INTO sources VALUES (?, ?, ?)", params![source, Json(state), Json(ears)])
    }

    fn put_clock(&mut self, source: &Source, clock: &SourceClock) -> Result<()> {
        self.execute("REPLACE INTO clocks VALUES (?, ?)", params![source, Json(clock)])
    }

    fn put_lease(&mut self, name: &str, lease: &Lease) -> Result<()> {
        self.execute("REPLACE INTO leases VALUES (?, ?)", params![name, Json(lease)])
    }

    fn put_bookmark(&mut self, source: &Source, key: &str, state: Option<&str>) -> Result<()> {
        match state {
            Some(state) => self.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", params![source, key, state]),
            None => self.execute("DELETE FROM bookmarks WHERE source_path = ? AND key = ?", params![source, key]),
        }
    }

    fn add_gap(&mut self, source: &Source, gap: &Gap) -> Result<()> {
        let values = params![source, gap.since, gap.until, gap.reason, gap.recovered];
        self.execute("INSERT INTO gaps VALUES (?, ?, ?, ?, ?)", values)
    }

    fn mark_recovered(&mut self, source: &Source, until: Time) -> Result<()> {
        let sql = "UPDATE gaps SET recovered = true WHERE source_path = ? AND until = ?";
        self.execute(sql, params![source, until])
    }

    fn put_launch(&mut self, launch: &Launch) -> Result<()> {
        let sql = "INSERT INTO launches VALUES (?1, ?2, ?3, ?4) ON CONFLICT (jid) DO UPDATE SET state = ?4";
        self.execute(sql, params![launch.jid, launch.key, launch.first_sent_at, Json(launch)])
    }

    fn remove_launch(&mut self, jid: &Jid) -> Result<()> {
        self.execute("DELETE FROM launches WHERE jid = ?", [jid])
    }

    fn put_token(&mut self, token: &Token) -> Result<()> {
        self.execute("REPLACE INTO tokens VALUES (?, ?)", params![token.digest, Json(token)])
    }

    fn put_sign_in(&mut self, sign_in: &SignIn) -> Result<()> {
        self.execute(
            "REPLACE INTO sign_ins VALUES (?, ?, ?)",
            params![sign_in.digest, sign_in.expires_at, Json(sign_in)],
        )
    }

    fn remove_sign_in(&mut self, digest: &str) -> Result<()> {
        self.execute("DELETE FROM sign_ins WHERE digest = ?", [digest])
    }

    fn prune_events(&mut self, floor: Seq, before: Time, limit: usize) -> Result<Option<Cursor>> {
        prune::events(self, floor, before, limit)
    }

    fn discard_jobs(&mut self, floor: Seq, limit: usize) -> Result<bool> {
        prune::jobs(self, floor, limit)
    }

    fn sweep(&mut self, limit: usize) -> Result<bool> {
        prune::sweep(self, limit)
    }

    fn tidy(&mut self, before: Time, lapsed: Time) -> Result<()> {
        prune::tidy(self, before, lapsed)
    }

    fn commit(self: Box<Self>, head: &Head) -> Result<()> {
        for (key, search) in &self.unindexed {
            self.execute("REPLACE INTO trigrams (rowid, search) VALUES (?, ?)", params![key, search])?;
        }
        self.execute(
            "UPDATE head SET seq = ?, tag = ?, floor_seq = ?, floor_tag = ?, last_job = ?, alive_at = ?",
            params![head.cursor.seq, head.cursor.tag, head.floor.seq, head.floor.tag, head.last_job, head.alive_at],
        )?;
        self.execute("COMMIT", [])
    }
}
