//! Arrivals and limits.

use std::time::Duration;

use ferrogate_apps::{App, Arrivals, MAX_PERIOD, Radar, Sar, Series, Workload, WorkloadError};

use crate::built_in;

const PERIOD: Duration = Duration::from_micros(100);

fn series(app: &dyn App, instances: usize, period: Duration) -> Series {
    Series { program: built_in(app), instances, period }
}

fn arrivals(series: Vec<Series>, kind: Arrivals, seed: u64) -> Vec<Duration> {
    Workload::new(series, kind, seed).unwrap().instances().iter().map(|it| it.arrival).collect()
}

#[test]
fn each_series_starts_with_the_run_and_keeps_its_own_period() {
    let mix =
        vec![series(&Sar, 2, Duration::ZERO), series(&Sar, 0, PERIOD), series(&Radar, 3, PERIOD)];
    assert_eq!(arrivals(mix, Arrivals::Periodic, 0), [0, 0, 0, 1, 2].map(|count| PERIOD * count));
}

#[test]
fn poisson_gaps_are_exponential_and_repeat_from_the_seed() {
    let [first, again, other] = [1, 1, 2]
        .map(|seed| arrivals(vec![series(&Radar, 10_000, PERIOD)], Arrivals::Poisson, seed));
    assert!(first == again && first != other);
    for periods in [0.25, 1.0, 3.0_f64] {
        let longer = first.windows(2).filter(|pair| pair[1] - pair[0] > PERIOD.mul_f64(periods));
        assert!((longer.count() as f64 / 10_000.0 - (-periods).exp()).abs() < 0.02);
    }
}

#[test]
fn limits_are_refused() {
    let refusal = |series| Workload::new(series, Arrivals::Poisson, 0).err().unwrap();
    assert!(matches!(refusal(vec![]), WorkloadError::Count(0)));
    assert!(matches!(
        refusal(vec![series(&Radar, usize::MAX, PERIOD); 2]),
        WorkloadError::Count(_)
    ));
    assert!(matches!(refusal(vec![series(&Radar, 2, MAX_PERIOD * 2)]), WorkloadError::Period(_)));
}
