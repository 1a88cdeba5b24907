//! What PHP's own functions keep across a callback, as read from the source of PHP 8.2 and 8.4.
//!
//! Before you add one, check that it keeps nothing in a global that [`engine_state`](crate::zend::engine_state) does
//! not save, and no pointer into a value that its frame does not hold by value.

use std::ffi::CStr;

use rustc_hash::FxHashMap;

use crate::zend::{class::Entry, stack::Frame, startup::PerStartup, sys::*};

#[derive(Clone, Copy, PartialEq)]
pub enum Conduct {
    /// Safe. It only hands its arguments on.
    Calls,
    /// Safe, unless it works on an object whose handlers are another extension's.
    Operates,
    /// Safe once PCRE's shared match data is reserved.
    Matches,
    /// Safe once the marks against recursion on its arrays are lifted.
    WalksArrays,
    /// The same for marks on objects too, which cannot always be found.
    Marks,
    /// Like `Marks`, but it leaves no mark on the objects that it passes through.
    Serializes,
    /// Unsafe, except beneath `__doRequest()`. Its globals are saved for any wait.
    Soap,
    /// Unsafe. Its globals are saved for an explicit wait.
    Collates,
    /// Unsafe, with globals out of reach. After an explicit wait, others of its family wait to enter.
    Exclusive(Family),
}

/// Functions that share globals which cannot be saved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    /// The comparators of `array_multisort()`.
    Multisort,
    /// The cache of compiled patterns, which frees one that is compiled again with other options.
    MbRegex,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Multisort, Self::MbRegex];

    /// The one that has a callback.
    pub fn name(self) -> &'static str {
        match self {
            Self::Multisort => "array_multisort",
            Self::MbRegex => "mb_ereg_replace_callback",
        }
    }

    pub fn functions(self) -> &'static str {
        match self {
            Self::Multisort => "array_multisort",
            Self::MbRegex => {
                "mb_ereg mb_eregi mb_ereg_match mb_ereg_replace mb_eregi_replace mb_ereg_replace_callback mb_split \
                mb_ereg_search mb_ereg_search_pos mb_ereg_search_regs mb_ereg_search_init"
            }
        }
    }
}

