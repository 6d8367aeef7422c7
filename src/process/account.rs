//! The system's record of the user that this process runs as.

use std::path::PathBuf;

/// The home directory in the user's passwd entry. Meant for when HOME is not set.
///
/// A static glibc crashes if `nsswitch.conf` makes it load a module built for another version, so
/// that build reads `/etc/passwd` itself, and does not know users from LDAP and the like.
pub fn home() -> Option<PathBuf> {
    #[cfg(target_os = "linux")]
    if cfg!(target_feature = "crt-static") {
        let passwd = std::fs::read("/etc/passwd").ok()?;
        let uid = rustix::process::getuid().as_raw();
        return home_in(&String::from_utf8_lossy(&passwd), uid);
    }
    std::env::home_dir()
}

#[cfg(target_os = "linux")]
fn home_in(passwd: &str, uid: u32) -> Option<PathBuf> {
    passwd.lines().find_map(|line| {
        let fields: Vec<&str> = line.split(':').collect();
        let [_name, _password, owner, _group, _comment, home, _shell] = fields[..] else {
            return None;
        };
        (owner.parse() == Ok(uid) && !home.is_empty()).then(|| home.into())
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_with_the_uid_gives_the_home() {
        let passwd = "+\nroot:x:0:7::/root:/bin/sh\nci:x:7:0:C I:/srv/c i:\nalias:x:7:0::/other:\n";
        assert_eq!(home_in(passwd, 7), Some("/srv/c i".into()));
        assert_eq!(home_in(passwd, 8), None);
    }
}
