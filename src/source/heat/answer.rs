//! One answer from Heat or from Keystone, and the ways in which asking them fails.

use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::job::text;
use crate::system::net;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum HeatError {
    #[error("cannot reach {service} at {origin}: {cause}")]
    Unreachable { service: &'static str, origin: String, cause: String },
    #[error("{service} answered {status} at {path}: {message}")]
    Refused { service: &'static str, status: StatusCode, path: String, message: String },
    #[error("the answer of {service} at {path} cannot be read: {fault}")]
    Unreadable { service: &'static str, path: String, fault: String },
    #[error("Keystone refused the credential: {0}")]
    BadCredential(String),
    #[error("Keystone's token is for no project")]
    NoProject,
    #[error("Keystone's catalog has no orchestration endpoint that is {wanted}; it has {others}")]
    NotInCatalog { wanted: String, others: String },
}

pub fn append_path(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub struct HttpAnswer {
    service: &'static str,
    path: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl HttpAnswer {
    pub async fn fetch(service: &'static str, request: RequestBuilder) -> Result<Self, HeatError> {
        let unreachable = |error: reqwest::Error| HeatError::Unreachable {
            service,
            origin: error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
            cause: net::root_cause(&error),
        };
        let mut response =
            request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await.map_err(unreachable)?;
        let path = response.url().path().into();
        let answer =
            Self { service, path, status: response.status(), headers: response.headers().clone(), body: Vec::new() };
        match net::read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(unreachable)? {
            Some(body) => Ok(Self { body, ..answer }),
            None => Err(answer.unreadable(format_args!("it is larger than {} MiB", MAX_ANSWER_BYTES >> 20))),
        }
    }

    pub fn error_message(&self) -> String {
        let body = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        text::one_line(body["error"]["message"].as_str().unwrap_or("it gave no reason"))
    }

    pub fn unreadable(&self, fault: impl std::fmt::Display) -> HeatError {
        let fault = text::one_line(&fault.to_string());
        HeatError::Unreadable { service: self.service, path: self.path.clone(), fault }
    }

    /// Reads one top-level field of a successful answer.
    pub fn field<T: DeserializeOwned>(&self, key: &str) -> Result<T, HeatError> {
        if !self.status.is_success() {
            let (service, status) = (self.service, self.status);
            return Err(HeatError::Refused { service, status, path: self.path.clone(), message: self.error_message() });
        }
        let fields: std::collections::HashMap<String, &RawValue> =
            serde_json::from_slice(&self.body).map_err(|_| self.unreadable("it is not a JSON object"))?;
        let field = fields.get(key).ok_or_else(|| self.unreadable(format_args!("it has no `{key}`")))?;
        serde_json::from_str(field.get()).map_err(|error| self.unreadable(error))
    }
}
