//! Detection, from pixels to merged objects. Each module uses only those before it:
//! `budget`, `pyramid`, `resample`, `planes`, `cascade`, `lookup`, `classic`, `sweep`, `batch`,
//! `merge`, `screen`, `judge`, `model`.

pub mod batch;
pub mod budget;
pub mod cascade;
pub mod classic;
pub mod judge;
pub mod lookup;
pub mod merge;
pub mod model;
pub mod planes;
pub mod pyramid;
pub mod resample;
pub mod screen;
pub mod sweep;
