//! The files of `php/rules`, which are built into the extension.

use std::borrow::Cow;

use include_dir::{Dir, include_dir};

use crate::zend::{Result, source};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/php/rules");

pub fn read(path: &str) -> Option<Cow<'static, str>> {
    #[cfg(debug_assertions)]
    if let Some(folder) = development_folder() {
        return std::fs::read_to_string(folder.join(path)).ok().map(Cow::Owned);
    }
    EMBEDDED.get_file(path)?.contents_utf8().map(Cow::Borrowed)
}

/// Lets the author of a rule try it without a new build. It is read at start-up, before FPM clears the environment.
#[cfg(debug_assertions)]
fn development_folder() -> Option<&'static std::path::Path> {
    use std::{env, path::PathBuf, sync::LazyLock};
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os("FIBER_SCHEDULER_RULES").map(Into::into));
    FOLDER.as_deref()
}

/// `name` is what follows `Scheduler\Rules\`. Does nothing if there is no such class.
pub fn declare_class(name: &[u8]) -> Result<()> {
    let is_name = |name: &&str| name.split('\\').all(|it| !it.is_empty() && it.chars().all(char::is_alphanumeric));
    let Some(name) = str::from_utf8(name).ok().filter(is_name) else { return Ok(()) };
    let path = name.replace('\\', "/") + ".php";
    read(&path).map_or(Ok(()), |text| source::run(&format!("fiber_scheduler/rules/{path}"), &text))
}
