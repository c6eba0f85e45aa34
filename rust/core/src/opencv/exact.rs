//! One window in OpenCV's arithmetic: the same types, roundings and order of operations.

use super::cascade::{Cascade, Child, LBP_RING, Rect, Test};
use super::tables::Tables;

pub struct Window<'a> {
    cascade: &'a Cascade,
    tables: &'a Tables<'a>,
    origin: usize,
    normaliser: f32,
}

impl<'a> Window<'a> {
    /// The window at a pixel of the strip, or `None` if it is too flat for a Haar cascade.
    pub fn new(cascade: &'a Cascade, tables: &'a Tables<'a>, x: usize, y: usize) -> Option<Self> {
        let origin = y * tables.layout.stride() + x;
        if cascade.is_lbp {
            return Some(Self { cascade, tables, origin, normaliser: 1.0 });
        }
        let inner = cascade.inner();
        let [a, b, c, d] = inner.corners().map(|corner| {
            let (x, y) = (x + usize::from(corner.x), y + usize::from(corner.y));
            tables.squares[y * tables.layout.pitch + x]
        });
        let squares = f64::from(a.wrapping_add(b).wrapping_sub(c).wrapping_sub(d));
        let (area, sum) = (f64::from(inner.area()), f64::from(tables.sum(origin, inner)));
        let spread = area * squares - sum * sum;
        let normaliser = (1.0 / spread.sqrt()) as f32;
        let has_contrast = spread > 0.0 && area * f64::from(normaliser) < 0.1;
        has_contrast.then_some(Self { cascade, tables, origin, normaliser })
    }

    /// The stage's score, if the window passes it.
    pub fn pass(&self, stage: usize) -> Option<f64> {
        let stage = &self.cascade.stages[stage];
        let mut score = 0.0;
        for tree in &self.cascade.trees[stage.trees.clone()] {
            let mut node = &self.cascade.nodes[tree.start];
            score += loop {
                match *[&node.right, &node.left][usize::from(self.goes_left(&node.test))] {
                    Child::Leaf(value) => break f64::from(value),
                    Child::Node(index) => node = &self.cascade.nodes[tree.start + index],
                }
            };
        }
        (score >= f64::from(stage.threshold)).then_some(score)
    }

    #[inline]
    fn goes_left(&self, test: &Test) -> bool {
        let sum = |rect| self.tables.sum(self.origin, rect);
        match test {
            Test::Haar { rects: [first, second, third], threshold } => {
                let weighed = |&(rect, weight): &(Rect, f32)| weight * sum(rect) as f32;
                let mut value = weighed(first) + weighed(second);
                if third.1 != 0.0 {
                    value += weighed(third);
                }
                value * self.normaliser < *threshold
            }
            Test::Lbp { cell, subset } => {
                let cell_sum = |(column, row): (usize, usize)| {
                    let (x, y) = cell.point(column as i32 * cell.width, row as i32 * cell.height);
                    sum(Rect { x, y, ..*cell })
                };
                let centre = cell_sum((1, 1));
                let bit = |place| usize::from(cell_sum(place) >= centre);
                let code = LBP_RING.into_iter().fold(0, |code, place| code << 1 | bit(place));
                subset[code >> 5] >> (code & 31) & 1 == 1
            }
        }
    }
}
