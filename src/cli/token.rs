//! `jobtide token`. It works on the store itself, so it needs no token.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::ensure;
use backon::BlockingRetryable;
use clap::{Args, Subcommand};
use regex::Regex;
use serde_json::json;

use super::settings::StoreChoice;
use super::{say, say_json, say_table};
use crate::access::{Credential, Scope, Token, TokenLimits, TokenStatus};
use crate::input::glob::{GlobError, Globs};
use crate::input::units::parse_timeout;
use crate::job::{MinionId, Time, text};
use crate::store::{AuditAction, AuditEntry, Store, StoreError, Transaction};
use crate::system::{clock, variable};

/// How long to try for the store's lock, which a busy server releases only briefly between commits.
const PATIENCE: Duration = Duration::from_secs(30);

/// Each request reads its token's limits.
const MAX_LIMIT_BYTES: usize = 64 << 10;

/// Exclusions, Salt's compound targets, a shell's braces and lists, and regular expressions. As globs, these would
/// silently grant other minions than were meant.
static OTHER_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|,) *(!|[A-Z]@)|(?:^|[^\\])([{|])|[^\\, ]( )+[^, ]|(\\\.)").expect("a valid regex")
});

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
        /// Limit every scope to these minions, such as 'web*,db1' [default: all]
        #[arg(long, value_name = "GLOBS", value_parser = parse_limit)]
        minions: Vec<Globs>,
        /// Limit what `run` may launch and kill to these functions, such as 'state.apply,test.*' [default: all]
        #[arg(long, value_name = "GLOBS", value_parser = parse_limit)]
        funs: Vec<Globs>,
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

/// Names may also come one to a line, as from `--minions "$(cat hosts)"`.
fn parse_limit(text: &str) -> Result<Globs, String> {
    let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(|line| line.trim().trim_end_matches(','));
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(",");
    if let Some(found) = OTHER_SYNTAX.captures(&text).and_then(|found| found.iter().skip(1).flatten().next()) {
        let advice = "give globs with commas between them, and a backslash before such a character in a name";
        return Err(format!("`{}` has no special meaning here; {advice}", found.as_str()));
    }
    match text.parse() {
        _ if text.len() > MAX_LIMIT_BYTES => Err(format!("it is over {MAX_LIMIT_BYTES} bytes long; use globs")),
        Err(GlobError::Empty) => Err("it has an empty value; leave the flag out for no limit".into()),
        parsed => parsed.map_err(|fault| format!("it {fault}")),
    }
}

fn limit(given: &[Globs]) -> Option<Arc<Globs>> {
    (!given.is_empty()).then(|| Globs::union(given).into())
}

fn audit_entry(action: AuditAction, detail: &str) -> AuditEntry {
    let user = ["SUDO_USER", "USER"].into_iter().find_map(variable);
    let by = user.map_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()), |user| text::one_line(&user));
    AuditEntry { time: clock::now(), action, by, from: None, jid: None, detail: text::one_line(detail) }
}

fn scopes(token: &Token) -> String {
    token.scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(",")
}

/// Empty if it has none.
fn limits(Token { limits: TokenLimits { minions, funs }, .. }: &Token) -> String {
    let given = [("minions", minions), ("funs", funs)].into_iter();
    given.filter_map(|(name, globs)| Some(format!("{name}={}", globs.as_ref()?))).collect::<Vec<_>>().join(" ")
}

impl Tokens {
    pub fn run(self) -> anyhow::Result<()> {
        let store = self.store.location()?.open_beside_server(matches!(self.action, TokenAction::Create { .. }))?;
        let now = clock::now();
        match self.action {
            TokenAction::Create { name, scope, expires, minions, funs } => {
                ensure!(
                    funs.is_empty() || scope.contains(&Scope::Run),
                    "--funs limits only the scope `run`, which this token lacks"
                );
                let secret = Credential::new_secret().map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
                let digest = Credential::Token(secret.clone()).digest();
                let token = Token {
                    digest,
                    name,
                    scopes: scope.into_iter().collect(),
                    limits: TokenLimits { minions: limit(&minions), funs: limit(&funs) },
                    created_at: now,
                    expires_at: expires.map(|life| now + life),
                    revoked_at: None,
                };
                edit(&*store, |store| {
                    let name = &token.name;
                    let tokens = Token::all(store)?;
                    let is_taken = tokens.iter().any(|one| one.name == *name && one.status(now) == TokenStatus::Active);
                    ensure!(!is_taken, "there is already a token `{name}`; revoke it, or choose another name");
                    let detail = format!("{name}: {} {}", scopes(&token), limits(&token));
                    store.add_to_audit_trail(&audit_entry(AuditAction::TokenCreate, &detail))?;
                    Ok(store.put(token.digest.as_str(), &token)?)
                })?;
                say(secret);
            }
            TokenAction::List { json } => list(Token::all(&store.read()?)?, now, json),
            TokenAction::Revoke { name } => edit(&*store, |store| {
                let named: Vec<_> = Token::all(store)?.into_iter().filter(|token| token.name == name).collect();
                ensure!(!named.is_empty(), "there is no token `{name}`; `jobtide token list` shows their names");
                for token in named.into_iter().filter(|token| token.revoked_at.is_none()) {
                    store.add_to_audit_trail(&audit_entry(AuditAction::TokenRevoke, &name))?;
                    store.put(token.digest.clone(), &Token { revoked_at: Some(now), ..token })?;
                }
                Ok(())
            })?,
        }
        Ok(())
    }
}

fn edit(store: &dyn Store, edit: impl FnOnce(&mut Transaction) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let began = Instant::now();
    let may_retry = |error: &StoreError| matches!(error, StoreError::Busy) && began.elapsed() < PATIENCE;
    let mut transaction = (|| store.write()).retry(std::iter::repeat(Duration::ZERO)).when(may_retry).call()?;
    edit(&mut transaction)?;
    let head = transaction.head()?;
    Ok(transaction.commit(&head)?)
}

fn list(mut tokens: Vec<Token>, now: Time, as_json: bool) {
    tokens.sort_by_key(|token| token.created_at);
    if as_json {
        let describe = |token: &Token| {
            let Token { name, scopes, limits, created_at, expires_at, .. } = token;
            json!({
                "name": name, "scopes": scopes, "status": token.status(now), "created_at": created_at,
                "expires_at": expires_at, "minions": limits.minions, "funs": limits.funs,
            })
        };
        return say_json(json!({ "tokens": tokens.iter().map(describe).collect::<Vec<_>>() }));
    }
    let date = |time: Time| format!("{:.0}", time.timestamp());
    let rows = tokens.iter().map(|token| {
        let expires = token.expires_at.map_or_else(|| "never".into(), date);
        [
            token.name.clone(),
            scopes(token),
            token.status(now).to_string(),
            date(token.created_at),
            expires,
            text::one_line(&limits(token)),
        ]
    });
    // These headings are as wide as their longest possible value, so that the columns do not move.
    say_table(["NAME", "SCOPES       ", "STATUS ", "CREATED             ", "EXPIRES", "LIMITS"], rows);
}
