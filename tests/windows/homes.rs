//! Windows has three variables for the home, and the AWS CLI and kubectl choose differently.

use crate::{
    contexts, kubeconfig,
    support::{aws::*, *},
};

/// Points HOME at `home`, and HOMEDRIVE with HOMEPATH at `share`. USERPROFILE is the sandbox's home.
fn with_three_homes(mut sandbox: Sandbox) -> Sandbox {
    sandbox.set("HOME", sandbox.path("home").display());
    let share = sandbox.path("share").display().to_string();
    let (drive, path) = share.split_at("C:".len());
    sandbox.set("HOMEDRIVE", drive);
    sandbox.set("HOMEPATH", path);
    sandbox
}

#[test]
fn aws_files_are_in_the_profile_directory_whatever_home_says() {
    let sandbox = with_three_homes(Sandbox::without_keys());
    for (home, user) in [(".", "profile"), ("home", "home"), ("share", "share")] {
        let credentials = format!("[default]\n{}", keys(user));
        sandbox.write(&format!("{home}/.aws/credentials"), credentials);
    }
    let token = || sandbox.kubemoor("token --cluster-name prod");
    assert_eq!(token().ok().identity(), user("profile"));
    assert_eq!(token().unset("USERPROFILE").ok().identity(), user("share"));
}

#[test]
fn the_kubeconfig_is_in_the_first_home_that_has_one() {
    let sandbox = with_three_homes(Sandbox::new());
    for (home, name) in [
        (".", "in-profile"),
        ("share", "in-share"),
        ("home", "in-home"),
    ] {
        sandbox.write(&format!("{home}/.kube/config"), kubeconfig(name));
        sandbox.kubemoor("config list").ok().says(name);
    }
}

#[test]
fn a_first_kubeconfig_goes_to_the_first_home_that_exists() {
    for (existing, chosen) in [("share", "."), ("home", "home")] {
        let sandbox = with_three_homes(Sandbox::new());
        std::fs::create_dir(sandbox.path(existing)).unwrap();
        sandbox.kubemoor("config add --cluster-name prod").ok();
        let written = files::parse(&sandbox.read(&format!("{chosen}/.kube/config")));
        assert_eq!(contexts(&written), [arn("prod")]);
    }
}
