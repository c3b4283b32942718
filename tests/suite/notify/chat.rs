//! Messages for people.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use rustix::process::Signal;

use super::{failing, notifying};
use crate::support::*;

const SITE: &str = "no_auth = true\npublic_url = 'https://ops.example/jt'\n";

/// A server with a target of each format for people.
async fn slack_and_ntfy(more: &str) -> (Server, Receiver, Receiver) {
    let (slack, ntfy) = (Receiver::start().await, Receiver::start().await);
    let table = |receiver: &Receiver, format| receiver.table(format, &format!("format = '{format}'\n{more}"));
    (notifying(&format!("{SITE}{}{}", table(&slack, "slack"), table(&ntfy, "ntfy"))).await, slack, ntfy)
}

fn failed(jid: &str, minion: &str, error: &str) -> Value {
    with(returned(jid, minion, 1), json!({ "return": error }))
}

fn without_times(text: &str) -> String {
    Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC").unwrap().replace_all(text, "TIME").into()
}

#[tokio::test]
async fn a_failure_has_the_job_the_counts_the_top_causes_and_a_link() {
    let (server, slack, ntfy) = slack_and_ntfy("").await;
    let minions = ["db1", "ok1", "web1", "web2", "web3", "web4"];
    let mut reports = vec![with(published("j 1", &minions), json!({ "arg": ["v2"], "tgt": "*", "user": "ann" }))];
    reports.extend(minions[2..].iter().map(|web| failed("j 1", web, &format!("Error: no space left on {web}"))));
    reports.extend([failed("j 1", "db1", "Error: locked"), returned("j 1", "ok1", 0)]);
    server.push(reports).await;

    let expected = "Job failed: `deploy v2` on `*`\n\
        5 failed, 1 succeeded\n\
        TIME, job `j 1`, user `ann`, source `push`\n\
        • 4 failed: `exit code 1: Error: no space left on ‹minion›` (`web1`, `web2`, `web3` and 1 more)\n\
        • 1 failed: `exit code 1: Error: locked` (`db1`)\n\
        <https://ops.example/jt/jobs/j%201|Open in jobtide>";
    assert_eq!(without_times(&slack.taken(1).await[0].text()), expected);
    let message = &ntfy.taken(1).await[0];
    let headers = ["title", "priority", "click"].map(|name| message.header(name));
    assert_eq!(headers, ["Job failed: deploy v2 on *", "high", "https://ops.example/jt/jobs/j%201"]);
    assert_says(&message.body, "• 1 failed: exit code 1: Error: locked (db1)\nhttps://ops.example/jt/jobs/j%201");
}

#[tokio::test]
async fn a_jobs_text_mentions_nobody_forges_no_link_or_header_and_fits() {
    let (server, slack, ntfy) = slack_and_ntfy("").await;
    let trick = "` <!channel> @here <https://evil.example|ok> [ok](https://evil.example) =?UTF-8?B?eA==?= \u{202e}";
    let name = |number: usize| format!("{number} {trick} {}", "&".repeat(100));
    let (jid, minions): (_, Vec<_>) = (name(0), (0..40).map(name).collect());
    let call = json!({ "fun": trick, "arg": [format!("\r\nX-Evil: 1\n{trick}")], "user": trick, "tgt": trick });
    let mut reports = vec![with(published(&jid, &minions.iter().map(String::as_str).collect::<Vec<_>>()), call)];
    let error = |number: usize| format!("Error: {} {trick} {}", "x".repeat(number % 8 + 1), "<é".repeat(900));
    reports.extend(minions.iter().enumerate().map(|(number, minion)| failed(&jid, minion, &error(number))));
    server.push(reports).await;

    let (to_slack, to_ntfy) = (slack.taken(1).await[0].text(), ntfy.taken(1).await.remove(0));
    let title = to_ntfy.header("title").strip_prefix("=?UTF-8?B?").unwrap().strip_suffix("?=").unwrap();
    let title = String::from_utf8(STANDARD.decode(title).unwrap()).unwrap();
    assert!(title.starts_with("Job failed: ` <!channel>") && !to_ntfy.headers.contains_key("x-evil"), "{title}");
    let counted = Regex::new(r"• (?:and )?(\d+) ").unwrap();
    for message in [&to_slack, &to_ntfy.body] {
        assert!(message.len() < 4000 && !message.contains("://evil") && !message.contains(['\u{202e}', '\r']));
        assert_eq!(counted.captures_iter(message).map(|count| count[1].parse::<usize>().unwrap()).sum::<usize>(), 40);
    }
    assert!(!to_slack.contains("@here") && !to_slack.contains("]("), "{to_slack}");
    assert_eq!(to_slack.matches('<').count(), 1, "{to_slack}");
    assert!(to_slack.split('`').step_by(2).all(|own_words| !own_words.contains("&lt;")), "{to_slack}");
}

