//! Hadoop's trash: `TRASH/Current/PATH`, as `TrashPolicyDefault` lays it out.

use super::file_status::FileKind;
use super::{location::Location, store::Store, stores::Stores};
use anyhow::{Result, ensure};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

/// Returns the path in the trash. Returns `None`, and moves nothing, if the trash is disabled or
/// `location` is already in it.
pub fn move_to_trash(stores: &Stores, location: &Location) -> Result<Option<PathBuf>> {
    if let Some(hdfs) = stores.get_hdfs(location) {
        let Some((store, path, trash)) = hdfs.find_trash(&location.path)? else { return Ok(None) };
        return move_into(&store, &path, &trash, |parent| store.create_trash_directory(parent));
    }
    // Local files and S3 do not depend on the configuration, so one that does not load enables nothing.
    let Ok(configuration) = stores.get_configuration() else { return Ok(None) };
    if stores.is_scoped(location) || !configuration.is_trash_enabled()? {
        return Ok(None);
    }
    let store = &*location.store;
    let trash = store.canonicalize_path(&stores.get_home_directory(location)?).join(".Trash");
    let path = match location.path.file_name().filter(|_| location.is_local()) {
        // A link is moved itself, so only its parent is resolved.
        Some(name) => store.canonicalize_path(&location.path.with_file_name(".")).join(name),
        None => location.path.clone(),
    };
    move_into(store, &path, &trash, |parent| match location.is_local() {
        true => Ok(create_private_directory(parent)?),
        false => Ok(()),
    })
}

fn move_into(
    store: &dyn Store,
    path: &Path,
    trash: &Path,
    create_directory: impl FnOnce(&Path) -> Result<()>,
) -> Result<Option<PathBuf>> {
    if path.starts_with(trash) {
        return Ok(None);
    }
    ensure!(!trash.starts_with(path), "it contains the trash, {}", trash.display());
    let mut target = trash.join("Current");
    let mut names = path.components().filter(|it| matches!(it, Component::Normal(_))).peekable();
    while let Some(name) = names.next() {
        target.push(name);
        let is_parent = names.peek().is_some();
        // An earlier deletion may hold the name. Hadoop then appends the time in milliseconds.
        let base = target.clone();
        while store.stat(&target)?.is_some_and(|it| !is_parent || it.kind != FileKind::Directory) {
            target.clone_from(&base);
            target.as_mut_os_string().push(UNIX_EPOCH.elapsed()?.as_millis().to_string());
        }
    }
    create_directory(target.parent().expect("it is below the trash"))?;
    store.rename(path, &target)?;
    Ok(Some(target))
}

fn create_private_directory(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
