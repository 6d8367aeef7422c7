//! A small HTTP server on loopback, with or without TLS.

use serde_json::Value;
use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

pub struct Request {
    pub method: String,
    pub path: String,
    /// From the query, and from a form body.
    pub parameters: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

const HANG_UP: u16 = 0;

impl Response {
    /// Closes the connection without an answer.
    pub fn hang_up() -> Self {
        Self::new(HANG_UP, "")
    }

    pub fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub fn read_request(stream: &mut impl Read) -> io::Result<Request> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 8192]);
    loop {
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => bytes.extend(&chunk[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(head) = parsed.parse(&bytes).map_err(io::Error::other)?
        else {
            continue;
        };
        let headers: BTreeMap<_, _> = parsed
            .headers
            .iter()
            .map(|header| {
                (
                    header.name.to_lowercase(),
                    String::from_utf8_lossy(header.value).into_owned(),
                )
            })
            .collect();
        let body = bytes[head..].to_vec();
        if body.len()
            < headers
                .get("content-length")
                .map_or(0, |length| length.parse().unwrap())
        {
            continue;
        }
        let target = parsed.path.unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let form = if headers
            .get("content-type")
            .is_some_and(|kind| kind.contains("form"))
        {
            &body[..]
        } else {
            &[]
        };
        let parameters = form_urlencoded::parse(query.as_bytes())
            .chain(form_urlencoded::parse(form))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        return Ok(Request {
            method: parsed.method.unwrap().to_owned(),
            path: path.to_owned(),
            parameters,
            headers,
            body,
        });
    }
}

/// Serves one connection's requests until the client closes it.
fn answer(
    mut stream: impl Read + Write,
    handler: &impl Fn(&Request) -> Response,
) -> io::Result<()> {
    loop {
        let request = read_request(&mut stream)?;
        let Response {
            status,
            headers,
            body,
        } = handler(&request);
        if status == HANG_UP {
            return Ok(());
        }
        let headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let length = body.len();
        let response =
            format!("HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n{body}");
        stream.write_all(response.as_bytes())?;
        stream.flush()?;
        if request.header("connection").eq_ignore_ascii_case("close") {
            return Ok(());
        }
    }
}

/// Gives the port. The server lives as long as the test process.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::listen(&listener, 4096).unwrap();
    let (port, serve) = (listener.local_addr().unwrap().port(), Arc::new(serve));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    port
}

/// Gives the server's URL.
pub fn serve(
    tls: Option<Arc<rustls::ServerConfig>>,
    handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> String {
    serve_counting(tls, Arc::default(), handler)
}

/// Also counts the connections that it accepts.
pub fn serve_counting(
    tls: Option<Arc<rustls::ServerConfig>>,
    connections: Arc<AtomicUsize>,
    handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> String {
    let scheme = if tls.is_some() { "https" } else { "http" };
    let port = listen(move |stream| {
        connections.fetch_add(1, Ordering::Relaxed);
        stream.set_nodelay(true)?;
        let Some(config) = &tls else {
            return answer(stream, &handler);
        };
        let connection = rustls::ServerConnection::new(config.clone()).unwrap();
        answer(rustls::StreamOwned::new(connection, stream), &handler)
    });
    format!("{scheme}://127.0.0.1:{port}")
}

/// An address that refuses connections: its port is ours, and nothing listens on it.
pub fn refusing_address() -> String {
    use rustix::net::{AddressFamily, SocketType, bind, getsockname, socket};
    let socket = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    bind(
        &socket,
        &"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap(),
    )
    .unwrap();
    let address = std::net::SocketAddr::try_from(getsockname(&socket).unwrap()).unwrap();
    std::mem::forget(socket);
    address.to_string()
}
