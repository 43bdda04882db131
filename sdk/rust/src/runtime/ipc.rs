//! Arrow IPC for columns of known types, with no copy of their values and no arrow-rs arrays.

use std::borrow::Cow;
use std::vec::IntoIter;

use arrow_ipc::{Buffer, FieldNode, MessageArgs, MessageHeader, MetadataVersion, RecordBatchArgs};

use crate::value::Type;
use crate::vector::Vector;

const CONTINUATION: [u8; 4] = [0xff; 4];
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
/// The format asks for 8. A decimal needs 16, or the host would have to copy it again.
const ALIGNMENT: usize = 16;

/// The pieces of a stream, read from front to back.
struct Pieces {
    rest: IntoIter<Vec<u8>>,
    current: Vec<u8>,
    used: usize,
    position: usize,
}

impl Pieces {
    /// Up to `len` bytes, from one piece. A whole piece is handed over, not copied.
    fn next(&mut self, len: usize) -> Cow<'_, [u8]> {
        if self.used == self.current.len() {
            let piece = self.rest.next().expect("a whole stream");
            if piece.len() <= len {
                self.position += piece.len();
                return piece.into();
            }
            (self.current, self.used) = (piece, 0);
        }
        let (start, len) = (self.used, len.min(self.current.len() - self.used));
        self.used += len;
        self.position += len;
        self.current[start..][..len].into()
    }

    fn take(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < len {
            match self.next(len - bytes.len()) {
                Cow::Owned(piece) if bytes.is_empty() => bytes = piece,
                piece => bytes.extend_from_slice(&piece),
            }
        }
        bytes
    }

    fn skip_to(&mut self, position: usize) {
        while self.position < position {
            self.next(position - self.position);
        }
    }

    /// Reads what comes before a message's header, and gives the header's length.
    fn header_len(&mut self) -> usize {
        self.skip_to(self.position + CONTINUATION.len());
        u32::from_le_bytes(self.take(4).try_into().expect("four bytes")) as usize
    }
}

pub(super) struct Reader {
    pieces: Pieces,
    body: usize,
    nodes: IntoIter<FieldNode>,
    buffers: IntoIter<Buffer>,
}

impl Reader {
    pub(super) fn new(stream: Vec<Vec<u8>>) -> Self {
        let mut pieces = Pieces { rest: stream.into_iter(), current: Vec::new(), used: 0, position: 0 };
        // The schema says nothing new: the host sends exactly the types that the steps take.
        let schema_len = pieces.header_len();
        pieces.skip_to(pieces.position + schema_len);
        let header_len = pieces.header_len();
        let header = pieces.take(header_len);
        // SAFETY: the host, which a module must trust anyway, wrote this header with arrow-rs.
        let message = unsafe { arrow_ipc::root_as_message_unchecked(&header) };
        let batch = message.header_as_record_batch().expect("a record batch");
        let nodes: Vec<_> = batch.nodes().into_iter().flatten().copied().collect();
        let buffers: Vec<_> = batch.buffers().into_iter().flatten().copied().collect();
        Self { body: pieces.position, pieces, nodes: nodes.into_iter(), buffers: buffers.into_iter() }
    }

    /// Fills an empty vector from the next column.
    pub(super) fn read(&mut self, vector: &mut Vector) {
        let node = self.nodes.next().expect("a node for each column");
        vector.len = node.length() as usize;
        let validity = self.buffer();
        if node.null_count() > 0 {
            vector.nulls = unpack(&validity, vector.len, true);
        }
        match vector.ty {
            Type::Bool => vector.values = unpack(&self.buffer(), vector.len, false),
            Type::Record(_) => {}
            Type::List(_) => vector.offsets = self.buffer(),
            Type::Window(_) => (vector.offsets, vector.sizes) = (self.buffer(), self.buffer()),
            ty if ty.has_offsets() => (vector.offsets, vector.values) = (self.buffer(), self.buffer()),
            _ => vector.values = self.buffer(),
        }
        vector.children.iter_mut().for_each(|child| self.read(child));
    }

    fn buffer(&mut self) -> Vec<u8> {
        let buffer = self.buffers.next().expect("the column's buffers");
        self.pieces.skip_to(self.body + buffer.offset() as usize);
        self.pieces.take(buffer.length() as usize)
    }
}

