//! The variables that are no flag's.

use anyhow::Context;
use clap::CommandFactory;

use crate::source::salt::api::Credentials;

/// Only a warning, as other programs share the environment.
pub fn warn_of_unknown_variables() {
    let cli = crate::cli::Cli::command();
    let known: Vec<_> =
        cli.get_subcommands().flat_map(|command| command.get_arguments()).filter_map(|arg| arg.get_env()).collect();
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"JOBTIDE_") && name != "JOBTIDE_LOG" && !known.contains(&&*name) {
            tracing::warn!(variable = %name.display(), "unknown variable, ignored; `jobtide serve --help` lists those that are read");
        }
    }
}

/// The variables that pepper reads, with its default for the last.
pub fn credentials_from_environment() -> anyhow::Result<Option<Credentials>> {
    let [user, password, eauth] = ["SALTAPI_USER", "SALTAPI_PASS", "SALTAPI_EAUTH"]
        .map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    credentials(user, password, eauth).context("SALTAPI_USER and SALTAPI_PASS must be set together")
}

/// None if only one of the two is given.
pub(super) fn credentials(
    user: Option<String>,
    password: Option<String>,
    eauth: Option<String>,
) -> Option<Option<Credentials>> {
    let eauth = eauth.unwrap_or_else(|| "auto".into());
    (user.is_some() == password.is_some())
        .then(|| user.zip(password).map(|(user, password)| Credentials { user, password, eauth }))
}
