//! An HTTP server on loopback, whose replies a test writes.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Web {
    pub url: String,
    /// The head of each request so far.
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
            let lines =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            seen.lock().unwrap().push(head.clone());
            let (status, headers, body) = answer(head.split(' ').nth(1).unwrap_or_default(), &head);
            let start = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
                body.len()
            );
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
