//! Finds the minions on which a dry run would change something.

use anyhow::ensure;
use serde::Deserialize;

use crate::client::Client;
use crate::job::{Jid, MinionId, Step, StepStatus};
use crate::query::Groups;

#[derive(Deserialize)]
struct Steps {
    steps: Vec<Step>,
}

fn would_change(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.status == StepStatus::WouldChange)
}

/// The minions of a group have the same steps, so one of each is enough to look at.
pub async fn drifted_minions(client: &Client, jid: &Jid) -> anyhow::Result<Vec<MinionId>> {
    let groups: Groups = client.get(&format!("{}/groups?limit=1000", jid.href())).await?;
    let mut drifted = Vec::new();
    for group in groups.groups {
        let sample = async || client.get::<Steps>(&jid.minion_href(&group.sample)).await;
        if would_change(&group.steps) || (group.shortened && would_change(&sample().await?.steps)) {
            drifted.extend(group.minions);
        }
    }
    ensure!(
        !drifted.is_empty() || groups.more_groups == 0,
        "the job has too many different results to check for drift"
    );
    drifted.sort();
    Ok(drifted)
}
