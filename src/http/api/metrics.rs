//! `GET /metrics`. Nearly everything is read from the store at each scrape, so it is true after a restart too.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::{Metric, Registry};
use strum::VariantArray;

use crate::http::{App, Context, Problem, Result};
use crate::job::{JobStatus, SourceState};
use crate::notify::{TargetState, TargetStatus};
use crate::query::{SourceHealth, Totals, View};
use crate::store::{FleetFilter, MinionSummary};
use crate::system::clock;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Whoever pushes can make up minions. Those that are worst off come first.
const MAX_LABELLED_MINIONS: usize = 20_000;

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Subscribers {
    pub sse: Gauge,
    pub websocket: Gauge,
}

pub async fn scrape(context: Context) -> Result {
    let (totals, sources) = context.read(|view| Ok((view.totals()?, view.sources()?))).await?;
    let mut registry = Registry::with_prefix("jobtide");
    let is_ready = ConstGauge::new(u64::from(super::health::fault(&context.app).is_none()));
    registry.register("ready", "1 while reports are being taken", is_ready);
    add_sources(&mut registry, &sources);
    add_fleet(&mut registry, &context).await?;
    // The rest would tell a limited reader of other minions.
    if let Some(totals) = totals {
        add_totals(&mut registry, &context.app, totals);
        add_targets(&mut registry, &context.targets().await?);
    }

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response())
}

fn add_totals(registry: &mut Registry, app: &App, Totals { jobs: counts, events, size }: Totals) {
    let count = |status: &JobStatus| counts.iter().find(|(one, _)| one == status).map_or(0, |&(_, count)| count);
    let jobs = JobStatus::VARIANTS.iter().map(|status| (status.as_str(), count(status) as f64));
    registry.register("jobs", "Jobs in the store", by("status", jobs));
    registry.register("events", "Events ever recorded", ConstCounter::new(events));
    let streams = [("sse", &app.subscribers.sse), ("websocket", &app.subscribers.websocket)];
    let streams = streams.map(|(name, gauge)| (name, gauge.get() as f64));
    registry.register("subscribers", "Open streams", by("transport", streams));
    let limit = app.listener.limits.connections;
    for (name, help, value) in [
        ("connections", "Open connections", (limit - app.listener.permits.available_permits()) as u64),
        ("connections_limit", "The most connections allowed", limit as u64),
        ("store_size_bytes", "The store's size on disk", size.on_disk),
        ("store_used_bytes", "The store's size, less what it has freed for reuse", size.used),
        ("ingest_queue_bytes", "Reports waiting to be stored", app.journal.queued_bytes() as u64),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let lag = ConstGauge::new(app.journal.lag().as_secs_f64());
    registry.register("ingest_lag_seconds", "How long the latest reports took to be stored", lag);
    let counted = app.journal.metrics.clone();
    registry.register("returns", "Minions' ends that this server has recorded since it started", counted.returns);
    registry.register("job_duration_seconds", "The times of the jobs that it has seen finish", counted.durations);
}

async fn add_fleet(registry: &mut Registry, context: &Context) -> Result<()> {
    let limit = if context.app.has_minion_metrics { MAX_LABELLED_MINIONS } else { 0 };
    let read = move |view: &View| {
        Ok((
            view.condition_counts(&FleetFilter::default())?,
            view.is_fleet_incomplete()?,
            view.minion_summaries(limit)?,
        ))
    };
    let (counts, is_incomplete, minions) = context.read(read).await?;
    let counts = counts.into_iter().map(|(condition, count)| (condition, count as f64));
    registry.register("minions", "Minions by the result of their latest full runs", by("condition", counts));
    let is_incomplete = ConstGauge::new(u64::from(is_incomplete));
    registry.register("minions_incomplete", "1 while the jobs of an older store are being read", is_incomplete);
    if !context.app.has_minion_metrics {
        return Ok(());
    }
    let (conditions, successes) = (Family::<Labels, Gauge>::default(), Family::<Labels, Gauge>::default());
    for MinionSummary { minion, source, condition, last_success_at } in minions {
        let mut labels = vec![("minion", minion.to_string()), ("source", source.to_string())];
        if let Some(at) = last_success_at {
            successes.get_or_create(&labels).set(at.millis() / 1000);
        }
        labels.push(("condition", condition.to_string()));
        conditions.get_or_create(&labels).set(1);
    }
    registry.register("minion_condition", "1 for the condition that the minion has", conditions);
    registry.register("minion_last_success_timestamp_seconds", "When its last successful full run ended", successes);
    Ok(())
}

fn add_sources(registry: &mut Registry, sources: &[SourceHealth]) {
    let up = sources.iter().map(|health| (&health.source, f64::from(health.state.is_up())));
    registry.register("source_up", "1 while the source is heard", by("source", up));
    let lags = sources.iter().filter_map(|health| {
        let heard_at = match health.state {
            SourceState::Up { heard_at } => heard_at,
            ref down => down.outage()?.0,
        };
        Some((&health.source, clock::now().since(heard_at).as_secs_f64()))
    });
    let help = "The age of the last moment up to which the source is stored";
    registry.register("source_lag_seconds", help, by("source", lags));
    let events = Family::<Labels, Counter>::default();
    for SourceHealth { source, counters, .. } in sources {
        let Some(counters) = counters else { continue };
        for (fate, count) in [
            ("received", &counters.received),
            ("undecodable", &counters.undecodable),
            ("coalesced", &counters.coalesced),
            ("dropped", &counters.dropped),
        ] {
            events
                .get_or_create(&vec![("source", source.to_string()), ("fate", fate.into())])
                .inc_by(count.load(Relaxed));
        }
    }
    registry.register("source_events", "The source's events since this server started", events);
}

fn add_targets(registry: &mut Registry, targets: &[TargetStatus]) {
    let pending = targets.iter().map(|target| (&target.name, target.pending as f64));
    registry.register("notify_pending", "Events that are still to be sent to the target", by("target", pending));
    let states = Family::<Labels, Gauge>::default();
    let (events, gaps) = (Family::<Labels, Counter>::default(), Family::<Labels, Counter>::default());
    for target in targets {
        let name = ("target", target.name.clone());
        for &state in TargetState::VARIANTS {
            states.get_or_create(&vec![name.clone(), ("state", state.to_string())]).set((state == target.state).into());
        }
        for (fate, count) in [("delivered", target.delivered), ("refused", target.refused)] {
            events.get_or_create(&vec![name.clone(), ("fate", fate.into())]).inc_by(count);
        }
        gaps.get_or_create(&vec![name]).inc_by(target.gaps);
    }
    registry.register("notify_state", "1 for the state that the target is in", states);
    registry.register("notify_events", "Events that the target's receiver has taken, or refused for good", events);
    registry.register("notify_gaps", "How often retention removed events before the target got them", gaps);
}

/// Gauges that differ by one label.
fn by(label: &'static str, values: impl IntoIterator<Item = (impl ToString, f64)>) -> impl Metric {
    let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
    for (key, value) in values {
        family.get_or_create(&vec![(label, key.to_string())]).set(value);
    }
    family
}
