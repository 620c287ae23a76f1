//! Round robin in a random order.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;

use super::rr::next_in_turn;
use super::{Assignment, Placement, Policy, Ready, in_order, one_by_one};

/// Shuffles the ready tasks, afresh in each round, and then deals them out in turn.
#[derive(Clone, Copy, Debug)]
pub struct Random;

impl Policy for Random {
    fn name(&self) -> &'static str {
        "random"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        let mut order: Vec<_> = in_order(ready).collect();
        order.shuffle(&mut Pcg32::seed_from_u64(placement.seed()));
        one_by_one(ready, order, placement, next_in_turn)
    }

    fn choices_per_assignment(&self, _: usize) -> usize {
        2
    }
}
