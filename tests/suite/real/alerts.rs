//! The alert rules that are shipped, in Prometheus's own tool.

use tokio::process::Command;

use crate::support::*;

async fn promtool(args: &[&str]) {
    let program = std::env::var("PROMTOOL").expect("PROMTOOL is not set; run this through scripts/test-real");
    let (code, stdout, stderr) = outcome(Command::new(program).args(args)).await;
    assert_eq!(code, 0, "{stdout}{stderr}");
}

#[tokio::test]
#[ignore = "needs promtool: run scripts/test-real"]
async fn the_rules_are_valid_and_fire_on_a_real_scrape() {
    let rules = source_file("packaging/alerts.yml");
    promtool(&["check", "rules", rules.to_str().unwrap()]).await;

    let (receiver, config) = (Receiver::start().await, tempfile::NamedTempFile::new().unwrap());
    receiver.answer(|_| Reply::Status(410));
    std::fs::write(&config, receiver.table("ops", "")).unwrap();
    let config = config.path().to_str().unwrap();
    let server = Bus::down().server(&["--full-run-funs", "deploy", "--minion-metrics", "--config", config]).await;
    server.source_is("down").await;
    server.push(whole_job("1", &[("a", ""), ("b", "migrate")])).await;
    server.target_is(json!({ "state": "held" })).await;
    let scrape = server.get("/metrics").await.text;
    let source = std::fs::read_to_string(&rules).unwrap();
    for name in regex::Regex::new(r"jobtide_\w+").unwrap().find_iter(&source) {
        assert_says(&scrape, &format!("\n{}", name.as_str()));
    }

    let samples = scrape.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    let series: Vec<_> =
        samples.map(|(name, value)| json!({ "series": name, "values": format!("{value}+0x60") })).collect();
    let firing = json!({
        "expr": r#"count by (alertname) (ALERTS{alertstate="firing"})"#,
        "eval_time": "45m",
        "exp_samples": [
            { "labels": r#"{alertname="JobtideSourceDown"}"#, "value": 1 },
            { "labels": r#"{alertname="JobtideCannotNotify"}"#, "value": 1 },
            { "labels": r#"{alertname="MinionsFailing"}"#, "value": 1 },
        ],
    });
    let test = json!({ "interval": "1m", "input_series": series, "promql_expr_test": [firing] });
    let file = server.dir.path().join("test.yml");
    std::fs::write(&file, json!({ "rule_files": [rules], "tests": [test] }).to_string()).unwrap();
    promtool(&["test", "rules", file.to_str().unwrap()]).await;
}
