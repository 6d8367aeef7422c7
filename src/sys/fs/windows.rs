//! What files need from Windows.
//!
//! Two things differ most. Privacy is an *access list* on each file, whose entries name users and
//! groups by their security identifier (SID). And a program that has a file open decides what
//! others may do with it meanwhile, so that an open, a rename or a removal can fail for a moment.

#![allow(unsafe_code, reason = "std has no access lists and no locks on ranges")]

use super::kinds::{Access, Lease};
use std::{
    ffi::{OsString, c_void},
    fs::{File, Metadata, OpenOptions},
    io,
    os::windows::{
        ffi::OsStrExt,
        fs::OpenOptionsExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    path::{Component, Path, PathBuf, Prefix},
    ptr::null_mut,
    sync::LazyLock,
};
use windows_sys::Win32::{
    Foundation::*,
    Security::{Authorization::*, *},
    Storage::FileSystem::*,
    System::{IO::OVERLAPPED, Threading::*},
};

/// NTFS could do it, but FAT and many network shares cannot.
pub const CAN_REPLACE_OPEN_FILES: bool = false;

const SHARE_ALL: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
const SYSTEM: &str = "S-1-5-18";
const ADMINISTRATORS: &str = "S-1-5-32-544";
/// Stands for whoever owns the file. A file server may know us under another SID than our own.
const OWNER_RIGHTS: &str = "S-1-3-4";
/// The rights that reach a file's content, or that can be used to get such rights.
const SENSITIVE_RIGHTS: u32 = FILE_READ_DATA
    | FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | FILE_DELETE_CHILD
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_READ
    | GENERIC_WRITE
    | GENERIC_ALL;

static OWN_SID: LazyLock<Option<String>> = LazyLock::new(|| read_own_sid().ok());

/// Turns the result of a call that gives zero on failure into its error.
fn check(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn has_code(cause: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    cause
        .raw_os_error()
        .is_some_and(|code| codes.contains(&(code as u32)))
}

/// Takes over the result of a call that opens a file.
fn opened(handle: HANDLE) -> io::Result<File> {
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle has just been opened, and nothing else owns it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

fn reopen(file: &File, rights: u32, sharing: u32) -> io::Result<File> {
    // SAFETY: the handle is open.
    opened(unsafe { ReOpenFile(file.as_raw_handle(), rights, sharing, 0) })
}

/// Opens a file or directory to ask about it. This gets in no other program's way.
fn open_to_inspect(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .access_mode(READ_CONTROL | FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

/// A path for the system's own calls, in the spelling that has no limit of 260 characters.
fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = canonical_spelling(&std::path::absolute(path)?);
    Ok(path.as_os_str().encode_wide().chain([0]).collect())
}

/// Memory that the system allocated for us.
struct LocalMemory(*mut c_void);

impl Drop for LocalMemory {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
/// `sid` must point to a SID.
unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success, `text` is a string that ends with a zero.
    unsafe {
        check(ConvertSidToStringSidA(sid, &mut text))?;
        let memory = LocalMemory(text.cast());
        let text = std::ffi::CStr::from_ptr(memory.0.cast());
        Ok(text.to_string_lossy().into_owned())
    }
}

fn read_own_sid() -> io::Result<String> {
    let mut token = null_mut();
    // A SID has 68 bytes at the most.
    let mut buffer = [0_usize; 32];
    let mut size = size_of_val(&buffer) as u32;
    // SAFETY: the buffer is aligned and `size` long, and on success it holds a `TOKEN_USER`.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        let _closed_on_return = OwnedHandle::from_raw_handle(token);
        let user = buffer.as_mut_ptr().cast::<TOKEN_USER>();
        check(GetTokenInformation(
            token,
            TokenUser,
            user.cast(),
            size,
            &mut size,
        ))?;
        sid_text((*user).User.Sid)
    }
}

/// The SIDs that a private file lets in.
fn trusted_sids() -> io::Result<[&'static str; 4]> {
    let own = OWN_SID.as_deref();
    let own = own.ok_or_else(|| io::Error::other("Windows does not say who we are"))?;
    Ok([own, OWNER_RIGHTS, SYSTEM, ADMINISTRATORS])
}

/// Runs `create` with an access list that lets in only the trusted SIDs, and inherits nothing.
/// `inheritance` says what a directory hands down, in the letters of Windows's text format, SDDL.
fn with_private_access<T>(
    inheritance: &str,
    create: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let entries = trusted_sids()?.map(|sid| format!("(A;{inheritance};FA;;;{sid})"));
    let text: Vec<_> = format!("D:P{}\0", entries.concat())
        .encode_utf16()
        .collect();
    let mut descriptor = LocalMemory(null_mut());
    // SAFETY: the text ends with a zero, and the size may be left out.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    create(&SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: FALSE,
    })
}

/// A file's owner and access list. The pointers lead into `descriptor`.
struct Security {
    descriptor: LocalMemory,
    owner: PSID,
    /// Null if the file has no list, which lets everyone in.
    list: *mut ACL,
}

impl Security {
    fn of(file: &File) -> io::Result<Self> {
        let mut security = Self {
            descriptor: LocalMemory(null_mut()),
            owner: null_mut(),
            list: null_mut(),
        };
        // SAFETY: the handle is open, and the parts that are not asked for may be null.
        let code = unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut security.owner,
                null_mut(),
                &mut security.list,
                null_mut(),
                &mut security.descriptor.0,
            )
        };
        match code {
            // A file system without access lists may refuse the question.
            ERROR_SUCCESS | ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION => Ok(security),
            _ => Err(io::Error::from_raw_os_error(code as i32)),
        }
    }

    fn owner(&self) -> Option<String> {
        if self.owner.is_null() {
            return None;
        }
        // SAFETY: it points to a SID in the descriptor.
        unsafe { sid_text(self.owner) }.ok()
    }

    /// Entries that deny are not weighed, so the answer errs towards "yes".
    fn lets_in_more_than(&self, insiders: &[&str]) -> io::Result<bool> {
        const ALLOWS: u8 = 0;
        const ALLOWS_ON_CONDITION: u8 = 9;
        if self.list.is_null() {
            return Ok(true);
        }
        // SAFETY: the list is valid. Every entry starts with a header, and both kinds that allow
        // go on with their rights and their SID.
        unsafe {
            for index in 0..(*self.list).AceCount {
                let mut entry = null_mut();
                check(GetAce(self.list, index.into(), &mut entry))?;
                let header = *entry.cast::<ACE_HEADER>();
                let allows = [ALLOWS, ALLOWS_ON_CONDITION].contains(&header.AceType);
                let is_only_handed_down = u32::from(header.AceFlags) & INHERIT_ONLY_ACE != 0;
                if !allows || is_only_handed_down {
                    continue;
                }
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                let sid = sid_text((&raw mut (*entry).SidStart).cast())?;
                if (*entry).Mask & SENSITIVE_RIGHTS != 0 && !insiders.contains(&sid.as_str()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// The last number of our SID.
pub fn user_id() -> u32 {
    let last_number = || OWN_SID.as_deref()?.rsplit('-').next()?.parse().ok();
    last_number().unwrap_or_default()
}

/// An elevated process keeps its user, so there is no guest in another's home, as sudo makes one.
pub fn is_root() -> bool {
    false
}

pub fn adopt(_: &Path) {}

pub fn give_to_owner_of(_: &File, _: &Metadata) {}

/// For files that exist, and for empty lock files. Secrets go into a [`create_private_file`].
pub fn private_options() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    let path = wide_path(path)?;
    with_private_access("", |access| {
        // SAFETY: the path ends with a zero, and `access` outlives the call.
        opened(unsafe {
            CreateFileW(
                path.as_ptr(),
                GENERIC_WRITE,
                SHARE_ALL,
                access,
                CREATE_NEW,
                FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT,
                null_mut(),
            )
        })
    })
}

pub fn create_private_directory(path: &Path) -> io::Result<()> {
    const TO_FILES_AND_DIRECTORIES: &str = "OICI";
    let path = wide_path(path)?;
    with_private_access(TO_FILES_AND_DIRECTORIES, |access| {
        // SAFETY: the path ends with a zero, and `access` outlives the call.
        check(unsafe { CreateDirectoryW(path.as_ptr(), access) })
    })
}

/// Copies the access list. The owner stays whoever created `file`.
pub fn copy_access(file: &File, model: &Path) -> io::Result<()> {
    let wanted = Security::of(&open_to_inspect(model)?)?;
    if wanted.list.is_null() {
        return Ok(());
    }
    let file = reopen(file, WRITE_DAC, SHARE_ALL)?;
    // SAFETY: the handle is open and the descriptor valid. Unlike `SetSecurityInfo`, this call
    // copies the entries as they are, and adds none from the directory.
    check(unsafe {
        SetKernelObjectSecurity(
            file.as_raw_handle(),
            DACL_SECURITY_INFORMATION,
            wanted.descriptor.0,
        )
    })
}

pub fn access_to_file(file: &File) -> io::Result<Access> {
    let security = Security::of(file)?;
    let owner = security.owner().unwrap_or_default();
    let trusted = trusted_sids()?;
    Ok(Access {
        // What an elevated process creates belongs to the administrators.
        is_ours: trusted.contains(&owner.as_str()),
        is_open_to_others: security.lets_in_more_than(&trusted)?,
    })
}

pub fn access_to_path(path: &Path, metadata: &Metadata) -> io::Result<Access> {
    if metadata.is_symlink() {
        return Err(io::Error::other("it is a link"));
    }
    access_to_file(&open_to_inspect(path)?)
}

/// The only sure test is to open it for writing, which would make other programs fail meanwhile.
/// So an access list that forbids the write is reported by the write.
pub fn may_write(_: &Path) -> bool {
    true
}

/// The volume and index of a file, if it has several hard links.
pub fn shared_file_number(path: &Path) -> Option<(u64, u64)> {
    let file = open_to_inspect(path).ok()?;
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) }).ok()?;
    let index = u64::from(facts.nFileIndexHigh) << 32 | u64::from(facts.nFileIndexLow);
    (facts.nNumberOfLinks > 1).then_some((facts.dwVolumeSerialNumber.into(), index))
}

pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
    before.len() == now.len() && before.modified().ok() == now.modified().ok()
}

/// Whether the cause may be another program that has the file open. Windows says "access denied"
/// for a rename over an open file, and for any use of one that is open and about to be removed.
pub fn is_held_open(cause: &io::Error) -> bool {
    const CODES: [WIN32_ERROR; 4] = [
        ERROR_ACCESS_DENIED,
        ERROR_SHARING_VIOLATION,
        ERROR_LOCK_VIOLATION,
        ERROR_DELETE_PENDING,
    ];
    has_code(cause, &CODES)
}

/// An open that shuts writers out is refused while there is one. It is closed again at once,
/// because a later writer would fail rather than wait.
pub fn take_lease(file: &File) -> Lease {
    match reopen(file, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE) {
        Ok(_) => Lease::Held,
        Err(cause) if has_code(&cause, &[ERROR_SHARING_VIOLATION]) => Lease::WriterActive,
        Err(_) => Lease::Unsupported,
    }
}

pub fn writer_is_waiting(file: &File) -> bool {
    take_lease(file) == Lease::WriterActive
}

pub fn release_lease(_: &File) {}

/// Splits a path into its drive or share, and the rest.
fn split_prefix(path: &Path) -> Option<(Prefix<'_>, &Path)> {
    let mut components = path.components();
    match components.next()? {
        Component::Prefix(prefix) => Some((prefix.kind(), components.as_path())),
        _ => None,
    }
}

