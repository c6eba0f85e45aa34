//! The steps that make a window's planes, and doing no more of them than its features need.
//!
//! Storing a plane costs more than computing it, so the fewer bytes they touch the better.

use super::tap::Tap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// The mean of the first two taps.
    Pair,
    /// The mean of the first two taps' mean and the last two's.
    Quad,
    /// Twice the distance between the first two taps.
    Edge,
    /// An edge between two pairs, which [`pruned`] makes of those three steps.
    EdgeOfPairs,
    /// The byte that means no colour, whatever the taps hold.
    Neutral,
}

/// How one plane follows from earlier ones.
#[derive(Clone, Copy)]
pub struct Step {
    pub operation: Operation,
    pub taps: [Tap; 4],
}

/// A step, with the plane that it writes. None of its taps is on that plane.
#[derive(Clone, Copy)]
pub struct Task {
    pub step: Step,
    pub plane: u8,
    /// How many cells to the right and below a byte of the plane depends on.
    pub reach: (usize, usize),
}

/// The tasks that lead to the planes of `taps`, out of all of a window's `tasks`.
/// A pair that only edges read is computed again by each.
pub fn pruned(tasks: &[Task], taps: impl Iterator<Item = Tap>) -> Vec<Task> {
    let mut wanted = [false; 256];
    taps.for_each(|tap| wanted[usize::from(tap.plane)] = true);
    let (tapped, mut kept) = (wanted, Vec::new());
    for &(mut task) in tasks.iter().rev() {
        if !wanted[usize::from(task.plane)] {
            continue;
        }
        if let Step { operation: Operation::Edge, taps: [first, second, ..] } = task.step {
            let [[a, b], [c, d]] = [first, second].map(|tap| pair_behind(tap, tasks, &wanted));
            if a != first || c != second {
                task.step = Step { operation: Operation::EdgeOfPairs, taps: [a, b, c, d] };
            }
        }
        task.step.taps.iter().for_each(|tap| wanted[usize::from(tap.plane)] = true);
        kept.push(task);
    }
    kept.reverse();
    share_memory(&mut kept, &tapped);
    kept
}

/// A plane that no feature reads hands its memory, which is still in a cache, to a later such
/// plane once the last step has read it.
fn share_memory(tasks: &mut [Task], tapped: &[bool; 256]) {
    let mut last_reader = [0; 256];
    for (number, task) in tasks.iter().enumerate() {
        task.step.taps.iter().for_each(|tap| last_reader[usize::from(tap.plane)] = number);
    }
    let mut places: [u8; 256] = std::array::from_fn(|plane| plane as u8);
    let mut free = Vec::new();
    for (number, task) in tasks.iter_mut().enumerate() {
        let own = usize::from(task.plane);
        if !tapped[own] {
            task.plane = free.pop().unwrap_or(task.plane);
            places[own] = task.plane;
        }
        for tap in &mut task.step.taps {
            let source = usize::from(tap.plane);
            tap.plane = places[source];
            if !tapped[source] && last_reader[source] == number && !free.contains(&tap.plane) {
                free.push(tap.plane);
            }
        }
    }
}

/// Two taps whose mean is this one: its own sources, if it is on a pair that is not wanted.
fn pair_behind(tap: Tap, tasks: &[Task], wanted: &[bool]) -> [Tap; 2] {
    let plane = usize::from(tap.plane);
    match tasks.iter().find(|task| task.plane == tap.plane).map(|task| task.step) {
        Some(Step { operation: Operation::Pair, taps: [a, b, ..] }) if !wanted[plane] => {
            [a, b].map(|source| Tap { x: source.x + tap.x, y: source.y + tap.y, ..source })
        }
        _ => [tap; 2],
    }
}
