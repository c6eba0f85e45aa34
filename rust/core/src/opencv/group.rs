//! OpenCV's `groupRectangles`, with its results but without comparing every pair.

use super::box_tree::{BoxTree, Edges};

#[derive(Clone, Copy)]
pub struct Hit {
    /// Left, top, width and height.
    pub rect: [i32; 4],
    /// How many rectangles were merged into this one, and the best of their weights.
    pub count: i32,
    pub weight: f64,
}

fn edges([x, y, width, height]: [i32; 4]) -> Edges {
    [x, y, x.saturating_add(width), y.saturating_add(height)]
}

/// Averages similar rectangles, and keeps groups of more than `threshold` that no better one holds.
pub fn group(hits: Vec<Hit>, threshold: i32, eps: f64) -> Vec<Hit> {
    if threshold <= 0 {
        return hits;
    }
    let mut groups = merge_similar(&hits, eps);
    groups.retain(|group| group.count > threshold);
    drop_nested(&groups, eps)
}

/// Floods each connected set from its earliest member. A rectangle leaves the tree when reached.
fn merge_similar(hits: &[Hit], eps: f64) -> Vec<Hit> {
    let mut tree = BoxTree::new(hits.iter().map(|hit| edges(hit.rect)));
    let mut reached = vec![false; hits.len()];
    let (mut groups, mut members) = (vec![], vec![]);
    for seed in 0..hits.len() {
        if std::mem::replace(&mut reached[seed], true) {
            continue;
        }
        members.clear();
        members.push(seed);
        let mut done = 0;
        while let Some(&member) = members.get(done) {
            done += 1;
            let [_, _, width, height] = hits[member].rect;
            let own = edges(hits[member].rect);
            // Whether a rectangle with edges between `low` and `high` could be similar.
            let near = |low: &Edges, high: &Edges| {
                let least = |own: i32, axis: usize| {
                    f64::from(own.min(high[axis + 2].saturating_sub(low[axis])))
                };
                let most = eps * (least(width, 0) + least(height, 1)) * 0.5;
                let gap = |at: usize| own[at].abs_diff(own[at].clamp(low[at], high[at]));
                f64::from(gap(0).max(gap(1)).max(gap(2)).max(gap(3))) <= most
            };
            tree.remove_if(&near, &mut |other| {
                if !std::mem::replace(&mut reached[other], true) {
                    members.push(other);
                }
                true
            });
        }
        groups.push(average(members.iter().map(|&member| &hits[member])));
    }
    groups
}

fn average<'a>(members: impl ExactSizeIterator<Item = &'a Hit>) -> Hit {
    let count = members.len() as i32;
    let (mut totals, mut weight) = ([0i64; 4], f64::NEG_INFINITY);
    for member in members {
        totals = std::array::from_fn(|at| totals[at] + i64::from(member.rect[at]));
        weight = weight.max(member.weight);
    }
    // OpenCV multiplies by the reciprocal, which rounds differently from dividing.
    let share = 1.0 / count as f32;
    Hit { rect: totals.map(|total| (total as f32 * share).round_ties_even() as i32), count, weight }
}

fn drop_nested(groups: &[Hit], eps: f64) -> Vec<Hit> {
    let mut tree = BoxTree::new(groups.iter().map(|group| edges(group.rect)));
    let mut nested = vec![false; groups.len()];
    for (outer, group) in groups.iter().enumerate() {
        let [left, top, right, bottom] = edges(group.rect).map(f64::from);
        let [across, down] = [2, 3].map(|at| (f64::from(group.rect[at]) * eps).round_ties_even());
        let inside = |low: &Edges, high: &Edges| {
            f64::from(high[0]) >= left - across
                && f64::from(high[1]) >= top - down
                && f64::from(low[2]) <= right + across
                && f64::from(low[3]) <= bottom + down
        };
        tree.remove_if(&inside, &mut |inner| {
            let count = groups[inner].count;
            nested[inner] = inner != outer && (count < 3 || group.count > count.max(3));
            nested[inner]
        });
    }
    groups.iter().zip(nested).filter(|(_, nested)| !nested).map(|(group, _)| *group).collect()
}
