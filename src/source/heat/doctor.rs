//! Checks the connection to Heat, and says how to fix it. It changes nothing.

use reqwest::StatusCode;

use super::HeatConfig;
use super::answer::HeatError;
use super::api::HeatApi;
use crate::source::Finding;

pub async fn examine(config: &HeatConfig) -> Vec<Finding> {
    let api = match HeatApi::new(config) {
        Ok(api) => api,
        Err(error) => {
            let fix = "set `cacert` or OS_CACERT to a PEM file";
            return vec![Finding::failed("certificates", format!("{error:#}"), fix)];
        }
    };
    let (url, token) = match api.session(None).await {
        Ok(found) => found,
        Err(error) => return vec![Finding::failed("keystone", &error, fix(&error))],
    };
    let keystone = if token.is_some() { "logged in" } else { "not used, so no token is sent" };
    let heat = match api.stacks().await {
        Ok(stacks) => Finding::ok("heat", format!("{url} lists {} stacks", stacks.len())),
        Err(error) => Finding::failed("heat", &error, fix(&error)),
    };
    vec![Finding::ok("keystone", keystone), heat]
}

fn fix(error: &HeatError) -> &'static str {
    match error {
        HeatError::BadCredential(_) => {
            "check the user, password, project and their domains, or the application credential; `openstack token issue` tries the same"
        }
        HeatError::NoProject => "set `project_name` in clouds.yaml, or OS_PROJECT_NAME",
        HeatError::NotInCatalog { .. } => "set `region_name` and `interface` to one that it has, or pass --heat-url",
        HeatError::Unreachable { .. } => {
            "check the URL, and that the service runs; for a private CA set `cacert` or OS_CACERT"
        }
        HeatError::Refused { service: "Heat", status: StatusCode::UNAUTHORIZED, .. } => {
            "give it an account of this Heat's Keystone, with --os-cloud or the OS_* variables"
        }
        HeatError::Refused { service: "Heat", status: StatusCode::FORBIDDEN, .. } => {
            "give the account the role `reader` in the project whose id is in Heat's URL"
        }
        HeatError::Refused { status, .. } if status.is_server_error() => "see that service's log",
        HeatError::Refused { .. } | HeatError::Unreadable { .. } => {
            "check the URLs: Heat's ends in /v1/PROJECT_ID, and Keystone's in /v3. Redirects are not followed"
        }
    }
}
