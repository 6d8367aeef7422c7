//! A proxy that tunnels everything to one server of ours, and notes where it was asked to go.

use super::{
    base64,
    http::{listen, read_request},
    pki,
};
use std::{
    io::{self, Read, Write},
    net::TcpStream,
    sync::{Arc, Mutex},
    time::Duration,
};

/// One thread serves both directions, as a TLS stream cannot be split.
const TURN: Duration = Duration::from_millis(5);

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub struct Proxy {
    pub url: String,
    /// Each tunnel's `HOST:PORT`, and its login as HTTP spells one.
    pub asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// `scheme` is `http`, `https` or `socks5`.
    pub fn to(server: &str, scheme: &'static str) -> Self {
        let (server, asked) = (
            server.rsplit('/').next().unwrap().to_owned(),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (log, tls) = (
            asked.clone(),
            pki::SHARED
                .server(&["127.0.0.1"])
                .filter(|_| scheme == "https"),
        );
        let port = listen(move |socket| {
            let mut client: Box<dyn Stream> = match tls.clone() {
                Some(tls) => Box::new(rustls::StreamOwned::new(
                    rustls::ServerConnection::new(tls).unwrap(),
                    socket.try_clone()?,
                )),
                None => Box::new(socket.try_clone()?),
            };
            let wanted = if scheme == "socks5" {
                accept_socks(&mut client)?
            } else {
                accept_connect(&mut client)?
            };
            log.lock().unwrap().push(wanted.trim().to_owned());
            let mut upstream = TcpStream::connect(&server)?;
            socket.set_read_timeout(Some(TURN))?;
            upstream.set_read_timeout(Some(TURN))?;
            while relay(&mut client, &mut upstream)? && relay(&mut upstream, &mut client)? {}
            Ok(())
        });
        Self {
            url: format!("{scheme}://127.0.0.1:{port}"),
            asked,
        }
    }
}

/// False once `from` has ended.
fn relay(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
    let mut chunk = [0; 16384];
    match from.read(&mut chunk) {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(true),
        read => read.and_then(|count| to.write_all(&chunk[..count]).map(|()| count > 0)),
    }
}

fn accept_connect(client: &mut impl Stream) -> io::Result<String> {
    let request = read_request(client)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(format!(
        "{} {}",
        request.path,
        request.header("proxy-authorization")
    ))
}

fn bytes<const N: usize>(client: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    client.read_exact(&mut bytes).map(|()| bytes)
}

fn with_length(client: &mut impl Read) -> io::Result<String> {
    let [length] = bytes(client)?;
    io::read_to_string(client.take(length.into()))
}

/// RFC 1928, with the login of RFC 1929, for a host given by name.
fn accept_socks(client: &mut impl Stream) -> io::Result<String> {
    assert_eq!(bytes(client)?, [5]);
    assert!(with_length(client)?.contains('\x02'), "no login is offered");
    client.write_all(&[5, 2])?;
    assert_eq!(bytes(client)?, [1]);
    let login = format!("{}:{}", with_length(client)?, with_length(client)?);
    client.write_all(&[1, 0])?;
    assert_eq!(bytes(client)?, [5, 1, 0, 3]);
    let (host, port) = (with_length(client)?, u16::from_be_bytes(bytes(client)?));
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("{host}:{port} Basic {}", base64(login)))
}
