//! Checks what jobtide needs of a master, and says how to fix what is missing. It changes nothing.

use serde_json::{Value, json};

use super::api::{Account, ApiError, SaltApi, lowstate};
use super::bus::event::{list, plain};
use super::bus::socket;
use super::own_calls::{NO_MINION, PROBE};
use super::{MasterConfig, cache, own_calls, plugin, recover};
use crate::job::MinionId;
use crate::source::{Finding, Verdict};

const ACCOUNT: &str =
    "set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH to an account under external_auth on the master";

pub async fn examine(config: &MasterConfig) -> Vec<Finding> {
    let mut findings = vec![examine_socket(config).await];
    if let Err(last) = examine_api(config, &mut findings).await {
        findings.push(last);
    }
    if config.socket.is_some() || config.cachedir.is_some() {
        let may_ask_master = findings.iter().all(|finding| finding.status != Verdict::Failed);
        findings.push(examine_cache(config, may_ask_master).await);
    }
    findings
}

async fn examine_socket(config: &MasterConfig) -> Finding {
    let Some(path) = &config.socket else {
        let fix = "run jobtide on the master, with --salt-socket";
        return Finding::warning("socket", "not used, so events come through salt-api, which can miss some", fix);
    };
    let fix = "start salt-master, run jobtide as its user, and pass its sock_dir to --salt-socket";
    match socket::connect(path).await {
        Ok(_) => Finding::ok("socket", format!("connected to {}", path.display())),
        Err(fault) => Finding::failed("socket", fault, fix),
    }
}

async fn examine_cache(config: &MasterConfig, may_ask_master: bool) -> Finding {
    let url = config.api.as_ref().filter(|_| may_ask_master);
    let api = url.and_then(|url| SaltApi::new(url, config.ca.as_deref()).ok());
    let account = api.zip(config.credentials.clone()).map(|(api, login)| Account::new(api, login));
    let dir = match &config.cachedir {
        Some(dir) => Some(dir.clone()),
        None => recover::find_cachedir(account.as_ref()).await.ok(),
    };
    let fix = "run jobtide as the master's user, and pass the master's cachedir to --salt-cache";
    match dir.filter(|dir| cache::Disk::at(dir).is_some()) {
        Some(dir) => Finding::ok("job cache", format!("readable in {}", dir.display())),
        None => Finding::warning("job cache", "its files cannot be read, so large returns cannot be recovered", fix),
    }
}

/// The error is a finding after which no more can be checked.
async fn examine_api(config: &MasterConfig, findings: &mut Vec<Finding>) -> Result<(), Finding> {
    let Some(url) = &config.api else {
        let fix = "pass --salt-api URL; and for progress, have `state_events: true` in the master's configuration";
        return Err(Finding::warning("salt-api", "not used, so there is no launching or probing", fix));
    };
    let api = SaltApi::new(url, config.ca.as_deref()).map_err(|error| {
        let fix = "pass --salt-api-ca the PEM file of the CA that signed salt-api's certificate";
        Finding::failed("salt-api", format!("{error:#}"), fix)
    })?;
    match api.check_token("0").await {
        Ok(()) | Err(ApiError::BadToken) => findings.push(Finding::ok("salt-api", format!("answers at {url}"))),
        Err(error) => {
            let fix = "start salt-api, with rest_cherrypy configured, and pass its URL to --salt-api";
            return Err(Finding::failed("salt-api", error, fix));
        }
    }
    let Some(credentials) = &config.credentials else {
        return Err(Finding::warning("account", "none is set, so there is no probing", ACCOUNT));
    };
    let account = Account::new(api, credentials.clone());
    account.token(None).await.map_err(|error| match error {
        ApiError::BadPassword { .. } => Finding::failed("account", error, ACCOUNT),
        _ => Finding::failed("account", error, "start salt-master, or restart it if it is hung"),
    })?;
    findings.push(Finding::ok("account", format!("logged in as {}", credentials.user)));

    let probe = lowstate::about_job(PROBE, "0", &[MinionId::lossy(NO_MINION)]);
    findings.push(examine_call("probing", &account, probe, PROBE).await);
    findings.push(examine_call("recovery", &account, own_calls::job_call("0"), "'@jobs'").await);
    findings.push(examine_launching(&account).await);
    findings.push(plugin::examine(&account).await);
    examine_settings(config, &account, findings).await
}

async fn examine_call(check: &'static str, account: &Account, call: Value, grant: &str) -> Finding {
    let user = &account.credentials.user;
    let client = plain(&call["client"]);
    let Err(error) = account.call(&call).await else {
        return Finding::ok(check, format!("the {client} client is enabled, and {user} may use {grant}"));
    };
    let fix = match error {
        ApiError::Rejected(_) => enable_client(&client),
        ApiError::NotPermitted => format!("grant {grant} to {user} under external_auth, and restart salt-master"),
        _ => "see the logs of salt-api and salt-master".into(),
    };
    Finding::failed(check, error, fix)
}

/// Only a warning, as people may launch with accounts of their own, or not at all.
async fn examine_launching(account: &Account) -> Finding {
    const FUN: &str = "state.apply";
    let user = &account.credentials.user;
    let call = json!({ "client": "local_async", "tgt": [NO_MINION], "tgt_type": "list", "fun": FUN });
    match account.call(&call).await {
        Ok(_) => Finding::ok("launching", format!("a `run` token launches as {user}, who may run {FUN}")),
        Err(ApiError::NotPermitted) => {
            let detail = format!("a `run` token launches as {user}, who may not run {FUN}");
            Finding::warning(
                "launching",
                detail,
                format!("grant {user} what such tokens should run, under external_auth"),
            )
        }
        Err(error) => Finding::warning("launching", error, "mend probing first, which uses the same client"),
    }
}

fn enable_client(client: &str) -> String {
    format!("add {client} to netapi_enable_clients on the master, and restart salt-api")
}

async fn examine_settings(config: &MasterConfig, account: &Account, out: &mut Vec<Finding>) -> Result<(), Finding> {
    let setting = async |key| account.call(&own_calls::setting_call(key)).await;
    let enable = "put `state_events: true` in the master's configuration, and restart salt-master";
    out.push(match setting("state_events").await {
        Ok(Value::Bool(true)) => Finding::ok("state_events", "on"),
        Ok(_) => Finding::warning("state_events", "off, so only jobs launched through jobtide show progress", enable),
        Err(error) => {
            let user = &account.credentials.user;
            let fix = format!("check by hand (`salt-run config.get state_events`), or grant {user} `'@runner': [config.get]`; {enable}");
            return Err(Finding::warning("state_events", format!("cannot be read: {error}"), fix));
        }
    });
    if let Ok(enabled) = setting("netapi_enable_clients").await {
        for (client, loss) in [
            ("local", "scripts cannot use it under /salt/, and batches cannot be launched"),
            ("local_batch", "batches cannot be launched"),
            ("runner_async", "runners cannot be launched"),
        ] {
            if !list(&enabled).contains(&json!(client)) {
                out.push(Finding::warning(
                    "clients",
                    format!("{client} is not enabled, so {loss}"),
                    enable_client(client),
                ));
            }
        }
    }
    if config.syndic_wait.is_none() && setting("order_masters").await.is_ok_and(|orders| orders == true) {
        let detail = "this master has syndics, and a job could finish before they list their minions";
        out.push(Finding::warning("syndics", detail, "pass --syndic-wait 5"));
    }
    Ok(())
}
