//! The sample that `jobtide notify test` sends: a job that failed.

use std::sync::Arc;

use reqwest::Url;
use serde_json::json;

use super::Target;
use super::chat::{Message, Row, Urgency};
use super::notice::Wording;
use super::webhook::{Failure, Payload, Transport, Webhook};
use crate::job::{Counts, EventType, JobStatus};
use crate::store::{Cursor, Tag};
use crate::system::clock;

/// Tries once. The inner error says why the receiver did not take it.
pub async fn send_sample(target: Arc<Target>, public_url: Option<Url>) -> anyhow::Result<Result<(), Failure>> {
    // No event has the number 0. The tag is new each time, or a receiver would drop a second sample as a repeat.
    let id = Cursor { seq: 0, tag: Tag::random() }.to_string();
    let counts = Counts { total: 2, succeeded: 1, failed: 1, ..Counts::default() };
    let payload = match target.chat() {
        None => {
            let event = json!({
                "id": id, "seq": 0, "type": EventType::Finished, "time": clock::now(), "source": "push", "jid": "sample",
                "job_status": JobStatus::Failed, "status": JobStatus::Failed, "counts": counts, "fun": "jobtide.sample",
                "user": null, "href": "/api/v1/jobs/sample", "unsuccessful": ["sample-1"], "sample": true,
            });
            Payload::json(id, event.to_string())
        }
        Some(chat) => {
            let cause = format!("1 failed: {} ({})", chat.quote("a sample of a reason"), chat.quote("sample-1"));
            let message = Message {
                title: format!("Test of the target {}: no job has failed", chat.quote(&target.name)),
                lines: vec!["A real failure would look like this.".into(), counts.summary(false)],
                rows: vec![Row { text: cause, count: 1 }],
                total: (1, "minion"),
                link: Wording { chat, public_url }.url("/"),
                urgency: Urgency::Bad,
            };
            chat.payload(id, &message)
        }
    };
    Ok(Webhook::new(target)?.post(&payload).await)
}
