//! An HTTP server on loopback, whose replies a test writes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Web {
    pub url: String,
    /// Each request so far: its head, a blank line and its body.
    requests: Arc<Mutex<Vec<String>>>,
}

/// A status, more headers, and a body.
pub type Reply = (u16, String, Vec<u8>);

impl Web {
    /// `answer` is given a request's path and its whole head.
    pub fn start(answer: impl Fn(&str, &str) -> Reply + Send + Sync + 'static) -> Self {
        let (listener, requests) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (url, seen) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
        let serve = Arc::new(move |mut client: TcpStream| {
            let mut reader = BufReader::new(&client);
            let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let (head, mut body) = (lines.collect::<Vec<_>>().join("\n"), String::new());
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            _ = reader.take(length.unwrap_or(0)).read_to_string(&mut body);
            seen.lock().unwrap().push(format!("{head}\n\n{body}"));
            let (status, headers, body) = answer(head.split(' ').nth(1).unwrap_or_default(), &head);
            let length = format!("content-length: {}\r\n", body.len());
            let length = if headers.contains("transfer-encoding") { "" } else { &length };
            let start = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{length}{headers}\r\n");
            _ = client
                .write_all(&[start.as_bytes(), if head.starts_with("HEAD") { &[] } else { &body }].concat());
        });
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(client));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

pub fn text(status: u16, body: impl Into<Vec<u8>>) -> Reply {
    (status, String::new(), body.into())
}

pub fn redirect(to: &str) -> Reply {
    (307, format!("location: {to}\r\n"), Vec::new())
}

/// One request to a server on loopback, as its status and body. `start` is a method and a path, and each of
/// `headers` ends in CRLF.
pub fn send(port: u16, start: &str, headers: &str, body: &[u8]) -> std::io::Result<(u16, Vec<u8>)> {
    let (mut server, mut reply) = (TcpStream::connect(("127.0.0.1", port))?, Vec::new());
    let host = if headers.contains("host:") { String::new() } else { format!("host: 127.0.0.1:{port}\r\n") };
    let length = if headers.contains("content-length:") {
        String::new()
    } else {
        format!("content-length: {}\r\n", body.len())
    };
    server
        .write_all(&[format!("{start} HTTP/1.0\r\n{host}{length}{headers}\r\n").as_bytes(), body].concat())?;
    server.read_to_end(&mut reply)?;
    let end =
        reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
    Ok((String::from_utf8_lossy(&reply[9..12]).parse().unwrap(), reply[end + 4..].to_vec()))
}
