//! Locks that all plugin processes of a run see.
//!
//! The engine deletes each old group through the provider that last deployed it, so the Deletes of one set may be
//! spread over several processes. Those share a machine and a working folder. The system frees a file's lock when its
//! process ends, so a run that is killed leaves none behind.

use std::fs::{File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, io};

pub struct Lock {
    _held: File,
}

/// Takes the lock of this `name`, unless somebody has it.
pub fn take(name: &str) -> io::Result<Option<Lock>> {
    let file = open(name)?;
    Ok(is_granted(file.try_lock())?.then_some(Lock { _held: file }))
}

pub fn is_taken(name: &str) -> io::Result<bool> {
    Ok(!is_granted(open(name)?.try_lock_shared())?)
}

fn is_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn open(name: &str) -> io::Result<File> {
    let mut folder = DefaultHasher::new();
    env::current_dir()?.hash(&mut folder);
    let path = env::temp_dir().join(format!("eksnodes-{:x}-{name}.lock", folder.finish()));
    File::options().read(true).append(true).create(true).open(path)
}
