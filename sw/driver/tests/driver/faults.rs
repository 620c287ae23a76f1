//! Faults, aborts and time-outs, and the job after each.

use std::time::Duration;

use ferrogate_driver::{Bus, Error, Failure, Ticket};
use ferrogate_spec::registers::{Command, Fault, Register};

use crate::*;

fn submit(driver: &mut Driver) -> Ticket {
    let (_, job) = doubling(driver, 16);
    driver.submit(ZIP, &job).unwrap()
}

fn failure(driver: &mut Driver, ticket: Ticket) -> Option<Failure> {
    match driver.wait(ticket) {
        Ok(_) => None,
        Err(Error::Failed { failure, .. }) => Some(failure),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_fault_is_laid_on_the_right_job_whenever_it_comes() {
    let fault = Some(Failure::Fault(Fault::ReadError));
    for job_cycles in 1..60 {
        for (faulty, expected) in
            [[fault.clone(), Some(Failure::Dropped)], [None, fault.clone()]].into_iter().enumerate()
        {
            let mut driver = open(4096);
            let unit = &mut model(&mut driver).units[ZIP];
            unit.job_cycles = job_cycles;
            unit.faults.resize(faulty, None);
            unit.faults.push_back(Some(Fault::ReadError));
            let tickets = [submit(&mut driver), submit(&mut driver)];
            assert_eq!(tickets.map(|ticket| failure(&mut driver, ticket)), expected);
            assert_eq!(driver.room(), 4096);
            assert_works(&mut driver, ZIP);
        }
    }
}

#[test]
fn an_abort_fails_only_what_had_not_finished() {
    let aborted = Some(Failure::Fault(Fault::Aborted));
    for (after_ns, expected) in [
        (0, [aborted.clone(), Some(Failure::Dropped)]),
        (1200, [None, aborted]),
        (3000, [None, None]),
    ] {
        let mut driver = open(4096);
        model(&mut driver).units[ZIP].drain_cycles = 500;
        let tickets = [submit(&mut driver), submit(&mut driver)];
        model(&mut driver).wait(0, Duration::from_nanos(after_ns)).unwrap();
        driver.abort(ZIP).unwrap();
        assert_eq!(tickets.map(|ticket| failure(&mut driver, ticket)), expected);
        assert_works(&mut driver, ZIP);
    }
}

#[test]
fn a_slow_job_is_waited_for_but_an_endless_one_is_not() {
    let mut driver = open(1 << 20);
    let (_buffer, job) = doubling(&mut driver, 10_000);
    model(&mut driver).units[ZIP].job_cycles = 5_000_000;
    driver.run(ZIP, &job).unwrap();
    model(&mut driver).units[ZIP].job_cycles = 50_000_000;
    let ticket = driver.submit(ZIP, &job).unwrap();
    assert!(matches!(failure(&mut driver, ticket), Some(Failure::TimedOut(_))));
}

#[test]
fn memory_that_a_stuck_unit_may_write_is_held_until_it_stops() {
    let mut driver = open(4096);
    let unit = &mut model(&mut driver).units[ZIP];
    unit.hang();
    unit.drain_cycles = 100_000_000;
    let (buffer, job) = doubling(&mut driver, 256);
    let error = driver.run(ZIP, &job).unwrap_err();
    assert_eq!(error.to_string(), "a job on zip1 failed: it timed out\nthe model hangs");
    assert!(matches!(driver.read(&buffer), Err(Error::InUse { .. })));
    drop((buffer, job));
    assert_eq!(driver.room(), 2048);
    let (_, job) = doubling(&mut driver, 8);
    assert!(matches!(driver.run(ZIP, &job), Err(Error::Stuck { .. })));
    drop(job);
    assert_works(&mut driver, OTHER_ZIP);

    model(&mut driver).wait(0, Duration::from_secs(1)).unwrap();
    model(&mut driver).units[ZIP].job_cycles = 100;
    assert_works(&mut driver, ZIP);
    assert_eq!(driver.room(), 4096);
}

#[test]
fn opening_stops_the_job_of_an_owner_that_died() {
    let abandoned = |drain_cycles| {
        let mut bus = Model::new(&design(), 4096);
        bus.units[ZIP].hang();
        let command = design().units[ZIP].base_address() + Register::Command as u32;
        bus.write(command, 1 << Command::Start as u32).unwrap();
        (bus.units[ZIP].job_cycles, bus.units[ZIP].drain_cycles) = (100, drain_cycles);
        Driver::open(bus, &design())
    };
    assert_works(&mut abandoned(1000).unwrap(), ZIP);
    assert!(matches!(abandoned(100_000_000), Err(Error::Stuck { .. })));
}