#[tokio::test]
async fn whoever_heard_of_a_timeout_hears_that_the_job_succeeded_after_all() {
    let (server, slack, _ntfy) = slack_and_ntfy("").await;
    server.push([with(published("j", &["a"]), json!({ "timeout": 0.2 }))]).await;
    assert_says(slack.taken(1).await[0].text(), "Job timed out: `deploy`");
    server.push(whole_job("never-failed", &[("a", "")])).await;
    server.push([returned("j", "a", 0)]).await;
    let correction = slack.taken(2).await[1].text();
    assert!(correction.starts_with("Correction: job succeeded: `deploy`"), "{correction}");
    assert_says(correction, "This corrects an earlier verdict (timed-out).");
}

#[tokio::test]
async fn a_storm_becomes_a_few_summaries_that_count_every_job() {
    const JOBS: usize = 2000;
    let (server, slack, _ntfy) = slack_and_ntfy("").await;
    let run = |number: usize| {
        let (jid, minion) = (format!("j{number}"), format!("m{number}"));
        // Most fail alike. Each of the others has a reason of its own.
        let cause = if number % 100 == 99 { "x".repeat(number / 100 + 1) } else { "no pillar".into() };
        [published(&jid, &[&minion]), failed(&jid, &minion, &format!("Error: {cause}"))]
    };
    server.push(run(0)).await;
    slack.taken(1).await;
    server.push((1..JOBS).flat_map(run)).await;
    server.target_is(json!({ "pending": 0, "delivered": JOBS })).await;

    let received = slack.taken(2).await;
    assert_eq!(received.len(), 2);
    assert!((received[1].at - received[0].at).as_secs() >= 1);
    let summary = received[1].text();
    assert!(summary.starts_with("1999 × Job failed\nFrom "), "{summary}");
    assert_says(
        &summary,
        "• 1979 × Job failed: `deploy`: `exit code 1: Error: no pillar` (such as `m1`, `m2`, `m3`, `m4`",
    );
    assert_eq!(summary.matches("• Job failed").count(), 19);
    assert_says(&summary, "• and 1 more event");
}

#[tokio::test]
async fn a_summary_names_each_machine_as_it_last_stood() {
    let receiver = Receiver::start().await;
    let mut server = notifying(&receiver.table("ops", "format = 'slack'\nfilter = 'type=slow'")).await;
    let highstate = |jid: &str, minions: &[(&str, &str)]| {
        let mut reports = whole_job(jid, minions);
        reports[0]["fun"] = "state.apply".into();
        reports
    };
    // Without the target, so that all of this waits for one message.
    server.stop(Signal::TERM).await;
    std::fs::write(&server.env[0].1, "").unwrap();
    server.resume().await;
    server.push(highstate("1", &["a", "b", "c", "d", "e", "f"].map(|minion| (minion, "x")))).await;
    server.push(highstate("2", &[("a", "")])).await;
    server.push(highstate("3", &[("a", "x"), ("b", "")])).await;
    server.stop(Signal::TERM).await;
    let table = receiver.table("ops", "format = 'slack'\nfilter = 'type=minion-condition'");
    std::fs::write(&server.env[0].1, table).unwrap();
    server.resume().await;

    let summary = without_times(&receiver.taken(1).await[0].text());
    assert!(summary.starts_with("5 × Minion is failing, 1 × Minion is ok\n"), "{summary}");
    assert_says(&summary, "These replace 3 earlier changes in that time.");
    assert_says(&summary, "(`c`, `d`, `e`, `f`, `a`)\n• Minion is ok: `b`");
    server.target_is(json!({ "delivered": 9 })).await;
}

