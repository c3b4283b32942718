//! The list, each job and the fleet must show what the log says.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Promise::OneTruth;
use super::{Checked, Model, items, require, text};

/// The API's answers, all from one instant.
pub struct Shown {
    pub list: Value,
    pub details: Value,
    pub fleet: Value,
}

fn statuses<'a>(rows: &'a Value, key: &str) -> BTreeMap<&'a str, &'a str> {
    items(rows).iter().map(|row| (text(&row[key]), text(&row["status"]))).collect()
}

impl Model {
    pub fn saw(&mut self, Shown { list, details, fleet }: &Shown) -> Checked {
        self.note(format_args!("the jobs are shown at {}", list["cursor"]));
        require!(OneTruth, list["cursor"] == self.head().to_string(), "the list is not at {}", self.head());

        let logged: BTreeMap<_, _> = self.stored.jobs.iter().map(|(jid, job)| (&**jid, &*job.status)).collect();
        for shown in [statuses(&list["jobs"], "jid"), statuses(details, "jid")] {
            require!(OneTruth, shown == logged, "shown: {shown:?}, but logged: {logged:?}");
        }
        for job in items(details) {
            let minions = &self.stored.jobs[text(&job["jid"])].minions;
            let logged: BTreeMap<_, _> = minions.iter().map(|(name, minion)| (&**name, &*minion.status)).collect();
            let shown = statuses(&job["minions"], "minion");
            require!(OneTruth, shown == logged, "{} shows {shown:?}, but logged: {logged:?}", job["jid"]);
        }

        let row =
            |row: &Value| ((text(&row["source"]).into(), text(&row["minion"]).into()), text(&row["condition"]).into());
        let mut shown: BTreeMap<(String, String), String> = items(&fleet["minions"]).iter().map(row).collect();
        let mut logged = self.stored.conditions.clone();
        for conditions in [&mut shown, &mut logged] {
            conditions.retain(|_, condition| condition != "unknown");
        }
        require!(OneTruth, shown == logged, "the fleet shows {shown:?}, but logged: {logged:?}");
        self.is_seen = true;
        Ok(())
    }
}
