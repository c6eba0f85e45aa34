//! OpenCV's cascades, with OpenCV 4's results to the bit.
//!
//! `reader` turns XML into a `cascade`. `layers` cuts the pyramid into strips, and `scan` searches
//! each: the vectorised `prefilter` settles nearly every window, and `exact`, which is OpenCV's own
//! arithmetic, settles the rest. `group` merges the windows that pass.

mod box_tree;
mod cascade;
mod classifier;
mod exact;
mod group;
mod layers;
mod prefilter;
mod reader;
mod resize;
mod scan;
mod tables;
mod xml;

pub use cascade::Cascade;
pub use classifier::Classifier;
pub use group::{Hit, group};
pub use layers::Search;