#[derive(Default)]
struct Body<'a> {
    nodes: Vec<FieldNode>,
    buffers: Vec<Buffer>,
    pieces: Vec<Cow<'a, [u8]>>,
    len: usize,
}

impl<'a> Body<'a> {
    fn column(&mut self, vector: &'a Vector) {
        let nulls = vector.null_count();
        self.nodes.push(FieldNode::new(vector.len as i64, nulls as i64));
        self.buffer(if nulls > 0 { pack(&vector.nulls, vector.len, true) } else { Vec::new() });
        if vector.ty.has_offsets() {
            self.buffer(&vector.offsets);
        }
        match vector.ty {
            Type::Bool => self.buffer(pack(&vector.values, vector.len, false)),
            Type::Record(_) | Type::List(_) => {}
            _ => self.buffer(&vector.values),
        }
        vector.children.iter().for_each(|child| self.column(child));
    }

    fn buffer(&mut self, bytes: impl Into<Cow<'a, [u8]>>) {
        let bytes = bytes.into();
        self.buffers.push(Buffer::new(self.len as i64, bytes.len() as i64));
        let padding = padding(bytes.len());
        self.len += bytes.len() + padding.len();
        self.pieces.extend([bytes, padding.into()].into_iter().filter(|piece| !piece.is_empty()));
    }
}

fn padding(len: usize) -> &'static [u8] {
    &[0; ALIGNMENT][..len.next_multiple_of(ALIGNMENT) - len]
}

/// Hands `emit` a stream of these columns, which are of one length.
pub(super) fn write(schema: &[u8], columns: &[&Vector], emit: impl FnOnce(&[&[u8]])) {
    let mut body = Body::default();
    columns.iter().for_each(|column| body.column(column));

    let mut builder = flatbuffers::FlatBufferBuilder::with_capacity(128 + 64 * body.nodes.len());
    let batch = RecordBatchArgs {
        length: columns[0].len as i64,
        nodes: Some(builder.create_vector(&body.nodes)),
        buffers: Some(builder.create_vector(&body.buffers)),
        ..Default::default()
    };
    let message = MessageArgs {
        version: MetadataVersion::V5,
        header_type: MessageHeader::RecordBatch,
        header: Some(arrow_ipc::RecordBatch::create(&mut builder, &batch).as_union_value()),
        bodyLength: body.len as i64,
        custom_metadata: None,
    };
    let message = arrow_ipc::Message::create(&mut builder, &message);
    builder.finish(message, None);
    let header = builder.finished_data();
    let padding = padding(schema.len() + 8 + header.len());
    let header_len = ((header.len() + padding.len()) as u32).to_le_bytes();

    let front = [schema, &CONTINUATION, &header_len, header, padding];
    let body = body.pieces.iter().map(|piece| &**piece);
    emit(&front.into_iter().chain(body).chain([&END_OF_STREAM[..]]).collect::<Vec<_>>());
}

/// One flag for each of `len` bits.
fn unpack(bits: &[u8], len: usize, invert: bool) -> Vec<u8> {
    let spread = |&byte: &u8| {
        let byte = if invert { !byte } else { byte };
        // Copies the byte eight times, keeps bit n of copy n, and carries that bit to the bottom.
        let isolated = u64::from(byte).wrapping_mul(0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
        ((isolated.wrapping_add(0x7f7f_7f7f_7f7f_7f7f) >> 7) & 0x0101_0101_0101_0101).to_le_bytes()
    };
    let mut flags = bits[..len.div_ceil(8)].iter().map(spread).collect::<Vec<_>>().into_flattened();
    flags.truncate(len);
    flags
}

/// One bit for each of `len` flags, where those past the end of `flags` are 0.
fn pack(flags: &[u8], len: usize, invert: bool) -> Vec<u8> {
    let (whole, rest) = flags.as_chunks::<8>();
    let last = std::array::from_fn(|position| rest.get(position).copied().unwrap_or(0));
    // The multiplication moves the bottom bit of byte n to bit n of the top byte.
    let gather =
        |flags: &[u8; 8]| (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let mut bits: Vec<u8> = whole.iter().chain([&last]).map(gather).collect();
    bits.resize(len.div_ceil(8), 0);
    if invert {
        bits.iter_mut().for_each(|byte| *byte = !*byte);
    }
    bits
}
