//! The pages, live in a real browser.

use rustix::process::Signal;

use super::chromium::Browser;
use crate::support::*;

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn case_22_a_page_that_missed_events_reaches_the_state_of_a_fresh_load() {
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
    let followed = browser.text("main").await;
    browser.open(&url).await;
    assert_eq!(followed, browser.text("main").await);
}
