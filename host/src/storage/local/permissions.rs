//! Gives staged files the permissions of the files that they replace.
//!
//! This happens inside the private staging directory, so the new data is never more readable than
//! the old.

use crate::storage::names::is_hidden;
use cap_std::fs::Dir;
use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

const OWNER_BITS: u32 = 0o700;
const FILE_BITS: u32 = 0o777;
/// With the set-group-ID and sticky bits.
const DIRECTORY_BITS: u32 = 0o3777;

#[derive(Clone, PartialEq)]
struct Access {
    is_directory: bool,
    mode: u32,
    owner: u32,
    group: u32,
    /// With an ACL, the group bits of `mode` are its mask, and not the group's permissions.
    acl: Option<Vec<u8>>,
}

impl Access {
    fn read(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            is_directory: metadata.is_dir(),
            mode: metadata.mode() & if metadata.is_dir() { DIRECTORY_BITS } else { FILE_BITS },
            owner: metadata.uid(),
            group: metadata.gid(),
            acl: acl::read(file)?,
        })
    }

    fn read_at(parent: &Dir, path: &Path) -> io::Result<Self> {
        use cap_std::fs::MetadataExt;
        match parent.open(path) {
            // The ACL is unknown, so only the owner keeps access.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let metadata = parent.metadata(path)?;
                Ok(Self {
                    is_directory: metadata.is_dir(),
                    mode: metadata.mode() & OWNER_BITS,
                    owner: metadata.uid(),
                    group: metadata.gid(),
                    acl: None,
                })
            }
            file => Self::read(&file?.into_std()),
        }
    }

    /// Returns access that grants no more than either.
    fn intersect(self, other: Self) -> Self {
        let is_comparable = self.group == other.group && self.acl == other.acl;
        let mask = if is_comparable { other.mode } else { OWNER_BITS };
        Self { mode: self.mode & mask, ..self }
    }

    fn apply(&self, file: &File) -> io::Result<()> {
        let current = Self::read(file)?;
        if current == *self {
            return Ok(());
        }
        let mut mode = self.mode;
        if current.group != self.group && fchown(file, None, Some(self.group)).is_err() {
            // The file stays in another group, so both classes get only what both had.
            let shared_bits = if self.acl.is_some() { 0 } else { mode & (mode >> 3) & 0o7 };
            mode = mode & OWNER_BITS | shared_bits << 3 | shared_bits;
        }
        if self.is_directory && !rustix::process::geteuid().is_root() {
            // A read-only directory could be neither renamed nor cleaned up.
            mode |= OWNER_BITS;
        }
        if current.acl != self.acl {
            acl::write(file, self.acl.as_deref())?;
        }
        file.set_permissions(Permissions::from_mode(mode))?;
        // Only root may change the owner.
        let _ = fchown(file, Some(self.owner), None);
        Ok(())
    }
}

/// Copies the mode, ACL, group and owner of `old` and its contents to `new` and its contents. An
/// entry without a counterpart gets what all old entries of its kind had in common.
pub fn copy_permissions(
    old_parent: &Dir,
    old: &Path,
    new_parent: &Dir,
    new: &Path,
) -> io::Result<()> {
    let mut old_entries = BTreeMap::new();
    for (path, _) in list_tree(old_parent, old)? {
        let access = Access::read_at(old_parent, &join_relative(old, &path))?;
        old_entries.insert(path, access);
    }
    let intersect_all = |is_directory: bool| {
        let entries = old_entries.iter().filter(|(path, access)| {
            access.is_directory == is_directory && !path.file_name().is_some_and(is_hidden)
        });
        entries.map(|(_, access)| access.clone()).reduce(Access::intersect)
    };
    let file_default = intersect_all(false);
    let directory_default = intersect_all(true);
    for (path, is_directory) in list_tree(new_parent, new)? {
        let counterpart = old_entries.get(&path).filter(|old| old.is_directory == is_directory);
        let default = if is_directory { &directory_default } else { &file_default };
        if let Some(access) = counterpart.or(default.as_ref()) {
            access.apply(&new_parent.open(join_relative(new, &path))?.into_std())?;
        }
    }
    Ok(())
}

/// Lists the files and directories in `root`, and `root` itself, children first. Each path is
/// relative to `root`, and comes with whether it is a directory.
fn list_tree(parent: &Dir, root: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
    let mut entries = Vec::new();
    let mut pending = vec![(PathBuf::new(), parent.symlink_metadata(root)?.file_type())];
    while let Some((path, file_type)) = pending.pop() {
        if file_type.is_dir() {
            for entry in parent.read_dir(join_relative(root, &path))? {
                let entry = entry?;
                pending.push((path.join(entry.file_name()), entry.file_type()?));
            }
        }
        if file_type.is_dir() || file_type.is_file() {
            entries.push((path, file_type.is_dir()));
        }
    }
    entries.reverse();
    Ok(entries)
}

/// Unlike `Path::join`, adds no trailing slash if `path` is empty.
fn join_relative(root: &Path, path: &Path) -> PathBuf {
    root.iter().chain(path).collect()
}

#[cfg(target_os = "linux")]
mod acl {
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;
    use std::{fs::File, io};

    const ATTRIBUTE: &str = "system.posix_acl_access";
    const MAX_ATTRIBUTE_SIZE: usize = 64 << 10;

    pub fn read(file: &File) -> io::Result<Option<Vec<u8>>> {
        let mut buffer = vec![0; MAX_ATTRIBUTE_SIZE];
        match fgetxattr(file, ATTRIBUTE, &mut buffer[..]) {
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
            size => Ok(Some(buffer[..size?].to_vec())),
        }
    }

    pub fn write(file: &File, acl: Option<&[u8]>) -> io::Result<()> {
        match acl {
            Some(acl) => Ok(fsetxattr(file, ATTRIBUTE, acl, XattrFlags::empty())?),
            None => Ok(fremovexattr(file, ATTRIBUTE)?),
        }
    }
}

/// Other systems have no POSIX ACLs.
#[cfg(not(target_os = "linux"))]
mod acl {
    use std::{fs::File, io};

    pub fn read(_: &File) -> io::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    pub fn write(_: &File, _: Option<&[u8]>) -> io::Result<()> {
        Ok(())
    }
}
