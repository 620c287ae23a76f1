//! The engine against rust-hdl's own evaluation of the same blocks, and its instruments.

mod instruments;
mod language;
mod operators;
mod storage;

use ferrogate_hdl::prelude::*;
use ferrogate_sim::Lockstep;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// Seeded stimulus that favours the values at which arithmetic goes wrong.
struct Stimulus(Pcg64);

impl Stimulus {
    fn new(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    fn word<const N: usize>(&mut self) -> U<N> {
        let (any, near) = (self.0.random::<u64>(), self.0.random_range(-2..=2_i64) as u64);
        U::wrapping(match self.0.random_range(0..6) {
            0 => near,
            1 => near.wrapping_add(1 << (N - 1)),
            2 => any % 70,
            _ => any,
        })
    }

    fn signed<const N: usize>(&mut self) -> S<N> {
        signed_cast(self.word())
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }
}

/// Holds a block without a clock to its Rust under random inputs.
fn agrees<B: Block>(block: B, drive: impl Fn(&mut B, &mut Stimulus)) {
    let (mut pair, mut stimulus) = (Lockstep::new(block).unwrap(), Stimulus::new(1));
    for _ in 0..500 {
        drive(&mut pair.block, &mut stimulus);
        pair.settle().unwrap();
    }
}

/// Holds a block to its Rust under random inputs, enables and resets.
fn agrees_over_time<B: Block>(
    block: B,
    clock: fn(&mut B) -> &mut Signal<In, Clock>,
    drive: impl Fn(&mut B, &mut Stimulus),
) {
    let (mut pair, mut stimulus) = (Lockstep::new(block).unwrap(), Stimulus::new(2));
    for _ in 0..1000 {
        clock(&mut pair.block).next.enable = stimulus.chance(0.8);
        clock(&mut pair.block).next.reset = stimulus.chance(0.03);
        drive(&mut pair.block, &mut stimulus);
        pair.tick(clock).unwrap();
    }
}