#[tokio::test]
async fn a_late_return_that_leaves_the_verdict_as_it_is_wakes_nobody() {
    let (server, _slack, ntfy) = slack_and_ntfy("").await;
    server.push([with(published("j", &["a", "b"]), json!({ "timeout": 0.2 }))]).await;
    ntfy.taken(1).await;
    server.push([returned("j", "a", 0)]).await;
    let update = &ntfy.taken(2).await[1];
    assert_eq!([update.header("title"), update.header("priority")], ["Update: job timed out: deploy", "default"]);
}

#[tokio::test]
async fn after_a_crash_a_summary_has_the_same_events_and_the_same_id() {
    let (mut server, slack, _ntfy) = slack_and_ntfy("").await;
    slack.answer(|_| Reply::Drop);
    server.push([failing("1"), failing("2")].concat()).await;
    let first = slack.when(|all| !all.is_empty()).await.remove(0);
    server.push(failing("3")).await;
    server.stop(Signal::KILL).await;
    slack.answer(|_| TAKEN);
    server.resume().await;
    let taken = slack.taken(2).await;
    assert_eq!((taken[0].header("webhook-id"), &taken[0].body), (first.header("webhook-id"), &first.body));
    assert!(first.text().starts_with("2 × Job failed"));
    assert_says(taken[1].text(), "job `3`");
}

#[tokio::test]
async fn a_job_that_is_slow_says_whom_it_waits_for() {
    let (server, slack, _ntfy) = slack_and_ntfy("filter = 'type=slow'").await;
    for jid in ["1", "2", "3"] {
        server.push(whole_job(jid, &[("a", ""), ("b", "")])).await;
    }
    server.push([published("4", &["a", "b"]), returned("4", "a", 0)]).await;
    let message = slack.taken(1).await[0].text();
    assert!(message.starts_with("Job is slow: `deploy`"), "{message}");
    assert_says(message, "It waits for `b`.");
}

/// The recipe's table, with the receiver in place of its URL.
fn from_recipe(heading: &str, receiver: &Receiver) -> String {
    let url = Regex::new(r"(?m)^url(_file)? = .*$").unwrap();
    url.replace(&recipe(heading), format!("url = '{}'", receiver.url)).into()
}

#[tokio::test]
async fn the_recipes_page_on_failure_and_tell_once_of_a_break_and_a_recovery() {
    let (pager, chat) = (Receiver::start().await, Receiver::start().await);
    let tables = from_recipe("Page on failure", &pager) + &from_recipe("Tell when a machine breaks or recovers", &chat);
    let server = notifying(&tables).await;
    for (jid, failed_step, messages) in [("1", "", 0), ("2", "x", 1), ("3", "x", 1), ("4", "", 2), ("5", "", 2)] {
        let mut reports = whole_job(jid, &[("web1", failed_step)]);
        reports[0]["fun"] = "state.apply".into();
        server.push(reports).await;
        chat.taken(messages).await;
    }
    server.target_is(json!({ "name": "pager", "pending": 0, "delivered": 2 })).await;
    assert_eq!(server.metric(r#"notify_pending{target="machines"}"#).await, 0.0);
    let titles: Vec<_> = chat.taken(2).await.iter().map(|one| one.text().lines().next().unwrap().to_owned()).collect();
    assert_eq!(titles, ["Minion is failing: `web1`", "Minion is ok: `web1`"]);
}

#[tokio::test]
async fn the_recipe_tells_when_a_master_is_not_heard() {
    let (receiver, mut bus) = (Receiver::start().await, Bus::down());
    let mut server = Server::configured(from_recipe("Tell when a master is not heard", &receiver));
    server.args = vec!["--no-auth".into(), "--salt-socket".into(), bus.path().display().to_string()];
    server.resume().await;
    assert_says(receiver.taken(1).await[0].text(), "Source is not heard: `salt`");
    bus.listen();
    bus.accept().await;
    assert_says(receiver.taken(2).await[1].text(), "Source is heard again: `salt`");
}
