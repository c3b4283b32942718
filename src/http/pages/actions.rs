//! Kill, and run again on the failed: each a page that asks first, and a form that needs no JavaScript.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::render;
use crate::digest::sha256;
use crate::http::params::{Ids, Params};
use crate::http::problem::Problem;
use crate::http::{App, Shared, body};
use crate::job::{Call, Jid, MinionId, MinionStatus};
use crate::source::salt::SaltError;
use crate::source::salt::api::Credentials;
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
    async fn make(app: &App, jid: &Jid, action: Action) -> Result<Self, Problem> {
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

    async fn ask(self, app: &Arc<App>, form: Form, error: Option<String>) -> Result<Response, Problem> {
        let (digest, Form { nonce, credentials: Credentials { user, eauth, .. }, .. }) = (self.digest(), form);
        let Self { action, stored, call, minions } = self;
        let job = JobHeader::new(&stored.job, call);
        render(app, move |_, frame| Ok(ConfirmPage { frame, action, job, minions, digest, nonce, user, eauth, error }))
            .await
    }

    /// Gives the job to look at afterwards.
    async fn carry_out(&self, app: &App, form: &Form) -> Result<Jid, Problem> {
        let master = app.master_of(&self.stored.job)?;
        let Credentials { user, eauth, .. } = &form.credentials;
        let api = master.api()?;
        // Each submission logs in anew, so the launch belongs to the person and not to the token.
        let caller = Caller {
            token: api.login(&form.credentials).await?.token,
            identity: format!("{eauth}:{user}:{}", form.nonce),
        };
        let done: Result<_, SaltError> = match self.action {
            Action::Kill => master.kill(&caller, self.stored.clone()).await.map(|_| self.stored.job.jid.clone()),
            Action::RunAgain => {
                master.clone().launch(caller.clone(), Order::again(&self.call, &self.minions, form.nonce.clone())).await
            }
        };
        api.logout(&caller.token).await;
        Ok(done?)
    }
}

struct Form {
    credentials: Credentials,
    digest: String,
    nonce: String,
}

pub async fn ask(
    State(app): Shared,
    Ids((jid, action)): Ids<(Jid, Action)>,
    params: Params,
) -> Result<Response, Problem> {
    params.finish()?;
    let plan = Plan::make(&app, &jid, action).await?;
    let eauth = app.master_of(&plan.stored.job)?.eauth().into();
    let credentials = Credentials { user: String::new(), password: String::new(), eauth };
    plan.ask(
        &app,
        Form { credentials, digest: String::new(), nonce: format!("page-{:032x}", fastrand::u128(..)) },
        None,
    )
    .await
}

pub async fn act(
    State(app): Shared,
    Ids((jid, action)): Ids<(Jid, Action)>,
    request: Request,
) -> Result<Response, Problem> {
    let mut fields = Params::new(form_urlencoded::parse(&body::read(request).await?).into_owned().collect());
    let mut field = |name| {
        fields
            .take::<String>(name)?
            .filter(|value| value.len() <= 1024)
            .ok_or_else(|| Problem::parameter(name, "is missing or too long"))
    };
    let credentials = Credentials {
        user: field("user")?.trim().into(),
        password: field("password")?,
        eauth: field("eauth")?.trim().into(),
    };
    let form = Form { credentials, digest: field("digest")?, nonce: field("nonce")? };

    let plan = Plan::make(&app, &jid, action).await?;
    // Fewer to kill is no surprise, but nothing may run on a minion that was not shown.
    let done = match action == Action::RunAgain && form.digest != plan.digest() {
        true => {
            Err(Problem::new(StatusCode::CONFLICT, "the failed minions have changed since you were asked; look again"))
        }
        false => plan.carry_out(&app, &form).await,
    };
    match done {
        Ok(jid) => Ok(Redirect::to(&format!("/jobs/{}", jid.in_url())).into_response()),
        Err(problem) => Ok((problem.status, plan.ask(&app, form, Some(problem.detail)).await?).into_response()),
    }
}
