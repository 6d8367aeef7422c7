//! Connections that the HTTP client keeps, and requests through a proxy without a tunnel.

use crate::{
    support::{aws::*, http::Response, *},
    transcript::*,
};
use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    sync::atomic::{AtomicBool, Ordering},
};

#[test]
fn a_kept_connection_that_the_server_drops_does_not_count_as_an_attempt() {
    let mut sandbox = Sandbox::new();
    let (aws, has_dropped) = (sandbox.aws.clone(), AtomicBool::new(false));
    let eks = http::serve(None, move |request| match request.path.as_str() {
        "/clusters" => Response::json(200, json!({"clusters": ["prod"]})),
        _ if !has_dropped.swap(true, Ordering::SeqCst) => Response::hang_up(),
        _ => Response::json(200, json!({"cluster": aws.state().clusters["prod"]})),
    });
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    sandbox.set("AWS_ENDPOINT_URL_EKS", eks);
    sandbox.kubemoor("config add --all").ok();

    assert_eq!(sandbox.config()["contexts"][0]["name"], arn("prod"));
}

#[test]
fn a_plain_http_proxy_gets_the_whole_url_and_its_password_and_may_time_out() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    sandbox.set("HTTP_PROXY", format!("http://me:pass@{address}"));
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    let update = "eks update-kubeconfig --name prod --cli-read-timeout 1";
    sandbox.kubemoor(update).refused(71);
    proxy.set_nonblocking(true).unwrap();
    let request = BufReader::new(proxy.accept().unwrap().0).lines();
    let head: Vec<_> = request.map_while(Result::ok).collect();
    assert_eq!(
        head[0],
        format!("GET {}/clusters/prod HTTP/1.1", sandbox.aws.url)
    );
    assert!(head.contains(&format!("proxy-authorization: Basic {}", base64("me:pass"))));
}
