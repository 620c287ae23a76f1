//! When the instances of an application come due.

use std::time::Duration;

use rand::Rng;
use rand_pcg::Pcg64;

/// The longest period.
pub const MAX_PERIOD: Duration = Duration::from_secs(3600);

/// How the instances of a series are spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrivals {
    /// A period apart.
    Periodic,
    /// By exponential gaps whose mean is the period.
    Poisson,
}

impl Arrivals {
    /// Every kind, the default first.
    pub const ALL: &[Self] = &[Self::Periodic, Self::Poisson];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Periodic => "periodic",
            Self::Poisson => "poisson",
        }
    }

    /// The time from one instance to the next.
    pub fn gap(self, period: Duration, rng: &mut Pcg64) -> Duration {
        // Both kinds draw, so that the scenes of a seed do not depend on the kind.
        let exponential = -(1.0 - rng.random::<f64>()).ln();
        match self {
            Self::Periodic => period,
            Self::Poisson => period.mul_f64(exponential.abs()),
        }
    }
}
