//! A handler's way to the store, which always carries the grants of whoever is asking.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::{App, Problem, Result};
use crate::access::Principal;
use crate::job::Jid;
use crate::query::{View, VisibleJob};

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
    pub async fn read<T: Send + 'static>(&self, read: impl FnOnce(&View) -> Result<T> + Send + 'static) -> Result<T> {
        self.app.queries.read(self.principal.grants(), read).await
    }

    /// Reads one job, or answers 404.
    pub async fn read_job<T: Send + 'static>(
        &self,
        jid: &Jid,
        read: impl FnOnce(VisibleJob) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let jid = jid.clone();
        self.read(move |view| read(find_job(view, &jid)?)).await
    }
}

pub fn find_job<'a>(view: &View<'a>, jid: &Jid) -> Result<VisibleJob<'a>> {
    view.job(jid)?.ok_or_else(|| Problem::no_such_job(jid))
}
