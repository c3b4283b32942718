//! A live page shows what is true, wherever the reader rests, and keeps the reader's place.

use fantoccini::key::Key;
use rustix::process::Signal;

use super::chromium::Browser;
use crate::support::*;

async fn started_at(path: &str, reports: Vec<Value>) -> (Server, Browser) {
    let (server, browser) = (Server::start(&[]).await, Browser::start().await);
    server.push(reports).await;
    browser.open(&format!("{}{path}", server.url)).await;
    (server, browser)
}

/// Waits until the page has the text and the order that a fresh load would have, clocks aside.
async fn is_current(browser: &Browser) {
    let compare = "fetch(location.href, { headers: { Accept: 'text/html' } }).then(r => r.text()).then(html => {
        const text = (main) => { main.querySelectorAll('time, .ticking, button').forEach(e => e.remove()); return main.textContent.replace(/\\s+/g, '') };
        return text(new DOMParser().parseFromString(html, 'text/html').querySelector('main')) === text(document.querySelector('main').cloneNode(true));
    })";
    until("the page to be current", async || (browser.eval(compare).await == true).then_some(())).await;
    assert_eq!(browser.eval("window.isSameLoad").await, true);
}

async fn stays_put(browser: &Browser, selector: &str, change: impl Future) {
    let before = browser.top(selector).await.as_i64().unwrap();
    change.await;
    is_current(browser).await;
    assert!((browser.top(selector).await.as_i64().unwrap() - before).abs() <= 1, "{selector} has moved");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn rows_under_the_pointer_or_a_selection_show_their_true_state() {
    let names = Vec::from_iter((0..60).map(|n| format!("m{n:02}")));
    let (server, browser) = started_at("/jobs/j", vec![with(published("j", &[]), json!({ "minions": names }))]).await;
    browser.point_at("#awaited-m03").await;
    server.push(names[30..].iter().map(|name| started("j", name))).await;
    is_current(&browser).await;

    server.push([published("other", &["a"])]).await;
    browser.open(&format!("{}/?status=running", server.url)).await;
    browser.eval("getSelection().selectAllChildren(document.querySelector('#job-j small'))").await;
    stays_put(&browser, "#job-j", server.push([published("newer", &["a"]), returned("j", "m00", 1)])).await;
    assert_eq!(browser.eval("getSelection().toString()").await, "j");
    server.push(names[1..].iter().map(|name| returned("j", name, 0))).await;
    is_current(&browser).await;
    assert_eq!(browser.text("#job-j").await, "");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn focus_on_a_group_holds_nothing_back_and_is_not_lost() {
    let (server, browser) = started_at("/jobs/j", vec![with(published("j", &["z"]), json!({ "timeout": 0.1 }))]).await;
    browser.find("#failures summary").await.send_keys(&Key::Shift.to_string()).await.unwrap();
    let failure = |name: &str| with(returned("j", name, 1), json!({ "return": "boom" }));
    stays_put(&browser, ".group.timed-out", server.push([failure("y")])).await;
    assert_says(browser.text("#failures").await, "1 failed");
    assert_eq!(browser.eval("document.activeElement.matches('.timed-out > summary')").await, true);

    browser.eval("document.querySelector('#member-y').focus()").await;
    server.push(('a'..='k').map(|name| failure(&name.to_string()))).await;
    is_current(&browser).await;
    assert_eq!(browser.eval("document.activeElement.id").await, "member-y");

    browser.find("#targets-timed-out button").await.click().await.unwrap();
    server.push([returned("j", "z", 0)]).await;
    is_current(&browser).await;
    assert_eq!(browser.eval("document.activeElement.id").await, "actions");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn paging_while_jobs_start_and_end_repeats_and_misses_no_row() {
    let job = |n: usize| published(&format!("j{n}"), &["a"]);
    let (server, browser) = started_at("/?status=running", (0..80).map(job).collect()).await;
    let rows = async || browser.eval("Array.from(document.querySelectorAll('tbody tr'), row => row.id)").await;
    browser.point_at("#job-j77").await;
    let ended = (60..63).map(|n| returned(&format!("j{n}"), "a", 0));
    stays_put(&browser, "#job-j77", server.push((80..88).map(job).chain(ended))).await;

    let mut seen = rows().await.as_array().unwrap().clone();
    browser.find("#below-older").await.click().await.unwrap();
    browser.find("#below-newest").await;
    seen.extend(rows().await.as_array().unwrap().clone());
    assert_eq!(seen, Vec::from_iter((0..60).chain(63..88).rev().map(|n| format!("job-j{n}"))));
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn the_form_says_what_the_url_says_after_back_and_times_are_the_readers() {
    let (server, browser) = started_at("/", vec![published("j", &["a"])]).await;
    let query = async |name: &str| browser.eval(&format!("new URLSearchParams(location.search).get('{name}')")).await;
    let filter = async |name: &str, value: &str| {
        browser.eval("document.querySelector('.further').open = true").await;
        browser.find(&format!("[name={name}]")).await.send_keys(&format!("{value}\n")).await.unwrap();
        until("the filter", async || (query(name).await == value).then_some(())).await;
        browser.find("#zone").await;
    };
    filter("fun", "nothing").await;
    browser.client.back().await.unwrap();
    browser.find("#job-j").await;
    assert_eq!(browser.eval("document.querySelector('[name=fun]').value").await, "");

    // The browser is in Tokyo. Read as UTC, that time would be nine hours from now.
    let began = jiff::tz::offset(9).to_datetime(time(&server.job("j").await["published_at"]));
    let began = began.strftime("%F %T").to_string();
    filter("since", &began).await;
    browser.find("#job-j").await;
    assert_eq!((query("tz").await, browser.text("#zone").await), (json!("Asia/Tokyo"), "Asia/Tokyo".into()));
    browser.open(&format!("{}/?since={began}", server.url)).await;
    browser.find("#job-j").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn a_page_says_in_view_that_it_is_stale_or_its_job_is_gone_and_dates_yesterdays_times() {
    let names = Vec::from_iter((0..60).map(|n| format!("m{n}")));
    let reports = names.iter().map(|name| returned("j", name, 0)).chain([published("j", &[])]);
    let (server, browser) = started_at("/jobs/j", reports.collect()).await;
    // Nothing about the parent changes, so no event of its own tells of this.
    server.push([with(published("child", &[]), json!({ "parent": "j" }))]).await;
    browser.sees("#children", "deploy").await;

    browser.client.set_window_size(390, 800).await.unwrap();
    browser.eval("scrollTo(0, 1500)").await;
    let is_in_view = "(({ top, bottom }) => top >= 0 && bottom <= innerHeight + 1)(document.querySelector('#connection').getBoundingClientRect())";
    server.signal(Signal::STOP);
    browser.sees("#connection", "Stale").await;
    assert_eq!(browser.eval(is_in_view).await, true);
    server.signal(Signal::CONT);
    browser.sees("#connection", "Live").await;

    server.execute("DELETE FROM jobs WHERE jid = 'j'");
    browser.sees("#connection", "Gone").await;
    assert_eq!(browser.eval(is_in_view).await, true);

    let date =
        browser.eval("new Date(document.querySelector('#facts time').dateTime).toLocaleDateString('sv-SE')").await;
    browser.eval("(now => Date.now = () => now() + 86_400_000)(Date.now)").await;
    browser.sees("#facts time", text(&date)).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn long_names_are_whole_on_a_phone() {
    let name = "prod-eu-central-1-payments-gateway-worker-01.internal.example.org";
    let announced = with(published("j", &[name, &name.replace("01", "02")]), json!({ "tgt": name }));
    let (server, browser) = started_at("/", vec![announced, returned("j", name, 1)]).await;
    browser.client.set_window_size(390, 800).await.unwrap();
    let overflowing =
        "Array.from(document.querySelectorAll('html, td, .who')).filter(e => e.scrollWidth > e.clientWidth + 1).length";
    for path in ["/", "/?minion=prod*", "/jobs/j", &format!("/jobs/j/minions/{name}"), &format!("/minions/{name}")] {
        browser.open(&format!("{}{path}", server.url)).await;
        assert_says(browser.text("main").await, name);
        assert_eq!(browser.eval(overflowing).await, 0, "{path}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn a_log_follows_its_end_until_the_reader_scrolls_up() {
    let part = |part: u64| {
        printed("j", "a", part, &String::from_iter((1..=300).map(|n| format!("line {}\n", part * 300 + n))))
    };
    let (server, browser) = started_at("/jobs/j/minions/a", vec![published("j", &["a"]), part(0)]).await;
    let is_at_end = "(log => log.scrollHeight - log.scrollTop - log.clientHeight < 2)(document.getElementById('log'))";
    server.push([part(1)]).await;
    browser.sees("#log", "line 600").await;
    assert_eq!(browser.eval(is_at_end).await, true);

    browser.eval("document.getElementById('L150').scrollIntoView()").await;
    let before = browser.top("#L150").await;
    server.push([part(2)]).await;
    browser.find("#log-later").await;
    assert_eq!(browser.top("#L150").await, before);

    browser.eval("document.getElementById('log').scrollTo(0, 1e9)").await;
    browser.sees("#log", "line 900").await;
    assert_eq!(browser.eval(is_at_end).await, true);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real"]
async fn the_fleets_page_follows_conditions_and_is_filtered_by_keyboard() {
    let server = Server::start(&["--full-run-funs", "deploy"]).await;
    server.push(whole_job("1", &[("a", ""), ("b", "")])).await;
    let browser = Browser::start().await;
    browser.open(&format!("{}/minions", server.url)).await;
    server.push(whole_job("2", &[("a", ""), ("b", "migrate")])).await;
    browser.sees("#fleet tbody tr", "b failing migrate: failed").await;
    browser.sees("#unmet", "migrate 1 minion").await;

    browser.find("#only-ok").await.send_keys("\u{e007}").await.unwrap();
    browser.find("#only-ok[aria-current]").await;
    assert_eq!(browser.eval("document.querySelectorAll('#fleet tbody tr').length").await, 1);
}
