//! A k-d tree of rectangles, as points of four edges, from which searches remove what they find.

/// Left, top, right and bottom.
pub type Edges = [i32; 4];

const LEAF_SIZE: usize = 16;

type Item = (Edges, u32);

/// The range of each edge among a subtree's items, and how many of them remain.
#[derive(Clone, Copy, Default)]
struct Bounds {
    low: Edges,
    high: Edges,
    remaining: u32,
}

/// Node `n` has the children `2n` and `2n + 1`, which halve its items. A leaf's remaining items
/// come first.
pub struct BoxTree {
    items: Vec<Item>,
    nodes: Vec<Bounds>,
}

impl BoxTree {
    pub fn new(boxes: impl Iterator<Item = Edges>) -> Self {
        let mut items: Vec<Item> = boxes.zip(0..).collect();
        let leaves = items.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let mut nodes = vec![Bounds::default(); 2 * leaves];
        build(&mut nodes, 1, &mut items);
        Self { items, nodes }
    }

    /// Offers `take` the index of each remaining rectangle that `matches`, and removes those taken.
    ///
    /// `matches(low, high)` must hold if it holds for any rectangle whose edges lie between them.
    pub fn remove_if(
        &mut self,
        matches: &impl Fn(&Edges, &Edges) -> bool,
        take: &mut impl FnMut(usize) -> bool,
    ) {
        search(&mut self.nodes, 1, &mut self.items, matches, take);
    }
}

fn build(nodes: &mut [Bounds], node: usize, items: &mut [Item]) {
    let (mut low, mut high) = ([i32::MAX; 4], [i32::MIN; 4]);
    for (edges, _) in &*items {
        low = std::array::from_fn(|at| low[at].min(edges[at]));
        high = std::array::from_fn(|at| high[at].max(edges[at]));
    }
    nodes[node] = Bounds { low, high, remaining: items.len() as u32 };
    if items.len() > LEAF_SIZE {
        let widest = (0..4).max_by_key(|&at| high[at].abs_diff(low[at])).unwrap_or(0);
        let half = items.len() / 2;
        items.select_nth_unstable_by_key(half, |(edges, _)| edges[widest]);
        build(nodes, 2 * node, &mut items[..half]);
        build(nodes, 2 * node + 1, &mut items[half..]);
    }
}

fn search(
    nodes: &mut [Bounds],
    node: usize,
    items: &mut [Item],
    matches: &impl Fn(&Edges, &Edges) -> bool,
    take: &mut impl FnMut(usize) -> bool,
) {
    let Bounds { low, high, mut remaining } = nodes[node];
    if remaining == 0 || !matches(&low, &high) {
        return;
    }
    if items.len() > LEAF_SIZE {
        let (first, second) = items.split_at_mut(items.len() / 2);
        search(nodes, 2 * node, first, matches, take);
        search(nodes, 2 * node + 1, second, matches, take);
        remaining = nodes[2 * node].remaining + nodes[2 * node + 1].remaining;
    } else {
        for at in (0..remaining as usize).rev() {
            let (edges, index) = items[at];
            if matches(&edges, &edges) && take(index as usize) {
                remaining -= 1;
                items.swap(at, remaining as usize);
            }
        }
    }
    nodes[node].remaining = remaining;
}
