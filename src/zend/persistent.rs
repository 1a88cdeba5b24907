//! The connections that extensions keep between requests.

use std::ptr::NonNull;

use super::sys::*;

/// The address of what is kept under this id.
pub fn address(id: &[u8]) -> Option<u64> {
    // SAFETY: the shim only reads the id.
    NonNull::new(unsafe { fs_persistent_payload(id.as_ptr().cast(), id.len()) }).map(|it| it.addr().get() as u64)
}

pub fn contains(address: u64) -> bool {
    // SAFETY: the address is only compared.
    !unsafe { fs_persistent_id(address as usize) }.is_null()
}

/// Closes what is kept at this address, if its id begins with `prefix`.
///
/// # Safety
/// Before PHP code runs again, the caller must make every object forget the address.
pub unsafe fn close(prefix: &[u8], address: u64) {
    // SAFETY: the id belongs to the list, whose destructor closes the connection.
    unsafe {
        let id = fs_persistent_id(address as usize);
        if !id.is_null() && bytes(id).starts_with(prefix) {
            zend_hash_del(&raw mut (*eg()).persistent_list, id);
        }
    }
}
