//! Stream contexts, whose options and notifier can be taken out and put back.

use std::{
    cell::RefCell,
    ptr::{self, NonNull},
    rc::{Rc, Weak},
};

use rustc_hash::FxHashMap;

use super::Stream;
use crate::zend::{Result, Value, error::c_string, sys::*, unwind};

#[derive(Clone)]
pub struct Context(Value);

/// What a context holds at one moment. Later changes to the context leave it as it is.
#[derive(Clone)]
pub struct Settings {
    options: Value,
    notifier: Option<Rc<Notifier>>,
}

/// The last reference frees it, unless the context has it then.
struct Notifier(NonNull<php_stream_notifier>, Context);

thread_local! {
    static NOTIFIERS: RefCell<FxHashMap<NonNull<php_stream_notifier>, Weak<Notifier>>> = RefCell::default();
}

impl Drop for Notifier {
    fn drop(&mut self) {
        NOTIFIERS.with_borrow_mut(|known| known.remove(&self.0));
        if self.1.inner().is_some() && self.1.notifier() != Some(self.0) {
            // SAFETY: neither the context nor any `Settings` has it.
            let _ = unwind::protect(|| unsafe { php_stream_notification_free(self.0.as_ptr()) });
        }
    }
}

fn is_same_array(first: &Value, second: &Value) -> bool {
    // SAFETY: any value has these bits, which are only compared.
    first.kind() == second.kind() && unsafe { (*first.as_ptr()).value.lval == (*second.as_ptr()).value.lval }
}

fn lookup(array: &Value, name: &Value) -> Option<Value> {
    array.entries()?.find(|(key, _)| key.as_bytes() == name.as_bytes()).map(|(_, value)| value)
}

impl Context {
    /// A context resource, or the context of a stream.
    pub fn of(value: &Value) -> Option<Self> {
        match Stream::new(value) {
            Some(stream) => Self::of_resource(stream.peek(|stream| NonNull::new(stream.ctx))?),
            None => Some(value).filter(|value| value.as_resource().is_some()).map(|value| Self(value.clone())),
        }
        .filter(|context| context.inner().is_some())
    }

    fn of_resource(resource: NonNull<zend_resource>) -> Option<Self> {
        // SAFETY: the resource is alive, and the shim writes a new reference.
        Some(Self(unsafe { Value::filled(|out| fs_resource(out, resource.as_ptr())) }))
    }

    /// The one that calls without a context use. Like them, this makes it if need be.
    pub fn default_one() -> Result<Option<Self>> {
        // SAFETY: the global is null or a live context.
        unwind::protect(|| unsafe {
            if (*fg()).default_context.is_null() {
                (*fg()).default_context = php_stream_context_alloc();
            }
            Self::of_resource(NonNull::new((*(*fg()).default_context).res)?)
        })
    }

    fn inner(&self) -> Option<*mut php_stream_context> {
        // SAFETY: our reference keeps the resource, whose type says what it points to.
        let (kind, context) = self.0.as_resource().map(|resource| unsafe { ((*resource).type_, (*resource).ptr) })?;
        // SAFETY: returns a number that was fixed at start-up.
        (kind == unsafe { php_le_stream_context() }).then_some(context.cast())
    }

    fn notifier(&self) -> Option<NonNull<php_stream_notifier>> {
        // SAFETY: the context is alive.
        NonNull::new(unsafe { (*self.inner()?).notifier })
    }

    /// While any of these live, the notifier must be replaced only after [`Context::detach_notifier`].
    pub fn settings(&self) -> Settings {
        let notifier = self.notifier().map(|notifier| {
            NOTIFIERS.with_borrow_mut(|known| {
                known.get(&notifier).and_then(Weak::upgrade).unwrap_or_else(|| {
                    let shared = Rc::new(Notifier(notifier, self.clone()));
                    known.insert(notifier, Rc::downgrade(&shared));
                    shared
                })
            })
        });
        // SAFETY: the context is alive. PHP copies an array that has other references before it changes it.
        let options = self.inner().map(|context| unsafe { Value::copied(&raw const (*context).options) });
        Settings { options: options.into(), notifier }
    }

    /// Gives the settings that these replace. Those of another context are ignored.
    pub fn replace(&self, settings: &Settings) -> Settings {
        let replaced = self.settings();
        let is_own = settings.notifier.as_ref().is_none_or(|notifier| notifier.1.inner() == self.inner());
        if let Some(context) = self.inner().filter(|_| is_own && settings.options.kind() == IS_ARRAY) {
            // SAFETY: the context is alive, and `replaced` keeps both things that it gives up.
            unsafe {
                drop((&raw mut (*context).options).cast::<Value>().replace(settings.options.clone()));
                (*context).notifier = settings.notifier.as_ref().map_or(ptr::null_mut(), |it| it.0.as_ptr());
            }
        }
        replaced
    }

    /// Keeps PHP from freeing the notifier when it gets a new one.
    pub fn detach_notifier(&self) -> Settings {
        self.replace(&Settings { notifier: None, ..self.settings() })
    }

    /// Makes the changes that lead from `before` to `after`.
    pub fn apply_changes(&self, before: &Settings, after: &Settings) -> Result<()> {
        if before.notifier.as_ref().map(Rc::as_ptr) != after.notifier.as_ref().map(Rc::as_ptr) {
            self.replace(&Settings { notifier: after.notifier.clone(), ..self.settings() });
        }
        if is_same_array(&before.options, &after.options) {
            return Ok(());
        }
        for (wrapper, options) in after.options.entries().into_iter().flatten() {
            let old = lookup(&before.options, &wrapper).unwrap_or(Value::NULL);
            for (name, value) in options.entries().into_iter().flatten() {
                // SAFETY: both are valid zvals.
                let is_kept = |old: Value| unsafe { zend_is_identical(old.as_ptr(), value.as_ptr()) };
                if !lookup(&old, &name).is_some_and(is_kept) {
                    self.set_option(&wrapper, &name, &value)?;
                }
            }
        }
        Ok(())
    }

    fn set_option(&self, wrapper: &Value, name: &Value, value: &Value) -> Result<()> {
        let (Some(context), Some(wrapper), Some(name)) = (self.inner(), wrapper.as_text(), name.as_text()) else {
            return Ok(());
        };
        let (wrapper, name) = (c_string(&wrapper), c_string(&name));
        // SAFETY: the context is alive, and adds its own reference.
        unwind::protect(|| unsafe {
            php_stream_context_set_option(context, wrapper.as_ptr(), name.as_ptr(), value.as_ptr());
        })
    }
}
