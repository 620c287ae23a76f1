use ferrogate_driver::kernels::zip::{self, Operation, Zip};
use ferrogate_driver::{Complex32, Driver};
use ferrogate_kernels::compare::{self, Accuracy, Mismatch};
use ferrogate_kernels::zip::apply;
use ferrogate_sim::MemoryModel::{Hostile, Ideal, Typical};
use ferrogate_spec::design::Design;
use ferrogate_spec::kernels::zip as spec;
use ferrogate_spec::registers::Fault;
use proptest::prelude::*;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::operands;
use crate::support::{
    self, Guarded, Placement, Unchecked, circuit, driver, driver_of, fault, placement, property,
};

type Operands = (Vec<Complex32>, Vec<Complex32>);

fn design() -> Design {
    support::design("[[unit]]\nkernel = 'zip'")
}

fn hard_operands(count: usize, seed: u64) -> Operands {
    let mut rng = Pcg64::seed_from_u64(seed);
    (0..count).map(|_| operands::complex_pair(&mut rng)).unzip()
}

/// Compares with the CPU. A short `b` repeats.
fn compare(
    operation: Operation,
    a: &[Complex32],
    b: &[Complex32],
    output: &[Complex32],
) -> Result<Accuracy, Mismatch> {
    let pairs = a.iter().zip(b.iter().cycle());
    let expected: Vec<_> = pairs.map(|(&a, &b)| apply(operation, a, b)).collect();
    compare::exact(&expected, output)
}

fn run_and_compare(
    driver: &mut Driver,
    operation: Operation,
    (a, b): &Operands,
) -> Result<Accuracy, Mismatch> {
    compare(operation, a, b, &zip::run(driver, 0, operation, a, b).unwrap())
}

fn assert_exact(driver: &mut Driver, operation: Operation, operands: &Operands) {
    run_and_compare(driver, operation, operands)
        .unwrap_or_else(|error| panic!("{operation:?}: {error}"));
}

#[test]
fn hard_operands_give_the_same_bits_as_the_cpu() {
    let mut driver = driver(&design(), Ideal);
    let operands = hard_operands(operands::count(), 1);
    for operation in Operation::ALL {
        assert_exact(&mut driver, operation, &operands);
    }
}

#[test]
fn every_mix_of_special_parts_gives_the_same_bits_as_the_cpu() {
    let sizes = [0.0, f32::from_bits(1), f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY, f32::NAN];
    let parts = sizes.map(|size| [size, -size]).concat();
    let numbers: Vec<_> =
        parts.iter().flat_map(|&re| parts.iter().map(move |&im| Complex32::new(re, im))).collect();
    let a = numbers.iter().flat_map(|&number| vec![number; numbers.len()]).collect();
    let (mut driver, operands) = (driver(&design(), Ideal), (a, numbers));
    for operation in Operation::ALL {
        assert_exact(&mut driver, operation, &operands);
    }
}

#[derive(Clone, Copy, Debug)]
enum Destination {
    Separate(Placement),
    A,
    B,
}

#[test]
fn any_shape_and_placement_survives_hostile_memory() {
    let shape = prop_oneof![
        (1..40_usize, 1..=4_usize),
        (1..6_usize, 1..80_usize),
        (1..3_usize, 1..1500_usize)
    ];
    let separate = || placement().prop_map(Destination::Separate);
    // Whether b repeats, and so cannot be the destination.
    let roles = prop_oneof![
        (any::<bool>(), separate()),
        (any::<bool>(), Just(Destination::A)),
        (Just(false), Just(Destination::B)),
    ];
    let operation = prop::sample::select(&Operation::ALL);
    let cases = (operation, shape, roles, [placement(), placement()], any::<u64>());
    property(driver(&design(), Hostile), 400, cases, |driver, case| {
        let (operation, (rows, length), (repeats, destination), [a_place, b_place], seed) = case;
        let (a, mut b) = hard_operands(rows * length, seed);
        b.truncate(if repeats { length } else { b.len() });
        let a_rows = Guarded::holding(driver, &a, length, a_place);
        let b_rows = Guarded::holding(driver, &b, length, b_place);
        let output = match destination {
            Destination::Separate(place) => &Guarded::blank(driver, rows, length, place),
            Destination::A => &a_rows,
            Destination::B => &b_rows,
        };
        let job = Zip {
            a: a_rows.view.clone(),
            b: if repeats { b_rows.view.clone().stride(0) } else { b_rows.view.clone() },
            destination: output.view.clone(),
            length,
            rows,
            operation,
        };
        driver.run(0, &job)?;
        compare(operation, &a, &b, &output.read(driver))?;
        Ok(())
    });
}