/// In lower case. `class::*` is every method that the class declares. A later entry overrides an earlier one.
const LIST: &[(Conduct, &str)] = &[
    // Nothing but the call, whose callable and arguments the frame holds.
    (Conduct::Calls, "call_user_func call_user_func_array forward_static_call forward_static_call_array closure::*"),
    (Conduct::Calls, "scheduler\\internal\\work::__invoke"),
    // The arrays are held by value, and the position and result are locals.
    (Conduct::Calls, "array_map array_filter array_reduce array_find array_find_key array_any array_all"),
    // It keeps its place in an iterator that the engine updates, and fetches the array again after each call.
    (Conduct::Calls, "array_walk"),
    (Conduct::WalksArrays, "array_walk_recursive"),
    // They work on copies. The comparator is in a global, which is saved.
    (
        Conduct::Calls,
        "usort uasort uksort array_udiff array_udiff_assoc array_udiff_uassoc array_diff_ukey array_diff_uassoc \
        array_uintersect array_uintersect_assoc array_uintersect_uassoc array_intersect_ukey array_intersect_uassoc",
    ),
    // The pattern is counted while in use, and the match is over before the callback runs.
    (Conduct::Matches, "preg_replace_callback preg_replace_callback_array"),
    // The engine refuses to enter a running generator or Fiber twice.
    (Conduct::Calls, "generator::* fiber::*"),
    // The list of autoloaders is walked by position. The classes being loaded are in a global, which is saved.
    (
        Conduct::Calls,
        "class_exists interface_exists trait_exists enum_exists method_exists property_exists is_a is_subclass_of \
        is_callable class_implements class_parents class_uses class_alias get_parent_class get_class_methods \
        get_class_vars constant defined spl_autoload spl_autoload_call",
    ),
    // The error is complete before its handler runs, and the handler in use is saved.
    (Conduct::Calls, "trigger_error user_error"),
    // They hold class entries, which last for the request. The scope that they borrow is saved.
    (
        Conduct::Operates,
        "reflectionclass::* reflectionobject::* reflectionenum::* reflectionfunctionabstract::* reflectionfunction::* \
        reflectionmethod::* reflectionproperty::* reflectionparameter::* reflectionclassconstant::* \
        reflectionenumunitcase::* reflectionenumbackedcase::* reflectionattribute::*",
    ),
    (
        Conduct::Calls,
        "reflectionclass::newinstance reflectionclass::newinstanceargs reflectionfunction::invoke \
        reflectionfunction::invokeargs reflectionmethod::invoke reflectionmethod::invokeargs",
    ),
    // All state is in the iterator, which the frame holds.
    (
        Conduct::Operates,
        "iterator_to_array iterator_count iterator_apply count sizeof iteratoriterator::* filteriterator::* \
        callbackfilteriterator::* recursivefilteriterator::* recursivecallbackfilteriterator::* parentiterator::* \
        limititerator::* infiniteiterator::* norewinditerator::* appenditerator::* cachingiterator::* \
        recursivecachingiterator::* internaliterator::*",
    ),
    // They call `__toString()` or `__get()` of a value that the frame holds, and build the result in a local.
    (
        Conduct::Operates,
        "strval implode join sprintf vsprintf printf vprintf htmlspecialchars htmlentities array_column \
        get_object_vars",
    ),
    // The table of values seen is in a global, which is saved.
    (Conduct::Operates, "unserialize"),
    (Conduct::Serializes, "serialize"),
    // The output and the depth are locals.
    (Conduct::Marks, "json_encode var_dump var_export print_r debug_zval_dump"),
    // The handles and their files are held by the gates, and libcurl keeps a transfer's state in its handle.
    (Conduct::Calls, "curl_exec curl_multi_exec"),
    // Its nodes last as long as the array, and its gate keeps other tasks out.
    (Conduct::Calls, "redisarray::*"),
    // All state is in the cursor and its client, which the gate holds. `toArray()` calls the other methods.
    (Conduct::Calls, "mongodb\\driver\\cursor::*"),
    // Its gate looks at the connection again after each delivery's callback.
    (Conduct::Calls, "amqpqueue::consume"),
    // Users' wrappers and filters. The stream is the call's own, and the wrappers' globals are saved.
    (
        Conduct::Calls,
        "fopen file file_get_contents file_put_contents readfile copy get_headers get_meta_tags getimagesize md5_file \
        sha1_file hash_file hash_hmac_file hash_update_file gzopen gzfile readgzfile opendir dir scandir",
    ),
    // The same, for a stream that the gate holds.
    (
        Conduct::Calls,
        "fread fgets fgetc fscanf fgetcsv fpassthru stream_get_line stream_get_contents stream_copy_to_stream fwrite \
        fputs fprintf vfprintf fputcsv fflush fsync fdatasync fseek rewind ftruncate feof fstat flock fclose \
        stream_get_meta_data stream_set_blocking stream_set_timeout stream_set_read_buffer stream_set_write_buffer \
        stream_filter_append stream_filter_prepend stream_filter_remove hash_update_stream gzread gzgets gzgetc \
        gzpassthru gzwrite gzputs gzeof gzseek gzrewind gzclose readdir rewinddir closedir splfileobject::*",
    ),
    // One call of a user's wrapper, with the answer in a local. The stat cache is written afterwards.
    (
        Conduct::Calls,
        "file_exists is_file is_dir is_link is_readable is_writable is_writeable is_executable stat lstat filesize \
        filemtime fileatime filectime fileperms fileinode fileowner filegroup filetype unlink rename mkdir rmdir \
        touch chmod chown chgrp splfileinfo::*",
    ),
    // The parser's state is in its own context, and libxml's errors are saved.
    (Conduct::Calls, "simplexml_load_file domdocument::load domdocument::loadhtmlfile xmlreader::*"),
    (Conduct::Soap, "soapclient::* soapserver::*"),
    (Conduct::Collates, "collator_sort collator_asort collator::sort collator::asort"),
    (Conduct::Exclusive(Family::Multisort), "array_multisort"),
    (Conduct::Exclusive(Family::MbRegex), "mb_ereg_replace_callback"),
];

/// Extensions whose objects' handlers and iterators keep their state in the object.
const KNOWN_EXTENSIONS: [&CStr; 7] = [c"Core", c"standard", c"SPL", c"Reflection", c"date", c"mongodb", OURS];
const OURS: &CStr = c"fiber_scheduler";

