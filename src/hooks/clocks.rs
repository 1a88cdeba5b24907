//! Makes PHP's date and time functions show a simulation's clock. Nothing is patched until one asks for that.

use std::ffi::{c_int, c_long};

use super::{imports, waits::hooks};
use crate::{
    reactor::clock::SECOND,
    runtime::{
        Runtime, errors,
        simulation::{self, SystemClock},
    },
    sched::Nanos,
    zend::{Result, frames, request, startup::PerStartup},
};

/// Besides all of ext-date. Others must not be misled: `uniqid()` spins until the clock moves, and streams time out by it.
const READERS: [&str; 4] = ["microtime", "gettimeofday", "hrtime", "unixtojd"];

fn simulated(clock: SystemClock) -> Option<Nanos> {
    // Only PHP's own thread may look at the frames.
    Runtime::on_this_thread()?;
    let is_reader = frames::is_innermost_of_extension(c"date") || frames::is_innermost(&READERS);
    if is_reader { simulation::read(clock) } else { None }
}

hooks! {
    fn gettimeofday(out: *mut libc::timeval, zone: *mut libc::c_void) -> c_int {
        let status = next(out, zone);
        if let Some((out, now)) = out.as_mut().zip(simulated(SystemClock::Calendar)) {
            (out.tv_sec, out.tv_usec) = ((now / SECOND) as _, (now % SECOND / 1000) as _);
        }
        status
    }

    fn time(out: *mut c_long) -> c_long {
        let Some(now) = simulated(SystemClock::Calendar).map(|now| (now / SECOND) as c_long) else {
            return next(out);
        };
        out.as_mut().into_iter().for_each(|out| *out = now);
        now
    }

    fn clock_gettime(id: libc::clockid_t, out: *mut libc::timespec) -> c_int {
        let status = next(id, out);
        let clock = match id {
            libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => SystemClock::Calendar,
            libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW => SystemClock::Monotonic,
            _ => return status,
        };
        if let Some((out, now)) = out.as_mut().zip(simulated(clock)) {
            (out.tv_sec, out.tv_nsec) = ((now / SECOND) as _, (now % SECOND) as _);
        }
        status
    }
}

pub fn install() -> Result<()> {
    static HAS_WORKED: PerStartup<bool> = PerStartup::new();
    let patch = |extension| {
        let hooks = [gettimeofday::hook(), time::hook(), clock_gettime::hook()];
        // SAFETY: an extension stays loaded, and after start-up only this function patches, on one thread at a time.
        request::extension_address(extension).is_none_or(|address| unsafe { imports::patch_late(address, &hooks) })
    };
    if *HAS_WORKED.get_or_init(|| ["date", "calendar"].into_iter().all(patch) && gettimeofday::hook().is_installed()) {
        return Ok(());
    }
    Err(errors::misuse("This build of PHP does not let its clocks be redirected. Simulate without $wallClock"))
}
