//! Kill, and run again on the failed: each a page that asks first, and a form that needs no JavaScript.

use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect};

use super::render;
use super::sign_in::Form;
use crate::access::{Peer, ProviderSession, Scope, sha256};
use crate::http::{Context, Ids, NoQuery, Problem, Result, auth};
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
    async fn make(context: &Context, jid: &Jid, action: Action) -> Result<Self> {
        if !context.principal.may_act() {
            return Err(context.principal.lacks(Scope::Run).into());
        }
        let read = |job: VisibleJob| Ok((job.call()?, job.minions(&MinionFilter::default())?, job.stored.job));
        let (call, all, job) = context.read_job(jid, read).await?;
        let launcher = context.app.launchers.for_source(jid, &job.source)?;
        let concerned = all.into_iter().filter(|(_, minion)| match action {
            Action::Kill => minion.may_be_killed(),
            Action::RunAgain => minion.status == MinionStatus::Failed,
        });
        let minions: Vec<_> = concerned.map(|(id, _)| id).collect();
        let obstacle = match action {
            _ if !launcher.runs_on_minions(&call) => Some("this job runs on the master, and not on minions"),
            Action::Kill => minions.is_empty().then_some("no minion still runs this job"),
            Action::RunAgain => {
                call.rerun_refusal().or(minions.is_empty().then_some("no minion has failed in this job"))
            }
        };
        match obstacle {
            Some(why) => Err(Problem::new(StatusCode::CONFLICT, why)),
            None => Ok(Self { action, launcher, job, call, minions }),
        }
    }

    fn digest(&self) -> String {
        sha256(&self.minions.iter().map(MinionId::as_str).collect::<Vec<_>>())
    }

    /// The page that asks for confirmation. `sent` is a form that has failed, with the reason.
    async fn ask(self, context: &Context, sent: Option<(&Form, String)>) -> Result {
        let principal = &context.principal;
        let (user, eauth, nonce) = match &sent {
            Some((form, _)) => (form.field("user").into(), form.field("eauth").into(), form.field("nonce").into()),
            None => {
                let user = if principal.is_provider_account { principal.name.clone() } else { String::new() };
                (user, self.launcher.provider()?.usual_eauth().into(), format!("page-{:032x}", fastrand::u128(..)))
            }
        };
        let digest = self.digest();
        let asks_password = !principal.has(Scope::Run);
        let error = sent.map(|(_, error)| error);
        let Self { action, job, call, minions, .. } = self;
        let job = JobHeader::new(&job, call);
        render(context, move |_, frame| {
            Ok(ConfirmPage { frame, action, job, minions, digest, nonce, asks_password, user, eauth, error })
        })
        .await
    }

    /// Gives the job to look at afterwards.
    async fn carry_out(&self, context: &Context, form: &Form, peer: Peer) -> Result<Jid> {
        let Context { app, principal } = context;
        let provider = self.launcher.provider()?;
        let nonce = form.field("nonce");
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
        let (jid, verb) = done?;
        tracing::info!(%jid, by, from = %peer.0, "{verb}");
        Ok(jid)
    }
}

pub async fn ask(context: Context, Ids((jid, action)): Ids<(Jid, Action)>, _: NoQuery) -> Result {
    Plan::make(&context, &jid, action).await?.ask(&context, None).await
}

pub async fn act(context: Context, Ids((jid, action)): Ids<(Jid, Action)>, head: Parts, body: Body) -> Result {
    let plan = Plan::make(&context, &jid, action).await?;
    let form = Form::read(&context.app, &head.headers, body).await?;
    if !(1..=255).contains(&form.field("nonce").len()) {
        return Err(Problem::parameter("nonce", "is missing or too long"));
    }
    // Fewer to kill is no surprise, but nothing may run on a minion that was not shown.
    let done = if action == Action::RunAgain && form.field("digest") != plan.digest() {
        Err(Problem::new(StatusCode::CONFLICT, "the failed minions have changed since you were asked; look again"))
    } else {
        plan.carry_out(&context, &form, auth::peer(&head)).await
    };
    match done {
        Ok(jid) => Ok(Redirect::to(&context.app.page_of(&jid)).into_response()),
        Err(problem) => Ok((problem.status, plan.ask(&context, Some((&form, problem.detail))).await?).into_response()),
    }
}
