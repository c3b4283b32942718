//! Removes what retention has given up, by each table's [`Lifetime`]. Both databases reuse the room that this frees.

use super::tables::{self, Cutoffs, Lifetime};
use super::{Cursor, JobKey, Param, Result, Seq, Transaction, params};
use crate::job::{Jid, Time};

impl Transaction<'_> {
    /// Removes about `limit` of the events after `floor`, in whole runs, stopping at the first that is not older than `before`.
    /// Gives the last one removed.
    pub fn prune_events(&mut self, floor: Seq, before: Time, limit: usize) -> Result<Option<Cursor>> {
        let sql = "SELECT seq, tag, time FROM events WHERE seq > $1
                   AND seq < $2 + (SELECT min(seq) FROM events WHERE seq > $1) ORDER BY seq";
        let oldest = self.db.all(sql, &params![floor, limit], |row| Ok((row.cursor(0)?, row.get::<Time>(2)?)))?;
        let Some((last, _)) = oldest.into_iter().take_while(|&(_, time)| time < before).last() else { return Ok(None) };
        // With both ends, so that PostgreSQL does not walk over the dead rows of earlier steps.
        self.db.delete(&tables::EVENTS, "seq > $1 AND seq <= $2", &params![floor, last.seq], None)?;
        Ok(Some(last))
    }

    /// Removes up to `limit` jobs that finished by `floor`, await no minion and have no event left. True if there were any.
    pub fn discard_jobs(&mut self, floor: Seq, limit: usize) -> Result<bool> {
        let dialect = self.db.dialect();
        let sql = format!(
            "SELECT key, jid FROM jobs {} WHERE finished_seq <= $1 AND status <> 'running'
             AND (SELECT seq FROM events WHERE job = key AND seq > $1 LIMIT 1) IS NULL
             AND (SELECT job FROM minions WHERE job = key AND deadline IS NOT NULL LIMIT 1) IS NULL
             ORDER BY finished_seq LIMIT $2",
            (dialect.using_index)("jobs_by_end")
        );
        let jobs: Vec<(JobKey, Jid)> =
            self.db.all(&sql, &params![floor, limit], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if jobs.is_empty() {
            return Ok(false);
        }
        let keys = [Param::list(jobs.iter().map(|&(key, _)| key))];
        for table in tables::ALL.iter().filter(|table| matches!(table.lifetime, Lifetime::WithJob)) {
            self.db.delete(table, &(dialect.is_in)(table.key[0], "$1"), &keys, None)?;
        }
        let jids = [Param::list(jobs.iter().map(|(_, jid)| jid))];
        self.db.delete(&tables::LAUNCHES, &(dialect.is_in)("jid", "$1"), &jids, None)?;
        self.db.insert(&tables::DISCARDED, &mut jobs.iter().map(|&(key, _)| params![key]), "")?;
        self.db.index_for_search(&jobs.iter().map(|&(key, _)| (key, None)).collect::<Vec<_>>())?;
        Ok(true)
    }

    /// Removes some of the rows that discarded jobs have left behind. True if there was anything to do.
    pub fn sweep(&mut self, limit: usize) -> Result<bool> {
        let jobs: Vec<JobKey> =
            self.db.all("SELECT job FROM discarded ORDER BY job LIMIT $1", &params![limit], |row| row.get(0))?;
        if jobs.is_empty() {
            return Ok(false);
        }
        let (condition, keys) = ((self.db.dialect().is_in)("job", "$1"), [Param::list(jobs)]);
        for table in tables::ALL.iter().filter(|table| matches!(table.lifetime, Lifetime::AfterJob)) {
            if self.db.delete(table, &condition, &keys, Some(limit))? == limit {
                return Ok(true);
            }
        }
        self.db.delete(&tables::DISCARDED, &condition, &keys, None)?;
        Ok(true)
    }

    /// Removes the rows that have outlived their use, and belong to no job.
    pub fn tidy(&mut self, cutoffs: Cutoffs) -> Result<()> {
        for table in tables::ALL {
            if let Lifetime::Until(condition, cutoff) = table.lifetime {
                self.db.delete(table, condition, &params![cutoff(cutoffs)], None)?;
            }
        }
        Ok(())
    }
}
