//! Kill, and run again on the failed: each a page that asks first, and a form that needs no JavaScript.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};

use super::render;
use super::sign_in::Form;
use crate::credential::{Launcher, Scope};
use crate::digest::sha256;
use crate::http::auth::{Peer, Seeing, Viewer};
use crate::http::params::{Ids, Params};
use crate::http::problem::Problem;
use crate::http::{App, Shared, launch};
use crate::job::{Call, Jid, MinionId, MinionStatus};
use crate::source::salt::launch::{Caller, Order};
use crate::store::{MinionQuery, StoredJob};
use crate::ui::{Action, ConfirmPage};
use crate::view::JobHeader;

/// What an action would do, as things stand.
struct Plan {
    action: Action,
    stored: StoredJob,
    call: Call,
    minions: Vec<MinionId>,
}

impl Plan {
    async fn make(app: &App, viewer: &Viewer, jid: &Jid, action: Action) -> Result<Self, Problem> {
        if !viewer.may_act() {
            return Err(viewer.lacks(Scope::Run));
        }
        let stored = app.reader.job(jid).await?.ok_or_else(|| Problem::no_such_job(jid))?;
        app.master_of(&stored.job)?;
        let key = stored.key;
        let (call, all) =
            app.reader.read(move |store| Ok((store.call(key)?, store.minions(key, &MinionQuery::default())?))).await?;
        let concerned = all.into_iter().filter(|(_, minion)| match action {
            Action::Kill => minion.may_be_killed(),
            Action::RunAgain => minion.status == MinionStatus::Failed,
        });
        let minions: Vec<_> = concerned.map(|(id, _)| id).collect();
        let obstacle = match action {
            _ if crate::source::salt::runs_on_master(&call.fun) => {
                Some("this job runs on the master, and not on minions")
            }
            Action::Kill => minions.is_empty().then_some("no minion still runs this job"),
            Action::RunAgain => {
                call.why_not_again().or(minions.is_empty().then_some("no minion has failed in this job"))
            }
        };
        obstacle.map_or(Ok(Self { action, stored, call, minions }), |why| Err(Problem::new(StatusCode::CONFLICT, why)))
    }

    fn digest(&self) -> String {
        sha256(&self.minions.iter().map(MinionId::as_str).collect::<Vec<_>>())
    }

    async fn ask(self, app: &App, viewer: &Viewer, sent: Option<(&Form, String)>) -> Result<Response, Problem> {
        let (user, eauth, nonce) = match &sent {
            Some((form, _)) => (form.field("user").into(), form.field("eauth").into(), form.field("nonce").into()),
            None => {
                let user = if viewer.is_salt_account { viewer.name.clone() } else { String::new() };
                (user, app.master_of(&self.stored.job)?.eauth().into(), format!("page-{:032x}", fastrand::u128(..)))
            }
        };
        let (digest, asks_password, error) = (self.digest(), !viewer.has(Scope::Run), sent.map(|(_, error)| error));
        let Self { action, stored, call, minions } = self;
        let job = JobHeader::new(&stored.job, call);
        render(app, viewer, move |_, frame| {
            Ok(ConfirmPage { frame, action, job, minions, digest, nonce, asks_password, user, eauth, error })
        })
        .await
    }

    /// Gives the job to look at afterwards.
    async fn carry_out(&self, app: &App, viewer: &Viewer, form: &Form, peer: Peer) -> Result<Jid, Problem> {
        let (master, nonce) = (app.master_of(&self.stored.job)?, form.field("nonce"));
        let (caller, by) = if viewer.has(Scope::Run) {
            (launch::caller(viewer)?, viewer.name.clone())
        } else {
            let session = app.gate.salt_password(master, &form.salt_credentials(), peer).await?;
            let (account, token) = (session.account(), Some(session.token));
            // Each submission logs in anew, so the launch belongs to the person and not to the token.
            let launcher = Launcher::account(&master.listener.source, &account);
            (Caller { token, identity: format!("{account}:{nonce}"), launcher }, account.user)
        };
        let done = match self.action {
            Action::Kill => {
                master.kill(&caller, self.stored.clone()).await.map(|_| (self.stored.job.jid.clone(), "killed"))
            }
            Action::RunAgain => {
                let order = Order::again(&self.call, &self.minions, nonce.into());
                master.clone().launch(caller.clone(), order).await.map(|jid| (jid, "launched"))
            }
        };
        if let Some(token) = &caller.token {
            master.api()?.logout(token).await;
        }
        let (jid, deed) = done?;
        tracing::info!(%jid, by, from = %peer.0, "{deed}");
        Ok(jid)
    }
}

pub async fn ask(
    State(app): Shared,
    viewer: Seeing,
    Ids((jid, action)): Ids<(Jid, Action)>,
    params: Params,
) -> Result<Response, Problem> {
    params.finish()?;
    Plan::make(&app, &viewer, &jid, action).await?.ask(&app, &viewer, None).await
}

pub async fn act(
    State(app): Shared,
    viewer: Seeing,
    Ids((jid, action)): Ids<(Jid, Action)>,
    head: Parts,
    body: Body,
) -> Result<Response, Problem> {
    let plan = Plan::make(&app, &viewer, &jid, action).await?;
    let form = Form::read(&app, &head.headers, body).await?;
    if !(1..=255).contains(&form.field("nonce").len()) {
        return Err(Problem::parameter("nonce", "is missing or too long"));
    }
    // Fewer to kill is no surprise, but nothing may run on a minion that was not shown.
    let done = match action == Action::RunAgain && form.field("digest") != plan.digest() {
        true => {
            Err(Problem::new(StatusCode::CONFLICT, "the failed minions have changed since you were asked; look again"))
        }
        false => plan.carry_out(&app, &viewer, &form, Peer::of(&head)).await,
    };
    match done {
        Ok(jid) => Ok(Redirect::to(&app.page_of(&jid)).into_response()),
        Err(problem) => {
            Ok((problem.status, plan.ask(&app, &viewer, Some((&form, problem.detail))).await?).into_response())
        }
    }
}
