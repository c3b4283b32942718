//! `jobtide run`: launch through Salt, then watch.

pub(super) mod arguments;

use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use serde_json::{Value, json};

use super::Exit;
use super::launch::LaunchFlags;
use super::sign_in::SignInFlags;
use crate::input::units::parse_duration;
use crate::job::BatchSize;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("target_type"))]
#[command(
    override_usage = "jobtide run [OPTIONS] <TGT> <FUN> [ARG]...\n       jobtide run [OPTIONS] --runner <FUN> [ARG]..."
)]
pub struct Run {
    /// The minions, by default as a glob
    tgt: String,
    /// The function
    #[arg(required_unless_present = "runner", allow_negative_numbers = true)]
    fun: Option<String>,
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
    /// Run on this many minions at a time, or on a share such as 10%
    #[arg(short = 'b', long, visible_alias = "batch-size", value_name = "SIZE", allow_negative_numbers = true)]
    batch: Option<BatchSize>,
    /// In a batch, wait this long after a minion ends before the next one starts
    #[arg(long, value_name = "SECONDS", requires = "batch", value_parser = parse_duration)]
    batch_wait: Option<Duration>,
    /// In a batch, start no further wave after a minion has exited with an error
    #[arg(long, requires = "batch")]
    failhard: bool,
    /// Run a runner, such as state.orchestrate, on the master. There is no TGT
    #[arg(long, conflicts_with_all = ["target_type", "batch"])]
    runner: bool,
    /// Launch at most once, however often this is run with the same key and account [default: a new key]
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// The master to launch on, if the server has several
    #[arg(long, value_name = "NAME")]
    source_name: Option<String>,
    #[command(flatten)]
    launching: LaunchFlags,
    #[command(flatten)]
    sign_in: SignInFlags,
}

impl Run {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let order = if self.runner { self.runner_order()? } else { self.order() };
        let client = self
            .sign_in
            .launcher(self.idempotency_key.is_some())
            .await
            .map_err(|error| error.context("nothing was launched"))?;
        let key = self.idempotency_key.clone().unwrap_or_else(|| format!("run-{:032x}", fastrand::u128(..)));
        self.launching.launch(&client, "/api/v1/jobs", &order, Some(&key)).await
    }

    /// There is no target, so each word stands one place earlier.
    fn runner_order(&self) -> anyhow::Result<Value> {
        let fun = &self.tgt;
        let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_function = fun.split_once('.').is_some_and(|(module, name)| is_name(module) && is_name(name));
        ensure!(is_function, "--runner takes no target, and `{fun}` is not a function such as state.orchestrate");
        let (arg, kwarg) = arguments::parse(&self.fun.iter().chain(&self.arg).cloned().collect::<Vec<_>>());
        Ok(json!({ "client": "runner", "fun": fun, "arg": arg, "kwarg": kwarg, "source_name": self.source_name }))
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
        let mut order = json!({ "tgt": tgt, "tgt_type": tgt_type, "fun": self.fun, "arg": arg, "kwarg": kwarg, "source_name": self.source_name });
        // Left out otherwise, as an older server refuses fields that it does not know.
        if let Some(batch) = self.batch {
            order["batch"] = json!(batch);
            order["batch_wait"] = self.batch_wait.unwrap_or_default().as_secs_f64().into();
            order["failhard"] = self.failhard.into();
        }
        order
    }
}
