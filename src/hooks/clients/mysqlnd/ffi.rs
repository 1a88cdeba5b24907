//! mysqlnd's connections.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    mem::MaybeUninit,
    ptr::NonNull,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::{
    hooks::{
        active_call,
        imports::symbol,
        setup::Libraries,
        sql::{Dialect, Link, Loss, effects},
    },
    runtime::connections::Held,
    zend::{
        Result,
        startup::{self, PerStartup},
        sys::*,
        unwind,
    },
};

/// Returns false if the extension was built without mysqlnd's headers.
pub fn install(_startup: &Libraries) -> bool {
    extern "C" fn is_cut() -> bool {
        unwind::contain_panic(active_call::is_cut)
    }
    unsafe extern "C" fn rollback(sql: *const c_char, length: usize) -> c_int {
        // SAFETY: the shim passes a query's text.
        let sql = unsafe { std::slice::from_raw_parts(sql.cast(), length) };
        unwind::contain_panic(|| effects::rollback(sql, Dialect::Mysql).map_or(0, |kind| kind as c_int))
    }
    static HAS_WORKED: PerStartup<bool> = PerStartup::new();
    let tables = symbol(c"mysqlnd_plugin_methods_xetters").zip(symbol(c"mysqlnd_allocator"));
    // SAFETY: the symbols are the tables that the shim expects, and during start-up no connection exists.
    let install = |(methods, allocator): (NonNull<c_void>, NonNull<c_void>)| unsafe {
        undone_at_shutdown(methods, || {
            fs_mysqlnd_install(methods.as_ptr(), allocator.as_ptr(), Some(is_cut), Some(rollback))
                && super::kill::install(methods)
        })
    };
    *HAS_WORKED.get_or_init(|| tables.is_some_and(install))
}

/// # Safety
/// `methods` must be mysqlnd's list of tables. Looking it up has kept mysqlnd loaded for as long as we are.
unsafe fn undone_at_shutdown(methods: NonNull<c_void>, change: impl FnOnce() -> bool) -> bool {
    // SAFETY: the caller's promise. Each table is that many bytes of pointers.
    let tables = (0..).map_while(|index| unsafe {
        let mut size = 0;
        let start = NonNull::new(fs_mysqlnd_table(methods.as_ptr(), index, &raw mut size))?;
        Some(std::slice::from_raw_parts(start.cast::<AtomicUsize>().as_ptr(), size / size_of::<usize>()))
    });
    let before: Vec<_> = tables.flatten().map(|method| (method, method.load(Relaxed))).collect();
    let has_worked = change();
    for (method, original) in before.into_iter().filter(|&(method, original)| method.load(Relaxed) != original) {
        let ours = method.load(Relaxed);
        startup::undo_at_shutdown(move || _ = method.compare_exchange(ours, original, Relaxed, Relaxed));
    }
    has_worked
}

/// What a link's properties say of its last statement.
pub struct Outcome {
    pub affected_rows: u64,
    pub insert_id: u64,
    pub warning_count: u32,
    pub field_count: u32,
    pub error_number: u32,
    /// The SQLSTATE, the error and the information. Most statements leave none.
    texts: Option<Box<[CString; 3]>>,
}

impl Outcome {
    /// # Safety
    /// `connection` must be a live `MYSQLND_CONN_DATA`.
    #[inline]
    pub unsafe fn read(connection: NonNull<c_void>) -> Self {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the caller's promise. The shim fills every field, and the texts are the connection's C strings.
        unsafe {
            fs_mysqlnd_save_outcome(connection.as_ptr(), raw.as_mut_ptr());
            let raw = raw.assume_init();
            let fs_mysqlnd_outcome { affected_rows, insert_id, warning_count, field_count, error_number, .. } = raw;
            let has_texts = error_number != 0 || *raw.error != 0 || *raw.info != 0;
            let texts =
                has_texts.then(|| Box::new([raw.sqlstate, raw.error, raw.info].map(|it| CStr::from_ptr(it).into())));
            Self { affected_rows, insert_id, warning_count, field_count, error_number, texts }
        }
    }

