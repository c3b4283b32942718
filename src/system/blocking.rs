//! Running blocking work from async code. In the simulation it runs on the one thread, at a moment that the seed chooses.

use tokio::task::JoinHandle;

pub fn spawn_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    #[cfg(test)]
    if super::testing::now().is_some() {
        return tokio::spawn(super::testing::between_delays(work));
    }
    tokio::task::spawn_blocking(work)
}

pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(test)]
    if super::testing::now().is_some() {
        return work();
    }
    tokio::task::block_in_place(work)
}
