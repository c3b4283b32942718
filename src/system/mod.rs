//! What every layer needs from the machine that it runs on: the time, the environment, HTTP clients and retries.

pub mod blocking;
pub mod clock;
pub mod net;
pub mod retry;
pub mod tls;

#[cfg(test)]
pub mod testing;

/// An environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
