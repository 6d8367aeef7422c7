//! HTTP for both AWS and the API server. A failure says at which stage the request stopped.
//! Nothing here starts a runtime or loads a certificate until it is needed.

pub mod address;
mod connection;
mod dial;
mod error;
mod pool;
pub mod proxy;
mod runtime;
pub mod tls;

pub use dial::Dialer;
pub use error::{RequestError, Stage};
pub use pool::Pool;
pub use runtime::block_on;

/// The former name of [`Dialer`].
pub type Client = Dialer;

/// The former shape of [`RequestError`].
#[derive(Clone, Debug)]
pub struct Failure {
    pub stage: Stage,
    pub cause: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.stage.failed(&self.cause).fmt(formatter)
    }
}

impl Dialer {
    /// One request on a connection of its own.
    pub async fn send(
        &self,
        request: http::Request<bytes::Bytes>,
    ) -> Result<http::Response<bytes::Bytes>, Failure> {
        let sent = async {
            let mut connection = connection::HttpConnection::open(self, request.uri()).await?;
            connection.send(request, self.read_timeout).await
        };
        sent.await.map_err(|error: RequestError| Failure {
            stage: error.stage,
            cause: error.cause,
        })
    }
}
