//! Folders and files that only this user can read or write.

use std::path::Path;
use std::{fs, io};

/// Makes the folder, and fails unless it is this user's alone.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    if is_private(&fs::metadata(folder)?) {
        Ok(())
    } else {
        Err(io::Error::other("it belongs to another user"))
    }
}

/// Whether nobody else can have written it.
pub fn is_private(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // SAFETY: the call takes nothing, and cannot fail.
        metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
    }
    #[cfg(not(unix))]
    !metadata.is_symlink()
}
