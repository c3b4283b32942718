//! Kill, and run again on the failed: each a page that asks first, and a form that needs no JavaScript.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};

use super::render;
use super::sign_in::Form;
use crate::access::{Peer, Principal, ProviderSession, Scope, sha256};
use crate::http::auth::{self, Asking};
use crate::http::params::{Ids, Params};
use crate::http::problem::Problem;
use crate::http::{App, Shared};
use crate::job::{Call, Jid, Job, MinionId, MinionStatus};
use crate::query::{JobHeader, VisibleJob};
use crate::source::{Caller, Launcher, Order};
use crate::store::MinionFilter;
use crate::ui::{Action, ConfirmPage};

/// What an action would do, as things stand.
struct Plan {
    action: Action,
    launcher: Arc<dyn Launcher>,
    job: Job,
    call: Call,
    minions: Vec<MinionId>,
}

impl Plan {
    async fn make(app: &App, principal: &Principal, jid: &Jid, action: Action) -> Result<Self, Problem> {
        if !principal.may_act() {
            return Err(principal.lacks(Scope::Run).into());
        }
        let read = |job: VisibleJob| Ok((job.call()?, job.minions(&MinionFilter::default())?, job.stored.job));
        let (call, all, job) = app.read_job(principal, jid, read).await?;
        let launcher = app.launchers.for_source(jid, &job.source)?;
        let concerned = all.into_iter().filter(|(_, minion)| match action {
            Action::Kill => minion.may_be_killed(),
            Action::RunAgain => minion.status == MinionStatus::Failed,
        });
        let minions: Vec<_> = concerned.map(|(id, _)| id).collect();
        let obstacle = match action {
            _ if !launcher.runs_on_minions(&call) => Some("this job runs on the master, and not on minions"),
            Action::Kill => minions.is_empty().then_some("no minion still runs this job"),
            Action::RunAgain => {
                call.why_not_again().or(minions.is_empty().then_some("no minion has failed in this job"))
            }
        };
        obstacle.map_or(Ok(Self { action, launcher, job, call, minions }), |why| {
            Err(Problem::new(StatusCode::CONFLICT, why))
        })
    }

    fn digest(&self) -> String {
        sha256(&self.minions.iter().map(MinionId::as_str).collect::<Vec<_>>())
    }

    async fn ask(self, app: &App, principal: &Principal, sent: Option<(&Form, String)>) -> Result<Response, Problem> {
        let (user, eauth, nonce) = match &sent {
            Some((form, _)) => (form.field("user").into(), form.field("eauth").into(), form.field("nonce").into()),
            None => {
                let user = if principal.is_provider_account { principal.name.clone() } else { String::new() };
                (user, self.launcher.provider()?.usual_eauth().into(), format!("page-{:032x}", fastrand::u128(..)))
            }
        };
        let (digest, asks_password, error) = (self.digest(), !principal.has(Scope::Run), sent.map(|(_, error)| error));
        let Self { action, job, call, minions, .. } = self;
        let job = JobHeader::new(&job, call);
        render(app, principal, move |_, frame| {
            Ok(ConfirmPage { frame, action, job, minions, digest, nonce, asks_password, user, eauth, error })
        })
        .await
    }

    /// Gives the job to look at afterwards.
    async fn carry_out(&self, app: &App, principal: &Principal, form: &Form, peer: Peer) -> Result<Jid, Problem> {
        let (provider, nonce) = (self.launcher.provider()?, form.field("nonce"));
        let (caller, by) = if principal.has(Scope::Run) {
            (Caller::new(principal)?, principal.name.clone())
        } else {
            let ProviderSession { token, account, .. } =
                app.authenticator.log_in(&*provider, &form.password_login(), peer).await?;
            // Each submission logs in anew, so the launch belongs to the person and not to the token.
            let launcher = account.launcher_id(provider.source());
            (Caller { token: Some(token), identity: format!("{account}:{nonce}"), launcher }, account.user)
        };
        let done = match self.action {
            Action::Kill => self.launcher.kill(&caller, &self.job.jid).await.map(|_| (self.job.jid.clone(), "killed")),
            Action::RunAgain => {
                let order = Order::again(&self.call, &self.minions, nonce.into());
                self.launcher.clone().launch(caller.clone(), order).await.map(|jid| (jid, "launched"))
            }
        };
        if let Some(token) = &caller.token {
            provider.log_out(token).await;
        }
        let (jid, deed) = done?;
        tracing::info!(%jid, by, from = %peer.0, "{deed}");
        Ok(jid)
    }
}

pub async fn ask(
    State(app): Shared,
    principal: Asking,
    Ids((jid, action)): Ids<(Jid, Action)>,
    params: Params,
) -> Result<Response, Problem> {
    params.expect_none()?;
    Plan::make(&app, &principal, &jid, action).await?.ask(&app, &principal, None).await
}

pub async fn act(
    State(app): Shared,
    principal: Asking,
    Ids((jid, action)): Ids<(Jid, Action)>,
    head: Parts,
    body: Body,
) -> Result<Response, Problem> {
    let plan = Plan::make(&app, &principal, &jid, action).await?;
    let form = Form::read(&app, &head.headers, body).await?;
    if !(1..=255).contains(&form.field("nonce").len()) {
        return Err(Problem::parameter("nonce", "is missing or too long"));
    }
    // Fewer to kill is no surprise, but nothing may run on a minion that was not shown.
    let done = match action == Action::RunAgain && form.field("digest") != plan.digest() {
        true => {
            Err(Problem::new(StatusCode::CONFLICT, "the failed minions have changed since you were asked; look again"))
        }
        false => plan.carry_out(&app, &principal, &form, auth::peer(&head)).await,
    };
    match done {
        Ok(jid) => Ok(Redirect::to(&app.page_of(&jid)).into_response()),
        Err(problem) => {
            Ok((problem.status, plan.ask(&app, &principal, Some((&form, problem.detail))).await?).into_response())
        }
    }
}