fn share_path(start: &str, server: &std::ffi::OsStr, share: &std::ffi::OsStr) -> PathBuf {
    let parts = [start.as_ref(), server, r"\".as_ref(), share, r"\".as_ref()];
    OsString::from_iter(parts).into()
}

/// Drops the `\\?\` that the system puts before a resolved path, unless the path needs it, as a
/// name that ends with a dot does.
pub fn plain_path(path: PathBuf) -> PathBuf {
    let plain = match split_prefix(&path) {
        Some((Prefix::VerbatimDisk(drive), rest)) => {
            Path::new(&format!(r"{}:\", char::from(drive))).join(rest)
        }
        Some((Prefix::VerbatimUNC(server, share), rest)) => {
            share_path(r"\\", server, share).join(rest)
        }
        _ => return path,
    };
    let means_the_same = std::path::absolute(&plain).is_ok_and(|read| read == plain);
    if means_the_same { plain } else { path }
}

/// Puts the `\\?\` before an absolute path.
pub fn canonical_spelling(path: &Path) -> PathBuf {
    match split_prefix(path) {
        Some((Prefix::Disk(drive), rest)) => {
            Path::new(&format!(r"\\?\{}:\", char::from(drive))).join(rest)
        }
        Some((Prefix::UNC(server, share), rest)) => {
            share_path(r"\\?\UNC\", server, share).join(rest)
        }
        _ => path.to_owned(),
    }
}

pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    // A hard link to a running program could not be removed again before that program ends.
    std::fs::copy(program, link).map(drop)
}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Every file system here has the operations that we need.
pub fn is_unsupported(_: &io::Error) -> bool {
    false
}

pub fn needs_write_access(_: &io::Error) -> bool {
    false
}

/// Locks one byte far past the end, because a lock on the content would make readers fail.
pub fn try_lock_content(file: &File) -> io::Result<bool> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    let flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle is open, and the call is over when it returns.
    match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) }) {
        Err(cause) if has_code(&cause, &[ERROR_LOCK_VIOLATION]) => Ok(false),
        locked => locked.map(|()| true),
    }
}

/// Asks again and again. Windows runs one call at a time on an open file, so a thread that waited
/// for the lock would also block `patience`, which looks at the file.
pub(super) use super::lock::poll as wait_for_lock;
