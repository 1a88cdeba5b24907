//! The connections inside other extensions' objects.
//!
//! Each type here is a bare address, good for as long as its object is alive and not closed.
//! So look it up again after anything that can run PHP code or wait.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::NonNull,
    sync::OnceLock,
};

use super::{Result, Value, class::Entry, sys::*, unwind};

/// A class of an extension that may not be loaded.
pub struct KnownClass(&'static str, OnceLock<usize>);

impl KnownClass {
    /// `name` is in lower case.
    pub const fn new(name: &'static str) -> Self {
        Self(name, OnceLock::new())
    }

    #[inline]
    pub fn entry(&self) -> Option<Entry> {
        let find = || Entry::find(self.0).map_or(0, |class| class.0.expose_provenance());
        NonNull::new(std::ptr::with_exposed_provenance_mut(*self.1.get_or_init(find)))
            .map(|class| Entry(class.as_ptr()))
    }

    #[inline]
    fn object(&self, value: &Value) -> Option<*mut zend_object> {
        value.as_object().filter(|_| self.entry().is_some_and(|class| value.is_a(class)))
    }

    pub fn is_class_of(&self, value: &Value) -> bool {
        self.object(value).is_some()
    }
}

pub static PDO: KnownClass = KnownClass::new("pdo");
pub static PDO_STATEMENT: KnownClass = KnownClass::new("pdostatement");
pub static MYSQLI: KnownClass = KnownClass::new("mysqli");
pub static MYSQLI_STATEMENT: KnownClass = KnownClass::new("mysqli_stmt");
pub static MYSQLI_RESULT: KnownClass = KnownClass::new("mysqli_result");
pub static PGSQL: KnownClass = KnownClass::new("pgsql\\connection");
static PGSQL_RESULT: KnownClass = KnownClass::new("pgsql\\result");
pub static REDIS: KnownClass = KnownClass::new("redis");
pub static REDIS_EXCEPTION: KnownClass = KnownClass::new("redisexception");
static PGSQL_LARGE_OBJECT: KnownClass = KnownClass::new("pgsql\\lob");

/// Names an object without keeping it alive. Once it is freed, the number may name another.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ObjectNumber(pub u32);

impl ObjectNumber {
    pub fn of(value: &Value) -> Option<Self> {
        // SAFETY: the object is alive.
        value.as_object().map(|object| Self(unsafe { (*object).handle }))
    }

    pub fn object(self) -> Option<Value> {
        // SAFETY: the shim gives null or a live object.
        unsafe { fs_object_by_number(self.0).as_mut().map(|object| Value::from_object(object)) }
    }
}

/// The address that an extension keeps between requests under this id.
pub fn persistent_address(id: &[u8]) -> Option<u64> {
    // SAFETY: the shim only reads the id.
    NonNull::new(unsafe { fs_persistent_payload(id.as_ptr().cast(), id.len()) }).map(|it| it.addr().get() as u64)
}

/// Closes what an extension keeps between requests at this address. Returns false if there is no such thing.
pub fn close_persistent(address: u64) -> bool {
    // SAFETY: the address is only compared.
    unsafe { fs_persistent_close(address as usize) }
}

/// The address of a function in any loaded library.
pub fn symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: takes a C string.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

#[derive(Clone, Copy)]
pub struct Pdo(NonNull<c_void>);

impl Pdo {
    /// A statement's `PDO` object, or else the value itself.
    pub fn owner(value: &Value) -> Value {
        let Some(statement) = PDO_STATEMENT.object(value) else { return value.clone() };
        // SAFETY: the object is a statement, which holds its owner.
        unsafe { fs_pdo_statement_owner(statement).as_mut().map(|owner| Value::from_object(owner)) }.into()
    }

    pub fn of(value: &Value) -> Option<Self> {
        // SAFETY: each object has the class that the shim expects. The collector may have freed a statement's owner.
        unsafe {
            let pdo = PDO.object(value).or_else(|| Some(fs_pdo_statement_owner(PDO_STATEMENT.object(value)?)))?;
            let is_freed = pdo.as_ref()?.gc.u.type_info & IS_OBJ_FREE_CALLED != 0;
            if is_freed && value.as_object() != Some(pdo) {
                return None;
            }
            NonNull::new(fs_pdo_connection(pdo)).map(Self)
        }
    }

    /// The values that are bound to a statement.
    pub fn parameters(value: &Value) -> Vec<Value> {
        // SAFETY: the object is a statement, and the shim gives live values until it gives null.
        PDO_STATEMENT.object(value).map_or_else(Vec::new, |statement| unsafe {
            let mut position = 0;
            let next = || fs_pdo_next_parameter(statement, &raw mut position).as_ref().map(|it| Value::copied(it));
            std::iter::from_fn(next).collect()
        })
    }

    pub fn address(self) -> u64 {
        self.0.addr().get() as u64
    }

    pub fn postgres(self) -> Option<Postgres> {
        // SAFETY: the connection is alive.
        Postgres::new(unsafe { fs_pdo_pgsql_connection(self.0.as_ptr()) })
    }

    pub fn is_in_transaction(self) -> bool {
        // PDO also says yes for a PostgreSQL connection that is broken.
        // SAFETY: the connection is alive.
        self.postgres().map_or_else(|| unsafe { fs_pdo_in_transaction(self.0.as_ptr()) }, Postgres::is_in_transaction)
    }

    pub fn roll_back(self) -> Result<()> {
        // SAFETY: the connection is alive.
        unwind::protect(|| unsafe { fs_pdo_roll_back(self.0.as_ptr()) })
    }
}

/// A reference to a persistent connection. PHP 8.2 leaks one that it finds dead, unless somebody lets go of it later.
pub struct PersistentPdo(NonNull<c_void>, c_int);

impl PersistentPdo {
    /// `id` must be one of PDO's.
    pub fn hold(id: &[u8]) -> Option<Self> {
        let mut kind = 0;
        // SAFETY: only PDO keeps anything under its ids.
        let connection = unsafe { fs_pdo_hold_persistent(id.as_ptr().cast(), id.len(), &raw mut kind) };
        NonNull::new(connection).map(|connection| Self(connection, kind))
    }
}

impl Drop for PersistentPdo {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_pdo_release_persistent(self.0.as_ptr(), self.1) };
    }
}

