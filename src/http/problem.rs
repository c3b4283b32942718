//! Every error, as `application/problem+json`. Its `detail` says what was wrong and what to do.

use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::access::AccessError;
use crate::input::Invalid;
use crate::input::fields::FieldError;
use crate::job::{Jid, Refusal};
use crate::journal::SubmitError;
use crate::source::LaunchError;
use crate::store::StoreError;
use crate::system::net::RemoteError;

pub type Result<T = Response, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
    line: Option<usize>,
    pub field: Option<String>,
    /// The job that it is about, which may have been published.
    pub jid: Option<Jid>,
    may_have_run: bool,
    retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some(1);
        Self { status, detail: detail.into(), line: None, field: None, jid: None, may_have_run: false, retry_after }
    }

    /// `fault` goes on from the parameter's name, as in "must be a number".
    pub fn parameter(name: &str, fault: impl std::fmt::Display) -> Self {
        Self { field: Some(name.into()), ..Self::new(StatusCode::BAD_REQUEST, format!("`{name}` {fault}")) }
    }

    pub fn about_job(self, jid: Jid) -> Self {
        Self { jid: Some(jid), ..self }
    }

    /// Marks that Salt may have started the job all the same.
    pub fn after_launch(self) -> Self {
        Self { may_have_run: true, ..self }
    }

    pub fn no_such_job(jid: &Jid) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("no job `{jid}` is known; check the jid against the job list"))
    }

    pub fn adding(self, advice: &str) -> Self {
        Self { detail: format!("{}. {advice}", self.detail), ..self }
    }

    /// Whether the same request may succeed if it is only made again.
    pub fn is_transient(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    pub fn title(&self) -> &'static str {
        self.status.canonical_reason().unwrap_or("Error")
    }
}

/// What was wrong, and what to do.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub struct ProblemBody<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    detail: &'a str,
    line: Option<usize>,
    /// A job that may have been published.
    jid: Option<&'a Jid>,
    field: Option<&'a str>,
    /// Salt may have started the job although the request failed.
    #[serde(skip_serializing_if = "crate::job::is_false")]
    may_have_run: bool,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = json!(ProblemBody {
            r#type: "about:blank",
            title: self.title(),
            status: self.status.as_u16(),
            detail: &self.detail,
            line: self.line,
            jid: self.jid.as_ref(),
            field: self.field.as_deref(),
            may_have_run: self.may_have_run,
        });
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let retry_after = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        // Not `Basic`, which would make a browser ask in a box of its own.
        let challenge = [(header::WWW_AUTHENTICATE, r#"Bearer realm="jobtide""#)];
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some(challenge);
        let mut response = (self.status, content_type, retry_after, challenge, format!("{body}\n")).into_response();
        // For the layer that shows browsers a page instead.
        response.extensions_mut().insert(self);
        response
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        // The journal logs an outage once; here it would be logged for every request.
        if matches!(error, StoreError::Failed(_) | StoreError::Rejected(_)) {
            tracing::warn!(%error, "cannot answer a request");
        }
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("{error}; try again shortly"))
    }
}

impl From<SubmitError> for Problem {
    fn from(error: SubmitError) -> Self {
        let unavailable = |advice| Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("{error}; {advice}"));
        match error {
            SubmitError::Refused(Refusal::TooManyMinions(_)) => Self::new(StatusCode::BAD_REQUEST, error.to_string()),
            SubmitError::Refused(Refusal::PartTooFarAhead { .. }) => Self {
                field: Some("part".into()),
                ..Self::new(StatusCode::BAD_REQUEST, format!("{error}. No report was taken."))
            },
            SubmitError::Refused(Refusal::NotGranted { .. } | Refusal::OthersJob(..)) => {
                Self::new(StatusCode::FORBIDDEN, format!("{error}. No report was taken."))
            }
            SubmitError::Refused(Refusal::NotAdmitted(why)) => Self::new(StatusCode::UNAUTHORIZED, why),
            SubmitError::Refused(_) => Self::new(StatusCode::CONFLICT, error.to_string()),
            SubmitError::Store(StoreError::InDoubt(_)) | SubmitError::Partly { .. } => {
                unavailable("send the reports again, as a repeat changes nothing")
            }
            _ => unavailable("no report was taken, so send them again"),
        }
    }
}

