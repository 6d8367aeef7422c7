//! Stands between Terraform and a real provider in the end-to-end tests, to save CPU time.
//!
//! Every Terraform command asks each provider for the schemas of all its types, which takes three
//! seconds for AWS. This program answers that question from a cache, with the provider's own
//! schemas of the types that the tests name. Every other call goes to the real provider, which
//! starts at the first such call, with the environment that Terraform gave.
//!
//! Usage: provider-proxy PROVIDER. The cache and the file `types` lie beside the program.

mod cache;
mod provider;
mod relay;

use bytes::Bytes;
use cache::Cache;
use h2::{RecvStream, server::SendResponse};
use http::Request;
use provider::Provider;
use std::{env, error::Error, fs, path::PathBuf, process, sync::Arc};
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // A provider ignores Ctrl-C, and leaves it to Terraform.
    let _interrupts = signal(SignalKind::interrupt())?;
    let arguments: Vec<PathBuf> = env::args_os().map(PathBuf::from).collect();
    let [own_path, program] = &arguments[..] else {
        return Err("usage: provider-proxy PROVIDER".into());
    };
    let cache = Arc::new(Cache::beside(own_path, program));
    let provider = Arc::new(Provider::new(program));
    let protocol = match cache.read("protocol") {
        Some(protocol) => String::from_utf8(protocol)?,
        None => {
            let protocol = provider.start().await?.protocol.clone();
            cache.write("protocol", protocol.as_bytes())?;
            protocol
        }
    };

    let socket = own_path.with_file_name(format!("{}.socket", process::id()));
    // A killed process with the same id may have left it.
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)?;
    println!("1|{protocol}|unix|{}|grpc|", socket.display());
    let (stream, _) = listener.accept().await?;
    fs::remove_file(&socket)?;

    let mut connection = h2::server::handshake(stream).await?;
    while let Some(Ok((request, mut respond))) = connection.accept().await {
        let (provider, cache) = (provider.clone(), cache.clone());
        tokio::spawn(async move {
            // Terraform sees the failure as a reset stream.
            if let Err(error) = answer(request, &mut respond, &provider, &cache).await {
                eprintln!("provider-proxy: {error}");
            }
        });
    }
    Ok(())
}

async fn answer(
    request: Request<RecvStream>,
    respond: &mut SendResponse<Bytes>,
    provider: &Provider,
    cache: &Cache,
) -> Result<()> {
    let path = request.uri().path().to_owned();
    let method = path.rsplit('/').next().unwrap_or_default();
    if let Some(maps) = cache::maps_of_types(method) {
        let message = match cache.read(method) {
            Some(message) => message,
            None => {
                let Some(whole) = relay::call(request, provider.start().await?).await? else {
                    return relay::reply(respond, None);
                };
                let message = cache.keep_named_types(&whole, maps)?;
                cache.write(method, &message)?;
                message
            }
        };
        return relay::reply(respond, Some(&message));
    }
    let running = match method {
        "Shutdown" if !provider.is_started() => return relay::reply(respond, Some(&[])),
        // Terraform opens these two streams at once, whether or not it will need the provider.
        "StreamStdio" | "StartStream" => provider.until_started().await,
        _ => provider.start().await?,
    };
    relay::forward(request, respond, running).await
}
