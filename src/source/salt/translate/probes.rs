//! Probes and their answers, whoever sent them.

use std::collections::BTreeSet;

use super::{Translator, master};
use crate::job::{Change, Evidence, Jid, MinionId};
use crate::source::salt::bus::event::{BusEvent, list, minions};

impl Translator {
    pub(super) fn probe(&mut self, probe: &str, event: &BusEvent) {
        if let Some(jid) = self.jid_argument(event, "arg") {
            self.out.add(jid, Change::Probed { probe: Jid::lossy(probe), minions: minions(event.get("minions")) });
        }
    }

    pub(super) fn probe_answer(&mut self, minion: MinionId, event: &BusEvent) {
        let Some(jid) = self.jid_argument(event, "fun_args") else { return };
        let running = event.get("return");
        // Anything but a map is an error, which says nothing about the job.
        let Some(fields) = running.as_object() else { return };
        if fields.is_empty() {
            return self.out.add(jid, Change::Denied { restarted_at: self.restarts.get(&minion).copied(), minion });
        }
        // A managing minion answers for its resources, and may have no part in the job itself.
        if running["minion_is_target"] != false && running["pure_resource_target"] != true {
            self.out.started(jid.clone(), minion, Evidence::Probe);
        }
        let mut managed = Vec::new();
        for resource in list(&running["resource_targets"]) {
            let (Some(kind), Some(id)) = (resource["type"].as_str(), resource["id"].as_str()) else { continue };
            self.resources.add(kind, MinionId::lossy(id));
            self.out.started(jid.clone(), MinionId::lossy(id), Evidence::Probe);
            managed.push(MinionId::lossy(id));
        }
        self.out.managed(jid, managed);
    }

    /// A runner's absence counts only once it has been listed, as Salt 3006 lists none.
    pub(super) fn runner_probe_answer(&mut self, event: &BusEvent) {
        let Some(running) = event.get("return").as_array() else { return };
        let listed: BTreeSet<_> = running.iter().filter_map(|one| Some(self.jids.ours(one["jid"].as_str()?))).collect();
        for jid in &listed {
            self.out.started(jid.clone(), master(), Evidence::Probe);
        }
        for jid in self.listed_runners.difference(&listed) {
            self.out.add(jid.clone(), Change::Denied { minion: master(), restarted_at: None });
        }
        self.listed_runners = listed;
    }
}
