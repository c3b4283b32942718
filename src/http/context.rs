//! A handler's way to the store, which always carries the grants of whoever is asking.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::{App, Problem, Result};
use crate::access::{Peer, Principal};
use crate::job::Jid;
use crate::notify::TargetStatus;
use crate::query::{View, VisibleJob};
use crate::source::Launcher;
use crate::store::WholeJob;

/// Only `auth::admit` makes one, so a route that needs no credential cannot read.
#[derive(Clone)]
pub struct Context {
    pub app: Arc<App>,
    pub principal: Principal,
}

impl<S: Sync> FromRequestParts<S> for Context {
    type Rejection = StatusCode;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        head.extensions.get().cloned().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl Context {
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&View) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.app.queries.read(self.principal.grants(), read).await
    }

    /// Reads one job, or answers 404.
    pub async fn read_job<T: Send + 'static>(
        &self,
        jid: &Jid,
        read: impl FnOnce(VisibleJob) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let jid = jid.clone();
        self.read(move |view| read(find_job(view, &jid)?)).await
    }

    pub async fn targets(&self) -> Result<Vec<TargetStatus>> {
        Ok(self.app.notifier.statuses(&self.principal.grants()).await?)
    }

    /// The job may have been launched, but not be recorded yet.
    pub async fn may_see(&self, jid: &Jid) -> Result<bool> {
        let jid = jid.clone();
        Ok(self.principal.grants().is_everything() || self.read(move |view| Ok(view.may_see(&jid)?)).await?)
    }

    /// A job to kill or to run again, with the launcher through which that would be done.
    pub async fn job_to_act_on(&self, jid: &Jid) -> Result<(Arc<dyn Launcher>, WholeJob)> {
        let whole = self.read_job(jid, |job| Ok(job.whole()?)).await?;
        Ok((self.app.launchers.for_source(jid, &whole.job.source)?, whole))
    }

    /// Has the job's own provider verify the credential, before anything is said of the job, even that there is none.
    pub async fn verified_for(self, jid: &Jid, peer: Peer) -> Result<(Self, Arc<dyn Launcher>)> {
        let Self { app, principal } = self;
        let (grants, wanted) = (principal.grants_to_kill(), jid.clone());
        if grants.limited().is_some() {
            app.queries
                .read(grants, move |view| view.job(&wanted)?.map(drop).ok_or_else(|| Problem::no_such_job(&wanted)))
                .await?;
        }
        let launcher = app.launchers.for_job(jid).await;
        let provider = launcher.clone().or_else(|_| app.launchers.named(None))?.provider()?;
        let principal = app.authenticator.verify(principal, &*provider, peer).await?;
        Ok((Self { app, principal }, launcher?))
    }
}

pub fn find_job<'a>(view: &View<'a>, jid: &Jid) -> Result<VisibleJob<'a>> {
    if let Some(job) = view.job(jid)? {
        return Ok(job);
    }
    let Some(batch) = view.batch_of(jid)? else { return Err(Problem::no_such_job(jid)) };
    let detail = format!("`{jid}` is Salt's jid for part of a batch, which is recorded as job `{batch}`");
    Err(Problem::new(StatusCode::NOT_FOUND, detail).about_job(batch))
}
