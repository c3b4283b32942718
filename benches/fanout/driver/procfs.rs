//! CPU time and memory of a process and its descendants, from Linux's /proc.

use std::fs;

/// USER_HZ: CPU times have a resolution of 10 ms, so runs should use a second or more.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Tree(Vec<u32>);

impl Tree {
    pub fn of(root: u32) -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<(u32, u64)> = pids.map(|pid| (pid, stat(pid, &[4]))).collect();
        let (mut tree, mut next) = (vec![root], 0);
        while let Some(&parent) = tree.get(next) {
            tree.extend(parents.iter().filter(|p| p.1 == u64::from(parent)).map(|p| p.0));
            next += 1;
        }
        Self(tree)
    }

    /// User and system seconds, reaped children included.
    pub fn cpu(&self) -> f64 {
        self.0.iter().map(|&pid| stat(pid, &[14, 15, 16, 17])).sum::<u64>() as f64 / TICKS_PER_SECOND
    }

    pub fn peak_rss(&self) -> f64 {
        self.bytes("status", "VmHWM:")
    }

    pub fn pss(&self) -> f64 {
        self.bytes("smaps_rollup", "Pss:")
    }

    fn bytes(&self, file: &str, key: &str) -> f64 {
        let kib = |pid| {
            let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
            text.lines().find_map(|l| l.strip_prefix(key))?.split_whitespace().next()?.parse::<f64>().ok()
        };
        self.0.iter().filter_map(kib).sum::<f64>() * 1024.0
    }
}

/// The sum of some fields of /proc/PID/stat, numbered as in proc(5).
fn stat(pid: u32, fields: &[usize]) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name: Vec<_> = text.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
    fields.iter().filter_map(|f| after_name.get(f - 3)?.parse::<u64>().ok()).sum()
}
