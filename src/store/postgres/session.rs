//! An open transaction on a borrowed connection.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use deadpool_postgres::{Object, PoolError};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesOrdered;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Row, SimpleQueryMessage, Statement};
use tokio_util::sync::CancellationToken;

use super::Postgres;
use crate::job::{Time, text};
use crate::store::{Param, Result, StoreError};
use crate::system::clock;
use crate::system::net::root_cause;

/// A little longer than the server's own `statement_timeout`, so this passes only if the server is not answering at all.
const ANSWER_WAIT: Duration = Duration::from_secs(22);

const NO_PASSWORD: &str =
    "it asks for a password; set PGPASSWORD, or add a line to ~/.pgpass, which must have mode 0600";

pub struct PostgresSession<'a> {
    store: &'a Postgres,
    /// Taken only on drop.
    client: Option<Object>,
    /// A request was given up on, and its answer may still come.
    is_abandoned: Cell<bool>,
    pub unwanted: CancellationToken,
    /// Writes that have not been sent. They go together, before the next statement whose answer is needed.
    unsent: RefCell<Vec<(Statement, Vec<Param<'static>>)>>,
    has_ended: bool,
    grown: Cell<i64>,
    pub has_events: Cell<bool>,
}

impl<'a> PostgresSession<'a> {
    pub fn begin(store: &'a Postgres, statements: &str) -> Result<Self> {
        let session = Self::borrow(store)?;
        session.script(statements)?;
        Ok(session)
    }

    /// The same, and in that round trip it also sets this node's time by the database's.
    pub fn begin_on_its_clock(store: &'a Postgres, statements: &str) -> Result<Self> {
        let (session, asked_at) = (Self::borrow(store)?, clock::now());
        let statements = format!("{statements}; SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        let millis = session.wait(session.client().simple_query(&statements))?.iter().rev().find_map(|one| match one {
            SimpleQueryMessage::Row(row) => row.get(0)?.parse().ok(),
            _ => None,
        });
        clock::follow(
            Time::from_millis(millis.ok_or_else(|| StoreError::failed("it did not tell its time"))?),
            asked_at,
        );
        Ok(session)
    }

    fn borrow(store: &'a Postgres) -> Result<Self> {
        let client = match within(store, store.pool.get())? {
            Ok(client) => Some(client),
            Err(PoolError::Backend(error)) => return Err(StoreError::Unreachable(cause(&error))),
            Err(other) => return Err(StoreError::Unreachable(other.to_string())),
        };
        let (is_abandoned, unwanted, unsent, grown, has_events) = Default::default();
        Ok(Self { store, client, is_abandoned, unwanted, unsent, has_ended: false, grown, has_events })
    }

    pub fn client(&self) -> &Object {
        self.client.as_ref().expect("the client is taken only on drop")
    }

    pub fn wait<T>(&self, request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        if self.unwanted.is_cancelled() {
            return Err(StoreError::Abandoned);
        }
        let answer = within(self.store, self.unwanted.run_until_cancelled(request));
        let answer = answer.and_then(|answer| answer.ok_or(StoreError::Abandoned));
        Ok(answer.inspect_err(|_| self.is_abandoned.set(true))??)
    }

    /// For a write whose one row is the number of rows that it changed, and the bytes that it added.
    pub fn write_later(&self, sql: &str, params: Vec<Param<'static>>) -> Result<()> {
        let statement = self.wait(self.client().prepare_cached(sql))?;
        self.unsent.borrow_mut().push((statement, params));
        Ok(())
    }

    /// In one round trip.
    pub fn send_writes(&self) -> Result<()> {
        let unsent = self.unsent.take();
        if unsent.is_empty() {
            return Ok(());
        }
        let send = async |(statement, params): &(Statement, Vec<Param>)| {
            let params: Vec<_> = params.iter().map(|param| param as _).collect();
            self.client().query_one(statement, &params).await?.try_get::<_, i64>(1)
        };
        // Each is sent when it is first polled, which is in order. The first error is the cause of the later ones.
        let added: Vec<i64> = self.wait(FuturesOrdered::from_iter(unsent.iter().map(send)).try_collect())?;
        self.grow(added.iter().sum());
        Ok(())
    }

    pub fn grow(&self, bytes: i64) {
        self.grown.set(self.grown.get() + bytes);
    }

    /// By how much this transaction has changed `head.bytes`.
    pub fn grown(&self) -> Result<i64> {
        self.send_writes().map(|()| self.grown.get())
    }

    /// Statements without parameters, in one round trip.
    pub fn script(&self, statements: &str) -> Result<()> {
        self.send_writes()?;
        self.wait(self.client().batch_execute(statements))
    }

    /// A statement need not use its last parameters.
    pub fn rows(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.run(&self.wait(self.client().prepare_cached(sql))?, params)
    }

    /// Not from the cache, so that it is planned for these values.
    pub fn planned_rows(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.run(&self.wait(self.client().prepare(sql))?, params)
    }

    fn run(&self, statement: &Statement, params: &[Param]) -> Result<Vec<Row>> {
        self.send_writes()?;
        let used: Vec<_> = params.iter().take(statement.params().len()).map(|param| param as _).collect();
        self.wait(self.client().query(statement, &used))
    }

    /// `statements` end with the commit.
    pub fn end(mut self, statements: &str) -> Result<()> {
        self.script(statements).map_err(|error| match error {
            StoreError::Unreachable(cause) => StoreError::InDoubt(cause),
            StoreError::Silent => StoreError::InDoubt("no answer came".into()),
            other => other,
        })?;
        self.has_ended = true;
        Ok(())
    }
}

