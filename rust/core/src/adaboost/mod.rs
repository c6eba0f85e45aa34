//! The per-sample work of the published AdaBoost variants, on any matrix of features.
//!
//! Samples are binned once, so that a round only adds weights. The weights are integers, whose
//! sums are exact in any order: no result depends on the threads or the instruction set.

mod binned;
mod matrix;
mod ranking;
mod stumps;
mod tables;
mod weights;

pub use matrix::Matrix;
pub use stumps::{Stump, StumpSearch};
pub use tables::{Table, TableSearch};
pub use weights::Weights;
