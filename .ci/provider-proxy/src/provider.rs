//! The real provider, which starts when it is first needed.

use crate::Result;
use bytes::Bytes;
use h2::client::SendRequest;
use std::{
    path::{Path, PathBuf},
    process::{self, Stdio},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::Command,
    sync::{Mutex, SetOnce},
};

pub struct Provider {
    program: PathBuf,
    starting: Mutex<()>,
    running: SetOnce<Running>,
}

pub struct Running {
    /// The version of the plugin protocol, from the provider's handshake.
    pub protocol: String,
    pub client: SendRequest<Bytes>,
}

impl Provider {
    pub fn new(program: &Path) -> Self {
        Self {
            program: program.to_owned(),
            starting: Mutex::default(),
            running: SetOnce::new(),
        }
    }

    pub fn is_started(&self) -> bool {
        self.running.initialized()
    }

    pub async fn until_started(&self) -> &Running {
        self.running.wait().await
    }

    pub async fn start(&self) -> Result<&Running> {
        let _starting = self.starting.lock().await;
        if !self.is_started() {
            // The lock keeps anyone else from setting it.
            let _ = self.running.set(self.launch().await?);
        }
        Ok(self.until_started().await)
    }

    async fn launch(&self) -> Result<Running> {
        let mut child = Command::new(&self.program).stdout(Stdio::piped()).spawn()?;
        let mut stdout = BufReader::new(child.stdout.take().ok_or("no stdout")?);
        let mut handshake = String::new();
        stdout.read_line(&mut handshake).await?;
        let [_, protocol, "unix", socket, ..] = handshake.split('|').collect::<Vec<_>>()[..] else {
            return Err(format!("unexpected handshake {handshake:?}").into());
        };
        let (client, connection) =
            h2::client::handshake(UnixStream::connect(socket).await?).await?;
        tokio::spawn(connection);
        // Terraform watches this process to learn that its provider has ended.
        tokio::spawn(async move {
            let _stdout = stdout;
            let status = child.wait().await.ok().and_then(|status| status.code());
            process::exit(status.unwrap_or(1));
        });
        let protocol = protocol.to_owned();
        Ok(Running { protocol, client })
    }
}
