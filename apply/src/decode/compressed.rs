//! Brotli with bounded memory.

use brotli::enc::StandardAlloc;
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState};

use super::error::{Cause, DecodeError};
use super::limits::MAX_TEXT_BYTES;

/// Decompresses exactly one brotli stream, of at most [`MAX_TEXT_BYTES`].
pub fn decompress(brotli: &[u8]) -> Result<Vec<u8>, DecodeError> {
    // Strict means RFC 7932, whose window ends at 16 MiB. The large-window extension asks for 1 GiB.
    let mut state =
        BrotliState::new_strict(StandardAlloc::default(), StandardAlloc::default(), StandardAlloc::default());
    let (mut unread, mut read) = (brotli.len(), 0);
    let (mut text, mut written, mut total) = (Vec::new(), 0, 0);
    let cause = loop {
        // One byte past the limit tells a text that just fits from one that does not.
        let size = (text.len() * 2).max(brotli.len().saturating_mul(4)).clamp(4096, MAX_TEXT_BYTES + 1);
        text.reserve_exact(size - text.len());
        text.resize(size, 0);
        let result = BrotliDecompressStream(
            &mut unread,
            &mut read,
            brotli,
            &mut (size - written),
            &mut written,
            &mut text,
            &mut total,
            &mut state,
        );
        match result {
            _ if written > MAX_TEXT_BYTES => break Cause::TextTooLarge,
            BrotliResult::NeedsMoreOutput => {}
            BrotliResult::NeedsMoreInput => break Cause::BrotliTruncated,
            BrotliResult::ResultFailure => break Cause::NotBrotli,
            BrotliResult::ResultSuccess if unread > 0 => break Cause::BrotliTrailing,
            BrotliResult::ResultSuccess => {
                text.truncate(written);
                text.shrink_to_fit();
                return Ok(text);
            }
        }
    };
    Err(DecodeError::whole(cause))
}
