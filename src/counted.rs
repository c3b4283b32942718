//! Counting what is going on just now.

use prometheus_client::metrics::gauge::Gauge;

/// Counts in a gauge until it is dropped.
pub struct Counted(Gauge);

impl Counted {
    pub fn among(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
