//! A topological sort that keeps the written order where it can, and names a cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

/// Puts each position after those that it needs, and otherwise leaves the order. Or gives a cycle.
pub(super) fn sort(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut followers = vec![Vec::new(); needs.len()];
    for (member, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|&needed| followers[needed].push(member));
    }
    let mut missing: Vec<_> = needs.iter().map(Vec::len).collect();
    let free = (0..needs.len()).filter(|&member| missing[member] == 0);
    let (mut ready, mut order): (BinaryHeap<_>, _) = (free.map(Reverse).collect(), Vec::new());
    while let Some(Reverse(member)) = ready.pop() {
        order.push(member);
        for &follower in &followers[member] {
            missing[follower] -= 1;
            ready.extend((missing[follower] == 0).then_some(Reverse(follower)));
        }
    }

    // Each member that is left needs another that is, so a walk among them must come round.
    let is_left = |member: &usize| missing[*member] > 0;
    let (mut walk, mut steps) = (Vec::new(), FxHashMap::default());
    let mut next = (0..needs.len()).find(is_left);
    while let Some(member) = next {
        walk.push(member);
        if let Some(step) = steps.insert(member, walk.len() - 1) {
            return Err(walk.drain(step..).rev().collect());
        }
        next = needs[member].iter().copied().find(is_left);
    }
    Ok(order)
}
