//! The convolution against its golden model.

use ferrogate_driver::Driver;
use ferrogate_driver::kernels::conv::{self, Conv, Mask, Pixel, Size};
use ferrogate_kernels::{compare, golden};
use ferrogate_sim::Board;
use ferrogate_sim::MemoryModel::{self, Hostile, Typical};
use ferrogate_spec::design::Design;
use ferrogate_spec::kernels::conv::{Job, KERNEL, MAX_WIDTH};
use ferrogate_spec::registers::Fault;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::{self, Guarded, Placement, Unchecked, circuit, fault};

const SIDES: [usize; 2] = [3, 5];

fn design(side: usize) -> Design {
    support::design(&format!("[[unit]]\nkernel = 'conv'\nside = {side}"))
}

fn setup(side: usize, memory: MemoryModel) -> (Driver, Pcg64) {
    (support::driver(&design(side), memory), Pcg64::seed_from_u64(1))
}

/// No two weights are alike, and few results are clamped.
fn gentle_mask(side: usize, random: &mut Pcg64) -> Mask {
    let most = 2.7 / (side * side) as f64;
    let draw = |_| random.random_range(-most / 3.0..most);
    Mask::new(&Vec::from_iter((0..side * side).map(draw))).unwrap()
}

fn noise(pixels: usize, random: &mut Pcg64) -> Vec<Pixel> {
    random.random_iter().take(pixels).collect()
}

/// Runs one job between sentinels, at any word and sometimes in place.
fn check(driver: &mut Driver, mask: &Mask, size: Size, pixels: &[Pixel], random: &mut Pcg64) {
    let frames = pixels.len() / size.pixels();
    let input = Guarded::holding(driver, pixels, size.pixels(), Placement::random(random));
    let apart = Guarded::blank(driver, frames, size.pixels(), Placement::random(random));
    let output = if random.random_ratio(1, 4) { &input } else { &apart };
    let (source, destination) = (input.view.clone(), output.view.clone());
    driver.run(0, &Conv { source, destination, size, frames, mask: mask.clone() }).unwrap();
    let verdict = compare::pixels(size, &golden::conv(mask, size, pixels), &output.read(driver));
    verdict.unwrap_or_else(|mismatch| panic!("{frames} of {size} with {mask:?}: {mismatch}"));
}

#[test]
fn every_small_size_and_the_widest_are_exact_in_batches() {
    for (side, memory) in SIDES.into_iter().flat_map(|side| [(side, Typical), (side, Hostile)]) {
        let (mut driver, mut random) = setup(side, memory);
        let small = (1..=9).flat_map(|width| (1..=6).map(move |height| (width, height)));
        for (width, height) in small.chain([(MAX_WIDTH, 4), (MAX_WIDTH - 1, 1), (3, 700)]) {
            let size = Size { width, height };
            let pixels = noise(size.pixels() * random.random_range(1..=3), &mut random);
            check(&mut driver, &gentle_mask(side, &mut random), size, &pixels, &mut random);
        }
    }
}

#[test]
fn the_largest_sums_cancel_or_clamp_and_smaller_masks_fit() {
    for side in SIDES {
        let (mut driver, mut random) = setup(side, Typical);
        let size = Size { width: 9, height: 8 };
        let taps = side * side;
        // Inside a flat picture the halves cancel, after the sums have been as large as can be.
        let halves = (0..taps as i32).map(|tap| f64::from((tap - taps as i32 / 2).signum()));
        let halves = halves.map(|sign| sign * 127.96 + 0.035).collect();
        let extremes = [vec![127.99999; taps], vec![-128.0; taps], halves];
        let smaller = (1..side).step_by(2).map(|side| gentle_mask(side, &mut random));
        let masks = extremes.map(|weights| Mask::new(&weights).unwrap());
        for mask in Vec::from_iter(masks.into_iter().chain(smaller)) {
            for pixels in [vec![Pixel::MAX; size.pixels()], noise(size.pixels(), &mut random)] {
                check(&mut driver, &mask, size, &pixels, &mut random);
            }
        }
    }
}

#[test]
fn each_pixel_crosses_the_bus_once_at_nearly_two_per_clock() {
    for side in SIDES {
        let (mut driver, mut random) = setup(side, Typical);
        let (size, mask) = (Size { width: 64, height: 48 }, gentle_mask(side, &mut random));
        let pixels = noise(10 * size.pixels(), &mut random);
        conv::run(&mut driver, 0, &mask, size, &pixels).unwrap();
        let counters = driver.counters(0).unwrap();
        assert_eq!([counters.bytes_read, counters.bytes_written], [4 * pixels.len() as u32; 2]);
        assert!(pixels.len() as f64 / driver.take_cycles() as f64 > 1.95);
    }
}

#[test]
fn frames_too_large_for_a_job_or_for_memory_go_in_pieces() {
    let (design, random) = (design(5), &mut Pcg64::seed_from_u64(1));
    for (dma_bytes, sizes) in [
        (1 << 20, [(MAX_WIDTH + 1, 3, 2), (2 * MAX_WIDTH, 1, 1), (5, 5, 2)]),
        (2048, [(20, 40, 2), (300, 7, 1), (6, 5, 50)]),
    ] {
        let board = Board::new(&design, &circuit(&design), Typical, 1).unwrap();
        let mut driver = Driver::open(board.with_dma_bytes(dma_bytes), &design).unwrap();
        for (width, height, frames) in sizes {
            let (size, mask) = (Size { width, height }, gentle_mask(5, random));
            let pixels = noise(frames * size.pixels(), random);
            let result = conv::run(&mut driver, 0, &mask, size, &pixels).unwrap();
            compare::pixels(size, &golden::conv(&mask, size, &pixels), &result).unwrap();
        }
    }
}

#[test]
fn the_unit_and_the_driver_refuse_what_is_past_the_limits() {
    let (mut driver, mut random) = setup(3, Typical);
    let good = Job { width: 4, height: 4, frames: 1, ..Job::default() };
    let widths = [0, MAX_WIDTH as u32 + 1, 4 | 1 << 11, 4 | 1 << 31];
    let empty = [Job { height: 0, ..good }, Job { frames: 0, ..good }];
    for job in widths.map(|width| Job { width, ..good }).into_iter().chain(empty) {
        assert_eq!(fault(driver.run(0, &Unchecked(&KERNEL, job))), Some(Fault::BadArguments));
    }

    let view = driver.alloc(4096).unwrap().view();
    for (width, side, words) in [(MAX_WIDTH + 1, 3, "width of a frame"), (4, 5, "side of the mask")]
    {
        let (size, mask) = (Size { width, height: 1 }, gentle_mask(side, &mut random));
        let job = Conv { source: view.clone(), destination: view.clone(), size, frames: 1, mask };
        assert!(driver.run(0, &job).unwrap_err().to_string().contains(words));
    }
}
