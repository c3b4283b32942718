//! `jobtide logs`: what a job's minions print. Only their colours reach the terminal, and no other control.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};

use clap::Args;
use serde::de::IgnoredAny;

use super::sign_in::SignInFlags;
use super::{Exit, complain, exit_if_not_found};
use crate::client::{Body, Client, StreamItem};
use crate::input::glob::Globs;
use crate::input::terminal::{Stroke, Style, TerminalLine, TerminalText};
use crate::job::{Jid, MinionId, OutputStream};

#[derive(Args)]
pub struct Logs {
    /// The job's id
    jid: Jid,
    /// Only this minion's output
    minion: Option<MinionId>,
    /// Go on until the job, or that minion, has ended
    #[arg(short, long)]
    follow: bool,
    /// Only this many of each minion's last lines so far
    #[arg(short = 'n', long, value_name = "LINES")]
    tail: Option<usize>,
    #[command(flatten)]
    sign_in: SignInFlags,
}

impl Logs {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let client = self.sign_in.reader_of(&self.jid.href()).await?;
        match self.print(&client).await {
            Ok(()) => Ok(Exit::Succeeded),
            // The reader, such as `head`, has all that it wants.
            Err(error)
                if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
            {
                Ok(Exit::Succeeded)
            }
            Err(error) => exit_if_not_found(error),
        }
    }

    async fn print(&self, client: &Client) -> anyhow::Result<()> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.tail.map(|lines| ("tail", lines.to_string())));
        query.extend_pairs((!self.follow).then_some(("until", "now")));
        query.extend_pairs(
            self.minion.as_ref().map(|name| ("minion", Globs::literal(name.as_str()).as_str().to_owned())),
        );
        let query = query.finish();
        let only = match &self.minion {
            Some(minion) => {
                client.get::<IgnoredAny>(&self.jid.minion_href(minion)).await.map(|_| Some(minion.clone()))?
            }
            None => <[_; 1]>::try_from(client.job(&self.jid).await?.minions).ok().map(|[row]| row.minion),
        };
        if !print_output(client, &self.jid, &query, only, complain).await? && self.tail != Some(0) {
            complain("no output was recorded; `jobtide show` has the returns");
        }
        Ok(())
    }
}

/// Lines begin with their minion's name, except those of the `only` one. False if there was no output.
pub async fn print_output(
    client: &Client,
    jid: &Jid,
    query: &str,
    only: Option<MinionId>,
    tell_of_connection: impl Fn(String),
) -> anyhow::Result<bool> {
    let mut follower = client.follow_output(jid, query);
    let mut printers = BTreeMap::<(MinionId, OutputStream), Printer>::new();
    loop {
        let body = match follower.next().await? {
            StreamItem::Event(event) => event.body,
            StreamItem::Interrupted(error) => {
                tell_of_connection(format!("{error}; trying again"));
                continue;
            }
            StreamItem::Resumed => {
                tell_of_connection("connected again".into());
                continue;
            }
        };
        match body {
            Body::MinionOutput { minion, stream, text } => {
                let prefix = (only.as_ref() != Some(&minion)).then(|| format!("{minion} | "));
                let printer =
                    printers.entry((minion, stream)).or_insert_with(|| Printer { prefix, ..Printer::default() });
                write(stream, &printer.read(&text))?;
            }
            Body::Reset => complain("the server's store has changed, so the output follows from its start"),
            Body::End => break,
            _ => {}
        }
    }
    for ((_, stream), printer) in printers.iter_mut().filter(|(_, printer)| !printer.line.is_empty()) {
        write(*stream, &printer.take_line())?;
    }
    Ok(!printers.is_empty())
}

fn write(stream: OutputStream, text: &str) -> io::Result<()> {
    match stream {
        OutputStream::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        OutputStream::Stderr => io::stderr().write_all(text.as_bytes()),
    }
}

/// One stream of one minion.
#[derive(Default)]
struct Printer {
    prefix: Option<String>,
    terminal: TerminalText,
    /// With a prefix, a line is printed once it is whole, so that it cannot draw over the name or another's line.
    line: TerminalLine<()>,
}

impl Printer {
    fn read(&mut self, text: &str) -> String {
        let strokes = self.terminal.read(text);
        if self.prefix.is_none() {
            return with_colours(strokes.into_iter().filter_map(|stroke| match stroke {
                Stroke::Print(c, style) => Some((c, style)),
                Stroke::LineFeed => Some(('\n', Style::default())),
                Stroke::CarriageReturn => Some(('\r', Style::default())),
                _ => None,
            }));
        }
        let mut lines = String::new();
        for stroke in strokes {
            if stroke == Stroke::LineFeed || self.line.is_full() {
                lines += &self.take_line();
            }
            self.line.draw(stroke, ());
        }
        lines
    }

    fn take_line(&mut self) -> String {
        let runs = std::mem::take(&mut self.line).runs();
        let text = with_colours(runs.iter().flat_map(|(text, style, ())| text.chars().map(|c| (c, *style))));
        format!("{}{text}\n", self.prefix.as_deref().unwrap_or(""))
    }
}

/// It ends in the plain style, so that no colour outlasts its minion's text.
fn with_colours(characters: impl Iterator<Item = (char, Style)>) -> String {
    let (mut text, mut current) = (String::new(), Style::default());
    let has_colours = console::colors_enabled();
    for (c, style) in characters {
        if has_colours && style != current {
            current = style;
            text += &style.escape();
        }
        text.push(c);
    }
    if current != Style::default() {
        text += &Style::default().escape();
    }
    text
}
