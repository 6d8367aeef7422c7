//! The listener on loopback to which the portal sends the browser at the end of a login.

use futures_util::{StreamExt, future::ready, stream};
use std::{collections::BTreeMap, io, net::Ipv4Addr, pin::pin, time::Duration};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::timeout,
};

const PATH: &str = "/oauth/callback";
/// A browser opens spare connections and leaves them silent, so several are served at once.
const MOST_CONNECTIONS: usize = 64;
const CONNECTION_DEADLINE: Duration = Duration::from_secs(10);
/// A browser also sends the cookies of every other program that has served it on loopback.
const REQUEST_LIMIT: u64 = 256 << 10;

/// A client is registered without the port, which is another for each login.
pub fn redirect_uri(port: Option<u16>) -> String {
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    format!("http://{}{port}{PATH}", Ipv4Addr::LOCALHOST)
}

/// Has no `Debug`: it holds the code.
#[derive(PartialEq)]
pub enum Answer {
    Code(String),
    Denied,
    /// With the name of the OAuth error.
    Failed(String),
    WrongState,
}

pub struct Listener(TcpListener);

impl Listener {
    /// The system chooses a free port.
    pub async fn bind() -> io::Result<Self> {
        Ok(Self(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?))
    }

    pub fn redirect_uri(&self) -> io::Result<String> {
        Ok(redirect_uri(Some(self.0.local_addr()?.port())))
    }

    /// Takes one answer and closes the port. `None` if none came in time.
    pub async fn receive(self, state: &str, patience: Duration) -> io::Result<Option<Answer>> {
        let answers = stream::poll_fn(|context| self.0.poll_accept(context).map(Some))
            .map(async |accepted| match accepted {
                Ok((connection, _)) => {
                    let served = timeout(CONNECTION_DEADLINE, serve(connection, state));
                    served.await.ok().flatten().map(Ok)
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => None,
                Err(cause) => Some(Err(cause)),
            })
            .buffer_unordered(MOST_CONNECTIONS)
            .filter_map(ready);
        let first = timeout(patience, pin!(answers).next()).await;
        first.ok().flatten().transpose()
    }
}

/// `None` for a request that is no answer, such as that for a favicon.
async fn serve(mut connection: TcpStream, state: &str) -> Option<Answer> {
    let mut lines = BufReader::new(&mut connection)
        .take(REQUEST_LIMIT)
        .split(b'\n');
    let request_line = lines.next_segment().await.ok()??;
    // Closing a connection with unread data would reset it, and the browser would show an error.
    while !lines.next_segment().await.ok()??.trim_ascii().is_empty() {}

    let answer = parse(str::from_utf8(&request_line).ok()?, state);
    let (status, text) = match answer {
        Some(Answer::Code(_)) => (
            "200 OK",
            "You have approved the login. You can close this tab and return to the terminal.",
        ),
        Some(_) => (
            "400 Bad Request",
            "The login did not succeed. The terminal says why.",
        ),
        None => ("404 Not Found", "There is nothing here."),
    };
    let page = format!("<!doctype html><title>kubemoor</title><p>{text}</p>\n");
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/html; charset=utf-8\r\ncontent-length: {}\r\n\
         cache-control: no-store\r\nconnection: close\r\n\r\n{page}",
        page.len()
    );
    // The answer counts even if the tab has been closed.
    let _ = connection.write_all(response.as_bytes()).await;
    answer
}

fn parse(request_line: &str, state: &str) -> Option<Answer> {
    let (target, _) = request_line.strip_prefix("GET ")?.split_once(' ')?;
    let query = target.strip_prefix(PATH)?.strip_prefix('?')?;
    let parameters: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let get = |name: &str| parameters.get(name).map(|value| &**value);
    let is_name = |text: &str| {
        text.len() <= 64 && (text.bytes()).all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    Some(match (get("error"), get("code"), get("state")) {
        (None, None, _) => return None,
        (None, Some(code), Some(given)) if given == state => Answer::Code(code.to_owned()),
        (None, ..) => Answer::WrongState,
        (_, _, Some(given)) if given != state => Answer::WrongState,
        (Some("access_denied"), ..) => Answer::Denied,
        (Some(name), ..) if is_name(name) => Answer::Failed(name.to_owned()),
        (Some(_), ..) => Answer::Failed("unknown".to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::net::block_on;

    #[test]
    fn only_a_code_with_our_state_is_taken() {
        let failed = |name: &str| Some(Answer::Failed(name.to_owned()));
        for (query, expected) in [
            ("?state=s&code=a%2Fb", Some(Answer::Code("a/b".to_owned()))),
            ("?state=S&code=a", Some(Answer::WrongState)),
            ("?code=a", Some(Answer::WrongState)),
            ("?error=access_denied&state=x", Some(Answer::WrongState)),
            ("?error=access_denied&code=a&state=s", Some(Answer::Denied)),
            ("?error=access_denied", Some(Answer::Denied)),
            ("?error=invalid_scope&state=s", failed("invalid_scope")),
            ("?error=run%20this&state=s", failed("unknown")),
            ("?state=s", None),
            ("s?state=s&code=a", None),
            ("", None),
        ] {
            let answer = parse(&format!("GET {PATH}{query} HTTP/1.1\r"), "s");
            assert!(answer == expected, "{query}");
        }
    }

    #[test]
    fn the_listener_is_on_loopback_and_gives_up_at_its_deadline() {
        let waiting = async {
            let listener = Listener::bind().await.unwrap();
            let address = listener.0.local_addr().unwrap();
            assert!(address.ip().is_loopback());
            let _silent = TcpStream::connect(address).await.unwrap();
            listener.receive("s", Duration::from_millis(20)).await
        };
        assert!(block_on(waiting).unwrap().unwrap().is_none());
    }
}
