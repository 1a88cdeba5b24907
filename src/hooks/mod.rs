pub const SETTING: &std::ffi::CStr = c"fiber_scheduler.hooks";
pub fn install() {}
pub fn free() {}
pub fn describe() -> Vec<(&'static str, String)> {
    vec![]
}
