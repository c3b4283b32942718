//! `/metrics`.

use crate::support::*;

#[tokio::test]
async fn metrics_follow_jobs_sources_and_subscribers() {
    let mut server = Server::configured("no_auth = true\n[[salt]]\nname = 'e\"ast\\'\nsocket = '/nonexistent'");
    server.resume().await;
    server.source_is("down").await;
    server.push([published("i", &["a"]), published("j", &["a"]), returned("j", "a", 1)]).await;
    let _stream = server.sse("/events").await;
    for (name, value) in [
        (r#"jobs{status="running"}"#, 1.0),
        (r#"jobs{status="failed"}"#, 1.0),
        (r#"jobs{status="succeeded"}"#, 0.0),
        (r#"source_up{source="salt/e\"ast\\"}"#, 0.0),
        (r#"subscribers{transport="sse"}"#, 1.0),
        ("events_total", 5.0),
        ("ready", 1.0),
    ] {
        assert_eq!(server.metric(name).await, value, "{name}");
    }
    assert!(server.metric("store_size_bytes").await > 0.0 && server.metric("ingest_lag_seconds").await > 0.0);
}

#[tokio::test]
async fn metrics_count_conditions_returns_and_durations() {
    let server = Server::start(&["--full-run-funs", "deploy"]).await;
    server.push(whole_job("1", &[("a", ""), ("b", ""), ("c", "migrate")])).await;
    server.push(whole_job("1", &[("a", "")])).await;
    for (name, value) in [
        (r#"minions{condition="ok"}"#, 2.0),
        (r#"minions{condition="failing"}"#, 1.0),
        (r#"minions{condition="silent"}"#, 0.0),
        (r#"returns_total{fun="deploy",status="succeeded"}"#, 2.0),
        (r#"returns_total{fun="deploy",status="failed"}"#, 1.0),
        (r#"job_duration_seconds_count{fun="deploy"}"#, 1.0),
    ] {
        assert_eq!(server.metric(name).await, value, "{name}");
    }
    assert!(!server.get("/metrics").await.text.contains("minion=\""));
}

#[tokio::test]
async fn each_minion_has_series_only_behind_the_flag() {
    let server = Server::start(&["--full-run-funs", "deploy", "--minion-metrics"]).await;
    server.push(whole_job("1", &[("a\"", "")])).await;
    server.push(whole_job("2", &[("a\"", "migrate")])).await;
    assert_eq!(server.metric(r#"minion_condition{minion="a\"",source="push",condition="failing"}"#).await, 1.0);
    let success = server.metric(r#"minion_last_success_timestamp_seconds{minion="a\"",source="push"}"#).await;
    assert_eq!(success as i64, time(&server.job("1").await["finished_at"]).as_second());
}

#[tokio::test]
async fn made_up_functions_share_one_label() {
    let server = Server::start(&[]).await;
    let job = |jid: &str, fun: String| [with(published(jid, &["a"]), json!({ "fun": fun })), returned(jid, "a", 0)];
    server.push((0..300).flat_map(|n| job(&n.to_string(), format!("{n}\n{}", "x".repeat(900))))).await;
    server.push(job("real", "state.apply".into())).await;
    let all = server.get("/metrics").await.text;
    let series: Vec<_> = all.lines().filter(|line| line.starts_with("jobtide_returns_total")).collect();
    assert!(series.len() <= 101 && series.iter().all(|line| line.len() < 150), "{all}");
    assert_eq!(server.metric(r#"returns_total{fun="state.apply",status="succeeded"}"#).await, 1.0);
    assert!(server.metric(r#"returns_total{fun="other",status="succeeded"}"#).await >= 200.0);
}
