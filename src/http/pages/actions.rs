//! Kill, and run again on the failed: each a page that asks first, and a form that needs no JavaScript.

use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect};

use super::render;
use super::sign_in::Form;
use crate::access::{Peer, Scope};
use crate::http::api::rerun::{Planned, RerunParams, RerunPlan};
use crate::http::params::{JidParam, PageQuery};
use crate::http::{Context, Ids, Problem, Result, auth};
use crate::job::{Jid, Rerun};
use crate::query::{JobHeader, View};
use crate::source::{Caller, KillPlan, LaunchError, Launched, Launcher};
use crate::store::WholeJob;
use crate::system::clock;
use crate::ui::{Action, ConfirmPage, Offer, Offers, RerunPage};

/// What an action would do, as things stand.
enum Plan {
    Kill(KillPlan),
    Rerun(RerunPlan, Planned),
}

struct Request {
    context: Context,
    launcher: Arc<dyn Launcher>,
    job: WholeJob,
    /// The re-run that the person knows of, if they ask for a further one.
    after: Option<Jid>,
}

impl Request {
    async fn read(context: Context, jid: &Jid, action: Action, asked: RerunParams) -> Result<(Self, Plan)> {
        let read = async {
            if !context.principal.may_act() {
                return Err(context.principal.lacks(Scope::Run).into());
            }
            let (launcher, job) = context.job_to_act_on(jid).await?;
            let after = asked.after.map(|after| after.0);
            let plan = match action {
                Action::Kill => Plan::Kill(launcher.plan_kill(&job)?),
                Action::RunAgain => {
                    let (plan, planned) = RerunPlan::new(&*launcher, &job, after.as_ref())?;
                    Plan::Rerun(plan, planned)
                }
            };
            Ok((Self { context, launcher, job, after }, plan))
        };
        read.await
            .map_err(|problem: Problem| if problem.jid.is_some() { problem } else { problem.about_job(jid.clone()) })
    }

    /// The page that asks for confirmation. `sent` is a form that has failed, with the reason.
    async fn ask(self, plan: Plan, sent: Option<(&Form, Problem)>) -> Result {
        let principal = &self.context.principal;
        let (user, eauth) = match (&sent, &principal.account) {
            (Some((form, _)), _) => (form.field("user").into(), form.field("eauth").into()),
            (None, Some(account)) => (account.user.clone(), account.eauth.clone()),
            (None, None) => (String::new(), self.launcher.provider()?.usual_eauth().into()),
        };
        let (action, KillPlan { minions, spared, warnings }, digest) = match plan {
            Plan::Kill(plan) => (Action::Kill, plan, String::new()),
            Plan::Rerun(_, Planned::Exists(rerun)) => return self.show_rerun(rerun, false).await,
            Plan::Rerun(RerunPlan { minions, warnings, digest, .. }, _) => {
                (Action::RunAgain, KillPlan { minions, spared: 0, warnings }, digest)
            }
        };
        let asks_password = !principal.has(Scope::Run);
        let (error, error_jid) = sent.map(|(_, problem)| (problem.detail, problem.jid)).unzip();
        let job = JobHeader::new(&self.job.job, self.job.call);
        let after = self.after;
        let build = move |_: &View, frame| {
            let error_jid = error_jid.flatten();
            Ok(ConfirmPage {
                frame,
                action,
                job,
                minions,
                spared,
                warnings,
                after,
                digest,
                asks_password,
                user,
                eauth,
                error,
                error_jid,
            })
        };
        render(&self.context, build).await
    }

    /// The page that names a re-run: one that this request has just launched, or one that there already was.
    async fn show_rerun(self, rerun: Rerun, is_new: bool) -> Result {
        let may_see = self.context.may_see(&rerun.jid).await?;
        let latest = self.job.job.actions.reruns.last().map_or(&rerun.jid, |latest| &latest.jid).clone();
        let job = JobHeader::new(&self.job.job, self.job.call);
        render(&self.context, move |_, frame| Ok(RerunPage { frame, job, rerun, is_new, may_see, latest })).await
    }

