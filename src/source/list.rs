//! The one list of sources. A new source adds a line to each item here that applies to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Plugin, SourceConfig, heat, puppet, push, salt};
use crate::job::{Call, CallReading, Functions, Purpose, SourceKind, SourcePolicy};
use crate::redact::SecretFunctions;

pub fn policies() -> BTreeMap<SourceKind, SourcePolicy> {
    BTreeMap::from([
        (SourceKind::Salt, salt::POLICY),
        (SourceKind::Heat, heat::POLICY),
        (SourceKind::Puppet, puppet::POLICY),
        (SourceKind::Push, push::POLICY),
    ])
}

pub const LAUNCHING: &[SourceKind] = &[SourceKind::Salt];

pub const PLUGINS: &[Plugin] = &[salt::PLUGIN];

pub fn secret_functions() -> Vec<SecretFunctions> {
    vec![salt::secret_functions()]
}

/// Only a reader of every minion sees such a job.
pub fn reports_on_others(kind: SourceKind, fun: &Functions) -> bool {
    kind == SourceKind::Salt && salt::reports_on_others(fun)
}

/// The functions by which an account can find out a minion's condition. If the server knows further full runs, it
/// takes a pattern for every function, which is one that even the empty name matches.
pub fn functions_showing_conditions(has_further_full_runs: bool) -> &'static [&'static str] {
    if has_further_full_runs { &[""] } else { &["state.apply", "state.highstate"] }
}

/// For a call that was stored before format 4.
pub fn asks_for_dry_run(kind: SourceKind, call: &Call) -> Option<bool> {
    match kind {
        SourceKind::Salt => salt::asks_for_dry_run(call),
        SourceKind::Puppet => puppet::asks_for_dry_run(call),
        _ => None,
    }
}

pub fn read_call(kind: SourceKind, call: &Call) -> CallReading {
    let purpose = match kind {
        SourceKind::Salt => return salt::read_call(call),
        SourceKind::Heat => Purpose::OffMachine,
        // A script can announce Puppet's runs, or pass on those of a Salt without a master.
        SourceKind::Puppet | SourceKind::Push if puppet::is_run(call) => Purpose::FullRun,
        SourceKind::Puppet | SourceKind::Push => salt::purpose_on_minion(call),
    };
    let run_by = (kind == SourceKind::Push && puppet::is_run(call)).then_some(SourceKind::Puppet);
    CallReading { purpose, run_by, identity: format!("{}\0{}", call.fun, call.arg) }
}

#[derive(clap::Args)]
pub struct SourceFlags {
    #[command(flatten)]
    salt: salt::SaltFlags,
    #[command(flatten)]
    heat: heat::HeatFlags,
}

impl SourceFlags {
    pub fn configs(self, tables: SourceTables) -> anyhow::Result<Vec<Arc<dyn SourceConfig>>> {
        Ok([self.salt.configs(tables.salt)?, self.heat.configs()?].concat())
    }
}

/// The parts of the configuration file that no flag stands for.
#[derive(Default)]
pub struct SourceTables {
    salt: Vec<salt::MasterConfig>,
}

impl SourceTables {
    pub const KEYS: &str = "salt";

    pub fn take_from(file: &mut toml::Table) -> anyhow::Result<Self> {
        Ok(Self { salt: salt::take_masters(file)? })
    }
}

/// What `jobtide doctor` checks when no source is configured.
pub fn default_source() -> Arc<dyn SourceConfig> {
    Arc::new(salt::MasterConfig::on_this_machine())
}
