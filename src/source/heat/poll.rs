//! Lists the stacks, reads those that may have new events, and reports whether Heat is reachable.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Heat;
use super::bookmark::{Bookmark, StackReports};
use super::wire::Stack;
use crate::job::{ConnectionChange, OutageCause, Time, text};
use crate::journal::{Polled, Submission};
use crate::system::clock;

/// Operations that began this long before the last sweep are not recorded, so a stack idle since then is not read.
const HORIZON: Duration = Duration::from_secs(86_400);
/// A sweep also lists deleted stacks, to find those that came and went between two polls.
const POLLS_PER_SWEEP: u32 = 10;
/// Allows for slow deletions, and for clocks that differ.
const SWEEP_OVERLAP: Duration = Duration::from_secs(3600);
/// The key of the bookmark that holds the time of the last sweep.
const SWEPT: &str = "swept";
const MAX_UNREADABLE_SHOWN: usize = 20;
const CONCURRENT_READS: usize = 4;
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// Each is kept with its stored JSON, which the journal needs in order to move it.
#[derive(Default)]
struct Bookmarks {
    swept: Option<(String, Time)>,
    stacks: BTreeMap<String, (String, Bookmark)>,
}

/// Never ends.
pub async fn run(heat: &Heat) {
    let (sender, results) = watch::channel(None);
    let keep_polling = async {
        let mut bookmarks = None;
        for count in (0..POLLS_PER_SWEEP).cycle() {
            let began_at = clock::now();
            let polled = poll(heat, bookmarks, count == 0).await.map_err(|error| text::one_line(&format!("{error:#}")));
            sender.send_replace(Some(polled.as_ref().map(|_| began_at).map_err(String::clone)));
            // After a failure the bookmarks are loaded again, as another node may have moved them.
            bookmarks = polled.ok();
            sleep(heat.poll_every).await;
        }
    };
    tokio::join!(keep_polling, report_connection(heat, results));
}

/// Heat counts as connected up to the start of the latest successful poll, until a poll fails.
async fn report_connection(heat: &Heat, mut results: watch::Receiver<Option<Result<Time, String>>>) {
    let mut last_reported = None;
    loop {
        let _ = timeout(REPORT_INTERVAL, results.changed()).await;
        let Some(result) = results.borrow_and_update().clone() else { continue };
        let fault = result.clone().err();
        let has_changed = last_reported.as_ref() != Some(&fault);
        match &fault {
            None if has_changed => tracing::info!("polling Heat"),
            Some(reason) if has_changed => tracing::warn!("{reason}"),
            None => {}
            Some(_) => continue,
        }
        let change = match result {
            Ok(at) => ConnectionChange::Up { at },
            Err(reason) => ConnectionChange::Down { at: clock::now(), reason: OutageCause::Other(reason) },
        };
        let submission = Submission::ConnectionChange(heat.handle.source.clone(), change);
        last_reported = heat.core.journal.submit(submission).await.is_ok().then_some(fault);
    }
}

async fn load(heat: &Heat) -> anyhow::Result<Bookmarks> {
    let source = heat.handle.source.clone();
    let mut bookmarks = Bookmarks::default();
    for (key, json) in heat.core.reader.read(move |store| store.bookmarks(&source)).await? {
        let damaged = || format!("the bookmark `{key}` is damaged");
        if key == SWEPT {
            bookmarks.swept = Some((json.clone(), serde_json::from_str(&json).with_context(damaged)?));
        } else {
            bookmarks.stacks.insert(key.clone(), (json.clone(), serde_json::from_str(&json).with_context(damaged)?));
        }
    }
    Ok(bookmarks)
}

