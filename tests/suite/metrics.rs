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
