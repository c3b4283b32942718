//! Lists the stacks, visits those that may have news, and says whether Heat is heard.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Heat;
use super::visit::{Bookmark, News};
use super::wire::Stack;
use crate::job::{ConnectionChange, OutageCause, Time, text};
use crate::journal::{Polled, Submission};
use crate::system::clock;

/// Operations that began this long before the last sweep are not recorded, so a stack that has been idle since needs
/// no visit.
const HORIZON: Duration = Duration::from_secs(86_400);
/// Stacks that came and went between two polls are only in the list of deleted ones, which is read once in this many.
const POLLS_PER_SWEEP: u32 = 10;
/// For a deletion that takes its time, and for clocks that differ.
const SWEEP_OVERLAP: Duration = Duration::from_secs(3600);
/// The key of the bookmark that holds the time of the last sweep.
const SWEPT: &str = "swept";
/// How many stacks that cannot be read are named in the source's health.
const MAX_FAULTS_SHOWN: usize = 20;
const CONCURRENT_VISITS: usize = 4;
const MARK_INTERVAL: Duration = Duration::from_secs(1);

/// The store's bookmarks, each with its text as it is stored.
struct Bookmarks {
    swept: Option<(String, Time)>,
    stacks: BTreeMap<String, (String, Bookmark)>,
}

/// Never ends.
pub async fn run(heat: &Heat) {
    let (verdicts, heard) = watch::channel(None);
    let poll = async {
        let mut kept = None;
        for polls in (0..POLLS_PER_SWEEP).cycle() {
            // After a failure they are read again, as another node may have moved them.
            let began_at = clock::now();
            let verdict = match poll(heat, kept.take(), polls == 0).await {
                Ok(bookmarks) => {
                    kept = Some(bookmarks);
                    Ok(began_at)
                }
                Err(error) => Err(text::one_line(&format!("{error:#}"))),
            };
            verdicts.send_replace(Some(verdict));
            sleep(heat.poll_every).await;
        }
    };
    tokio::join!(poll, mark(heat, heard));
}

/// Heat is heard up to the start of the latest poll that went well, until one does not.
async fn mark(heat: &Heat, mut verdicts: watch::Receiver<Option<Result<Time, String>>>) {
    let mut told = None;
    loop {
        let _ = timeout(MARK_INTERVAL, verdicts.changed()).await;
        let Some(verdict) = verdicts.borrow_and_update().clone() else { continue };
        let fault = verdict.clone().err();
        let is_news = told.as_ref() != Some(&fault);
        let change = match verdict {
            Ok(at) => ConnectionChange::Up { at },
            Err(reason) if is_news => ConnectionChange::Down { at: clock::now(), reason: OutageCause::Other(reason) },
            Err(_) => continue,
        };
        match &fault {
            None if is_news => tracing::info!("polling Heat"),
            None => {}
            Some(reason) => tracing::warn!("{reason}"),
        }
        let submitted =
            heat.core.journal.submit(Submission::ConnectionChange(heat.handle.source.clone(), change)).await;
        told = submitted.is_ok().then_some(fault);
    }
}

async fn load(heat: &Heat) -> anyhow::Result<Bookmarks> {
    let source = heat.handle.source.clone();
    let mut bookmarks = Bookmarks { swept: None, stacks: BTreeMap::new() };
    for (key, state) in heat.core.reader.read(move |store| store.bookmarks(&source)).await? {
        let damaged = || format!("the bookmark `{key}` is damaged");
        if key == SWEPT {
            bookmarks.swept = Some((state.clone(), serde_json::from_str(&state).with_context(damaged)?));
        } else {
            bookmarks.stacks.insert(key.clone(), (state.clone(), serde_json::from_str(&state).with_context(damaged)?));
        }
    }
    Ok(bookmarks)
}

