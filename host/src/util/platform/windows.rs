//! The functions of `unix.rs`. Windows has no resource limits of that kind, NTFS journals its
//! directories, and a directory in the user's profile inherits a private access list.

use cap_std::fs::{Dir, Metadata};
use std::fs::{self, File};
use std::os::windows::fs::FileExt;
use std::{io, path::Path, process::Command};

pub use super::portable::create_private_directory as create_trusted_directory;
pub use super::portable::create_private_directory as make_directory_private;

pub fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.seek_read(buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (buffer, offset) = (&mut buffer[count..], offset + count as u64),
        }
    }
    Ok(())
}

pub fn get_file_id(_metadata: &Metadata) -> Option<String> {
    None
}

pub fn is_owner(_metadata: &fs::Metadata) -> bool {
    true
}

pub fn check_free_space(_file: &File) -> io::Result<()> {
    Ok(())
}

pub fn set_memory_limit(_bytes: u64) -> io::Result<()> {
    Ok(())
}

pub fn set_niceness(_niceness: i32) {}

pub fn raise_open_file_limit() {}

pub fn detach_from_terminal(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
}

pub fn sync_directory(_directory: &Dir) -> io::Result<()> {
    Ok(())
}

pub fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

pub fn open_private_directory(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.create_dir_all(name).and_then(|()| parent.open_dir(name))
}