impl From<RemoteError> for Problem {
    fn from(error: RemoteError) -> Self {
        let status = match error {
            RemoteError::BadCredential(_) => StatusCode::UNAUTHORIZED,
            RemoteError::NotPermitted(_) => StatusCode::FORBIDDEN,
            RemoteError::Silent(_) => StatusCode::GATEWAY_TIMEOUT,
            RemoteError::Failed(_) => StatusCode::BAD_GATEWAY,
        };
        Self::new(status, error.to_string())
    }
}

impl From<AccessError> for Problem {
    fn from(error: AccessError) -> Self {
        let detail = error.to_string();
        match error {
            AccessError::Unauthenticated(_) => Self::new(StatusCode::UNAUTHORIZED, detail),
            AccessError::Forbidden(_) => Self::new(StatusCode::FORBIDDEN, detail),
            AccessError::Throttled { seconds } => {
                Self { retry_after: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
            }
            AccessError::NoRandomNumbers(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail),
            AccessError::Provider(error) => error.into(),
            AccessError::Read(error) => error.into(),
            AccessError::Write(error) => error.into(),
        }
    }
}

impl From<LaunchError> for Problem {
    fn from(error: LaunchError) -> Self {
        let detail = error.to_string();
        let about =
            |field: &str| Self { field: Some(field.into()), ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, &detail) };
        match error {
            LaunchError::NoApi | LaunchError::NoAccount => Self::new(StatusCode::NOT_IMPLEMENTED, detail),
            LaunchError::NoSuchSource => Self::parameter("source_name", detail),
            LaunchError::NoSuchJob(jid) => Self::no_such_job(&jid),
            LaunchError::NotGranted(_) => Self::new(StatusCode::FORBIDDEN, detail),
            LaunchError::NoMatch => about("tgt"),
            LaunchError::KeyOfAnother | LaunchError::KeyReused => about("Idempotency-Key"),
            LaunchError::NothingToKill(_) | LaunchError::CannotRerun(_) | LaunchError::OtherSource(..) => {
                Self::new(StatusCode::CONFLICT, detail)
            }
            LaunchError::BadOrder(field, fault) => Self::parameter(field, fault),
            LaunchError::SourceDown { .. } => Self::new(StatusCode::BAD_GATEWAY, detail),
            LaunchError::SameBatch(_) => Self::new(StatusCode::CONFLICT, detail),
            LaunchError::Unrecorded(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).after_launch(),
            LaunchError::RunnerUnclear { cause, .. } => Self { detail, may_have_run: true, ..cause.into() },
            LaunchError::Unclear { jid, cause } => {
                let is_silent = matches!(cause, RemoteError::Silent(_));
                let status = if is_silent { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
                Self { may_have_run: true, ..Self::new(status, detail).about_job(jid) }
            }
            LaunchError::Remote(error) => error.into(),
            LaunchError::Read(_) | LaunchError::Write(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, detail),
        }
    }
}

impl From<FieldError> for Problem {
    fn from(error: FieldError) -> Self {
        Self::parameter(&error.field, error.fault)
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        let detail = format!("{invalid}. No report was taken.");
        Self { line: Some(invalid.line), field: invalid.field, ..Self::new(StatusCode::BAD_REQUEST, detail) }
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the page could not be rendered: {error}"))
    }
}

pub async fn no_such_route(uri: Uri) -> Problem {
    let detail = format!("there is nothing at {}; jobs are at /api/v1/jobs, and events at /events", uri.path());
    Problem::new(StatusCode::NOT_FOUND, detail)
}

pub async fn no_such_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}; see the Allow header", uri.path()))
}
