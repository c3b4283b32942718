//! The read API.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use strum::VariantNames;
use tokio::time::Instant;

use super::auth::{Seeing, Viewer};
use super::params::{Ids, Params};
use super::problem::Problem;
use super::{App, Shared};
use crate::clock;
use crate::job::{Jid, JobStatus, MinionId, MinionStatus, Time};
use crate::store::JobQuery;
use crate::view::{Groups, JobList, JobView, MinionDetail, MinionPage};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;
const MAX_WORDS: usize = 16;
const MAX_WAIT: Duration = Duration::from_secs(86_400);

/// A caller can learn a jid from Salt a moment before we do.
const UNKNOWN_JOB_WAIT: Duration = Duration::from_secs(2);

pub async fn list(State(app): Shared, viewer: Seeing, uri: Uri, params: Params) -> Result<Json<JobList>, Problem> {
    read_list(&app, &viewer, uri.path(), params).await.map(Json)
}

pub async fn read_list(app: &App, viewer: &Viewer, path: &str, mut params: Params) -> Result<JobList, Problem> {
    let (path, asked) = (app.link(path), params.clone());
    let query = JobQuery {
        status: params.take_words("status", JobStatus::VARIANTS)?,
        fun: params.take_globs("fun")?,
        minion: params.take_globs("minion")?,
        user: params.take_globs("user")?,
        source: params.take_globs("source")?,
        parent: params.take_globs("parent")?,
        launcher: viewer.only_own(),
        words: params.take_with("q", words)?.unwrap_or_default(),
        since: params.take_with("since", time)?,
        until: params.take_with("until", time)?,
        limit: params.take_with("limit", limit)?.unwrap_or(DEFAULT_LIMIT),
        before: params.take("before")?,
    };
    params.finish()?;
    let link = move |position| format!("{path}?{}", asked.with("before", &format!("{position}")));
    let mut list = app.reader.read(move |store| JobList::read(store, &query, link)).await?;
    list.jobs.iter_mut().for_each(|job| job.href = app.link(&job.href));
    Ok(list)
}

pub async fn job(State(app): Shared, Ids(jid): Ids<Jid>, uri: Uri, params: Params) -> Result<Json<JobView>, Problem> {
    read_job(&app, &jid, uri.path(), params).await.map(Json)
}

pub async fn read_job(app: &App, jid: &Jid, path: &str, mut params: Params) -> Result<JobView, Problem> {
    let wait = params.take_with("wait", wait)?;
    let page = MinionPage {
        returns: params.take_flag("returns")?,
        status: params.take_words("status", MinionStatus::VARIANTS)?,
        after: params.take("after_minion")?,
    };
    params.finish()?;
    if let Some(wait) = wait {
        let began = Instant::now();
        if app.feed.await_job(jid, began + UNKNOWN_JOB_WAIT, |_| true).await?.is_some() {
            app.feed.await_end(jid, began + wait).await?;
        }
    }
    view(app, jid, page, path).await
}

pub async fn view(app: &App, jid: &Jid, page: MinionPage, path: &str) -> Result<JobView, Problem> {
    let (id, path) = (jid.clone(), app.link(path));
    let view = app.reader.read(move |store| JobView::read(store, &id, &page, &path)).await?;
    let mut view = view.ok_or_else(|| Problem::no_such_job(jid))?;
    view.header.href = app.link(&view.header.href);
    Ok(view)
}

pub async fn groups(State(app): Shared, Ids(jid): Ids<Jid>, mut params: Params) -> Result<Json<Groups>, Problem> {
    let per_status = params.take_with("limit", limit)?.unwrap_or(DEFAULT_LIMIT);
    params.finish()?;
    let id = jid.clone();
    let groups = app
        .reader
        .read(move |store| store.job(&id)?.map(|stored| Groups::read(store, &stored, per_status)).transpose());
    groups.await?.map(Json).ok_or_else(|| Problem::no_such_job(&jid))
}

pub async fn minion(
    State(app): Shared,
    Ids(ids): Ids<(Jid, MinionId)>,
    params: Params,
) -> Result<Json<MinionDetail>, Problem> {
    params.finish()?;
    read_minion(&app, ids).await.map(Json)
}

pub async fn read_minion(app: &App, (jid, minion): (Jid, MinionId)) -> Result<MinionDetail, Problem> {
    let read = app.reader.read(move |store| {
        let Some(stored) = store.job(&jid)? else { return Ok(Err(Problem::no_such_job(&jid))) };
        Ok(MinionDetail::read(store, &stored, &minion)?.ok_or_else(|| {
            Problem::new(
                StatusCode::NOT_FOUND,
                format!("job `{jid}` has no minion `{minion}`; the job lists those that it has"),
            )
        }))
    });
    read.await?
}

fn words(text: &str) -> Result<Vec<String>, String> {
    let words: Vec<_> = text.split_whitespace().map(Into::into).collect();
    if words.len() > MAX_WORDS { Err(format!("has more than {MAX_WORDS} words")) } else { Ok(words) }
}

fn limit(text: &str) -> Result<usize, String> {
    let limit = text.trim().parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
    limit.ok_or_else(|| format!("must be a whole number from 1 to {MAX_LIMIT}"))
}

pub fn wait(text: &str) -> Result<Duration, String> {
    let wait = crate::input::units::parse_duration(text).ok().filter(|wait| *wait <= MAX_WAIT);
    wait.ok_or_else(|| format!("must be a number of seconds from 0 to {}", MAX_WAIT.as_secs()))
}

/// RFC 3339, a date or time without a zone (taken as UTC), or an age such as `2h`.
fn time(text: &str) -> Result<Time, String> {
    let text = text.trim();
    // An offset's `+` arrives as a space unless it was escaped.
    let with_plus =
        text.rsplit_once(' ').filter(|(time, _)| time.contains(':')).map(|(time, offset)| format!("{time}+{offset}"));
    let instant = with_plus.as_deref().unwrap_or(text).parse::<Timestamp>().ok();
    let civil = || text.parse::<DateTime>().ok().and_then(|time| TimeZone::UTC.to_timestamp(time).ok());
    let age = || {
        let age = crate::input::units::parse_duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic))?;
        clock::now().timestamp().checked_sub(SignedDuration::try_from(age).ok()?).ok()
    };
    let time = instant.or_else(civil).or_else(age).map(Time::from);
    time.ok_or_else(|| "must be a time such as 2026-01-31T12:00:00Z, a date, or an age such as 2h".into())
}
