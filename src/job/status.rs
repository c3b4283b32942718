//! The contract's fixed words. Each is spelled the same in JSON, in the store and on a page.

/// An enum whose variants are written in kebab case, by serde and by `Display`, `FromStr` and `as_str` alike.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            #[allow(dead_code, reason = "not every word is needed as plain text")]
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}
pub(crate) use words;

words! {
    /// Declared worst first, which is the order in which people want to read about them.
    #[derive(Default)]
    MinionStatus {
        Failed,
        /// It refused because another run held it.
        Blocked,
        Killed,
        /// Provisional: a later return or sign of life replaces it.
        TimedOut,
        Running,
        /// Targeted, and nothing heard.
        #[default]
        Pending,
        /// It was never asked to run.
        Skipped,
        Succeeded,
    }
}

impl MinionStatus {
    /// Whether the job is still waiting for this minion.
    pub fn is_awaited(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

words! {
    JobStatus { Running, Succeeded, Failed, TimedOut, NoTargets, Superseded }
}

words! {
    StepStatus {
        Succeeded,
        Failed,
        /// A requisite failed.
        Skipped,
        /// A dry run.
        WouldChange,
    }
}

words! {
    /// Why a minion timed out.
    Cause {
        /// Nothing was heard in time, or two probes went unanswered.
        Silent,
        /// It had started, now denies running, and sent no return.
        Lost,
        /// The source has no such minion.
        Missing,
    }
}

words! {
    /// How we know that a minion started.
    Evidence { StartEvent, Progress, Probe, Reported }
}

words! {
    /// The ways in which a minion ends without returning or timing out.
    Stop { Killed, Skipped }
}

impl From<Stop> for MinionStatus {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Killed => Self::Killed,
            Stop::Skipped => Self::Skipped,
        }
    }
}
