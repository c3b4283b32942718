//! Who may do what. Each route states its [`Need`], and its handler gets the [`Viewer`] that met it.

mod gate;
mod presented;
mod throttle;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

pub use gate::{Gate, Policy};
pub use presented::{COOKIE, SALT_COOKIE, cookie, credentials, salt_token};
pub use throttle::{Attempt, Peer};

use super::App;
use super::body::ONE_SHOT_WAIT;
use super::problem::Problem;
use crate::credential::{Credential, Launcher, Scope};
use crate::feed::Tenure;
use crate::job::Jid;
use crate::retry::retry_for;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// The request goes to salt-api, which decides.
    Salt,
    Read,
    /// `read`; or else the handler shows only what the viewer launched.
    ReadOwn,
    /// `read`, or to have launched the job in the path.
    ReadJob,
    Push,
    /// `push`, from a sender that will not try again, and so waits if the store cannot be asked just now.
    PushOnce,
    /// `run`, or a Salt token. The handler has that vouched for, once it knows by which master.
    Run,
}

#[derive(Clone, Default)]
pub struct Viewer {
    /// None for anyone at all, where no sign-in is required.
    pub credential: Option<Credential>,
    pub name: String,
    pub scopes: BTreeSet<Scope>,
    pub launcher: Option<Launcher>,
    pub is_salt_account: bool,
}

impl Viewer {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    /// Whose jobs it sees, unless it sees all.
    pub fn only_own(&self) -> Option<Launcher> {
        self.launcher.clone().filter(|_| !self.has(Scope::Read))
    }

    /// Whether pages offer to kill and to run again. Without the scope, they ask for a Salt password.
    pub fn may_act(&self) -> bool {
        self.has(Scope::Run) || self.is_salt_account || self.credential.is_none()
    }

    pub fn lacks(&self, scope: Scope) -> Problem {
        let detail = match self.is_salt_account {
            true if scope == Scope::Read => {
                format!("{} sees only the jobs that it launched; --salt-readers can grant it more", self.name)
            }
            true => format!("a Salt account cannot do this; use a token with the scope `{scope}`"),
            false => format!(
                "the token `{}` lacks the scope `{scope}`; `jobtide token create` makes one that has it",
                self.name
            ),
        };
        Problem::new(StatusCode::FORBIDDEN, detail)
    }
}

pub type Seeing = Extension<Viewer>;

/// On routes that read, and so may stream.
pub type Staying = Extension<Tenure>;

pub async fn admit(
    State((app, need)): State<(Arc<App>, Need)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    if need == Need::Run && salt_token(&head).is_some() {
        return Ok(next.run(Request::from_parts(head, body)).await);
    }
    let patience = if need == Need::PushOnce { ONE_SHOT_WAIT } else { Duration::ZERO };
    let identify = || app.gate.admit(credentials(&head), Peer::of(&head), need == Need::Run);
    let viewer = retry_for(patience, Problem::is_passing, identify).await?;
    let answer = async {
        authorize(&app, need, &viewer, &mut head).await?;
        head.extensions.insert(viewer.clone());
        if matches!(need, Need::Push | Need::PushOnce | Need::Run) {
            return Ok(next.run(Request::from_parts(head, body)).await);
        }
        // A long poll must not outlive its credential either.
        let tenure = app.gate.tenure(&viewer);
        head.extensions.insert(tenure.clone());
        tokio::select! {
            response = next.run(Request::from_parts(head, body)) => Ok(response),
            reason = tenure.withdrawn() => Err(Problem::new(StatusCode::UNAUTHORIZED, reason)),
        }
    };
    let mut response = answer.await.into_response();
    // For the page that shows a problem.
    response.extensions_mut().insert(viewer);
    Ok(response)
}

async fn authorize(app: &App, need: Need, viewer: &Viewer, head: &mut Parts) -> Result<(), Problem> {
    let may_have_launched = viewer.is_salt_account || viewer.has(Scope::Run);
    let scope = match need {
        Need::Nothing | Need::Salt => return Ok(()),
        Need::ReadOwn if may_have_launched => return Ok(()),
        Need::ReadJob if may_have_launched && !viewer.has(Scope::Read) && has_launched(app, viewer, head).await? => {
            return Ok(());
        }
        Need::Read | Need::ReadOwn | Need::ReadJob => Scope::Read,
        Need::Push | Need::PushOnce => Scope::Push,
        Need::Run => Scope::Run,
    };
    if viewer.has(scope) { Ok(()) } else { Err(viewer.lacks(scope)) }
}

/// The answer is the same for another's job as for none, so that it tells nothing.
async fn has_launched(app: &App, viewer: &Viewer, head: &mut Parts) -> Result<bool, Problem> {
    let params = RawPathParams::from_request_parts(head, &()).await.ok();
    let Some((_, jid)) = params.as_ref().and_then(|params| params.iter().next()) else { return Ok(false) };
    let jid = if presented::is_to_salt(head) { app.master(None)?.jids.ours(jid) } else { Jid::lossy(jid) };
    let launcher = app.reader.read(move |store| match store.job(&jid)? {
        Some(stored) => Ok(stored.launcher),
        None => Ok(store.launch(&jid)?.map(|launch| launch.launcher)),
    });
    Ok(launcher.await?.is_some_and(|launcher| Some(launcher) == viewer.launcher))
}
