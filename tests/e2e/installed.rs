//! The packaged binaries. `packaging/verify` installs them and runs these tests.

use crate::{clusters::*, support::*};
use std::{net::UdpSocket, path::PathBuf};

fn installed(route: &str) -> PathBuf {
    PathBuf::from(std::env::var("KUBEMOOR_INSTALLED").expect("run this through packaging/verify"))
        .join(route)
        .join("bin/kubemoor")
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn every_route_gives_a_binary_that_authenticates_kubectl() {
    for route in ["deb/usr", "tarball", "git", "crate"] {
        let sandbox = machine();
        sandbox.use_binary(&installed(route));
        sandbox.kubemoor("config add --cluster-name prod").ok();
        assert_eq!(kubectl_user(&sandbox), aws::user("alice"), "{route}");
    }
}

/// Answers every question for an IPv4 address with 127.0.0.1.
fn serve_dns() {
    let socket = UdpSocket::bind("127.0.0.77:53").unwrap();
    std::thread::spawn(move || {
        let mut packet = [0; 512];
        while let Ok((_, asker)) = socket.recv_from(&mut packet) {
            let end = 12 + packet[12..].iter().position(|byte| *byte == 0).unwrap() + 5;
            let record: &[u8] = if packet[end - 3] == 1 {
                &[0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 127, 0, 0, 1]
            } else {
                &[]
            };
            let header = [
                0x81,
                0x80,
                0,
                1,
                0,
                u8::from(!record.is_empty()),
                0,
                0,
                0,
                0,
            ];
            socket
                .send_to(
                    &[&packet[..2], &header, &packet[12..end], record].concat(),
                    asker,
                )
                .unwrap();
        }
    });
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_static_binary_works_in_an_empty_root() {
    serve_dns();
    let sandbox = Sandbox::new().with_tools();
    sandbox.write("root/etc/resolv.conf", "nameserver 127.0.0.77\n");
    sandbox
        .command(&format!("cp {} root/", installed("tarball").display()))
        .ok();
    let add = |authority: &pki::Authority| {
        let aws = Aws::start(authority.server(&["eks.own.test"]));
        aws.add("prod");
        let run = sandbox.command("chroot root /kubemoor -v config add --cluster-name prod");
        run.env("HOME", "/home").env(
            "AWS_ENDPOINT_URL",
            aws.url.replace("127.0.0.1", "eks.own.test"),
        )
    };
    // No test can have a certificate from a public root. One that only claims such an issuer fails
    // on its signature, and not as unknown, exactly when that root is there to check it with.
    add(&pki::SHARED)
        .fails(71, "UnknownIssuer")
        .says("bundled roots");
    add(&pki::Authority::named(&[
        "US",
        "Amazon",
        "Amazon Root CA 3",
    ]))
    .fails(71, "BadSignature");

    sandbox.write("root/ca.pem", pki::SHARED.pem());
    add(&pki::SHARED).env("AWS_CA_BUNDLE", "/ca.pem").ok();
    assert!(
        sandbox
            .read("root/home/.kube/config")
            .contains("command: /kubemoor")
    );
    assert_eq!(
        sandbox
            .command("chroot root /kubemoor token --cluster-name prod")
            .ok()
            .identity(),
        aws::user("alice")
    );
}
