//! Each cache sync that the driver makes is needed.

use std::ops::Range;
use std::time::Duration;

use ferrogate_driver::kernels::zip::{Operation, Zip};
use ferrogate_driver::{Bus, BusError, Complex32, Driver, Lines, Loan};
use ferrogate_sim::{Board, MemoryModel};

use crate::support::{circuit, design};

const LENGTH: usize = 16;

/// A board that ignores one sync.
struct Forgetful {
    board: Board,
    syncs: usize,
    ignored: Option<usize>,
}

impl Forgetful {
    fn forgets(&mut self) -> bool {
        self.syncs += 1;
        self.ignored == Some(self.syncs)
    }
}

impl Bus for Forgetful {
    fn sync_for_device(&mut self, range: Range<u32>) -> Result<(), BusError> {
        if self.forgets() { Ok(()) } else { self.board.sync_for_device(range) }
    }

    fn sync_for_cpu(&mut self, range: Range<u32>) -> Result<(), BusError> {
        if self.forgets() { Ok(()) } else { self.board.sync_for_cpu(range) }
    }

    fn read(&mut self, address: u32) -> Result<u32, BusError> {
        self.board.read(address)
    }

    fn write(&mut self, address: u32, value: u32) -> Result<(), BusError> {
        self.board.write(address, value)
    }

    fn wait(&mut self, lines: Lines, timeout: Duration) -> Result<Lines, BusError> {
        self.board.wait(lines, timeout)
    }

    fn dma_range(&self) -> Range<u32> {
        self.board.dma_range()
    }

    fn memory(&mut self, range: Range<u32>) -> &mut [u32] {
        self.board.memory(range)
    }

    fn lend(&mut self, range: Range<u32>) -> Loan {
        self.board.lend(range)
    }

    fn now(&self) -> Duration {
        self.board.now()
    }
}

/// Adds two buffers into a third, has the CPU change part of the sum, and adds to it in place.
fn is_right(driver: &mut Driver, value: f32) -> bool {
    let [a, b, mut sum] =
        [1.0, 2.0, 7.0].map(|it| driver.upload(&[Complex32::from(it * value); LENGTH]).unwrap());
    let add = |a, b, destination| {
        let operation = Operation::Add;
        Zip { a, b, destination, length: LENGTH, rows: 1, operation }
    };
    driver.run(0, &add(a.view(), b.view(), sum.view())).unwrap();
    driver.write(&mut sum).unwrap()[0] = Complex32::ZERO;
    driver.run(0, &add(a.view(), sum.view(), sum.view())).unwrap();

    let mut expected = [Complex32::from(4.0 * value); LENGTH];
    expected[0] = value.into();
    driver.read(&sum).unwrap() == expected
}

#[test]
fn leaving_out_any_one_sync_gives_a_wrong_result() {
    let design = design("unit = [{ kernel = 'zip' }]");
    let board = Board::new(&design, &circuit(&design), MemoryModel::Typical, 1).unwrap();
    let mut driver = Driver::open(Forgetful { board, syncs: 0, ignored: None }, &design).unwrap();
    assert!(is_right(&mut driver, 0.5));
    let syncs = driver.bus::<Forgetful>().unwrap().syncs;
    assert_eq!(syncs, 6);

    for ignored in 1..=syncs {
        let bus = driver.bus::<Forgetful>().unwrap();
        (bus.syncs, bus.ignored) = (0, Some(ignored));
        assert!(!is_right(&mut driver, 11.0_f32.powi(ignored as i32)), "sync {ignored}");
    }
}
