//! Notices `JOBTIDE_*` variables that no flag reads.

use clap::CommandFactory;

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
