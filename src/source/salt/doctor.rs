//! Checks what jobtide needs of a master, and says how to mend what is missing. It changes nothing.

use serde_json::{Value, json};

use super::api::{ANSWER_TIMEOUT, Account, ApiError, SaltApi, lowstate};
use super::bus::event::list;
use super::bus::socket;
use super::own_calls::PROBE;
use super::{MasterConfig, cache, own_calls, recover};
use crate::job::MinionId;
use crate::source::{Finding, Verdict};

const ACCOUNT: &str =
    "set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH to an account under external_auth on the master";

pub async fn examine(settings: &MasterConfig) -> Vec<Finding> {
    let mut findings = examine_connections(settings).await;
    if settings.socket.is_some() || settings.cachedir.is_some() {
        let is_usable = findings.iter().all(|finding| finding.status != Verdict::Failed);
        let api =
            settings.api.as_ref().filter(|_| is_usable).and_then(|url| SaltApi::new(url, settings.ca.as_deref()).ok());
        let account = api.zip(settings.credentials.clone()).map(|(api, credentials)| Account::new(api, credentials));
        let dir = match &settings.cachedir {
            Some(dir) => Some(dir.clone()),
            None => recover::find_cachedir(account.as_ref()).await.ok(),
        };
        findings.push(match dir.filter(|dir| cache::Disk::at(dir).is_some()) {
            Some(dir) => Finding::ok("job cache", format!("readable in {}", dir.display())),
            None => Finding::warning(
                "job cache",
                "its files cannot be read, so large returns cannot be recovered",
                "run jobtide as the master's user, and pass the master's cachedir to --salt-cache",
            ),
        });
    }
    findings
}

async fn examine_connections(settings: &MasterConfig) -> Vec<Finding> {
    let mut findings = vec![match &settings.socket {
        Some(path) => match socket::connect(path).await {
            Ok(_) => Finding::ok("socket", format!("connected to {}", path.display())),
            Err(fault) => Finding::failed(
                "socket",
                fault,
                "start salt-master, run jobtide as its user, and pass its sock_dir to --salt-socket",
            ),
        },
        None => Finding::warning(
            "socket",
            "not used, so events come through salt-api, which can miss some",
            "run jobtide on the master, with --salt-socket",
        ),
    }];
    let Some(url) = &settings.api else {
        let fix = "pass --salt-api URL; and for progress, have `state_events: true` in the master's configuration";
        findings.push(Finding::warning("salt-api", "not used, so there is no launching or probing", fix));
        return findings;
    };
    let api = match SaltApi::new(url, settings.ca.as_deref()) {
        Ok(api) => api,
        Err(error) => {
            findings.push(Finding::failed(
                "salt-api",
                format!("{error:#}"),
                "pass --salt-api-ca the PEM file of the CA that signed salt-api's certificate",
            ));
            return findings;
        }
    };
    match api.check_token("0").await {
        Ok(()) | Err(ApiError::BadToken) => findings.push(Finding::ok("salt-api", format!("answers at {url}"))),
        Err(error) => {
            findings.push(Finding::failed(
                "salt-api",
                error,
                "start salt-api, with rest_cherrypy configured, and pass its URL to --salt-api",
            ));
            return findings;
        }
    }
    match &settings.credentials {
        Some(credentials) => findings.extend(examine_account(&Account::new(api, credentials.clone()), settings).await),
        None => findings.push(Finding::warning("account", "none is set, so there is no probing", ACCOUNT)),
    }
    findings
}

async fn examine_account(account: &Account, settings: &MasterConfig) -> Vec<Finding> {
    let user = &account.credentials.user;
    let mut findings = match account.token(None).await {
        Ok(_) => vec![Finding::ok("account", format!("logged in as {user}"))],
        Err(error @ ApiError::BadPassword { .. }) => return vec![Finding::failed("account", error, ACCOUNT)],
        Err(error) => return vec![Finding::failed("account", error, "start salt-master, or restart it if it is hung")],
    };

    // Aimed at a minion that does not exist, so nothing is published.
    let probe = lowstate::about_job(PROBE, "0", &[MinionId::lossy("jobtide-doctor.invalid")]);
    for (check, client, call, grant) in
        [("probing", "local_async", probe, PROBE), ("recovery", "runner", own_calls::job_call("0"), "'@jobs'")]
    {
        findings.push(match account.call(&call, ANSWER_TIMEOUT).await {
            Ok(_) => Finding::ok(check, format!("the {client} client is enabled, and {user} may use {grant}")),
            Err(error @ ApiError::Rejected(_)) => Finding::failed(
                check,
                error,
                format!("add {client} to netapi_enable_clients on the master, and restart salt-api"),
            ),
            Err(error @ ApiError::NotPermitted) => Finding::failed(
                check,
                error,
                format!("grant {grant} to {user} under external_auth, and restart salt-master"),
            ),
            Err(error) => Finding::failed(check, error, "see the logs of salt-api and salt-master"),
        });
    }

    let enable = "put `state_events: true` in the master's configuration, and restart salt-master";
    let setting = async |key| account.call(&own_calls::setting_call(key), ANSWER_TIMEOUT).await;
    findings.push(match setting("state_events").await {
        Ok(Value::Bool(true)) => Finding::ok("state_events", "on"),
        Ok(_) => Finding::warning("state_events", "off, so only jobs launched through jobtide show progress", enable),
        Err(error) => {
            let fix = format!("check by hand (`salt-run config.get state_events`), or grant {user} `'@runner': [config.get]`; {enable}");
            findings.push(Finding::warning("state_events", format!("cannot be read: {error}"), fix));
            return findings;
        }
    });
    if setting("netapi_enable_clients").await.is_ok_and(|clients| !list(Some(&clients)).contains(&json!("local"))) {
        findings.push(Finding::warning(
            "clients",
            "local is not enabled, so scripts cannot use it under /salt/",
            "add local to netapi_enable_clients on the master, and restart salt-api",
        ));
    }
    if settings.syndic_wait.is_none() && setting("order_masters").await.is_ok_and(|orders| orders == true) {
        findings.push(Finding::warning(
            "syndics",
            "this master has syndics, and a job could finish before they list their minions",
            "pass --syndic-wait 5",
        ));
    }
    findings
}