    async fn caller(&self, form: &Form, peer: Peer) -> Result<Caller> {
        let Context { app, principal } = &self.context;
        if principal.has(Scope::Run) {
            return Ok(Caller::new(principal, peer)?);
        }
        let provider = self.launcher.provider()?;
        let session = app.authenticator.log_in(&*provider, &form.password_login(), peer).await?;
        Ok(Caller::for_one_action(principal, provider, session, peer))
    }

    /// Gives the re-run and who launched it, or None after a kill.
    async fn carry_out(&self, plan: &Plan, form: &Form, peer: Peer) -> Result<Option<(Launched, Option<String>)>> {
        let launcher = self.launcher.clone();
        Ok(match plan {
            Plan::Kill(_) => {
                launcher.kill(self.caller(form, peer).await?, self.job.job.jid.clone()).await?;
                None
            }
            Plan::Rerun(_, Planned::Exists(rerun)) => Some((Launched { jid: rerun.jid.clone(), replayed: true }, None)),
            Plan::Rerun(plan, Planned::New(order)) => {
                plan.check_digest(form.field("digest"))?;
                // Before the login, which a master that is down would leave unanswered.
                launcher.refuse_if_down().await?;
                let caller = self.caller(form, peer).await?;
                let by = caller.name.clone();
                Some((launcher.launch(caller, (**order).clone()).await?, Some(by)))
            }
        })
    }

    fn redirect_to(&self, jid: &Jid) -> Result {
        Ok(Redirect::to(&self.context.app.page_of(jid)).into_response())
    }
}

pub async fn ask(
    context: Context,
    Ids((jid, action)): Ids<(Jid, Action)>,
    PageQuery(asked): PageQuery<RerunParams>,
) -> Result {
    let (request, plan) = Request::read(context, &jid, action, asked).await?;
    request.ask(plan, None).await
}

pub async fn act(
    context: Context,
    ids: Ids<(Jid, Action)>,
    PageQuery(asked): PageQuery<RerunParams>,
    head: Parts,
    body: Body,
) -> Result {
    let Ids((jid, action)) = ids;
    let (request, plan) = Request::read(context, &jid, action, asked).await?;
    let form = Form::read(&request.context.app, &head.headers, body).await?;
    match request.carry_out(&plan, &form, auth::peer(&head)).await {
        Ok(None) => request.redirect_to(&jid),
        // Read again, as the re-run may have been recorded only just now.
        Ok(Some((Launched { replayed: true, .. }, _))) => {
            let asked = RerunParams { after: request.after.map(JidParam) };
            ask(request.context, Ids((jid, action)), PageQuery(asked)).await
        }
        Ok(Some((Launched { jid, .. }, _))) if request.context.may_see(&jid).await? => request.redirect_to(&jid),
        Ok(Some((Launched { jid, .. }, by))) => request.show_rerun(Rerun { jid, by, at: clock::now() }, true).await,
        Err(problem) => Ok((problem.status, request.ask(plan, Some((&form, problem))).await?).into_response()),
    }
}

/// What a job's page offers to this viewer.
pub fn offers(Context { app, principal }: &Context, whole: &WholeJob) -> Offers {
    let job = &whole.job;
    let Ok(launcher) = app.launchers.for_source(&job.jid, &job.source) else { return Offers::default() };
    let offer = |planned: Result<(), LaunchError>| match planned
        .and(launcher.check_functions(&principal.limits, &whole.call.fun))
    {
        Err(LaunchError::CannotRerun(why)) => Offer::Refused(why.into()),
        Err(error) => Offer::Refused(error.to_string()),
        Ok(()) if !principal.may_act() => Offer::Refused(principal.lacks(Scope::Run).to_string()),
        Ok(()) if principal.has(Scope::Run) && !launcher.has_account() => {
            Offer::Refused(LaunchError::NoAccount.to_string())
        }
        Ok(()) => Offer::Button,
    };
    let kill = launcher.plan_kill(whole).map(drop);
    Offers {
        kill: if kill.is_ok() || job.counts.awaited() > 0 { offer(kill) } else { Offer::Hidden },
        run_again: if job.counts.failed > 0 { offer(launcher.plan_rerun(whole).map(drop)) } else { Offer::Hidden },
    }
}
