//! Passes gRPC calls on to the provider, and answers them.

use crate::{Result, provider::Running};
use bytes::Bytes;
use h2::{RecvStream, SendStream, client::ResponseFuture, server::SendResponse};
use http::{HeaderMap, HeaderValue, Request, Response};

/// A flag and the length come before each message.
const PREFIX_LENGTH: usize = 5;

async fn copy(mut from: RecvStream, mut to: SendStream<Bytes>) -> Result<()> {
    while let Some(data) = from.data().await.transpose()? {
        from.flow_control().release_capacity(data.len())?;
        to.send_data(data, false)?;
    }
    match from.trailers().await? {
        Some(trailers) => to.send_trailers(trailers)?,
        None => to.send_data(Bytes::new(), true)?,
    }
    Ok(())
}

async fn send(request: Request<RecvStream>, provider: &Running) -> Result<ResponseFuture> {
    let (head, body) = request.into_parts();
    let mut client = provider.client.clone().ready().await?;
    let (response, to) = client.send_request(Request::from_parts(head, ()), false)?;
    tokio::spawn(copy(body, to));
    Ok(response)
}

pub async fn forward(
    request: Request<RecvStream>,
    respond: &mut SendResponse<Bytes>,
    provider: &Running,
) -> Result<()> {
    let (head, body) = send(request, provider).await?.await?.into_parts();
    // A call that fails has its status in the headers, and nothing after them.
    let has_ended = head.headers.contains_key("grpc-status");
    let to = respond.send_response(Response::from_parts(head, ()), has_ended)?;
    if has_ended {
        Ok(())
    } else {
        copy(body, to).await
    }
}

/// Gives the provider's message, or `None` if it lacks the method.
pub async fn call(request: Request<RecvStream>, provider: &Running) -> Result<Option<Vec<u8>>> {
    let mut body = send(request, provider).await?.await?.into_body();
    let mut received = Vec::new();
    while let Some(data) = body.data().await.transpose()? {
        body.flow_control().release_capacity(data.len())?;
        received.extend_from_slice(&data);
    }
    Ok(received.get(PREFIX_LENGTH..).map(<[u8]>::to_vec))
}

/// With no message, the status says that the method is not implemented.
pub fn reply(respond: &mut SendResponse<Bytes>, message: Option<&[u8]>) -> Result<()> {
    let head = Response::builder().header("content-type", "application/grpc");
    let mut to = respond.send_response(head.body(())?, false)?;
    if let Some(message) = message {
        let length = u32::try_from(message.len())?.to_be_bytes();
        to.send_data([&[0][..], &length, message].concat().into(), false)?;
    }
    let (ok, unimplemented) = ("0", "12");
    let status = if message.is_some() { ok } else { unimplemented };
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from_static(status));
    Ok(to.send_trailers(trailers)?)
}
