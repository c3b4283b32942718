//! Probes and their answers, whoever sent them.

use std::collections::BTreeSet;

use super::{Translation, Translator, master};
use crate::job::{Change, Evidence, Jid, MinionId};
use crate::source::salt::bus::event::{BusEvent, list, minions};

impl Translator {
    /// A probe is evidence about another job, and never a job itself.
    pub(super) fn probe(&self, probe: &str, event: &BusEvent, out: &mut Translation) {
        if let Some(jid) = self.jid_argument(event, "arg") {
            out.for_known_job(jid, Change::Probed { probe: Jid::lossy(probe), minions: minions(event.get("minions")) });
        }
    }

    pub(super) fn probe_answer(&self, minion: MinionId, event: &BusEvent, out: &mut Translation) {
        // An error says nothing either way.
        let (Some(jid), Some(running)) = (self.jid_argument(event, "fun_args"), event.get("return").as_object()) else {
            return;
        };
        if running.is_empty() {
            return out
                .for_known_job(jid, Change::Denied { restarted_at: self.restarts.get(&minion).copied(), minion });
        }
        // A managing minion answers for its resources, and may have no part in the job itself.
        let running = event.get("return");
        if running["minion_is_target"] != false && running["pure_resource_target"] != true {
            out.for_known_job(jid.clone(), Change::Started(minion, Evidence::Probe));
        }
        let mut managed = Vec::new();
        for resource in list(running.get("resource_targets")) {
            let (Some(kind), Some(id)) = (resource["type"].as_str(), resource["id"].as_str()) else { continue };
            self.resources.add(kind, MinionId::lossy(id));
            out.for_known_job(jid.clone(), Change::Started(MinionId::lossy(id), Evidence::Probe));
            managed.push(MinionId::lossy(id));
        }
        if !managed.is_empty() {
            out.for_known_job(jid, Change::Managed(managed));
        }
    }

    /// A runner's absence counts only once it has been listed, as Salt 3006 lists none.
    pub(super) fn runner_probe_answer(&mut self, event: &BusEvent, out: &mut Translation) {
        let Some(running) = event.get("return").as_array() else { return };
        let listed: BTreeSet<_> = running.iter().filter_map(|one| Some(self.jids.ours(one["jid"].as_str()?))).collect();
        for jid in &listed {
            out.for_known_job(jid.clone(), Change::Started(master(), Evidence::Probe));
        }
        for jid in self.listed_runners.difference(&listed) {
            out.for_known_job(jid.clone(), Change::Denied { minion: master(), restarted_at: None });
        }
        self.listed_runners = listed;
    }
}