/// Unlike the others, this one counts as a reference. It does not keep the connection open.
pub struct Mysqli(NonNull<c_void>);

impl Mysqli {
    /// Whether the extension was built with the headers that describe mysqli's objects.
    pub fn is_known() -> bool {
        // SAFETY: returns a constant.
        unsafe { fs_knows_mysqli() }
    }

    fn pointer(value: &Value) -> Option<NonNull<c_void>> {
        // SAFETY: each object has the class that the shim expects.
        NonNull::new(unsafe {
            let link = || MYSQLI.object(value).map(|link| fs_mysqli_connection(link));
            let statement = || MYSQLI_STATEMENT.object(value).map(|it| fs_mysqli_statement_connection(it));
            link()
                .or_else(statement)
                .or_else(|| MYSQLI_RESULT.object(value).map(|it| fs_mysqli_result_connection(it)))?
        })
    }

    pub fn address_in(value: &Value) -> Option<u64> {
        Self::pointer(value).map(|connection| connection.addr().get() as u64)
    }

    pub fn of(value: &Value) -> Option<Self> {
        // SAFETY: the object holds the connection.
        Self::pointer(value).inspect(|connection| unsafe { fs_mysqli_retain(connection.as_ptr()) }).map(Self)
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqli_in_transaction(self.0.as_ptr()) }
    }

    pub fn awaits_reply(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqli_awaits_reply(self.0.as_ptr()) }
    }

    pub fn roll_back(&self) -> Result<()> {
        // SAFETY: we hold a reference.
        unwind::protect(|| unsafe { fs_mysqli_roll_back(self.0.as_ptr()) })
    }
}

impl Drop for Mysqli {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_mysqli_release(self.0.as_ptr()) };
    }
}

struct Libpq {
    start: unsafe extern "C" fn(*const c_char) -> *mut c_void,
    transaction_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    exec: unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void,
    clear: unsafe extern "C" fn(*mut c_void),
    get_cancel: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    cancel: unsafe extern "C" fn(*mut c_void, *mut c_char, c_int) -> c_int,
    free_cancel: unsafe extern "C" fn(*mut c_void),
}

