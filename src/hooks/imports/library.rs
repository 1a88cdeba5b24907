//! A loaded library, and its table of imports.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    ops::Range,
    ptr::{self, NonNull},
};

use super::Obstacle;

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

/// Where a library was loaded. Outside this folder, it only compares addresses.
#[derive(Default)]
pub struct Library {
    path: CString,
    base: usize,
    segments: Vec<Range<usize>>,
    dynamic: usize,
    /// Made read-only once the loader was done with it.
    sealed: Range<usize>,
}

impl Library {
    /// In the order of loading, so the program is first.
    pub(super) fn all() -> Vec<Self> {
        unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader describes one library, and `all` is the list below.
            let (base, headers, all) = unsafe {
                let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
                ((*info).dlpi_addr as usize, headers, &mut *all.cast::<Vec<Library>>())
            };
            // SAFETY: the name is null or a C string.
            let path = unsafe { (*info).dlpi_name.as_ref().map(|name| CStr::from_ptr(name)) };
            let mut library = Library { base, path: path.unwrap_or_default().into(), ..Library::default() };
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
        all.retain(|library| library.dynamic != 0);
        all
    }

    pub(super) fn containing(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|library| library.contains(address))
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

    /// Each relocation, with its symbol and that symbol's name.
    fn relocations(&self) -> impl Iterator<Item = (&Relocation, &libc::Elf64_Sym, *const c_char)> {
        let (symbols, names) = (self.table::<libc::Elf64_Sym>(DT_SYMTAB), self.table::<c_char>(DT_STRTAB));
        // SAFETY: the loader has followed all of these tables, and the library stays loaded.
        unsafe {
            let relocations = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)].into_iter().flat_map(|(table, size)| {
                let first = self.table::<Relocation>(table);
                (0..self.entry(size) / size_of::<Relocation>()).map(move |index| &*first.add(index))
            });
            relocations.filter(|it| it.info >> 32 != 0).map(move |relocation| {
                let symbol = &*symbols.add((relocation.info >> 32) as usize);
                (relocation, symbol, names.add(symbol.st_name as usize))
            })
        }
    }

    /// Each imported function's name, and the slot that calls to it go through.
    pub(super) fn slots(&self) -> impl Iterator<Item = (&CStr, *mut *mut c_void)> {
        let slots = self.relocations().filter(|(it, ..)| SLOT_KINDS.contains(&(it.info & 0xffff_ffff)));
        // SAFETY: a symbol's name is a C string.
        slots.map(|(it, _, name)| (unsafe { CStr::from_ptr(name) }, (self.base + it.offset) as *mut *mut c_void))
    }

    /// Those that `scripts/lib/weaken-imports.php` has marked.
    pub(super) fn weakened_imports(&self) -> impl Iterator<Item = &CStr> {
        let marked = self.relocations().filter(|(_, symbol, _)| symbol.st_shndx == 0 && symbol.st_size == 1);
        // SAFETY: as above.
        marked.map(|(.., name)| unsafe { CStr::from_ptr(name) })
    }

    /// Runs `change` while the slots can be written to.
    ///
    /// # Safety
    /// The library must still be loaded, and no other thread may be changing its imports.
    pub(super) unsafe fn unsealed(&self, change: impl FnOnce()) -> Result<(), Obstacle> {
        let protect = |access| {
            // SAFETY: these pages were writable until the loader sealed them.
            self.sealed.is_empty() || unsafe { libc::mprotect(self.sealed.start as _, self.sealed.len(), access) } == 0
        };
        if SLOT_KINDS.is_empty() {
            return Err("imports cannot be patched on this processor");
        }
        if !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return Err("the system does not let its imports be changed");
        }
        change();
        protect(libc::PROT_READ);
        Ok(())
    }

    /// What it defines under that name itself.
    pub(super) fn definition(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: nothing is loaded, and the handle is closed once.
        unsafe {
            let handle = NonNull::new(libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
            let address = libc::dlsym(handle.as_ptr(), name.as_ptr());
            libc::dlclose(handle.as_ptr());
            NonNull::new(address).filter(|it| self.contains(it.addr().get()))
        }
    }

    /// Keeps it loaded for as long as the process lives.
    pub(super) fn pin(&self) {
        // SAFETY: nothing is loaded, and the handle is never closed.
        unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }

    pub(super) fn file_name(&self) -> String {
        self.path.to_string_lossy().rsplit('/').next().unwrap_or_default().into()
    }
}

/// The function that the program's own calls reach, which may be a wrapper from `LD_PRELOAD`.
///
/// `RTLD_DEFAULT` would find libc's first, because PHP loads us with `RTLD_DEEPBIND`.
pub(super) fn programs_function(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the program's handle needs no closing.
    let found = NonNull::new(unsafe { libc::dlsym(libc::dlopen(ptr::null(), libc::RTLD_LAZY), name.as_ptr()) })?;
    let all = Library::all();
    let (program, others) = all.split_first()?;
    // A program at a fixed address offers its own stub for a function whose address it takes. That leads to the slot.
    let is_stub = program.contains(found.addr().get()) && program.slots().any(|(import, _)| import == name);
    if is_stub { others.iter().find_map(|library| library.definition(name)) } else { Some(found) }
}

fn page_of(address: usize) -> usize {
    // SAFETY: only reads a setting.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}
