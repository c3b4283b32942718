//! Set-ups that are slow to make, each in a lab of its own. `scripts/test-setups` runs them.

mod installed;
mod salt;
mod upgrade;

use super::lab::{Lab, OwnLab};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run this test through scripts/test-setups"))
}

/// On Salt 3008. A test with two labs numbers them 0 and 1.
async fn lab(number: u16, minions: u8, settings: &[(&str, &str)]) -> OwnLab {
    let port = variable("SETUP_PORTS").parse::<u16>().unwrap() + 8 * number;
    Lab::start(&format!("{}/bin", variable("SALT_3008")), port, minions, settings).await
}
