//! A single `client=local` call, which has a jid of ours and races the caller's timeout.

use std::pin::pin;
use std::time::Duration;

use axum::Json;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::time::{Instant, sleep, sleep_until};

use super::forward::{LONGEST_CALL, forward, relay};
use super::read_job;
use crate::http::App;
use crate::http::problem::Problem;
use crate::job::Jid;
use crate::source::salt::api::lowstate::LocalCall;
use crate::source::salt::api::{ApiError, PROMPT};
use crate::source::salt::{Master, SaltError};
use crate::store::MinionQuery;

/// How long the journal has to catch up with an answer that salt-api has already given.
const CATCH_UP: Duration = Duration::from_secs(2);

pub async fn race(
    app: &App,
    master: &Master,
    head: &Parts,
    body: Vec<u8>,
    salts: String,
    call: LocalCall,
) -> Result<Response, Problem> {
    let began = Instant::now();
    let until = began + call.timeout.unwrap_or(app.redirect_after).min(LONGEST_CALL);
    let jid = master.jids.ours(&salts);
    let location = format!(
        "/salt/jobs/{}{}",
        Jid::lossy(&salts).in_url(),
        if call.full_return { "?full_return=true" } else { "" }
    );
    let location =
        HeaderValue::try_from(app.link(location)).map_err(|_| Problem::parameter("jid", "cannot be part of a URL"))?;

    let mut answer = pin!(forward(master, head, body.into(), LONGEST_CALL)?);
    // There must be a job to point to, and a master that has published nothing by now is not merely slow.
    let published = async {
        let job = app.feed.await_job(&jid, began + PROMPT, |_| true).await?;
        let is_heard = app
            .reader
            .read(|store| store.sources())
            .await?
            .iter()
            .any(|(source, state)| *source == master.listener.source && state.blind().is_none());
        if job.is_some() || !is_heard {
            sleep_until(until).await;
        }
        Ok::<_, Problem>(())
    };
    let answer = tokio::select! {
        answer = &mut answer => answer,
        waited = published => waited.map(|()| Err(ApiError::Silent(began.elapsed())))?,
    };

    match answer {
        Err(error) if !error.is_unclear() => return Err(error.into()),
        Ok(answer) if answer.status.is_client_error() => return Ok(relay(answer)),
        Ok(answer) if answer.status.is_success() => {
            if answer.is_empty() && app.reader.job(&jid).await?.is_none() {
                return Err(SaltError::NoMatch.into());
            }
            if !gave_up_too_soon(app, &jid).await? {
                return Ok(([(header::LOCATION, location)], relay(answer)).into_response());
            }
            app.feed.await_end(&jid, until).await?;
        }
        // salt-api also fails on a return that JSON cannot hold, though the job went well.
        failed => {
            if app.feed.await_job(&jid, Instant::now() + CATCH_UP, |_| true).await?.is_none() {
                let cause = failed.map_or_else(Ok, |answer| master.api().map(|api| api.refusal(&answer)))?;
                return Err(if cause.is_unclear() { SaltError::Unclear { jid, cause }.into() } else { cause.into() });
            }
        }
    }
    let body = read_job(app, jid.clone(), salts, call.full_return).await?.ok_or_else(|| Problem::no_such_job(&jid))?;
    Ok((StatusCode::SEE_OTHER, [(header::LOCATION, location)], Json(body)).into_response())
}

/// Salt says "did not return" of a minion that is only waiting its turn, and the caller would then run the job again.
async fn gave_up_too_soon(app: &App, jid: &Jid) -> Result<bool, Problem> {
    let give_up_at = Instant::now() + CATCH_UP;
    loop {
        let jid = jid.clone();
        let is_at_work = app.reader.read(move |store| {
            let Some(stored) = store.job(&jid)?.filter(|stored| stored.job.counts.awaited() > 0) else {
                return Ok(false);
            };
            let query = MinionQuery { status: "pending,running".parse().ok(), ..MinionQuery::default() };
            Ok(store.minions(stored.key, &query)?.iter().any(|(_, minion)| minion.is_at_work()))
        });
        match is_at_work.await? {
            true if Instant::now() < give_up_at => sleep(CATCH_UP / 100).await,
            is_at_work => return Ok(is_at_work),
        }
    }
}
