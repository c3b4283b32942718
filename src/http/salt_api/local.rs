//! A single `client=local` call, which has a jid of ours and waits for its job.

use std::time::Duration;

use axum::Json;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::time::{Instant, sleep, sleep_until};

use super::answer::JobAnswer;
use super::forward::{LONGEST_CALL, forward, pass_through, relay};
use super::{Prefix, yaml_if_accepted};
use crate::http::{Context, Problem, Result, auth};
use crate::job::{Jid, JobStatus, Minion};
use crate::query::View;
use crate::source::salt::api::lowstate::{LocalCall, Lowstates};
use crate::source::salt::api::{ANSWER_TIMEOUT, ApiAnswer, ApiError};
use crate::source::salt::{Master, jids};
use crate::source::{Caller, LaunchError};
use crate::store::MinionFilter;

/// How long the journal has to catch up with an answer that salt-api has already given.
const CATCH_UP: Duration = Duration::from_secs(2);

pub struct LocalRequest<'a> {
    context: Context,
    master: &'a Master,
    head: &'a Parts,
    call: LocalCall,
    salt_jid: String,
    pub jid: Jid,
}

/// What became of the call at salt-api.
enum Reply {
    Refused(ApiAnswer),
    Complete(ApiAnswer),
    /// salt-api answered, but gave up on a minion that is still at work.
    TooSoon(ApiAnswer),
    /// The job was published, and salt-api has no answer to it, or none yet.
    Missing,
}

impl<'a> LocalRequest<'a> {
    /// None if the call's jid is already taken, so that the caller is not shown an earlier job's result.
    pub async fn reserve(
        context: Context,
        master: &'a Master,
        head: &'a Parts,
        call: LocalCall,
        sent: &Lowstates,
    ) -> Result<Option<Self>> {
        let salt_jid = call.jid.clone().unwrap_or_else(jids::choose);
        let jid = master.jids.ours(&salt_jid);
        let chosen_for = sent.lowstates().first().filter(|_| call.jid.is_some());
        let is_reserved =
            master.reserve(jid.clone(), Caller::new(&context.principal, auth::peer(head))?, chosen_for).await?;
        Ok(is_reserved.then_some(Self { context, master, head, call, salt_jid, jid }))
    }

    pub async fn answer(self, sent: Lowstates) -> Result {
        tracing::info!(jid = %self.jid, by = self.context.principal.name, from = %auth::peer(self.head).0, "launching");
        let body = sent.asking_for_evidence(&self.salt_jid);
        let response = match Prefix::split(self.head).0 {
            _ if self.call.is_async => self.publish(body).await,
            Prefix::Redirecting => self.redirect_if_slow(body).await,
            Prefix::Waiting => self.wait_for_end(body).await,
        };
        if response.as_ref().map_or_else(|problem| problem.status, Response::status).is_client_error() {
            self.master.release(self.jid).await?;
        }
        response
    }

    async fn publish(&self, body: Vec<u8>) -> Result {
        let answer = pass_through(self.master, self.head, body.into(), true).await?;
        if answer.matched_nobody() {
            self.master.release(self.jid.clone()).await?;
        } else if self.call.jid.is_some() && answer.status.is_success() {
            // A job with a chosen jid can be read only once it is recorded, and the caller may ask at once.
            self.await_job(CATCH_UP).await?;
        }
        Ok(relay(answer))
    }

    /// Under `/salt/`: a job that outlasts the caller's timeout gets a redirect.
    async fn redirect_if_slow(&self, body: Vec<u8>) -> Result {
        let until = Instant::now() + self.call.timeout.unwrap_or(self.master.config.redirect_after).min(LONGEST_CALL);
        let location = [(header::LOCATION, self.location()?)];
        match self.send(body, until).await? {
            Reply::Refused(answer) => return Ok(relay(answer)),
            Reply::Complete(answer) if answer.matched_nobody() && !self.await_job(Duration::ZERO).await? => {
                return Err(LaunchError::NoMatch.into());
            }
            Reply::Complete(answer) => return Ok((location, relay(answer)).into_response()),
            Reply::TooSoon(_) => {
                _ = self.context.app.queries.await_end(self.context.principal.grants(), &self.jid, until).await?
            }
            Reply::Missing => {}
        }
        Ok((StatusCode::SEE_OTHER, location, Json(self.read_job().await?)).into_response())
    }

