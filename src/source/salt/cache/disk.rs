//! Salt's default job cache, read from its files. Every function here blocks.
//!
//! A look-up through salt-api is a runner, whose answer crosses the event bus and is trimmed there like any other
//! event. So the files are the only way to a large return, and to one that holds bytes.
//!
//! A job is a directory named after the SHA-256 of its jid, with the call in `.load.p`, its minions in `.minions.p`
//! (and a further file per syndic), and each return in `<minion>/return.p`.

use std::fs;
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::format_start_time;
use crate::job::Time;
use crate::source::salt::bus::event::list;
use crate::source::salt::bus::frame::MAX_BODY_BYTES;
use crate::source::salt::bus::msgpack;

/// Returns are read, and then stored, about this much at a time.
const PART_BYTES: u64 = 2 << 20;

/// The master's `cachedir`.
#[derive(Clone, Debug)]
pub struct Disk(PathBuf);

impl Disk {
    /// None unless there is a job cache there that we may read.
    pub fn at(cachedir: &Path) -> Option<Self> {
        let jobs = cachedir.join("jobs");
        fs::read_dir(&jobs).is_ok().then_some(Self(jobs))
    }

    /// The jids that were published in `window`, oldest first.
    pub fn published(&self, window: &RangeInclusive<Time>) -> io::Result<Vec<String>> {
        let mut found = Vec::new();
        // The master removes old jobs as we go, so whatever has vanished is passed over.
        for job in
            fs::read_dir(&self.0)?.flatten().filter_map(|group| fs::read_dir(group.path()).ok()).flatten().flatten()
        {
            if let Some(time) = began(&job.path()).filter(|time| window.contains(time)) {
                found.extend(fs::read_to_string(job.path().join("jid")).ok().map(|jid| (time, jid)));
            }
        }
        found.sort();
        Ok(found.into_iter().map(|(_, jid)| jid).collect())
    }

    /// None if the job is not here.
    pub fn job(&self, jid: &str) -> io::Result<Option<Parts>> {
        let hash = crate::digest::sha256(&[jid]);
        let dir = self.0.join(&hash[..2]).join(&hash[2..]);
        let Some((load, _)) = read(&dir.join(".load.p"))? else { return Ok(None) };
        let (mut minions, mut returned) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(&dir)? {
            match entry?.file_name().to_string_lossy().into_owned() {
                name if name.starts_with(".minions.") => {
                    minions.extend(read(&dir.join(name))?.iter().flat_map(|(names, _)| list(Some(names)).to_vec()))
                }
                name if dir.join(&name).is_dir() => returned.push(name),
                _ => {}
            }
        }
        let call = json!({
            "Function": load["fun"],
            "Arguments": load.get("arg").unwrap_or(&load["fun_args"]),
            "Target": load["tgt"],
            "Target-type": load["tgt_type"],
            "User": load["user"],
            "StartTime": began(&dir).map(format_start_time),
        });
        Ok(Some(Parts { dir, call, minions: Some(minions), returned }))
    }
}

/// One job, as entries in the shape of `jobs.list_job`, each with some of its returns.
pub struct Parts {
    dir: PathBuf,
    call: Value,
    /// Given with the first entry only.
    minions: Option<Vec<Value>>,
    returned: Vec<String>,
}

impl Parts {
    pub fn next(&mut self) -> Option<Value> {
        if self.minions.is_none() && self.returned.is_empty() {
            return None;
        }
        let (mut results, mut bytes) = (Map::new(), 0);
        while bytes < PART_BYTES
            && let Some(minion) = self.returned.pop()
        {
            match read(&self.dir.join(&minion).join("return.p")) {
                Ok(Some((result, size))) => {
                    bytes += size;
                    results.insert(minion, result);
                }
                Ok(None) => {}
                Err(error) => tracing::warn!(%error, ?minion, "cannot read a return in the job cache"),
            }
        }
        let mut entry = self.call.clone();
        entry["Minions"] = self.minions.take().unwrap_or_default().into();
        entry["Result"] = results.into();
        Some(entry)
    }
}

fn began(job: &Path) -> Option<Time> {
    let written = fs::metadata(job.join("jid")).and_then(|file| file.modified()).ok()?;
    Timestamp::try_from(written).ok().map(Time::from)
}

/// The file's value and size; None if there is no such file.
fn read(path: &Path) -> io::Result<Option<(Value, u64)>> {
    let size = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?.len(),
    };
    if size > MAX_BODY_BYTES as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Some((msgpack::decode(&fs::read(path)?).map_err(io::Error::other)?.value, size)))
}
