//! Leases, which only Linux has, and its locks on an SMB share.
//!
//! Linux refuses a read lease while the file is open for writing, and makes a later writer's
//! `open` wait until the lease is released. Only the owner and root may take one.

use super::kinds::Lease;
use std::{fs::File, io, os::fd::AsRawFd};

/// The same on every Linux architecture that Rust supports; the libc crate lacks it.
const F_SETSIG: libc::c_int = 10;
const NFS: u32 = 0x6969;
const CIFS_AND_SMB2: [u32; 2] = [0xFF53_4D42, 0xFE53_4D42];

#[allow(unsafe_code, reason = "neither std nor rustix has leases")]
fn control(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<libc::c_int> {
    // SAFETY: the descriptor is open, and these commands take an integer and touch no memory.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

pub fn take_lease(file: &File) -> Lease {
    // A writer's arrival is signalled. SIGIO would end us; SIGURG is ignored.
    let taken = control(file, F_SETSIG, libc::SIGURG)
        .and_then(|_| control(file, libc::F_SETLEASE, libc::F_RDLCK));
    match taken {
        Ok(_) => Lease::Held,
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock && is_local(file) => {
            Lease::WriterActive
        }
        Err(_) => Lease::Unsupported,
    }
}

/// NFS and SMB also say "try again" whenever the server has delegated nothing to us.
fn is_local(file: &File) -> bool {
    file_system(file).is_some_and(|kind| kind != NFS && !CIFS_AND_SMB2.contains(&kind))
}

fn file_system(file: &File) -> Option<u32> {
    Some(rustix::fs::fstatfs(file).ok()?.f_type as u32)
}

pub fn writer_is_waiting(file: &File) -> bool {
    control(file, libc::F_GETLEASE, 0).is_ok_and(|lease| lease != libc::F_RDLCK)
}

pub fn release_lease(file: &File) {
    let _ = control(file, libc::F_SETLEASE, libc::F_UNLCK);
}

pub fn is_on_smb(file: &File) -> bool {
    file_system(file).is_some_and(|kind| CIFS_AND_SMB2.contains(&kind))
}

/// SMB's locks are mandatory, so `flock` there would make every other reader and writer fail. This
/// locks one byte that no file has. Like `flock`, the lock belongs to the open file.
#[allow(unsafe_code, reason = "neither std nor rustix can lock a range")]
pub fn try_lock_past_the_end(file: &File) -> io::Result<bool> {
    // SAFETY: the structure holds only integers.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = libc::F_WRLCK as _;
    range.l_whence = libc::SEEK_SET as _;
    (range.l_start, range.l_len) = (libc::off_t::MAX / 2, 1);
    // SAFETY: the descriptor is open, and the call only reads `range`.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const range) } == 0 {
        return Ok(true);
    }
    let cause = io::Error::last_os_error();
    match cause.raw_os_error() {
        Some(libc::EAGAIN | libc::EACCES) => Ok(false),
        _ => Err(cause),
    }
}

#[cfg(test)]
mod tests {
    use super::try_lock_past_the_end;
    use crate::sys::fs::platform::needs_write_access;
    use std::fs::File;

    #[test]
    fn a_lock_past_the_end_has_one_holder_and_needs_write_access() {
        let holder = tempfile::NamedTempFile::new().unwrap();
        assert!(try_lock_past_the_end(holder.as_file()).unwrap());
        assert!(!try_lock_past_the_end(&holder.reopen().unwrap()).unwrap());
        let refusal = try_lock_past_the_end(&File::open(holder.path()).unwrap());
        assert!(needs_write_access(&refusal.unwrap_err()));
    }
}
