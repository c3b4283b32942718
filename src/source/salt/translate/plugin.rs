//! The events of our own plugin.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Translator;
use crate::job::{Change, Evidence, Jid, MinionId, Printed, Progress};
use crate::source::salt::bus::event::{BusEvent, TRIMMED, list};

impl Translator {
    pub(super) fn plugin_event(&mut self, jid: Jid, minion: &str, event: &BusEvent) -> Result<()> {
        // A minion can fire any tag, but the master adds which minion did. Only a minion's root can get round that.
        ensure!(event.get("id") == minion, "it was not fired by the minion that it names");
        let (minion, data, now) = (MinionId::lossy(minion), event.get("data"), event.received_at);
        self.sign_of_life(jid.clone(), Change::Started(minion.clone(), Evidence::StartEvent), now);
        if let Some(step) = data["step"].as_str() {
            let progress = Progress { step: Some(step.into()), done: data["done"].as_u64(), ..Progress::default() };
            self.sign_of_life(jid.clone(), Change::Progressed(minion.clone(), progress), now);
        }
        for printed in list(&data["parts"]).iter().filter_map(printed) {
            self.out.add(jid.clone(), Change::Printed(minion.clone(), printed));
        }
        Ok(())
    }
}

/// None for a part that is damaged, which then is marked as missing.
fn printed(part: &Value) -> Option<Printed> {
    let text = part["text"].as_str().filter(|text| *text != TRIMMED && text.len() <= Printed::MAX_BYTES)?;
    let number = part["part"].as_u64().filter(|&number| number < u32::MAX.into())?;
    let stream = part["stream"].as_str()?.parse().ok()?;
    Some(Printed { stream, part: Some(number), text: text.into(), is_last: part["last"] == true })
}
