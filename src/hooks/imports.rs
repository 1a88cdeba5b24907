//! Redirecting a loaded library's calls to libc, by writing to its table of imports.

use std::{
    ffi::{CStr, c_int, c_void},
    ops::Range,
    ptr,
    sync::atomic::{
        AtomicPtr,
        Ordering::{Relaxed, Release},
    },
};

use crate::zend::intercept::Table;

const DT_NULL: i64 = 0;
const DT_PLTRELSZ: i64 = 2;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_JMPREL: i64 = 23;

/// `GLOB_DAT` and `JUMP_SLOT`. On other processors nothing matches, and every call stays blocking.
const SLOT_KINDS: &[u64] = if cfg!(target_arch = "x86_64") {
    &[6, 7]
} else if cfg!(target_arch = "aarch64") {
    &[1025, 1026]
} else {
    &[]
};

#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    addend: i64,
}

/// One of our stand-ins for a libc function.
pub struct Hook {
    name: &'static CStr,
    replacement: *const c_void,
    /// What the first patched slot held: libc's function, or another tool's hook.
    next: &'static AtomicPtr<c_void>,
}

impl Hook {
    /// # Safety
    /// `replacement` must have the signature of the function called `name`, and keep its contract on any thread.
    pub unsafe fn new(name: &'static CStr, replacement: *const c_void, next: &'static AtomicPtr<c_void>) -> Self {
        Self { name, replacement, next }
    }

    /// Whether any library's calls go through it.
    pub fn is_installed(&self) -> bool {
        !self.next.load(Relaxed).is_null()
    }
}

/// The address of a function in any loaded library.
pub fn symbol(name: &CStr) -> Option<ptr::NonNull<c_void>> {
    // SAFETY: takes a C string.
    ptr::NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// Redirects the calls of the library at `address`, and says whether that worked.
pub fn patch(_startup: &Table, address: usize, hooks: &[Hook]) -> Option<(Library, bool)> {
    let library = Library::containing(address)?;
    // SAFETY: it was loaded a moment ago, and during start-up no other thread unloads or patches it.
    let has_worked = unsafe { library.patch(hooks) };
    Some((library, has_worked))
}

/// Like [`patch`], while requests run. Other threads call either the old function or the hook.
///
/// # Safety
/// The library must stay loaded, and no other thread may be patching it.
pub unsafe fn patch_late(address: usize, hooks: &[Hook]) -> bool {
    // SAFETY: the caller's promise.
    Library::containing(address).is_some_and(|library| unsafe { library.patch(hooks) })
}

/// Where a library was loaded. Outside this file, it only compares addresses.
#[derive(Default)]
pub struct Library {
    base: usize,
    segments: Vec<Range<usize>>,
    dynamic: usize,
    /// Made read-only once the loader was done with it.
    sealed: Range<usize>,
}

impl Library {
    fn containing(address: usize) -> Option<Self> {
        unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader describes one library, and `all` is the list below.
            let (base, headers, all) = unsafe {
                let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
                ((*info).dlpi_addr as usize, headers, &mut *all.cast::<Vec<Library>>())
            };
            let mut library = Library { base, ..Library::default() };
            for header in headers {
                let start = base + header.p_vaddr as usize;
                let range = start..start + header.p_memsz as usize;
                match header.p_type {
                    libc::PT_LOAD => library.segments.push(range),
                    libc::PT_DYNAMIC => library.dynamic = start,
                    libc::PT_GNU_RELRO => library.sealed = page_of(range.start)..page_of(range.end),
                    _ => {}
                }
            }
            all.push(library);
            0
        }

        let mut all = Vec::<Self>::new();
        // SAFETY: the list outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
        all.into_iter().find(|library| library.dynamic != 0 && library.contains(address))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    fn entry(&self, tag: i64) -> usize {
        // SAFETY: the dynamic section is a list of pairs that ends with DT_NULL.
        let entries = (0..).map(|index| unsafe { *(self.dynamic as *const [i64; 2]).add(index) });
        entries.take_while(|entry| entry[0] != DT_NULL).find(|entry| entry[0] == tag).map_or(0, |it| it[1] as usize)
    }

    /// Loaders differ in whether they have added the base.
    fn table<T>(&self, tag: i64) -> *const T {
        let address = self.entry(tag);
        (if self.contains(address) { address } else { self.base + address }) as *const T
    }

    /// Each imported function's name, and the slot that calls to it go through.
    fn slots(&self) -> impl Iterator<Item = (&CStr, *mut *const c_void)> {
        let (symbols, names) = (self.table::<libc::Elf64_Sym>(DT_SYMTAB), self.table::<libc::c_char>(DT_STRTAB));
        // SAFETY: the loader has followed all of these tables, and the library stays loaded.
        unsafe {
            let relocations = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)].into_iter().flat_map(|(table, size)| {
                let first = self.table::<Relocation>(table);
                (0..self.entry(size) / size_of::<Relocation>()).map(move |index| &*first.add(index))
            });
            relocations.filter(|it| SLOT_KINDS.contains(&(it.info & 0xffff_ffff))).map(move |relocation| {
                let name = names.add((*symbols.add((relocation.info >> 32) as usize)).st_name as usize);
                (CStr::from_ptr(name), (self.base + relocation.offset) as *mut *const c_void)
            })
        }
    }

    /// Returns false if the library's calls cannot be redirected.
    ///
    /// # Safety
    /// The library must still be loaded, and no other thread may be changing its imports.
    unsafe fn patch(&self, hooks: &[Hook]) -> bool {
        let protect = |access| {
            // SAFETY: these pages were writable until the loader sealed them.
            self.sealed.is_empty() || unsafe { libc::mprotect(self.sealed.start as _, self.sealed.len(), access) } == 0
        };
        if SLOT_KINDS.is_empty() || !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return false;
        }
        for (name, slot) in self.slots() {
            let Some(hook) = hooks.iter().find(|hook| hook.name == name) else { continue };
            // SAFETY: the slot is writable, and the replacement has the function's signature.
            unsafe {
                // A slot that is not bound yet points into its own library, at code that would bind it over our hook.
                let is_bound = !(*slot).is_null() && !self.contains((*slot).addr());
                let next = if is_bound { ptr::NonNull::new((*slot).cast_mut()) } else { symbol(name) };
                if let Some(next) = next {
                    let _ = hook.next.compare_exchange(ptr::null_mut(), next.as_ptr(), Relaxed, Relaxed);
                    AtomicPtr::from_ptr(slot.cast()).store(hook.replacement.cast_mut(), Release);
                }
            }
        }
        protect(libc::PROT_READ)
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: only reads a setting.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}
