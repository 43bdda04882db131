//! gzip and zstd.

use std::io::{self, BufReader, Read, Write};

use crate::Compression;

pub(crate) fn decompress(
    bytes: impl Read + Send + 'static,
    how: Option<Compression>,
) -> io::Result<Box<dyn Read + Send>> {
    Ok(match how {
        None => Box::new(bytes),
        Some(Compression::Gzip) => {
            Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(64 << 10, bytes)))
        }
        #[cfg(not(target_arch = "wasm32"))]
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(bytes)?),
        #[cfg(target_arch = "wasm32")]
        Some(Compression::Zstd) => return Err(io::ErrorKind::Unsupported.into()),
    })
}

/// Both formats let pieces be compressed apart and then joined, so morsels need not take turns.
pub(crate) fn compress(piece: Vec<u8>, how: Option<Compression>) -> io::Result<Vec<u8>> {
    match how {
        None => Ok(piece),
        Some(Compression::Gzip) => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&piece).and_then(|()| encoder.finish())
        }
        #[cfg(not(target_arch = "wasm32"))]
        Some(Compression::Zstd) => zstd::bulk::compress(&piece, zstd::DEFAULT_COMPRESSION_LEVEL),
        #[cfg(target_arch = "wasm32")]
        Some(Compression::Zstd) => Err(io::ErrorKind::Unsupported.into()),
    }
}
