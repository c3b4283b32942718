//! Those who use a node. Each connection is a task on that node's runtime, and so ends or freezes with it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::model::{Interest, SharedModel, Shown};
use super::node::Services;
use super::plan::{FaultKind, Outcome, Plan, PlannedJob, Run, millis, one_in};
use crate::access::{CredentialWatch, Grants};
use crate::feed::{Delivery, Filter, Start, Subscriber};
use crate::job::SourceKind;
use crate::journal::Pushed;
use crate::notify::{Failure, FailureKind, Format, Payload, Target, Transport};
use crate::query::{FleetRange, MinionRange, OutputFilter, OutputRead, View};
use crate::source::push;
use crate::store::{FleetOrder, JobFilter, StoreError};
use crate::system::testing::delay;

/// What the pushed jobs send, and when. Some reports are dropped, some repeated, and some overtaken.
pub fn reports_to_push(plan: &Plan) -> Vec<(Duration, Value)> {
    let mut sent = Vec::new();
    for (at, report) in plan.jobs.iter().filter(|job| !job.is_salt).flat_map(reports_of) {
        if one_in(8) {
            sent.push((at + millis(0..3000), report.clone()));
        }
        // A return that is dropped is a run that vanishes.
        if report["type"] == "minion-returned" || !one_in(12) {
            sent.push((if one_in(8) { at + millis(0..1500) } else { at }, report));
        }
    }
    sent
}

fn reports_of(job: &PlannedJob) -> Vec<(Duration, Value)> {
    let PlannedJob { jid, begins_at, runs, .. } = job;
    let (arg, minions) = (job.arguments(), job.minions());
    let published = json!({ "type": "published", "jid": jid, "fun": "state.apply", "arg": arg, "minions": minions });
    let mut reports = vec![(*begins_at, published)];
    for Run { minion, outcome, ends_at, lines } in runs {
        reports.push((*begins_at, json!({ "type": "minion-started", "jid": jid, "minion": minion })));
        for part in 0..*lines {
            let at = *begins_at + (*ends_at - *begins_at) * part as u32 / *lines as u32;
            let text = format!("line {part}\n");
            reports.push((
                at,
                json!({ "type": "minion-output", "jid": jid, "minion": minion, "part": part, "text": text }),
            ));
        }
        if *outcome != Outcome::Vanishes {
            let retcode = u8::from(*outcome == Outcome::Fails);
            reports.push((
                *ends_at,
                json!({ "type": "minion-returned", "jid": jid, "minion": minion, "retcode": retcode }),
            ));
        }
    }
    reports
}

/// True if the report was acknowledged.
pub async fn push(Services { core, .. }: Services, model: SharedModel, report: Value) -> bool {
    delay().await;
    let restored_at = model.lock().restored_at;
    let reports = push::parse(report.to_string().as_bytes(), &core.redactor).unwrap();
    let answer = core.journal.push(Pushed::new(SourceKind::Push.into(), reports, None, None)).await;
    // Whether a restore has undone it is not known, so it is sent again.
    let is_acknowledged = answer.is_ok() && model.lock().restored_at == restored_at;
    if is_acknowledged {
        model.check(|model| model.acknowledged(&report));
    }
    is_acknowledged
}

fn filter(interest: &Interest) -> Filter {
    match interest {
        Interest::Everything => Filter::default(),
        Interest::Verdicts => Filter { kind: Interest::VERDICTS.join(",").parse().ok(), ..Filter::default() },
        Interest::Job(jid) => Filter::job(&jid.parse().unwrap()),
    }
}

/// Resumes the model's stream of this number. Now and then it stalls, or disconnects.
pub async fn subscribe(Services { queries, stop, .. }: Services, model: SharedModel, number: usize) {
    let stream = model.lock().streams[number].clone();
    let subscriber = Subscriber { grants: Grants::Everything, watch: CredentialWatch::until(&stop) };
    let subscribed = queries.subscribe(subscriber, Start::After(stream.position), filter(&stream.interest)).await;
    let Ok(mut subscription) = subscribed else { return };
    while let Some(delivery) = subscription.next().await {
        match delivery {
            Delivery::Control(control) => model.check(|model| model.got_control(number, &control)),
            Delivery::Events(events) => {
                for (event, json) in events.with_json() {
                    model.check(|model| model.got_event(number, event.cursor, json));
                    if one_in(40) {
                        return;
                    }
                }
            }
        }
        if one_in(30) {
            stop.run_until_cancelled(sleep(millis(0..10_000))).await;
        }
    }
}

/// Follows one job's output for a while, from where it last left that.
pub async fn follow_output(Services { queries, stop, .. }: Services, model: SharedModel) {
    let Some((jid, after)) = model.lock().output_to_follow() else { return };
    let follow = async {
        let filter = OutputFilter { after, follow: true, ..OutputFilter::default() };
        let Ok(Some(mut output)) = queries.output(Grants::Everything, jid.parse().unwrap(), filter).await else {
            return;
        };
        if output.was_reset {
            model.check(|model| model.got_output_reset(&jid));
        }
        while let Ok(OutputRead::Chunks(chunks)) = output.next().await {
            model.check(|model| chunks.iter().try_for_each(|chunk| model.got_chunk(&jid, chunk)));
        }
    };
    stop.run_until_cancelled(timeout(millis(200..4000), follow)).await;
}

/// Reads what the pages and the API show. It is compared while the snapshot is open, so no commit can come between.
pub async fn look(Services { queries, .. }: Services, model: SharedModel) {
    let read = move |view: &View| {
        let list = view.jobs(&JobFilter { limit: 100, ..JobFilter::default() }, |_| String::new())?;
        let mut details = Vec::new();
        for header in &list.jobs {
            details.push(view.job(&header.jid)?.unwrap().with_minions(&MinionRange::default(), "")?);
        }
        let order = FleetOrder::ByName { after: None };
        let range = FleetRange { filter: Default::default(), conditions: None, order, limit: 100 };
        let fleet = view.fleet(&range, |_| String::new())?;
        let shown = Shown { list: json!(list), details: json!(details), fleet: json!(fleet) };
        model.check(|model| model.saw(&shown));
        Ok::<_, StoreError>(())
    };
    // The store may be down.
    let _ = queries.read(Grants::Everything, read).await;
}

/// Takes notifications. Now and then its answer is lost.
pub struct Receiver(pub SharedModel);

impl Receiver {
    pub fn target() -> Arc<Target> {
        Arc::new(Target {
            name: "receiver".into(),
            url: "http://127.0.0.1/".parse().unwrap(),
            secrets: Vec::new(),
            headers: Default::default(),
            ca: None,
            timeout: Duration::MAX,
            format: Format::Json,
            filter: filter(&Interest::Verdicts),
            secret_files: Vec::new(),
        })
    }
}

#[async_trait]
impl Transport for Receiver {
    async fn post(&self, payload: &Payload) -> Result<(), Failure> {
        delay().await;
        let is_down = self.0.lock().has_fault(FaultKind::ReceiverDown);
        if !is_down {
            self.0.check(|model| model.notified(&payload.id, &payload.body));
        }
        delay().await;
        if is_down || one_in(10) {
            return Err(Failure { kind: FailureKind::Temporary, message: "no answer".into(), retry_after: None });
        }
        Ok(())
    }
}