fn libpq() -> Option<&'static Libpq> {
    /// # Safety
    /// `F` must be the function's type.
    unsafe fn function<F>(name: &CStr) -> Option<F> {
        // SAFETY: the caller's promise.
        symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    static LIBRARY: OnceLock<Option<Libpq>> = OnceLock::new();
    // SAFETY: the types are those in libpq-fe.h.
    let load = || unsafe {
        Some(Libpq {
            start: function(c"PQconnectStart")?,
            transaction_status: function(c"PQtransactionStatus")?,
            exec: function(c"PQexec")?,
            clear: function(c"PQclear")?,
            get_cancel: function(c"PQgetCancel")?,
            cancel: function(c"PQcancel")?,
            free_cancel: function(c"PQfreeCancel")?,
        })
    };
    LIBRARY.get_or_init(load).as_ref()
}

#[derive(Clone, Copy)]
pub struct Postgres(NonNull<c_void>, &'static Libpq);

impl Postgres {
    const ACTIVE: c_int = 1;
    const IN_TRANSACTION: c_int = 2;
    const IN_FAILED_TRANSACTION: c_int = 3;

    fn new(connection: *mut c_void) -> Option<Self> {
        Some(Self(NonNull::new(connection)?, libpq()?))
    }

    pub fn of(link: &Value) -> Option<Self> {
        // SAFETY: the object is a link.
        Self::new(unsafe { fs_pgsql_connection(PGSQL.object(link)?) })
    }

    /// Also for a result or a large object, whose connection may be long gone.
    pub fn address_in(value: &Value) -> Option<u64> {
        let object = [&PGSQL, &PGSQL_RESULT, &PGSQL_LARGE_OBJECT].iter().find_map(|class| class.object(value))?;
        // SAFETY: the object has a class that the shim expects.
        NonNull::new(unsafe { fs_pgsql_connection(object) }).map(|connection| connection.addr().get() as u64)
    }

    /// Gives every object that points to a freed connection a dead one instead.
    pub fn detach_objects(address: u64) {
        thread_local! {
            // SAFETY: settings that cannot be parsed give a failed connection at once. It is never freed.
            static DEAD: *mut c_void = libpq().map_or(std::ptr::null_mut(), |it| unsafe { (it.start)(c"=".as_ptr()) });
        }
        for class in [&PGSQL, &PGSQL_RESULT, &PGSQL_LARGE_OBJECT].into_iter().filter_map(KnownClass::entry) {
            // SAFETY: the class is one that the shim expects, and the address is only compared.
            DEAD.with(|&dead| unsafe { fs_pgsql_replace(class.as_ptr(), address as usize, dead) });
        }
    }

    fn status(self) -> c_int {
        // SAFETY: the connection is alive.
        unsafe { (self.1.transaction_status)(self.0.as_ptr()) }
    }

    pub fn is_in_transaction(self) -> bool {
        matches!(self.status(), Self::IN_TRANSACTION | Self::IN_FAILED_TRANSACTION)
    }

    pub fn awaits_reply(self) -> bool {
        self.status() == Self::ACTIVE
    }

    pub fn roll_back(self) -> Result<()> {
        // SAFETY: the connection is alive, and the result is ours to free.
        unwind::protect(|| unsafe { (self.1.clear)((self.1.exec)(self.0.as_ptr(), c"ROLLBACK".as_ptr())) })
    }

    /// A job that asks the server to stop the running query. It blocks, and can run on any thread.
    pub fn cancel_request(self) -> Option<impl FnOnce() + Send + 'static> {
        // SAFETY: the connection is alive.
        let request = NonNull::new(unsafe { (self.1.get_cancel)(self.0.as_ptr()) })?.as_ptr().expose_provenance();
        let library = self.1;
        // SAFETY: the request is a copy that is ours to free, and the buffer has the size that we give.
        Some(move || unsafe {
            let (request, mut error) = (std::ptr::with_exposed_provenance_mut(request), [0; 256]);
            (library.cancel)(request, error.as_mut_ptr(), error.len() as c_int);
            (library.free_cancel)(request);
        })
    }
}

/// Whether the object shows the cycle collector this resource.
pub fn holds_resource(object: &Value, resource: &Value) -> bool {
    let (Some(object), Some(resource)) = (object.as_object(), resource.as_resource()) else { return false };
    // SAFETY: the object is alive, and so are the values that it lists.
    unsafe { fs_object_holds(object, resource) }
}
