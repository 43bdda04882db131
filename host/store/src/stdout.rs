//! Printing what modules and files hold.

use std::io::{self, BufWriter, IsTerminal, Write};

use wadi_graph::{Error, ErrorKind, Result};

/// Text from a module or a file, with control characters spelt out so that it cannot drive the terminal.
pub fn inert(text: &str, keep_lines: bool) -> String {
    let is_bidi = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' if keep_lines => shown.push(c),
            _ if c.is_control() || is_bidi(c) => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// A pipe or a file gets the very bytes, and a terminal gets them [`inert`]. A reader that has gone away,
/// as `head` does, is not an error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let (mut out, mut shown) = (BufWriter::new(io::stdout().lock()), Vec::new());
    let written = if io::stdout().is_terminal() {
        write(&mut shown)
            .and_then(|()| out.write_all(inert(&String::from_utf8_lossy(&shown), true).as_bytes()))
    } else {
        write(&mut out)
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Io, "cannot write to stdout").cause(error))
        }
        _ => Ok(()),
    }
}
