//! The clock and a latency histogram.

use std::{sync::LazyLock, time::Instant};

/// Monotonic nanoseconds since first use. Sender and receiver share it, being one process.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// Log-linear buckets, each within 1/64 of its values.
pub struct Histogram {
    buckets: Vec<u64>,
    pub max: u64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { buckets: vec![0; 64 * 128], max: 0 }
    }
}

impl Histogram {
    pub fn record(&mut self, value: u64) {
        let shift = (value | 64).ilog2() - 6;
        self.buckets[shift as usize * 128 + (value >> shift) as usize] += 1;
        self.max = self.max.max(value);
    }

    pub fn quantile(&self, q: f64) -> u64 {
        let rank = (self.buckets.iter().sum::<u64>() as f64 * q).ceil() as u64;
        let mut seen = 0;
        let index = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        index.map_or(self.max, |i| (i as u64 % 128) << (i / 128))
    }
}
