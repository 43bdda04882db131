//! Arrow IPC at the boundary of the sandbox.

mod decode;
mod encode;
mod scrub;

pub use decode::{Expected, decode, decode_all};
pub(crate) use encode::{Encoder, encode_table, joined};

/// An IPC stream, cut at buffer boundaries so that making it copies no column.
pub type Pieces = Vec<arrow_buffer::Buffer>;

const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
