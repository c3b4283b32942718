//! Hands a pushed body to the journal's thread, slice by slice if need be.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Journal, Pushed, Receipt, Submission, SubmitError};
use crate::job::Time;
use crate::system::clock;

/// When the bodies came that are not yet stored whole. Later deadlines wait, as the rest of a body may meet them.
#[derive(Clone, Default)]
pub struct UnfinishedBodies(Arc<Mutex<Vec<Time>>>);

impl UnfinishedBodies {
    pub fn earliest(&self) -> Option<Time> {
        self.0.lock().iter().min().copied()
    }

    /// It counts until the result is dropped.
    fn add(&self, came_at: Time) -> impl Drop {
        self.0.lock().push(came_at);
        scopeguard::guard(self, move |bodies| {
            let mut times = bodies.0.lock();
            if let Some(place) = times.iter().position(|&time| time == came_at) {
                times.swap_remove(place);
            }
        })
    }
}

impl Journal {
    /// Returns once all of it is durable.
    pub async fn push(&self, pushed: Pushed) -> Result<Receipt, SubmitError> {
        let _unfinished = self.unfinished.add(clock::now());
        let mut slices = vec![pushed];
        if slices[0].needs_slices() {
            for check in slices[0].checks() {
                self.submit(Submission::Pushed(check)).await?;
            }
            slices = slices[0].slices();
        }
        let (mut stored, mut sum) = (0, None::<Receipt>);
        slices.reverse();
        while let Some(slice) = slices.pop() {
            let receipt = self.submit(Submission::Pushed(slice.clone())).await.map_err(|cause| match stored {
                0 => cause,
                _ => SubmitError::Partly { stored, cause: cause.into() },
            })?;
            stored += slice.indices.len() - receipt.left;
            slices.extend((receipt.left > 0).then(|| slice.rest(receipt.left)));
            sum = Some(sum.map_or(receipt.clone(), |earlier| earlier.then(&receipt)));
        }
        Ok(sum.expect("there is at least one slice"))
    }
}

impl Receipt {
    fn then(self, next: &Self) -> Self {
        Self {
            accepted: self.accepted + next.accepted,
            duplicates: self.duplicates + next.duplicates,
            other_returns: self.other_returns + next.other_returns,
            timeout: self.timeout.into_iter().chain(next.timeout).reduce(f64::min),
            ..*next
        }
    }
}
