//! A single `client=local` call, which has a jid of ours and waits for its job.

use std::time::Duration;

use axum::Json;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::time::{Instant, sleep, sleep_until};

use super::forward::{LONGEST_CALL, forward, relay};
use super::{as_asked, read_job};
use crate::http::App;
use crate::http::problem::Problem;
use crate::job::{Jid, JobStatus};
use crate::source::salt::api::lowstate::LocalCall;
use crate::source::salt::api::{Answer, ApiError, PROMPT};
use crate::source::salt::{JobAnswer, Master, SaltError};
use crate::store::MinionQuery;

/// How long the journal has to catch up with an answer that salt-api has already given.
const CATCH_UP: Duration = Duration::from_secs(2);

pub struct LocalRequest<'a> {
    pub app: &'a App,
    pub master: &'a Master,
    pub head: &'a Parts,
    pub call: LocalCall,
    /// The jid as Salt has it.
    pub salts: String,
    pub jid: Jid,
}

/// What became of the call at salt-api.
enum Reply {
    /// salt-api refused it.
    Refused(Answer),
    /// salt-api's answer is the whole truth.
    Whole(Answer),
    /// salt-api answered, but gave up on a minion that is still at work.
    TooSoon(Answer),
    /// The job was published, and salt-api has no answer to it, or none yet.
    Missing,
}

impl LocalRequest<'_> {
    /// Under `/salt/`: a job that outlasts the caller's timeout gets a redirect.
    pub async fn redirect_if_slow(self, body: Vec<u8>) -> Result<Response, Problem> {
        let until = Instant::now() + self.call.timeout.unwrap_or(self.app.redirect_after).min(LONGEST_CALL);
        let location = [(header::LOCATION, self.location()?)];
        match self.send(body, until).await? {
            Reply::Refused(answer) => return Ok(relay(answer)),
            Reply::Whole(answer) if answer.is_empty() && self.app.reader.job(&self.jid).await?.is_none() => {
                return Err(SaltError::NoMatch.into());
            }
            Reply::Whole(answer) => return Ok((location, relay(answer)).into_response()),
            Reply::TooSoon(_) => drop(self.app.feed.await_end(&self.jid, until).await?),
            Reply::Missing => {}
        }
        Ok((StatusCode::SEE_OTHER, location, Json(self.read_job().await?)).into_response())
    }

    /// Under `/salt/wait/`: salt-api's own answer, and ours for what that lacks.
    pub async fn wait_for_end(self, body: Vec<u8>) -> Result<Response, Problem> {
        let until = Instant::now() + LONGEST_CALL;
        let location = [(header::LOCATION, self.location()?)];
        let partial = match self.send(body, until).await? {
            Reply::Refused(answer) => return Ok(relay(answer)),
            Reply::Whole(answer) if answer.is_empty() => return Ok(relay(answer)),
            Reply::Whole(answer) => return Ok((location, relay(answer)).into_response()),
            Reply::TooSoon(answer) => Some(answer),
            Reply::Missing => None,
        };
        self.app.feed.await_end(&self.jid, until).await?;
        let job = self.read_job().await?;
        if job.status == JobStatus::Running {
            let salts = &self.salts;
            let detail = format!(
                "this server can wait no longer, and job {salts} still runs. Do not run it again; ask for jobs/{salts}"
            );
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).about_job(self.jid));
        }
        let content_type = as_asked(self.head.headers.get(header::ACCEPT));
        Ok((location, content_type, Json(job.completing(partial.as_ref())?)).into_response())
    }

    fn location(&self) -> Result<HeaderValue, Problem> {
        let prefix = super::Prefix::split(self.head).0.as_str();
        let query = if self.call.full_return { "?full_return=true" } else { "" };
        let path = format!("{prefix}/jobs/{}{query}", Jid::lossy(&self.salts).in_url());
        HeaderValue::try_from(self.app.link(path)).map_err(|_| Problem::parameter("jid", "cannot be part of a URL"))
    }

    async fn read_job(&self) -> Result<JobAnswer, Problem> {
        let job = read_job(self.app, self.jid.clone(), self.salts.clone(), self.call.full_return).await?;
        job.ok_or_else(|| Problem::no_such_job(&self.jid))
    }

    async fn send(&self, body: Vec<u8>, until: Instant) -> Result<Reply, Problem> {
        let began = Instant::now();
        let answer = tokio::select! {
            answer = forward(self.master, self.head, body.into(), LONGEST_CALL)? => answer,
            waited = self.wait_until(until) => waited.map(|()| Err(ApiError::Silent(began.elapsed())))?,
        };
        let cause = match answer {
            Ok(answer) if answer.status.is_client_error() => return Ok(Reply::Refused(answer)),
            Ok(answer) if answer.status.is_success() => {
                let is_too_soon = gave_up_too_soon(self.app, &self.jid).await?;
                return Ok(if is_too_soon { Reply::TooSoon(answer) } else { Reply::Whole(answer) });
            }
            // salt-api also fails on a return that JSON cannot hold, though the job went well.
            Ok(failure) => self.master.api()?.refusal(&failure),
            Err(error) if error.is_unclear() => error,
            Err(error) => return Err(error.into()),
        };
        match self.app.feed.await_job(&self.jid, Instant::now() + CATCH_UP, |_| true).await? {
            Some(_) => Ok(Reply::Missing),
            None if cause.is_unclear() => Err(SaltError::Unclear { jid: self.jid.clone(), cause }.into()),
            None => Err(cause.into()),
        }
    }

    /// Ends early if the master is heard and has not published the job within [`PROMPT`]: it is then not merely slow.
    async fn wait_until(&self, until: Instant) -> Result<(), Problem> {
        let job = self.app.feed.await_job(&self.jid, Instant::now() + PROMPT, |_| true).await?;
        let sources = self.app.reader.read(|store| store.sources()).await?;
        let is_heard =
            sources.iter().any(|(source, state)| *source == self.master.listener.source && state.blind().is_none());
        if job.is_some() || !is_heard {
            sleep_until(until).await;
        }
        Ok(())
    }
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
