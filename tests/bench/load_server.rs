//! Posts one body to a server's `/run` over and over, for `serve.py`, and prints the seconds that it took.
//!
//! Arguments: a port on loopback, the connections, the requests, the body. Any answer but the first fails it.

use std::cell::{Cell, OnceCell};
use std::error::Error;
use std::time::Instant;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

async fn call(
    port: u16,
    request: &[u8],
    left: &Cell<u64>,
    first: &OnceCell<Vec<u8>>,
) -> Result<(), Box<dyn Error>> {
    let (mut server, mut head) =
        (BufReader::new(TcpStream::connect(("127.0.0.1", port)).await?), String::new());
    while left.replace(left.get().saturating_sub(1)) > 0 {
        server.write_all(request).await?;
        head.clear();
        while server.read_line(&mut head).await? > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.filter(|_| head.starts_with("HTTP/1.1 200")).ok_or(&*head)?];
        server.read_exact(&mut body).await?;
        if *first.get_or_init(|| body.clone()) != body {
            return Err("two answers differ".into());
        }
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let [port, connections, requests, body] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: load-server PORT CONNECTIONS REQUESTS BODY".into());
    };
    let head = format!(
        "POST /run HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    let (request, port) = (format!("{head}\r\n\r\n{body}"), port.parse()?);
    let (left, first, started) = (Cell::new(requests.parse()?), OnceCell::new(), Instant::now());
    let calls = (0..connections.parse()?).map(|_| call(port, request.as_bytes(), &left, &first));
    futures::future::try_join_all(calls).await?;
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}
