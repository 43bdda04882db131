//! Finds separators and line breaks a stretch at a time. Fields are too short for a call of memchr each to pay.

use wide::u8x16;

pub(super) const STRETCH: usize = 64;

/// A bit for each byte that is one of `wanted`.
#[inline(always)]
pub(super) fn marks(stretch: &[u8; STRETCH], wanted: [u8; 3]) -> u64 {
    stretch.as_chunks().0.iter().rfold(0, |marks, &quarter| {
        let [a, b, c] = wanted.map(|byte| u8x16::from_array(quarter).simd_eq(u8x16::splat(byte)));
        marks << 16 | u64::from((a | b | c).to_bitmask())
    })
}

/// 0, and then the position after each separator or line break.
pub(super) fn field_starts(bytes: &[u8], separator: u8) -> Vec<u32> {
    /// Taken whether there are so many or not, since a loop over just those that there are would be mispredicted.
    const STEP: usize = 10;
    let (wanted, (stretches, rest)) = ([separator, b'\n', b'\r'], bytes.as_chunks());
    let mut starts = Vec::with_capacity(bytes.len() / 4);
    starts.push(0);
    for (stretch, first) in stretches.iter().zip((1..).step_by(STRETCH)) {
        let mut found = marks(stretch, wanted);
        let len = starts.len() + found.count_ones() as usize;
        while found != 0 {
            starts.extend((0..STEP).map(|_| {
                let start = first + found.trailing_zeros();
                found &= found.wrapping_sub(1);
                start
            }));
        }
        starts.truncate(len);
    }
    let last = ((bytes.len() - rest.len()) as u32 + 1..).zip(rest);
    starts.extend(last.filter(|(_, byte)| wanted.contains(byte)).map(|(start, _)| start));
    starts
}
