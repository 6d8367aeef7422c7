//! HTTP for both AWS and the API server. A failure says at which stage the request stopped.
//! Nothing here starts a runtime or loads a certificate until it is needed.

mod client;
mod dial;
mod error;
mod system_proxy;

pub mod proxy;

pub mod tls;

pub use client::Client;
pub use dial::Dialer;
pub use error::{RequestError, Stage};

use crate::report::{Code, Result};
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};

/// Several threads may call this at once, and then share connections.
pub fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    // Never dropped, so that a name lookup that hangs cannot hold up our exit.
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        choose_resolvers();
        Builder::new_current_thread().enable_all().build()
    });
    match &*RUNTIME {
        Ok(runtime) => Ok(runtime.block_on(future)),
        Err(cause) => Err(Code::Unreachable.error(format!("cannot start networking: {cause}"))),
    }
}

/// A static glibc crashes if `nsswitch.conf` makes it load a module built for another version.
fn choose_resolvers() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    #[allow(
        unsafe_code,
        reason = "glibc has no other way to choose its built-in resolvers"
    )]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both strings end in NUL and are static, and no lookup has started yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
