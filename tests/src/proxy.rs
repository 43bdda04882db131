//! Stands between a client and a test's own server, to count what passes and to cut it off.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

/// When it stops passing anything on, for good.
#[derive(Clone, Copy)]
pub enum Cut {
    Never,
    AfterReplyBytes(usize),
    /// Just before a client's message that has one of these texts, once so many have passed.
    AtMessage(&'static [&'static str], usize),
}

#[derive(Default)]
pub struct Traffic {
    pub reply_bytes: AtomicUsize,
    pub is_cut: AtomicBool,
    messages: AtomicUsize,
    /// Kept open, so that a client waits there.
    held: Mutex<Vec<TcpStream>>,
}

/// Its port, and what it has seen.
pub fn proxy(server: u16, cut: Cut) -> (u16, Arc<Traffic>) {
    let (listener, traffic) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Traffic>::default());
    let (port, own) = (listener.local_addr().unwrap().port(), traffic.clone());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", server)) else { continue };
            for (from, to, is_reply) in [(&client, &server, false), (&server, &client, true)] {
                let (from, to, traffic) = (from.try_clone().unwrap(), to.try_clone().unwrap(), own.clone());
                to.set_nodelay(true).unwrap();
                std::thread::spawn(move || traffic.pump(from, to, is_reply, cut));
            }
        }
    });
    (port, traffic)
}

impl Traffic {
    fn pump(&self, mut from: TcpStream, mut to: TcpStream, is_reply: bool, cut: Cut) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let replied = self.reply_bytes.fetch_add(if is_reply { length } else { 0 }, Ordering::SeqCst);
            let start = String::from_utf8_lossy(&buffer[..length.min(200)]);
            let is_due = match cut {
                Cut::AfterReplyBytes(bytes) => replied > bytes,
                Cut::AtMessage(texts, count)
                    if !is_reply && texts.iter().any(|text| start.contains(text)) =>
                {
                    self.messages.fetch_add(1, Ordering::SeqCst) >= count
                }
                _ => false,
            };
            if self.is_cut.fetch_or(is_due, Ordering::SeqCst) || is_due {
                if let Cut::AtMessage(..) = cut {
                    return self.held.lock().unwrap().extend([from, to]);
                }
                break;
            }
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }

    /// Lets the server know that the client has gone.
    pub fn hang_up(&self) {
        self.held.lock().unwrap().drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }
}