fn within<T>(store: &Postgres, future: impl Future<Output = T>) -> Result<T> {
    let answer = store.handle.block_on(async { timeout(ANSWER_WAIT, future).await });
    answer.map_err(|_| StoreError::Silent)
}

impl Drop for PostgresSession<'_> {
    fn drop(&mut self) {
        let Some(client) = self.client.take().filter(|_| !self.has_ended) else { return };
        let (is_abandoned, tls) = (self.is_abandoned.get(), self.store.connector.tls.clone());
        // Nobody needs to wait for this. A connection that cannot roll back is closed instead, which does the same.
        self.store.handle.spawn(async move {
            if is_abandoned {
                // PostgreSQL would not notice that the connection is closed until the statement has ended.
                let cancel = client.cancel_token();
                drop(Object::take(client));
                let _ = timeout(ANSWER_WAIT, cancel.cancel_query(tls)).await;
            } else if !matches!(timeout(ANSWER_WAIT, client.batch_execute("ROLLBACK")).await, Ok(Ok(()))) {
                drop(Object::take(client));
            }
        });
    }
}

/// Without PostgreSQL's `DETAIL`, which can quote a row.
fn cause(error: &tokio_postgres::Error) -> String {
    match text::one_line(&error.as_db_error().map_or_else(|| root_cause(error), |error| error.message().into())) {
        cause if cause == "password missing" => NO_PASSWORD.into(),
        cause if cause.ends_with("UnknownIssuer") => format!("{cause}; add sslrootcert=FILE with its CA to the URL"),
        cause => cause,
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_io = std::error::Error::source(&error).is_some_and(|source| source.is::<std::io::Error>());
        match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Self::Busy,
            // The connection has failed, or the server has ended the session.
            Some(code) if code.code().starts_with("08") || code.code().starts_with("57P") => {
                Self::Unreachable(cause(&error))
            }
            // Bad data, a broken constraint, a limit on a value, or a trigger's refusal.
            Some(code) if ["22", "23", "54", "P0"].iter().any(|class| code.code().starts_with(class)) => {
                Self::Rejected(cause(&error))
            }
            None if error.is_closed() || is_io => Self::Unreachable(cause(&error)),
            _ => Self::Failed(cause(&error)),
        }
    }
}
