//! Writing to PostgreSQL. Rows go as one array per column, so a batch takes one statement per table.

use super::columns::{JOB_BYTES, MINION_BYTES, ROW_BYTES, bigint, column, json, json_column};
use super::prune;
use super::session::Session;
use crate::credential::{Launcher, SignIn, Token};
use crate::job::{Call, ClockTime, Ears, Jid, KeptReturn, Minion, MinionId, Source, SourceClock, SourceState, Time};
use crate::store::filters::search_text;
use crate::store::{Cursor, Gap, Head, JobKey, Launch, Lease, NewEvent, Result, Seq, StoredJob, Transaction};

/// Rows in one statement, so that none runs into its timeout or keeps the server waiting for long.
const STRIDE: usize = 10_000;

pub const CALL_SIZE: &str = "octet_length(search) + octet_length(tgt) + octet_length(arg)";

impl Transaction for Session<'_> {
    fn put_jobs(&mut self, jobs: &[&StoredJob]) -> Result<()> {
        // `xmax` is 0 in a row that was inserted, and not updated.
        let sql = format!(
            "INSERT INTO jobs (key, jid, source_path, status, parent, launcher, published_at, deadline, start_seq, start_tag, finished_seq, state, fun)
             SELECT *, ''::bytea FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[],
                                      $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::text[])
             ON CONFLICT (key) DO UPDATE SET status = excluded.status, parent = excluded.parent, published_at = excluded.published_at,
                 deadline = excluded.deadline, finished_seq = excluded.finished_seq, state = excluded.state
             RETURNING (xmax = 0)::int * {JOB_BYTES}"
        );
        for rows in jobs.chunks(STRIDE) {
            self.change(
                &sql,
                &[
                    &column(rows, |stored| stored.key.0),
                    &column(rows, |stored| stored.job.jid.as_str()),
                    &column(rows, |stored| stored.job.source.to_string()),
                    &column(rows, |stored| stored.job.status().as_str()),
                    &column(rows, |stored| stored.job.parent.as_ref().map(|parent| parent.jid.as_str())),
                    &column(rows, |stored| stored.launcher.as_ref().map(Launcher::as_str)),
                    &column(rows, |stored| stored.job.published_at.millis()),
                    &column(rows, |stored| stored.job.deadline().map(ClockTime::millis)),
                    &column(rows, |stored| bigint(stored.start.seq)),
                    &column(rows, |stored| bigint(stored.start.tag.0)),
                    &column(rows, |stored| stored.finished_seq.map(bigint)),
                    &json_column(rows, |stored| &stored.job)?,
                ],
            )?;
        }
        Ok(())
    }

    fn put_calls(&mut self, calls: &[(&StoredJob, &Call)]) -> Result<()> {
        // The subquery sees the table as it was before this statement.
        let sql = format!(
            "INSERT INTO calls SELECT * FROM unnest($1::bigint[], $2::boolean[], $3::bytea[], $4::text[], $5::bytea[], $6::text[])
             ON CONFLICT (job) DO UPDATE SET altered = excluded.altered, tgt_type = excluded.tgt_type, search = excluded.search,
                 tgt = excluded.tgt, arg = excluded.arg
             RETURNING {CALL_SIZE} - coalesce((SELECT {CALL_SIZE} FROM calls AS earlier WHERE earlier.job = calls.job), 0)"
        );
        for rows in calls.chunks(STRIDE) {
            let keys = column(rows, |(stored, _)| stored.key.0);
            self.change(
                &sql,
                &[
                    &keys,
                    &column(rows, |(_, call)| call.altered),
                    &column(rows, |(_, call)| call.tgt_type.as_deref().map(str::as_bytes)),
                    &column(rows, |(stored, call)| search_text(&stored.job.jid, call)),
                    &column(rows, |(_, call)| call.tgt.as_bytes()),
                    &column(rows, |(_, call)| call.arg.get()),
                ],
            )?;
            self.execute(
                r#"WITH named AS (
                       UPDATE jobs SET fun = given.fun, "user" = given.who
                       FROM unnest($1::bigint[], $2::bytea[], $3::bytea[]) AS given (job, fun, who)
                       WHERE key = job AND key = ANY($1) RETURNING jobs.*
                   )
                   INSERT INTO names SELECT kind, name, max(key)
                   FROM named, LATERAL (VALUES ('fun', fun), ('user', "user"), ('source_path', convert_to(source_path, 'UTF8'))) AS its (kind, name)
                   WHERE name IS NOT NULL GROUP BY kind, name
                   ON CONFLICT (kind, name) DO UPDATE SET last_job = greatest(names.last_job, excluded.last_job)"#,
                &[&keys, &column(rows, |(_, call)| call.fun.as_bytes()), &column(rows, |(_, call)| call.user.as_deref().map(str::as_bytes))],
            )?;
        }
        Ok(())
    }

    fn put_minions(&mut self, minions: &[(&StoredJob, &MinionId, &Minion)]) -> Result<()> {
        let sql = format!(
            "INSERT INTO minions SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::text[])
             ON CONFLICT (job, name) DO UPDATE SET status = excluded.status, deadline = excluded.deadline,
                 state = excluded.state, source_path = excluded.source_path
             RETURNING (xmax = 0)::int * {MINION_BYTES}"
        );
        for rows in minions.chunks(STRIDE) {
            self.change(
                &sql,
                &[
                    &column(rows, |(stored, ..)| stored.key.0),
                    &column(rows, |(_, name, _)| name.as_str()),
                    &column(rows, |(.., minion)| minion.status.as_str()),
                    &column(rows, |(.., minion)| minion.deadline.map(ClockTime::millis)),
                    &json_column(rows, |(.., minion)| minion)?,
                    &column(rows, |(stored, _, minion)| minion.deadline.map(|_| stored.job.source.to_string())),
                ],
            )?;
        }
        Ok(())
    }

    fn add_returns(&mut self, returns: &[(JobKey, &KeptReturn)]) -> Result<()> {
        let sql = format!(
            "INSERT INTO returns SELECT * FROM unnest($1::bigint[], $2::text[], $3::bigint[], $4::text[], $5::bytea[])
             RETURNING octet_length(packed) + {ROW_BYTES}"
        );
        for rows in returns.chunks(STRIDE) {
            self.change(
                &sql,
                &[
                    &column(rows, |(job, _)| job.0),
                    &column(rows, |(_, kept)| kept.minion.as_str()),
                    &column(rows, |(_, kept)| bigint(kept.ordinal)),
                    &column(rows, |(_, kept)| kept.role.as_str()),
                    &column(rows, |(_, kept)| &kept.packed[..]),
                ],
            )?;
        }
        Ok(())
    }

    fn add_events(&mut self, events: &[NewEvent]) -> Result<()> {
        let sql = format!(
            "INSERT INTO events SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::text[], $6::text[],
                                                     $7::text[], $8::text[], $9::text[])
             RETURNING octet_length(json) + {ROW_BYTES}"
        );
        for rows in events.chunks(STRIDE) {
            self.has_events = true;
            self.change(
                &sql,
                &[
                    &column(rows, |event| bigint(event.cursor.seq)),
                    &column(rows, |event| bigint(event.cursor.tag.0)),
                    &column(rows, |event| event.time.millis()),
                    &column(rows, |event| event.job.unwrap_or(JobKey::NONE).0),
                    &column(rows, |event| event.source.to_string()),
                    &column(rows, |event| event.kind.as_str()),
                    &column(rows, |event| event.minion.as_ref().map(MinionId::as_str)),
                    &column(rows, |event| event.status),
                    &column(rows, |event| &event.json),
                ],
            )?;
        }
        Ok(())
    }

    fn put_source(&mut self, source: &Source, state: &SourceState, ears: &Ears) -> Result<()> {
        let sql =
            "INSERT INTO sources VALUES ($1, $2, $3) ON CONFLICT (source_path) DO UPDATE SET state = $2, ears = $3";
        self.execute(sql, &[&source.to_string(), &json(state)?, &json(ears)?])
    }

    fn put_clock(&mut self, source: &Source, clock: &SourceClock) -> Result<()> {
        let sql = "INSERT INTO clocks VALUES ($1, $2) ON CONFLICT (source_path) DO UPDATE SET state = $2";
        self.execute(sql, &[&source.to_string(), &json(clock)?])
    }

    fn put_lease(&mut self, name: &str, lease: &Lease) -> Result<()> {
        self.execute(
            "INSERT INTO leases VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET state = $2",
            &[&name, &json(lease)?],
        )
    }

    fn put_bookmark(&mut self, source: &Source, key: &str, state: Option<&str>) -> Result<()> {
        let source = source.to_string();
        match state {
            Some(state) => self.execute(
                "INSERT INTO bookmarks VALUES ($1, $2, $3) ON CONFLICT (source_path, key) DO UPDATE SET state = $3",
                &[&source, &key, &state],
            ),
            None => self.execute("DELETE FROM bookmarks WHERE source_path = $1 AND key = $2", &[&source, &key]),
        }
    }

    fn add_gap(&mut self, source: &Source, gap: &Gap) -> Result<()> {
        self.execute(
            "INSERT INTO gaps VALUES ($1, $2, $3, $4, $5)",
            &[
                &source.to_string(),
                &gap.since.millis(),
                &gap.until.map(Time::millis),
                &gap.reason.as_bytes(),
                &gap.recovered,
            ],
        )
    }

    fn mark_recovered(&mut self, source: &Source, until: Time) -> Result<()> {
        let sql = "UPDATE gaps SET recovered = true WHERE source_path = $1 AND until = $2";
        self.execute(sql, &[&source.to_string(), &until.millis()])
    }

    fn put_launch(&mut self, launch: &Launch) -> Result<()> {
        let sql = "INSERT INTO launches VALUES ($1, $2, $3, $4) ON CONFLICT (jid) DO UPDATE SET state = $4";
        self.execute(sql, &[&launch.jid.as_str(), &launch.key, &launch.first_sent_at.millis(), &json(launch)?])
    }

    fn remove_launch(&mut self, jid: &Jid) -> Result<()> {
        self.execute("DELETE FROM launches WHERE jid = $1", &[&jid.as_str()])
    }

    fn put_token(&mut self, token: &Token) -> Result<()> {
        let sql = "INSERT INTO tokens VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET state = $2";
        self.execute(sql, &[&token.digest, &json(token)?])
    }

    fn put_sign_in(&mut self, sign_in: &SignIn) -> Result<()> {
        let sql =
            "INSERT INTO sign_ins VALUES ($1, $2, $3) ON CONFLICT (digest) DO UPDATE SET expires_at = $2, state = $3";
        self.execute(sql, &[&sign_in.digest, &sign_in.expires_at.millis(), &json(sign_in)?])
    }

    fn remove_sign_in(&mut self, digest: &str) -> Result<()> {
        self.execute("DELETE FROM sign_ins WHERE digest = $1", &[&digest])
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

    fn commit(self: Box<Self>, &Head { cursor, floor, last_job, alive_at }: &Head) -> Result<()> {
        // Only numbers of our own, so they can be spelled out, and all of this takes one round trip.
        let (seq, tag, floor_seq, floor_tag) = (cursor.seq, cursor.tag.0, floor.seq, floor.tag.0);
        let notify = if self.has_events { format!("NOTIFY jobtide, '{seq}';") } else { String::new() };
        let statements = format!(
            "UPDATE head SET seq = {seq}, tag = {tag}, floor_seq = {floor_seq}, floor_tag = {floor_tag}, last_job = {last_job},
             alive_at = {}, bytes = bytes + ({}); {notify} COMMIT",
            alive_at.millis(),
            self.grown
        );
        self.end(&statements)
    }
}
