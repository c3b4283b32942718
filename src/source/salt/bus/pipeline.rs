//! From the backlog to the journal, in three stages that work side by side: decode, translate and store.
//!
//! Connection changes take the same way as events, so a heartbeat is never stored before what was read ahead of it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::backlog::{Backlog, Taken};
use super::event::BusEvent;
use super::frame::BusFrame;
use super::skip;
use crate::job::{Time, text};
use crate::journal::{Submission, SubmitError};
use crate::source::SourceCounters;
use crate::source::salt::Master;
use crate::source::salt::translate::{Translation, Translator};
use crate::system::blocking::block_in_place;
use crate::system::clock;
use crate::system::retry::retry_for;

/// Ends when the backlog is closed and empty, or when the server is stopping.
pub(super) async fn run(backlog: Arc<Backlog>, master: Arc<Master>) -> Option<()> {
    // A stage begins only once the next has room for the result. Decoded events are many times the size of their frames.
    let (to_translate, mut decoded) = mpsc::channel(1);
    let (to_store, mut translated) = mpsc::channel(1);
    let mut stages = JoinSet::new();
    let counters = master.handle.counters.clone();
    stages.spawn(async move {
        while let Ok(room) = to_translate.reserve().await
            && let Some(taken) = backlog.take().await
        {
            room.send(taken.map(|frames| (clock::now(), block_in_place(|| decode(&frames, &counters)))));
        }
    });
    let (mut translator, counters) = (master.translator(), master.handle.counters.clone());
    stages.spawn(async move {
        while let Ok(room) = to_store.reserve().await
            && let Some(taken) = decoded.recv().await
        {
            room.send(taken.map(|(at, events)| (at, block_in_place(|| translate(&mut translator, events, &counters)))));
        }
    });
    let source = &master.handle.source;
    loop {
        match translated.recv().await? {
            Taken::Change(change) => submit(&master, Submission::ConnectionChange(source.clone(), change)).await?,
            Taken::Events((received_at, mut translation)) => {
                let retired = std::mem::take(&mut translation.retired);
                store_reports(&master, translation, received_at).await?;
                if !retired.is_empty() {
                    submit(&master, Submission::Forget(Some(source.clone()), retired)).await?;
                }
            }
        }
    }
}

pub fn decode(frames: &[BusFrame], counters: &SourceCounters) -> Vec<BusEvent> {
    let decode = |frame| BusEvent::decode(frame).map_err(|error| skip_event(counters, frame.tag(), &error)).ok();
    frames.iter().filter_map(decode).collect()
}

pub fn translate(translator: &mut Translator, events: Vec<BusEvent>, counters: &SourceCounters) -> Translation {
    for event in events {
        let tag = event.tag.clone();
        if let Err(error) = translator.translate(event) {
            skip_event(counters, &tag, &error);
        }
    }
    std::mem::take(&mut translator.out)
}

fn skip_event(counters: &SourceCounters, tag: &str, error: &anyhow::Error) {
    skip(counters, format_args!("{:?}: {error}", text::one_line(tag)));
}

async fn store_reports(master: &Master, translation: Translation, received_at: Time) -> Option<()> {
    if translation.reports.is_empty() {
        return Some(());
    }
    let reports = Arc::<[_]>::from(translation.reports);
    if let Some(error) = until_stored(|| master.report_all_but_refused(reports.clone())).await? {
        let reason = format!("an event was set aside, as the store refused it: {}", text::one_line(&error));
        submit(master, Submission::Loss(master.handle.source.clone(), received_at, reason)).await?;
    }
    for jid in translation.trimmed {
        master.look_ups.add(jid);
    }
    Some(())
}

async fn submit(master: &Master, submission: Submission) -> Option<()> {
    until_stored(|| master.core.journal.submit(submission.clone())).await.map(drop)
}

/// The bus has no replay, so this retries until the store works again. None if the server is stopping.
async fn until_stored<T, F: Future<Output = Result<T, SubmitError>>>(attempt: impl Fn() -> F) -> Option<T> {
    retry_for(Duration::MAX, |error| !matches!(error, SubmitError::Stopping), attempt).await.ok()
}
