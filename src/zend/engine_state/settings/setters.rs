//! PHP's functions that change settings.

use super::{Setting, ini};
use crate::zend::{
    Call, Result,
    intercept::{Function, Table},
};

const ASSERT_OPTIONS: &str = "assert.active assert.bail assert.warning assert.exception";
const ICONV_ENCODINGS: &str = "iconv.input_encoding iconv.output_encoding iconv.internal_encoding";
const ENCODING_DEFAULTS: [&str; 6] = [
    "mb_internal_encoding",
    "mb_http_output",
    "mb_detect_order",
    "mb_substitute_character",
    "mb_regex_encoding",
    "mb_regex_set_options",
];

/// Which settings a function changes.
#[derive(Clone, Copy)]
pub enum Setter {
    /// This one, unless its argument is null or absent.
    Of(Setting),
    /// The same, for an ini value.
    OfIni(&'static str),
    /// One of these ini values, or none.
    OfSomeIni(&'static str),
    /// The ini value that its first argument names.
    OfNamedIni,
    OfLocale,
}

/// What one call may change.
#[derive(Default)]
pub struct Targets {
    /// It sets these if it succeeds, also to the values that they had.
    pub named: Vec<Setting>,
    pub possible: Vec<Setting>,
}

pub fn all(table: &Table) -> Vec<(Function, Setter)> {
    let functions = [
        ("date_default_timezone_set", Setter::Of(Setting::TimeZone)),
        ("chdir", Setter::Of(Setting::Directory)),
        ("umask", Setter::Of(Setting::Umask)),
        ("setlocale", Setter::OfLocale),
        ("ini_set", Setter::OfNamedIni),
        ("ini_alter", Setter::OfNamedIni),
        ("ini_restore", Setter::OfNamedIni),
        ("error_reporting", Setter::OfIni("error_reporting")),
        ("set_include_path", Setter::OfIni("include_path")),
        ("bcscale", Setter::OfIni("bcmath.scale")),
        ("locale_set_default", Setter::OfIni("intl.default_locale")),
        ("mb_language", Setter::OfIni("mbstring.language")),
        ("gc_enable", Setter::OfSomeIni("zend.enable_gc")),
        ("gc_disable", Setter::OfSomeIni("zend.enable_gc")),
        ("assert_options", Setter::OfSomeIni(ASSERT_OPTIONS)),
        ("iconv_set_encoding", Setter::OfSomeIni(ICONV_ENCODINGS)),
    ];
    let accessors = ENCODING_DEFAULTS.map(|name| (name, Setter::Of(Setting::Accessor(name))));
    let found =
        functions.into_iter().chain(accessors).filter_map(|(name, setter)| Some((table.function(name)?, setter)));
    let methods = table.methods("locale").into_iter().filter(|method| method.name() == "setdefault");
    found.chain(methods.map(|method| (method, Setter::OfIni("intl.default_locale")))).collect()
}

fn ini_settings(names: &str) -> Vec<Setting> {
    names.split(' ').filter_map(|name| ini::Entry::find(name.as_bytes())).map(Setting::Ini).collect()
}

impl Setter {
    /// Converts the arguments that it needs, as the function is about to.
    pub fn targets(self, call: &Call) -> Result<Targets> {
        let named = |named| Targets { named, possible: Vec::new() };
        Ok(match self {
            Self::OfSomeIni(names) => Targets { named: Vec::new(), possible: ini_settings(names) },
            _ if call.value(0).is_null() => Targets::default(),
            Self::Of(setting) => named(vec![setting]),
            Self::OfIni(name) => named(ini_settings(name)),
            Self::OfNamedIni => {
                let name = call.string(0)?;
                let name = name.as_bytes().unwrap_or_default();
                let is_about_encodings = name.starts_with(b"mbstring.")
                    || name.ends_with(b"put_encoding")
                    || matches!(name, b"default_charset" | b"internal_encoding");
                Targets {
                    named: ini::Entry::find(name).map(Setting::Ini).into_iter().collect(),
                    possible: if is_about_encodings {
                        ENCODING_DEFAULTS.map(Setting::Accessor).into()
                    } else {
                        Vec::new()
                    },
                }
            }
            Self::OfLocale => {
                let categories = || (0..=LAST_CATEGORY).filter(|&category| category != libc::LC_ALL);
                let asked = call.value(0).as_int().unwrap_or(libc::LC_ALL.into());
                let chosen = categories().filter(|&it| [libc::LC_ALL, it].map(i64::from).contains(&asked));
                let (chosen, locale) = (chosen.map(Setting::Locale).collect(), call.value(1));
                let is_name = locale.as_bytes().is_some_and(|name| name != b"0") && call.value(0).as_int().is_some();
                // The name "0" only asks, and a list may hold it.
                if is_name { named(chosen) } else { Targets { named: Vec::new(), possible: chosen } }
            }
        })
    }
}

/// glibc has six more than PHP names, which `LC_ALL` sets too.
const LAST_CATEGORY: i32 = if cfg!(target_env = "gnu") { 12 } else { 5 };