    /// Under `/salt/wait/`: waits for the job, and adds the returns that salt-api's answer lacks.
    async fn wait_for_end(&self, body: Vec<u8>) -> Result {
        let until = Instant::now() + LONGEST_CALL;
        let location = [(header::LOCATION, self.location()?)];
        let partial = match self.send(body, until).await? {
            Reply::Refused(answer) => return Ok(relay(answer)),
            Reply::Complete(answer) if answer.matched_nobody() => {
                self.master.release(self.jid.clone()).await?;
                return Ok(relay(answer));
            }
            Reply::Complete(answer) => return Ok((location, relay(answer)).into_response()),
            Reply::TooSoon(answer) => Some(answer),
            Reply::Missing => None,
        };
        self.context.app.queries.await_end(self.context.principal.grants(), &self.jid, until).await?;
        let job = self.read_job().await?;
        if job.status == JobStatus::Running {
            let salt_jid = &self.salt_jid;
            let detail = format!(
                "this server can wait no longer, and job {salt_jid} still runs. Do not run it again; ask for jobs/{salt_jid}"
            );
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).about_job(self.jid.clone()));
        }
        let content_type = yaml_if_accepted(self.head.headers.get(header::ACCEPT));
        Ok((location, content_type, Json(job.completing(partial.as_ref())?)).into_response())
    }

    fn location(&self) -> Result<HeaderValue> {
        let prefix = Prefix::split(self.head).0;
        let query = if self.call.full_return { "?full_return=true" } else { "" };
        let path = format!("{prefix}/jobs/{}{query}", Jid::lossy(&self.salt_jid).in_url());
        HeaderValue::try_from(self.context.app.link(path))
            .map_err(|_| Problem::parameter("jid", "cannot be part of a URL"))
    }

    async fn read_job(&self) -> Result<JobAnswer> {
        let full_return = self.call.full_return;
        let found = JobAnswer::find(&self.context, self.jid.clone(), self.salt_jid.clone(), full_return);
        found.await?.ok_or_else(|| Problem::no_such_job(&self.jid))
    }

    async fn send(&self, body: Vec<u8>, until: Instant) -> Result<Reply> {
        let began = Instant::now();
        let answer = tokio::select! {
            answer = forward(self.master, self.head, body.into(), LONGEST_CALL)? => answer,
            waited = self.wait_until(until) => {
                waited?;
                Err(ApiError::Silent(began.elapsed()))
            }
        };
        let cause = match answer {
            Ok(answer) if answer.status.is_client_error() => return Ok(Reply::Refused(answer)),
            Ok(answer) if answer.status.is_success() => {
                let is_too_soon = self.gave_up_too_soon().await?;
                return Ok(if is_too_soon { Reply::TooSoon(answer) } else { Reply::Complete(answer) });
            }
            // salt-api also fails on a return that JSON cannot hold, though the job went well.
            Ok(failure) => self.master.api()?.refusal(&failure),
            Err(error) if error.is_unclear() => error,
            Err(error) => return Err(error.into()),
        };
        if self.await_job(CATCH_UP).await? {
            Ok(Reply::Missing)
        } else if cause.is_unclear() {
            Err(LaunchError::Unclear { jid: self.jid.clone(), cause: cause.into() }.into())
        } else {
            Err(cause.into())
        }
    }

    /// Whether the job is in the store within this time.
    async fn await_job(&self, time: Duration) -> Result<bool> {
        Ok(self
            .context
            .app
            .queries
            .await_job(self.context.principal.grants(), &self.jid, Instant::now() + time)
            .await?)
    }

    /// Ends early if we are connected and the master does not publish the job. The master is then hung, not just slow.
    async fn wait_until(&self, until: Instant) -> Result<()> {
        let is_published = self.await_job(ANSWER_TIMEOUT).await?;
        let sources = self.context.read(|view| Ok(view.sources()?)).await?;
        let is_connected =
            sources.iter().any(|one| one.source == self.master.handle.source && one.state.outage().is_none());
        if is_published || !is_connected {
            sleep_until(until).await;
        }
        Ok(())
    }

    /// Salt says "did not return" of a minion that is only queued. The caller would then run the job again.
    /// A minion's answer to a probe may be on its way just now, so this looks for a while.
    async fn gave_up_too_soon(&self) -> Result<bool> {
        let give_up_at = Instant::now() + CATCH_UP;
        let mut has_seen_one_running = false;
        loop {
            let started = self.started_minions().await?;
            has_seen_one_running |= started.iter().any(Minion::is_known_running);
            if started.is_empty() || Instant::now() >= give_up_at {
                return Ok(has_seen_one_running && !started.is_empty());
            }
            sleep(CATCH_UP / 100).await;
        }
    }

    /// Those that have shown a sign of life, and have not ended.
    async fn started_minions(&self) -> Result<Vec<Minion>> {
        let jid = self.jid.clone();
        let read =
            move |view: &View| Ok(view.job(&jid)?.map(|job| job.minions(&MinionFilter::awaited())).transpose()?);
        let awaited = self.context.read(read).await?.into_iter().flatten().map(|(_, minion)| minion);
        Ok(awaited.filter(|minion| minion.heard_at.is_some()).collect())
    }
}
