//! The driver against a software model of the register map, behind a cache that is not coherent.

mod faults;
mod jobs;
mod memory;
mod model;
mod pieces;

use ferrogate_driver::kernels::zip::{Operation, Zip};
use ferrogate_driver::{Buffer, Complex32, Driver, View};
use ferrogate_spec::design::Design;
use ferrogate_spec::kernels::BUILT_IN;
use model::Model;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const FFT: usize = 0;
const SHORT_FFT: usize = 1;
const ZIP: usize = 2;
const OTHER_ZIP: usize = 3;
const INTEGER_MATMUL: usize = 4;
const FLOAT_MATMUL: usize = 5;

fn design() -> Design {
    let text = "unit = [
        { kernel = 'fft' },
        { kernel = 'fft', max_points = 16 },
        { kernel = 'zip', count = 2 },
        { kernel = 'matmul', dtype = 'i32' },
        { kernel = 'matmul', dtype = 'f32' },
    ]";
    Design::parse("test", text, BUILT_IN).unwrap()
}

fn open(pool_bytes: u32) -> Driver {
    Driver::open(Model::new(&design(), pool_bytes), &design()).unwrap()
}

fn model(driver: &mut Driver) -> &mut Model {
    driver.bus().unwrap()
}

fn noise(length: usize) -> Vec<Complex32> {
    let mut rng = Pcg64::seed_from_u64(length as u64);
    (0..length).map(|_| Complex32::new(rng.random(), rng.random_range(-1.0..1.0))).collect()
}

fn add([a, b, destination]: [View<Complex32>; 3], rows: usize, length: usize) -> Zip {
    Zip { a, b, destination, length, rows, operation: Operation::Add }
}

/// A buffer of ones, and a job that doubles it in place.
fn doubling(driver: &mut Driver, length: usize) -> (Buffer<Complex32>, Zip) {
    let buffer = driver.upload(&vec![Complex32::ONE; length]).unwrap();
    let job = add([(); 3].map(|()| buffer.view()), 1, length);
    (buffer, job)
}

fn assert_works(driver: &mut Driver, unit: usize) {
    let (buffer, job) = doubling(driver, 8);
    driver.run(unit, &job).unwrap();
    assert_eq!(driver.read(&buffer).unwrap(), [Complex32::from(2.0); 8]);
}
