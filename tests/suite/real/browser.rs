//! The pages, live in a real browser.

use rustix::process::Signal;

use super::chromium::Browser;
use super::lab::{Gate, Lab};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn a_page_that_missed_events_reaches_the_state_of_a_fresh_load() {
    let (mut server, browser) = (Server::start(&[]).await, Browser::start().await);
    server.push([published("j", &["a", "b"]), progress("j", "a", 1, 3)]).await;
    let url = format!("{}/jobs/j", server.url);
    browser.open(&url).await;
    browser.sees("#connection", "Live").await;
    server.stop(Signal::KILL).await;
    browser.sees("#connection", "Stale").await;

    // On another port, so that the page cannot be listening when these are stored.
    let own_url = std::mem::replace(&mut server.url, Server::stopped(&[]).url);
    server.resume().await;
    server.push([returned("j", "a", 0), returned("j", "b", 1)]).await;
    server.stop(Signal::TERM).await;
    server.url = own_url;
    server.resume().await;

    browser.sees("#verdict", "1 failed, 1 succeeded").await;
    browser.sees("#connection", "Live").await;
    let content = "document.querySelector('main').textContent.replace(/\\s+/g, '')";
    let followed = browser.eval(content).await;
    browser.open(&url).await;
    assert_eq!(followed, browser.eval(content).await);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn ten_tabs_stay_live_and_an_eleventh_loads() {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    for tab in 0..11 {
        server.push([published(&format!("j{tab}"), &["a"])]).await;
        if tab > 0 {
            browser.client.switch_to_window(browser.client.new_window(true).await.unwrap().handle).await.unwrap();
        }
        browser.open(&format!("{}/jobs/j{tab}", server.url)).await;
        browser.sees("#connection", "Live").await;
    }
    server.push((0..11).map(|tab| returned(&format!("j{tab}"), "a", 0))).await;
    let tabs = browser.client.windows().await.unwrap();
    assert_eq!(tabs.len(), 11);
    for tab in tabs {
        browser.client.switch_to_window(tab).await.unwrap();
        browser.sees("#verdict", "1 succeeded").await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn hostile_text_stays_text_when_it_arrives_live_and_times_are_local() {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    let markup = "<img src=x onerror='window.isHit=1'><b id=planted>";
    server.push([with(published("j", &[markup]), json!({ "arg": [markup] }))]).await;
    browser.open(&format!("{}/jobs/j", server.url)).await;
    let step =
        json!({ "id": markup, "status": "failed", "changes": { "stderr": format!("\u{1b}[31m</pre>{markup}") } });
    server.push([with(returned("j", markup, 1), json!({ "steps": [step] }))]).await;
    browser.sees("#failures pre", &format!("</pre>{markup}")).await;
    assert_eq!(
        browser.eval("[window.isHit, document.querySelectorAll('#planted, main img').length]").await,
        json!([null, 0])
    );

    let began: jiff::Timestamp = text(&server.job("j").await["published_at"]).parse().unwrap();
    let in_tokyo = jiff::tz::offset(9).to_datetime(began).strftime("%T").to_string();
    assert_says(browser.text("#facts time").await, &in_tokyo);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn nothing_moves_or_closes_under_the_reader() {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    server
        .push([published("j", &["a", "b", "c", "d"]), with(returned("j", "a", 0), json!({ "return": "fine" }))])
        .await;
    browser.open(&format!("{}/jobs/j", server.url)).await;
    browser.find("#results summary").await.click().await.unwrap();
    browser.find("#find input").await.send_keys("half typ").await.unwrap();
    browser.eval("(document.activeElement.blur(), scrollTo(0, 0))").await;
    browser.point_at("#awaited-d").await;
    let before = browser.top("#awaited-d").await;

    // A whole section appears above the row.
    server.push([returned("j", "b", 1), with(returned("j", "c", 0), json!({ "return": "fine" }))]).await;
    browser.sees("#verdict", "1 failed, 1 pending, 2 succeeded").await;
    assert!((browser.top("#awaited-d").await.as_i64().unwrap() - before.as_i64().unwrap()).abs() <= 1);
    let kept = browser.eval("['#results details', '#failures details'].map(s => document.querySelector(s).open)").await;
    assert_eq!(
        (kept, browser.eval("document.querySelector('#find input').value").await),
        (json!([false, true]), json!("half typ"))
    );
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn three_failures_among_5000_minions_are_on_the_first_screen() {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    push_fleet(&server, "huge", 2).await;
    browser.open(&format!("{}/jobs/huge", server.url)).await;
    for minion in FLEET_FAILURES {
        let link = format!("#failures a[href$='{}']", fleet_minion(minion));
        assert!(browser.top(&link).await.as_i64() < browser.eval("innerHeight - 20").await.as_i64());
    }
    browser.client.set_window_size(390, 800).await.unwrap();
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth").await, true);
}

#[tokio::test]
#[ignore = "needs Salt and Chromium: run scripts/test-real"]
async fn running_again_and_killing_ask_first_and_go_through_salts_acl() {
    let (lab, browser, gate) = (Lab::ready().await, Browser::start().await, Gate::closed());
    let server = lab.full_server(&[]).await;
    let confirm = async |user: &str| {
        let field = browser.find("[name=user]").await;
        field.clear().await.unwrap();
        field.send_keys(user).await.unwrap();
        browser
            .find("[name=password]")
            .await
            .send_keys(&format!("{}\n", lab.settings["SALT_API_PASSWORD"]))
            .await
            .unwrap();
    };
    let failed = lab.publish(&["*", "state.apply", "failing", "pillar={n: 1}"]).await;
    server.finished(&failed).await;
    browser.open(&format!("{}/jobs/{failed}", server.url)).await;
    browser.find("#run-again").await.click().await.unwrap();
    browser.find("form.confirm").await;
    assert_eq!(
        (browser.text("h1").await.as_str(), server.jobs("").await.len()),
        ("Run this job again on 1 minion?", 1)
    );
    confirm("pinger").await;
    assert_says(browser.find("[role=alert]").await.text().await.unwrap(), "ACL");
    confirm("lab").await;
    browser.find("#verdict").await;
    let again =
        json!({ "tgt": "db1", "user": "lab", "arg": ["failing", { "pillar": { "n": 1 } }, { "state_events": true }] });
    assert_has(&json!(server.jobs("").await), json!([again, { "jid": failed }]));

    let running = lab.publish(&["web1", "state.sls", "gated", &format!("pillar={}", gate.pillar())]).await;
    server.job_when(&running, |job| job["minions"][0]["done"] == 1).await;
    browser.open(&format!("{}/jobs/{running}", server.url)).await;
    browser.find("#kill").await.click().await.unwrap();
    confirm("lab").await;
    browser.find("#verdict .failed").await;
    assert_says(browser.text("#failures").await, "stopped by lab");
}

/// A browser that is signed in with the token `ann`, on the live job list.
async fn signed_in() -> (Server, Browser) {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    let token = server.new_token("ann", "read", &[]).await;
    browser.open(&server.url).await;
    browser.find("[name=token]").await.send_keys(&format!("{token}\n")).await.unwrap();
    browser.find(".connection.live").await;
    browser.eval("window.isSameLoad = true").await;
    (server, browser)
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn an_open_page_says_that_its_token_was_revoked_and_takes_a_new_one() {
    let (server, browser) = signed_in().await;
    server.on_store(&["token", "revoke", "ann"]).await;
    browser.sees("#reason", "ann was revoked").await;
    let token = server.new_token("bob", "read", &[]).await;
    browser.find("[name=token]").await.send_keys(&format!("{token}\n")).await.unwrap();
    browser.find(".connection.live").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn an_open_page_says_that_it_was_signed_out_elsewhere() {
    let (_server, browser) = signed_in().await;
    browser.eval("void fetch('/sign-out', { method: 'POST' })").await;
    // Which reason it gives depends on whether the browser has dropped the cookie yet.
    browser.sees("#reason", "sign-in").await;
}