async fn poll(heat: &Heat, kept: Option<Bookmarks>, is_sweep: bool) -> anyhow::Result<Bookmarks> {
    let (began_at, is_sweep) = (clock::now(), is_sweep || kept.is_none());
    let mut bookmarks = match kept {
        Some(bookmarks) => bookmarks,
        None => load(heat).await?,
    };
    let swept_at = bookmarks.swept.as_ref().map(|&(_, at)| at);
    let horizon = swept_at.unwrap_or(began_at) - HORIZON;
    let mut listed = heat.api.stacks().await?;
    if is_sweep {
        let deleted = heat.api.deleted_stacks(swept_at.map_or(horizon, |at| at - SWEEP_OVERLAP)).await?;
        listed.extend(
            deleted.into_iter().filter(|stack| stack.is_deleted() && !bookmarks.stacks.contains_key(&stack.id)),
        );
    }
    let listed: BTreeMap<_, _> = listed.iter().map(|stack| (stack.id.clone(), stack)).collect();

    let wanted = listed.values().filter(|stack| !stack.is_deleted() || stack.was_active_after(horizon));
    let ids: BTreeSet<_> = wanted.map(|stack| &stack.id).chain(bookmarks.stacks.keys()).cloned().collect();
    let visits = ids.into_iter().map(|id| {
        let (stored, listed) = (bookmarks.stacks.remove(&id), listed.get(&id).copied());
        async move { (id, follow(heat, stored, listed, horizon).await) }
    });
    let visited: Vec<_> =
        futures_util::stream::iter(visits.collect::<Vec<_>>()).buffer_unordered(CONCURRENT_VISITS).collect().await;
    for (id, moved) in visited {
        bookmarks.stacks.extend(moved?.map(|bookmark| (id, bookmark)));
    }
    let faults = bookmarks.stacks.values().filter_map(|(_, bookmark)| bookmark.fault.clone());
    heat.handle.counters.set_unreadable(faults.take(MAX_FAULTS_SHOWN).collect());
    if is_sweep {
        let (from, to) = (bookmarks.swept.take().map(|(state, _)| state), serde_json::to_string(&began_at)?);
        submit(heat, Polled { key: SWEPT.into(), from, to: Some(to.clone()), ..Polled::default() }).await?;
        bookmarks.swept = Some((to, began_at));
    }
    Ok(bookmarks)
}

/// Visits one stack if need be, and gives its bookmark as it then stands.
async fn follow(
    heat: &Heat,
    stored: Option<(String, Bookmark)>,
    listed: Option<&Stack>,
    horizon: Time,
) -> anyhow::Result<Option<(String, Bookmark)>> {
    let (from, known) = stored.unzip();
    let first = |stack: &Stack| match stack.was_active_after(horizon) {
        true => Bookmark::new(stack.clone()),
        false => Bookmark::idle(stack.clone()),
    };
    let Some(mut bookmark) = known.or_else(|| listed.map(first)) else { return Ok(None) };
    bookmark.list(listed);
    let key = bookmark.stack.id.clone();
    let is_stale = bookmark.last_news_at + SWEEP_OVERLAP < horizon && bookmark.stack.changed_at() < horizon;
    let mut news = News::default();
    match (bookmark.is_settled, bookmark.is_gone) {
        (false, _) => news = visit(heat, &mut bookmark, horizon).await,
        (true, true) if is_stale => {
            return submit(heat, Polled { key, from, ..Polled::default() }).await.map(|()| None);
        }
        (true, false) if is_stale && !bookmark.is_idle() => bookmark = Bookmark::idle(bookmark.stack),
        (true, _) if let Some(state) = from => return Ok(Some((state, bookmark))),
        (true, _) => {}
    }
    let state = serde_json::to_string(&bookmark)?;
    if from.as_ref() != Some(&state) {
        let reports = news.drafts.into_iter().map(|draft| heat.core.redactor.seal(draft)).collect();
        submit(heat, Polled { key, from, to: Some(state.clone()), reports, loss: news.loss }).await?;
        heat.handle.counters.received.fetch_add(news.events as u64, Relaxed);
    }
    Ok(Some((state, bookmark)))
}

/// A stack that cannot be read affects no other. Its bookmark stays where it was, and its jobs' deadlines wait.
async fn visit(heat: &Heat, bookmark: &mut Bookmark, horizon: Time) -> News {
    let mut moved = bookmark.clone();
    let mut drafts = moved.set_fault(None);
    match moved.visit(&heat.api, horizon).await {
        Ok(news) => {
            *bookmark = moved;
            drafts.extend(news.drafts);
            News { drafts, ..news }
        }
        Err(error) => {
            let fault = text::one_line(&format!("the stack {} cannot be read: {error}", bookmark.stack.stack_name));
            if bookmark.fault.is_none() {
                tracing::warn!("{fault}");
            }
            News { drafts: bookmark.set_fault(Some(fault)), ..News::default() }
        }
    }
}

async fn submit(heat: &Heat, polled: Polled) -> anyhow::Result<()> {
    Ok(heat.core.journal.submit(Submission::Polled(heat.handle.source.clone(), Arc::new(polled))).await.map(drop)?)
}