/// The cycles of one checked job on `rows` rows of `length` elements, with b repeating.
fn cycles(driver: &mut Driver, operation: Operation, rows: usize, length: usize) -> u64 {
    let (a, mut b) = hard_operands(rows * length, 2);
    b.truncate(length);
    assert_exact(driver, operation, &(a, b));
    driver.take_cycles()
}

#[test]
fn every_operation_streams_at_one_element_per_clock() {
    let mut driver = driver(&design(), Typical);
    for operation in Operation::ALL {
        for (rows, length) in [(1, 65_536), (256, 256)] {
            let rate = 65_536.0 / cycles(&mut driver, operation, rows, length) as f64;
            assert!(rate >= 0.99, "{operation:?}: {rate} elements per clock on {rows} rows");
        }
    }
}

/// One slow read can cost fifty cycles, so this takes the median of several jobs.
#[test]
fn a_short_job_has_little_overhead() {
    let mut driver = driver(&design(), Typical);
    for operation in Operation::ALL {
        let mut jobs = [(); 25].map(|()| cycles(&mut driver, operation, 1, 2048));
        jobs.sort_unstable();
        assert!(jobs[jobs.len() / 2] <= 2200, "{operation:?} on 2,048 elements: {jobs:?} cycles");
    }
}

#[test]
fn an_aborted_job_leaves_nothing_in_the_pipeline() {
    let mut driver = driver(&design(), Typical);
    let operands = hard_operands(100, 3);
    let buffer = driver.alloc::<Complex32>(4096).unwrap();
    let [a, b, destination] = [(); 3].map(|()| buffer.view());
    let long = Zip { a, b, destination, length: 4096, rows: 1, operation: Operation::Div };
    for operation in Operation::ALL {
        let ticket = driver.submit(0, &long).unwrap();
        driver.poll(std::time::Duration::from_micros(5)).unwrap();
        driver.abort(0).unwrap();
        assert_eq!(fault(driver.wait(ticket)), Some(Fault::Aborted));
        assert_exact(&mut driver, operation, &operands);
    }
}

#[test]
fn bad_arguments_are_refused_before_memory_is_touched() {
    let mut driver = driver(&design(), Ideal);
    let buffer = driver.alloc::<Complex32>(24).unwrap();
    let [a, b, destination] = [0, 64, 128].map(|offset| buffer.address() + offset);
    let good = spec::Job {
        a,
        a_stride: 32,
        b,
        b_stride: 0,
        destination,
        destination_stride: 32,
        length: 4,
        rows: 2,
        operation: 0,
    };
    for bad in [
        spec::Job { operation: 5, ..good },
        spec::Job { operation: 1 << 31, ..good },
        spec::Job { rows: 0, ..good },
        spec::Job { length: 0, ..good },
        spec::Job { length: (1 << 29) + 4, rows: 1, ..good },
        spec::Job { a: a + 1, ..good },
        spec::Job { a_stride: 34, ..good },
        spec::Job { b: b + 2, ..good },
        spec::Job { b_stride: 1, ..good },
        spec::Job { destination: destination + 3, ..good },
        spec::Job { destination_stride: 33, ..good },
        spec::Job { destination_stride: 28, ..good },
        spec::Job { destination: a, destination_stride: 40, ..good },
        spec::Job { destination: b, ..good },
    ] {
        assert_eq!(
            fault(driver.run(0, &Unchecked(&spec::KERNEL, bad))),
            Some(Fault::BadArguments),
            "{bad:?}"
        );
    }
    let counters = driver.counters(0).unwrap();
    assert_eq!((counters.bytes_read, counters.bytes_written), (0, 0));

    let one_row = spec::Job { destination: b, destination_stride: 4, rows: 1, ..good };
    for accepted in [good, one_row] {
        driver.run(0, &Unchecked(&spec::KERNEL, accepted)).unwrap();
    }
}

#[test]
fn a_planted_fault_fails_the_comparison_of_the_operations_that_pass_it() {
    use Operation::*;
    let (design, operands) = (design(), hard_operands(2000, 4));
    for (signal, spoiled) in [
        ("re.adder.aligner.shifted", &Operation::ALL[..]),
        ("im.second.multiplier.significands.product", &[Mul, Div, MulConj]),
        ("im.divider.steps20.after_complement", &[Div]),
    ] {
        let signal = format!("units0.datapath.pipeline.arithmetic.{signal}");
        let circuit = circuit(&design).with_fault(&signal, 1).unwrap();
        let mut driver = driver_of(&design, &circuit, Ideal);
        let fails = |&operation: &_| run_and_compare(&mut driver, operation, &operands).is_err();
        assert_eq!(Vec::from_iter(Operation::ALL.into_iter().filter(fails)), spoiled, "{signal}");
    }
}
