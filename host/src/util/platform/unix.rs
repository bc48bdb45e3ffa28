use super::portable::create_private_directory;
use crate::util::text::Size;
use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, Metadata};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::{io, path::Path, process::Command};

/// Writing stops when a disk has less than this free, or 1% if that is less.
const DISK_RESERVE: u64 = 1 << 30;
const INODE_RESERVE: u64 = 100_000;
const STICKY_BIT: u32 = 0o1000;

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Returns the inode number, which distinguishes a file from one that replaced it.
pub fn get_file_id(metadata: &Metadata) -> Option<String> {
    Some(cap_std::fs::MetadataExt::ino(metadata).to_string())
}

/// Whether this process's user owns the file.
pub fn is_owner(metadata: &fs::Metadata) -> bool {
    metadata.uid() == geteuid().as_raw()
}

/// Fails if the disk of `file` is nearly full, so that other tenants can still write.
pub fn check_free_space(file: &File) -> io::Result<()> {
    let Ok(disk) = rustix::fs::fstatvfs(file) else { return Ok(()) };
    let reserve = Size(DISK_RESERVE.min(disk.f_blocks * disk.f_frsize / 100));
    if disk.f_bavail * disk.f_frsize < reserve.0 {
        return Err(io::Error::other(format!("the disk has less than {reserve} left; free some")));
    }
    if disk.f_favail < (disk.f_files / 100).min(INODE_RESERVE) {
        return Err(io::Error::other("the disk has few inodes left; remove some files"));
    }
    Ok(())
}

/// Makes this process's allocations fail beyond `bytes`, and disables core dumps.
pub fn set_memory_limit(bytes: u64) -> io::Result<()> {
    for (resource, bytes) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        let limit = Some(getrlimit(resource).current.map_or(bytes, |current| current.min(bytes)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

/// Lowers the priority of this thread, and of threads that it starts later.
pub fn set_niceness(niceness: i32) {
    let _ = rustix::process::nice(niceness);
}

pub fn raise_open_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// Starts the child in its own process group, so that Ctrl-C reaches only the parent.
pub fn detach_from_terminal(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Makes the entries of `directory` durable.
pub fn sync_directory(directory: &Dir) -> io::Result<()> {
    directory.open(".")?.sync_all()
}

/// Renames a file within its directory, and syncs the directory.
pub fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    File::open(to.with_file_name("."))?.sync_all()
}

/// Opens the directory `name`, creating it with mode 0700. Fails if another user owns it.
pub fn open_private_directory(parent: &Dir, name: &str) -> io::Result<Dir> {
    match parent.create_dir_with(name, DirBuilder::new().mode(0o700)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let directory = cap_fs_ext::DirExt::open_dir_nofollow(parent, name)?;
    // Root is accepted because some network file systems report it as the owner of every file.
    if !is_root_or_current_user(cap_std::fs::MetadataExt::uid(&directory.dir_metadata()?)) {
        return Err(io::Error::other("it belongs to another user"));
    }
    Ok(directory)
}

/// Creates `path` if it is missing. Fails if another user can write it or replace it.
pub fn create_trusted_directory(path: &Path) -> io::Result<()> {
    create_private_directory(path)?;
    for (height, ancestor) in path.canonicalize()?.ancestors().enumerate() {
        let metadata = ancestor.metadata()?;
        let is_protected =
            metadata.mode() & 0o022 == 0 || height > 0 && metadata.mode() & STICKY_BIT != 0;
        if !is_protected || !is_root_or_current_user(metadata.uid()) {
            return Err(io::Error::other(format!("other users can write {}", ancestor.display())));
        }
    }
    Ok(())
}

/// Like [`create_trusted_directory`], but first sets an existing directory's mode to 0700.
pub fn make_directory_private(path: &Path) -> io::Result<()> {
    if path.exists() {
        fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    }
    create_trusted_directory(path)
}

fn is_root_or_current_user(user_id: u32) -> bool {
    [0, geteuid().as_raw()].contains(&user_id)
}
