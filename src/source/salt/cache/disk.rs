//! Salt's default job cache, read from its files. Every function here blocks.
//!
//! A look-up through salt-api is a runner, whose answer crosses the event bus and is trimmed there like any other
//! event. So the files are the only way to a large return, and to one that holds bytes.
//!
//! A job is a directory named after a hash of its jid, with the call in `.load.p`, its minions in `.minions.p`
//! (and a further file per syndic), and each return in `<minion>/return.p`. A batch also has `.batch.p`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::{CachedJob, Listing, format_start_time};
use crate::job::Time;
use crate::source::salt::bus::event::list;
use crate::source::salt::bus::frame::MAX_BODY_BYTES;
use crate::source::salt::bus::msgpack::Decoder;
use crate::source::salt::jids;

/// Returns are read, and then stored, about this much at a time.
const PART_BYTES: u64 = 2 << 20;

/// The `jobs` directory in the master's `cachedir`.
pub struct Disk(PathBuf);

impl Disk {
    /// None unless there is a job cache there that we may read.
    pub fn at(cachedir: &Path) -> Option<Self> {
        let jobs = cachedir.join("jobs");
        fs::read_dir(&jobs).is_ok().then_some(Self(jobs))
    }

    /// The jobs that were published or got a return after `since`, oldest first.
    pub fn list(&self, since: Time) -> io::Result<Listing> {
        let mut listing = Listing { jobs: Vec::new(), is_complete: true, is_in_use: false };
        for group in entries(&self.0)? {
            for job in entries(&group)? {
                // Salt writes this file again with each return.
                let Some(last_return_at) = written_at(&job.join("jid")) else { continue };
                listing.is_in_use = true;
                if last_return_at >= since
                    && let Some(jid) = unless_gone(fs::read_to_string(job.join("jid")))?
                {
                    let published_at = published_at(&job, &jid);
                    listing.jobs.push(CachedJob { jid, published_at, last_return_at: Some(last_return_at) });
                }
            }
        }
        listing.jobs.sort_by_key(|job| job.published_at);
        Ok(listing)
    }

    /// None if the job is not here.
    pub fn job(&self, jid: &str) -> io::Result<Option<JobParts>> {
        let dirs = hashes(jid).map(|hash| self.0.join(&hash[..2]).join(&hash[2..]));
        let Some(dir) = dirs.into_iter().find(|dir| dir.try_exists().unwrap_or(true)) else { return Ok(None) };
        let Some((load, _)) = read(&dir.join(".load.p"))? else { return Ok(None) };
        let mut minions = Vec::new();
        let mut returned = Vec::new();
        for entry in fs::read_dir(&dir)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with(".minions.") {
                minions.extend(read(&dir.join(name))?.iter().flat_map(|(names, _)| list(names).to_vec()));
            } else if dir.join(&name).is_dir() {
                returned.push(name);
            }
        }
        let batch = read(&dir.join(".batch.p"))?.map(|(state, _)| state).filter(|state| state["driver"] == "master");
        let call = json!({
            "Function": load["fun"],
            "Arguments": load.get("arg").unwrap_or(&load["fun_args"]),
            "Target": load["tgt"],
            "Target-type": load["tgt_type"],
            "User": load["user"],
            "StartTime": published_at(&dir, jid).map(format_start_time),
        });
        Ok(Some(JobParts { dir, call, batch, minions: Some(minions), returned, has_failed: false }))
    }
}

/// One job, as entries in the shape of `jobs.list_job`, each with some of its returns.
pub struct JobParts {
    dir: PathBuf,
    call: Value,
    /// The state of a batch that the master drives. Given with the first entry only.
    batch: Option<Value>,
    /// Given with the first entry only.
    minions: Option<Vec<Value>>,
    returned: Vec<String>,
    /// A return could not be read, and was passed over.
    pub has_failed: bool,
}

impl JobParts {
    pub fn next(&mut self) -> Option<Value> {
        if self.minions.is_none() && self.returned.is_empty() {
            return None;
        }
        let mut results = Map::new();
        let mut bytes = 0;
        while bytes < PART_BYTES
            && let Some(minion) = self.returned.pop()
        {
            match read(&self.dir.join(&minion).join("return.p")) {
                Ok(Some((result, size))) => {
                    bytes += size;
                    results.insert(minion, result);
                }
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!(%error, ?minion, "cannot read a return in the job cache");
                    self.has_failed = true;
                }
            }
        }
        let mut entry = self.call.clone();
        entry["Minions"] = self.minions.take().unwrap_or_default().into();
        entry["Batch"] = self.batch.take().into();
        entry["Result"] = results.into();
        Some(entry)
    }
}

/// One for each `hash_type` that a master can have, the default first.
fn hashes(jid: &str) -> [String; 6] {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    [
        hex(&Sha256::digest(jid)),
        hex(&Sha512::digest(jid)),
        hex(&Sha384::digest(jid)),
        hex(&Sha224::digest(jid)),
        hex(&<sha1::Sha1 as sha1::Digest>::digest(jid)),
        hex(&md5::Md5::digest(jid)),
    ]
}

/// The master may remove an old job while we read it.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    unless_gone(fs::read_dir(dir))?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}

/// Salt dates a job by its jid. If the jid is not a time, the job's oldest file is used.
fn published_at(job: &Path, jid: &str) -> Option<Time> {
    let oldest_file = || [".load.p", ".minions.p", "jid"].iter().filter_map(|name| written_at(&job.join(name))).min();
    jids::time_of(jid).or_else(oldest_file)
}

fn written_at(file: &Path) -> Option<Time> {
    let written = fs::metadata(file).and_then(|file| file.modified()).ok()?;
    Timestamp::try_from(written).ok().map(Time::from)
}

/// The file's value and size; None if there is no such file.
fn read(path: &Path) -> io::Result<Option<(Value, u64)>> {
    let Some(size) = unless_gone(fs::metadata(path))?.map(|file| file.len()) else { return Ok(None) };
    if size > MAX_BODY_BYTES as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Some((Decoder::default().decode(&fs::read(path)?).map_err(io::Error::other)?, size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_looked_for_under_each_hash_type() {
        // From Python's hashlib.
        let starts = ["ba7816bf", "ddaf35a1", "cb00753f", "23097d22", "a9993e36", "90015098"];
        assert_eq!(hashes("abc").map(|hash| hash[..8].to_owned()), starts);
    }
}