/// A function's class and the hash that its name carries, or a class and zero.
///
/// Closures and subclasses have copies of a function, and some functions are made up for one call. These two fields
/// are all that is both set and the same in every one of them.
type Key = (usize, zend_ulong);

static TABLE: PerStartup<FxHashMap<Key, Conduct>> = PerStartup::new();

/// # Safety
/// `function` must be alive, and have a name.
#[inline]
unsafe fn key(function: *const zend_function) -> Key {
    // SAFETY: the caller's promise.
    unsafe { ((*function).common.scope.addr(), (*(*function).common.function_name).h) }
}

/// `None` for a frame that is not listed.
#[inline]
pub fn conduct(frame: Frame) -> Option<Conduct> {
    if frame.is_user() || frame.name().is_null() {
        return None;
    }
    // SAFETY: the frame keeps its function alive.
    let listed = Some(unsafe { key(frame.function()) }).filter(|key| key.1 != 0).and_then(|key| TABLE.get()?.get(&key));
    listed.copied().or_else(|| is_closure_of_magic_method(frame).then_some(Conduct::Calls))
}

/// `$object->missing(...)` is an internal function in the user's class, which only calls `__call()`.
#[cold]
fn is_closure_of_magic_method(frame: Frame) -> bool {
    // SAFETY: the frame keeps its function alive, and that keeps its class.
    let function = unsafe { &(*frame.function()).common };
    // SAFETY: as above.
    let is_users = unsafe { function.scope.as_ref() }.is_some_and(|class| class.type_ as u32 == ZEND_USER_CLASS);
    is_users && function.fn_flags & ZEND_ACC_CLOSURE != 0
}

/// Whether the class is built on none of another extension's.
///
/// # Safety
/// `class` must be alive and linked.
#[inline]
pub unsafe fn is_known_class(mut class: *mut zend_class_entry) -> bool {
    // SAFETY: a linked class has a linked parent or none.
    unsafe {
        while !class.is_null() && (*class).type_ as u32 != ZEND_INTERNAL_CLASS {
            class = (*class).__bindgen_anon_1.parent;
        }
    }
    class.is_null() || TABLE.get().is_some_and(|table| table.contains_key(&(class.addr(), 0)))
}

/// Call once every extension has started.
pub fn install() {
    let mut table = FxHashMap::default();
    // SAFETY: during start-up every function and class is internal, and every name is interned and so has its hash.
    unsafe {
        let declared = |class: *mut zend_class_entry| {
            pointers::<zend_function>(&raw const (*class).function_table)
                .filter(move |&method| (*method).common.scope == class)
        };
        let find = |functions: *const HashTable, name: &str| {
            zend_hash_str_find(functions, name.as_ptr().cast(), name.len()).as_ref().map(|found| found.value.func)
        };
        for class in pointers::<zend_class_entry>((*cg()).class_table) {
            let extension = (*class).info.internal.module.as_ref().map_or(c"", |module| CStr::from_ptr(module.name));
            // It frees its inner iterators as it moves, also beneath another task's call of one.
            let is_tree_walker = Entry::find("recursiveiteratoriterator").is_some_and(|base| base.is_base_of(class));
            if KNOWN_EXTENSIONS.contains(&extension) && !is_tree_walker {
                table.insert((class.addr(), 0), Conduct::Operates);
            }
            if extension == OURS {
                table.extend(declared(class).map(|method| (key(method), Conduct::Calls)));
            }
        }
        for &(conduct, names) in LIST {
            for name in names.split_whitespace() {
                let mut add = |function: *mut zend_function| _ = table.insert(key(function), conduct);
                match name.split_once("::").map(|(class, method)| (Entry::find(class), method)) {
                    None => find((*cg()).function_table, name).into_iter().for_each(add),
                    Some((None, _)) => (),
                    Some((Some(class), "*")) => declared(class.0).for_each(add),
                    Some((Some(class), method)) => _ = find(&raw const (*class.0).function_table, method).map(&mut add),
                }
            }
        }
        // This method is made up for each call.
        table.insert((zend_ce_closure.addr(), zend_hash_func(c"__invoke".as_ptr(), 8)), Conduct::Calls);
    }
    TABLE.get_or_init(|| table);
}
