//! Headless Chromium, driven through chromedriver.

use std::process::Stdio;

use fantoccini::actions::{InputSource, MouseActions, PointerAction};
use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::*;

pub struct Browser {
    pub client: Client,
    driver: Child,
    _home: tempfile::TempDir,
}

impl Browser {
    pub async fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command
            .arg("--port=0")
            .env("TMPDIR", home.path())
            .env("TZ", "Asia/Tokyo")
            .stdout(Stdio::piped())
            .process_group(0);
        let mut driver = command.spawn().expect("chromedriver is not on PATH; run this test through scripts/test-real");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
        let port = until("chromedriver", async || {
            let line = lines.next_line().await.unwrap().expect("chromedriver ended");
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        let url = format!("http://127.0.0.1:{}", port.await);

        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --no-proxy-server --ignore-certificate-errors --window-size=1280,900";
        let mut args: Vec<_> = quiet.split_whitespace().collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*");
        // Chromium's sandbox refuses to run as root.
        args.extend(geteuid().is_root().then_some("--no-sandbox"));
        let capabilities = [("goog:chromeOptions".to_owned(), json!({ "args": args }))].into_iter().collect();
        let client = ClientBuilder::new(HttpConnector::new()).capabilities(capabilities).connect(&url).await.unwrap();
        Self { client, driver, _home: home }
    }

    /// Loads a page, and marks it so that a reload would show.
    pub async fn open(&self, url: &str) {
        self.client.goto(url).await.unwrap();
        self.eval("window.isSameLoad = true").await;
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.client.execute(&format!("return {expression}"), Vec::new()).await.unwrap()
    }

    pub async fn find(&self, selector: &str) -> Element {
        self.client.wait().at_most(PATIENCE).for_element(Locator::Css(selector)).await.unwrap()
    }

    pub async fn point_at(&self, selector: &str) {
        let action =
            PointerAction::MoveToElement { element: self.find(selector).await, duration: None, x: 0.0, y: 0.0 };
        self.client.perform_actions(MouseActions::new("mouse".into()).then(action)).await.unwrap();
    }

    /// Where the element is on the screen, to the pixel.
    pub async fn top(&self, selector: &str) -> Value {
        self.eval(&format!("Math.round(document.querySelector({}).getBoundingClientRect().top)", json!(selector))).await
    }

    /// The text of the first element that matches, with its white space folded.
    pub async fn text(&self, selector: &str) -> String {
        let found = self.eval(&format!("document.querySelector({})?.innerText ?? ''", json!(selector))).await;
        text(&found).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Waits until that text has `part`, without a reload.
    pub async fn sees(&self, selector: &str, part: &str) {
        until(&format!("{part:?} in {selector}"), async || self.text(selector).await.contains(part).then_some(()))
            .await;
        assert_eq!(self.eval("window.isSameLoad").await, true);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // The driver leads a group of its own, which holds the browser too.
        if let Some(pid) = self.driver.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}
