//! `jobtide run`: launch through Salt, then watch.

mod arguments;

use std::time::Duration;

use anyhow::{Context, bail};
use backon::Retryable;
use clap::Args;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::watch::WatchFlags;
use super::{ClientFlags, Exit, complain, say, say_json};
use crate::access::PasswordLogin;
use crate::client::{Client, ClientError};

/// The idempotency key makes it safe to retry a launch.
const RETRY_PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(3)];

#[derive(Args)]
#[command(group = clap::ArgGroup::new("target_type"))]
pub struct Run {
    /// The minions, by default as a glob
    tgt: String,
    /// The function
    fun: String,
    /// As for `salt`: each is read as YAML, and KEY=VALUE is a keyword argument
    #[arg(allow_negative_numbers = true)]
    arg: Vec<String>,
    /// TGT is a comma-separated list
    #[arg(short = 'L', long, group = "target_type")]
    list: bool,
    /// TGT is a regular expression
    #[arg(short = 'E', long, group = "target_type")]
    pcre: bool,
    /// TGT is a grain and a glob, as in os:Debian
    #[arg(short = 'G', long, group = "target_type")]
    grain: bool,
    /// TGT is a pillar key and a glob
    #[arg(short = 'I', long, group = "target_type")]
    pillar: bool,
    /// TGT is a node group
    #[arg(short = 'N', long, group = "target_type")]
    nodegroup: bool,
    /// TGT is a compound expression
    #[arg(short = 'C', long, group = "target_type")]
    compound: bool,
    /// Print the jid, with --json as {"jid":...}, and exit without watching
    #[arg(long = "async", conflicts_with = "wait")]
    is_async: bool,
    /// Launch at most once, however often this is run with the same key and token [default: a new key]
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// The master to launch on, if the server has several
    #[arg(long, value_name = "NAME")]
    source_name: Option<String>,
    /// A salt-api token [default: log in with SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH]
    #[arg(long, env = "JOBTIDE_SALT_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    salt_token: Option<String>,
    #[command(flatten)]
    watching: WatchFlags,
    #[command(flatten)]
    server: ClientFlags,
}

impl Run {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let client = self.sign_in().await?;
        let order = self.order();
        let key = self.idempotency_key.clone().unwrap_or_else(|| format!("run-{:032x}", fastrand::u128(..)));

        let launched = (|| client.launch(&order, &key))
            .retry(RETRY_PAUSES.into_iter())
            .when(ClientError::is_transient)
            .notify(|error, _| complain(format_args!("{error}; trying again")));
        let jid = match launched.await {
            Err(ClientError::Refused { status: StatusCode::UNPROCESSABLE_ENTITY, detail, field })
                if field.as_deref() == Some("tgt") =>
            {
                complain(detail);
                return Ok(Exit::Nothing);
            }
            launched => launched?,
        };
        if self.is_async {
            if self.watching.json {
                say_json(json!({ "jid": jid }))
            } else {
                say(jid)
            }
            return Ok(Exit::Succeeded);
        }
        let exit = self.watching.watch(&client, &jid).await.context(format!(
            "job {jid} was launched, so do not run it again: `jobtide watch {jid}` goes on. It could not be watched"
        ))?;
        if !self.watching.json && !matches!(exit, Exit::StillRunning | Exit::Nothing) {
            // The exit code is the verdict, even if the output cannot be fetched.
            match client.groups(&jid).await {
                Ok(groups) => super::show::print_groups(&groups),
                Err(error) => complain(error),
            }
        }
        Ok(exit)
    }

    async fn sign_in(&self) -> anyhow::Result<Client> {
        let mut client = self.server.client()?;
        // With both a token of ours and a Salt account, Salt's ACL decides what runs.
        match (&self.salt_token, PasswordLogin::from_environment()?) {
            (Some(token), _) => client.use_salt_token(token)?,
            (None, Some(credentials)) if self.idempotency_key.is_none() => {
                client.use_salt_token(&client.salt_login(&credentials).await?)?;
            }
            (None, Some(_)) if self.server.token.is_some() => {
                complain("a key belongs to one token, so this launches with --token, and not as SALTAPI_USER");
            }
            (None, None) if self.server.token.is_some() => {}
            (None, Some(_)) => bail!("a key belongs to one token, so --idempotency-key needs --token or --salt-token"),
            (None, None) => bail!(
                "launching needs a credential: set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH, or pass --salt-token, or a --token with the scope `run`"
            ),
        }
        Ok(client)
    }

    fn order(&self) -> Value {
        let flags = [
            (self.list, "list"),
            (self.pcre, "pcre"),
            (self.grain, "grain"),
            (self.pillar, "pillar"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        let tgt_type = flags.into_iter().find_map(|(is_set, name)| is_set.then_some(name)).unwrap_or("glob");
        let names = self.tgt.split([',', ' ']).filter(|name| !name.is_empty());
        let tgt = if self.list { names.collect() } else { json!(self.tgt) };
        let (arg, kwarg) = arguments::parse(&self.arg);
        json!({ "tgt": tgt, "tgt_type": tgt_type, "fun": self.fun, "arg": arg, "kwarg": kwarg, "source_name": self.source_name })
    }
}