async fn poll(heat: &Heat, kept: Option<Bookmarks>, is_sweep: bool) -> anyhow::Result<Bookmarks> {
    let began_at = clock::now();
    let is_sweep = is_sweep || kept.is_none();
    let mut bookmarks = if let Some(kept) = kept { kept } else { load(heat).await? };
    let (from, swept_at) = bookmarks.swept.clone().unzip();
    let horizon = swept_at.unwrap_or(began_at) - HORIZON;
    let mut listed = heat.api.stacks().await?;
    if is_sweep {
        let mut deleted = heat.api.deleted_stacks(swept_at.map_or(horizon, |at| at - SWEEP_OVERLAP)).await?;
        deleted.retain(|stack| stack.is_deleted() && !bookmarks.stacks.contains_key(&stack.id));
        listed.extend(deleted);
    }
    let listed: BTreeMap<_, _> = listed.iter().map(|stack| (stack.id.clone(), stack)).collect();

    let wanted = listed.values().filter(|stack| !stack.is_deleted() || stack.was_active_after(horizon));
    let ids: BTreeSet<_> = wanted.map(|stack| &stack.id).chain(bookmarks.stacks.keys()).cloned().collect();
    let reads = ids.iter().map(|id| poll_stack(heat, bookmarks.stacks.remove(id), listed.get(id).copied(), horizon));
    let results: Vec<_> = stream::iter(Vec::from_iter(reads)).buffer_unordered(CONCURRENT_READS).collect().await;
    for result in results {
        bookmarks.stacks.extend(result?.map(|(json, bookmark)| (bookmark.stack.id.clone(), (json, bookmark))));
    }
    let faults = bookmarks.stacks.values().filter_map(|(_, bookmark)| bookmark.fault.clone());
    *heat.handle.counters.unreadable.lock() = faults.take(MAX_UNREADABLE_SHOWN).collect();
    if is_sweep {
        let json = serde_json::to_string(&began_at)?;
        submit(heat, Polled { key: SWEPT.into(), from, to: Some(json.clone()), ..Polled::default() }).await?;
        bookmarks.swept = Some((json, began_at));
    }
    Ok(bookmarks)
}

/// A bookmark, with its JSON as the store has it.
type Saved = (String, Bookmark);

/// Reads one stack if need be. Returns its new bookmark, or None if the stack is forgotten.
async fn poll_stack(
    heat: &Heat,
    stored: Option<Saved>,
    listed: Option<&Stack>,
    horizon: Time,
) -> anyhow::Result<Option<Saved>> {
    let (from, known) = stored.unzip();
    let mut bookmark = match (known, listed) {
        (Some(known), _) => known,
        (None, Some(stack)) if stack.was_active_after(horizon) => Bookmark::new(stack.clone()),
        (None, Some(stack)) => Bookmark::idle(stack.clone()),
        (None, None) => return Ok(None),
    };
    bookmark.set_listed(listed);
    let key = bookmark.stack.id.clone();
    let is_stale = bookmark.last_change_at + SWEEP_OVERLAP < horizon && bookmark.stack.changed_at() < horizon;
    let mut new = StackReports::default();
    if !bookmark.is_settled {
        new = read_stack(heat, &mut bookmark, horizon).await;
    } else if is_stale && bookmark.is_gone {
        return submit(heat, Polled { key, from, ..Polled::default() }).await.map(|()| None);
    } else if is_stale && !bookmark.is_idle() {
        bookmark = Bookmark::idle(bookmark.stack);
    } else if let Some(json) = from {
        return Ok(Some((json, bookmark)));
    }
    let json = serde_json::to_string(&bookmark)?;
    if from.as_ref() != Some(&json) {
        let reports = new.drafts.into_iter().map(|draft| heat.core.redactor.redact(draft)).collect();
        submit(heat, Polled { key, from, to: Some(json.clone()), reports, loss: new.loss }).await?;
        heat.handle.counters.received.fetch_add(new.event_count as u64, Relaxed);
    }
    Ok(Some((json, bookmark)))
}

/// A stack that cannot be read affects no other. Its bookmark stays where it was, and its jobs' deadlines wait.
async fn read_stack(heat: &Heat, bookmark: &mut Bookmark, horizon: Time) -> StackReports {
    let mut moved = bookmark.clone();
    let mut drafts = moved.set_fault(None);
    match moved.advance(&heat.api, horizon).await {
        Ok(reports) => {
            *bookmark = moved;
            drafts.extend(reports.drafts);
            StackReports { drafts, ..reports }
        }
        Err(error) => {
            let fault = text::one_line(&format!("the stack {} cannot be read: {error}", bookmark.stack.stack_name));
            if bookmark.fault.is_none() {
                tracing::warn!("{fault}");
            }
            StackReports { drafts: bookmark.set_fault(Some(fault)), ..StackReports::default() }
        }
    }
}

async fn submit(heat: &Heat, polled: Polled) -> anyhow::Result<()> {
    Ok(heat.core.journal.submit(Submission::Polled(heat.handle.source.clone(), Arc::new(polled))).await.map(drop)?)
}