    /// Does nothing while a reply is owed.
    ///
    /// # Safety
    /// As for [`Outcome::read`].
    #[inline]
    pub unsafe fn restore(&self, connection: NonNull<c_void>) {
        let Self { affected_rows, insert_id, warning_count, field_count, error_number, .. } = *self;
        let [sqlstate, error, info] = self.texts().map(CStr::as_ptr);
        let raw = fs_mysqlnd_outcome {
            affected_rows,
            insert_id,
            warning_count,
            field_count,
            error_number,
            sqlstate,
            error,
            info,
        };
        // SAFETY: the caller's promise. The shim copies the texts.
        unsafe { fs_mysqlnd_restore_outcome(connection.as_ptr(), &raw const raw) };
    }

    #[inline]
    fn texts(&self) -> [&CStr; 3] {
        self.texts.as_deref().map_or([c""; 3], |texts| texts.each_ref().map(CString::as_c_str))
    }

    pub fn sqlstate(&self) -> &[u8] {
        Some(self.texts()[0].to_bytes()).filter(|state| !state.is_empty()).unwrap_or(b"00000")
    }

    pub fn error(&self) -> &[u8] {
        self.texts()[1].to_bytes()
    }

    pub fn info(&self) -> Option<&[u8]> {
        Some(self.texts()[2].to_bytes()).filter(|info| !info.is_empty())
    }
}

/// A counted reference. It keeps the connection's memory, but does not keep it open.
pub struct Connection(NonNull<c_void>);

impl Connection {
    /// # Safety
    /// `connection` must be a live `MYSQLND_CONN_DATA`.
    pub unsafe fn new(connection: NonNull<c_void>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { fs_mysqlnd_retain(connection.as_ptr()) };
        Self(connection)
    }

    pub(super) fn as_ptr(&self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub fn address(&self) -> u64 {
        self.0.addr().get() as u64
    }

    /// Whether statements or results refer to it, beside its link and this.
    pub fn has_dependants(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_references(self.0.as_ptr()) > 2 }
    }

    pub fn outcome(&self) -> Outcome {
        // SAFETY: we hold a reference.
        unsafe { Outcome::read(self.0) }
    }

    /// Does nothing while a reply is owed.
    pub fn set_outcome(&self, outcome: &Outcome) {
        // SAFETY: we hold a reference.
        unsafe { outcome.restore(self.0) };
    }

    /// False if the last statement is known to have made none.
    pub fn may_have_insert_id(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_may_have_insert_id(self.0.as_ptr()) }
    }
}

impl Link for Connection {
    fn is_open(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_is_open(self.0.as_ptr()) }
    }

    fn is_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_in_transaction(self.0.as_ptr()) }
    }

    fn was_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        self.is_open() && unsafe { fs_mysqlnd_was_in_transaction(self.0.as_ptr()) }
    }

    fn has_autocommit(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_has_autocommit(self.0.as_ptr()) }
    }

    fn owes_reply(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_awaits_reply(self.0.as_ptr()) }
    }

    fn skip_reply(&self, _: &Held) -> Result<()> {
        // SAFETY: we hold a reference, and the turn keeps others from closing its stream.
        unwind::protect(|| unsafe { fs_mysqlnd_skip_reply(self.0.as_ptr()) })
    }

    /// Code outside tasks may yet ask for the outcome of its own last statement.
    fn run(&self, sql: &[u8], _: &Held) -> Result<bool> {
        let outcome = self.outcome();
        // SAFETY: we hold a reference, and the turn keeps others from closing its stream.
        let run = || unsafe { fs_mysqlnd_run(self.0.as_ptr(), sql.as_ptr().cast(), sql.len()) };
        unwind::protect(run).inspect(|_| self.set_outcome(&outcome))
    }

    fn explain(&self, loss: Loss) {
        // SAFETY: we hold a reference, and the text is static.
        unsafe { fs_mysqlnd_explain(self.0.as_ptr(), loss.explanation().as_ptr()) };
    }

    fn close(&self, loss: Loss, _: &Held) -> Result<()> {
        self.explain(loss);
        // SAFETY: we hold a reference, and the turn means that no call is using the stream.
        unwind::protect(|| unsafe { fs_mysqlnd_close(self.0.as_ptr()) })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_mysqlnd_release(self.0.as_ptr()) };
    }
}
