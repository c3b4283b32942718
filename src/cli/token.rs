//! `jobtide token`. It works on the store itself, as whoever can write there has no need of a token.

use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde_json::json;

use super::settings::StoreChoice;
use super::{say, say_json};
use crate::access::{Credential, Scope, Token, TokenStatus};
use crate::input::units::parse_timeout;
use crate::job::{MinionId, Time};
use crate::store::{Store, StoreError, Transaction};
use crate::system::clock;

/// A busy server lets go of the store between its commits, but not for long.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Tokens {
    #[command(subcommand)]
    action: TokenAction,
    #[command(flatten)]
    store: StoreChoice,
}

#[derive(Subcommand)]
enum TokenAction {
    /// Make a token and print it. It is not stored, so it cannot be shown again
    Create {
        /// What it is for, such as a person or a script
        #[arg(value_parser = |text: &str| text.parse::<MinionId>().map(|name| name.to_string()))]
        name: String,
        /// What it may do
        #[arg(long, required = true, value_delimiter = ',', value_parser = parse_scope, value_name = "read,push,run")]
        scope: Vec<Scope>,
        /// How long it lasts, such as 8h or 90d [default: until it is revoked]
        #[arg(long, value_name = "LENGTH", value_parser = parse_timeout)]
        expires: Option<Duration>,
    },
    /// List the tokens, without their secrets
    List {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// End a token, with its sign-ins and its open streams
    Revoke {
        /// As `list` shows it
        name: String,
    },
}

fn parse_scope(text: &str) -> Result<Scope, String> {
    text.trim().parse().map_err(|_| "the scopes are read, push and run".into())
}

impl Tokens {
    pub fn run(self) -> anyhow::Result<()> {
        let store = self.store.location()?.open_beside_server(matches!(self.action, TokenAction::Create { .. }))?;
        let now = clock::now();
        match self.action {
            TokenAction::Create { name, scope, expires } => {
                let secret = Credential::new_secret().map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
                let token = Token {
                    digest: Credential::Token(secret.clone()).digest(),
                    name,
                    scopes: scope.into_iter().collect(),
                    created_at: now,
                    expires_at: expires.map(|life| now + life),
                    revoked_at: None,
                };
                edit(&*store, |store| {
                    let name = &token.name;
                    let is_taken = Token::all(store)?
                        .iter()
                        .any(|one| one.name == *name && one.status(now) == TokenStatus::Active);
                    ensure!(!is_taken, "there is already a token `{name}`; revoke it, or choose another name");
                    Ok(store.put(token.digest.as_str(), &token)?)
                })?;
                say(secret);
            }
            TokenAction::List { json } => list(Token::all(&store.read()?)?, now, json),
            TokenAction::Revoke { name } => edit(&*store, |store| {
                let named: Vec<_> = Token::all(store)?.into_iter().filter(|token| token.name == name).collect();
                ensure!(!named.is_empty(), "there is no token `{name}`; `jobtide token list` shows their names");
                let mut unrevoked = named.into_iter().filter(|token| token.revoked_at.is_none());
                Ok(unrevoked
                    .try_for_each(|token| store.put(token.digest.clone(), &Token { revoked_at: Some(now), ..token }))?)
            })?,
        }
        Ok(())
    }
}

fn edit(store: &dyn Store, edit: impl FnOnce(&mut Transaction) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let began = Instant::now();
    let mut transaction = loop {
        match store.write() {
            Err(StoreError::Busy) if began.elapsed() < PATIENCE => {}
            transaction => break transaction?,
        }
    };
    edit(&mut transaction)?;
    let head = transaction.head()?;
    Ok(transaction.commit(&head)?)
}

fn list(mut tokens: Vec<Token>, now: Time, as_json: bool) {
    tokens.sort_by_key(|token| token.created_at);
    if as_json {
        let describe = |token: &Token| {
            let Token { name, scopes, created_at, expires_at, .. } = token;
            json!({ "name": name, "scopes": scopes, "status": token.status(now), "created_at": created_at, "expires_at": expires_at })
        };
        return say_json(&json!({ "tokens": tokens.iter().map(describe).collect::<Vec<_>>() }).to_string());
    }
    let width = tokens.iter().map(|token| token.name.chars().count()).fold("NAME".len(), usize::max);
    let row = |[name, scopes, status, created, expires]: [&str; 5]| {
        say(format_args!("{name:width$}  {scopes:13}  {status:7}  {created:20}  {expires}"));
    };
    row(["NAME", "SCOPES", "STATUS", "CREATED", "EXPIRES"]);
    let date = |time: Time| format!("{:.0}", time.timestamp());
    for token in &tokens {
        let scopes = token.scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(",");
        let expires = token.expires_at.map_or_else(|| "never".into(), date);
        row([&token.name, &scopes, &token.status(now).to_string(), &date(token.created_at), &expires]);
    }
}
