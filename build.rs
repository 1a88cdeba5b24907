//! Generates bindings from the chosen PHP's own headers, because engine structs differ by version and build.

use std::{env, error::Error, path::PathBuf, process::Command};

use ext_php_rs_build::{ApiVersion, PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php};

fn paths(pattern: &str) -> Result<Vec<String>, Box<dyn Error>> {
    glob::glob(pattern)?.map(|path| Ok(path?.display().to_string())).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    emit_rerun_if_env_changed();
    emit_check_cfg();
    let php = PHPInfo::get(&find_php()?)?;
    let version = ApiVersion::try_from(php.zend_version()?)?;
    if version < ApiVersion::Php82 {
        return Err(format!("fiber_scheduler needs PHP 8.2 or later, not {}", php.version()?).into());
    }
    emit_php_cfg_flags(version);
    if php.thread_safety()? {
        println!("cargo:rustc-cfg=php_zts");
    }

    let php_config = env::var_os("PHP_CONFIG").unwrap_or_else(|| "php-config".into());
    let includes = String::from_utf8(Command::new(php_config).arg("--includes").output()?.stdout)?;
    let flags: Vec<&str> = includes.split_whitespace().chain(["-D_GNU_SOURCE", "-Isrc/zend/shim"]).collect();

    println!("cargo:rerun-if-changed=src/zend/shim");
    let client_files = paths("src/hooks/clients/*/*.c")?;
    // Watching the folders would rebuild the bindings for every change to a client's Rust. A new client changes this list.
    println!("cargo:rerun-if-changed=src/hooks/clients/mod.rs");
    client_files.iter().for_each(|file| println!("cargo:rerun-if-changed={file}"));
    cc::Build::new()
        .files(paths("src/zend/shim/*.c")?)
        .files(&client_files)
        .flags(&flags)
        // PHP's macros read one type through another, and PHP itself is built this way.
        .flag("-fno-strict-aliasing")
        // From GCC 15, `= {0}` clears only the first member of a union, and no warning says so.
        .flag_if_supported("-fzero-init-padding-bits=unions")
        .flag("-Wno-unused-parameter")
        .try_compile("shim")?;

    bindgen::Builder::default()
        .header("src/zend/shim/shim.h")
        .headers(&client_files)
        .clang_args(&flags)
        .allowlist_item("_?(fs|FS|zend|php|ZEND|PHP|IS|GC|E|EG|EH|CG)_.*")
        .allowlist_item("(executor|compiler|core|output|basic|file)_globals|sapi_module|std_object_handlers")
        .allowlist_item("spl_ce_.*|gc_possible_root|rc_dtor_func|zval_.*|instanceof_function_slow|object_init_ex")
        .allowlist_item("module_registry|display_ini_entries|array_set_zval_key|gc_collect_cycles|_php_stream_.*")
        .blocklist_function("zend_(ce_)?vm_.*|zend_(mm|ast|multibyte)_.*")
        .override_abi(bindgen::Abi::C, "zend_vm_opcode_handler_t")
        .prepend_enum_name(false)
        .derive_debug(false)
        .layout_tests(false)
        .generate_comments(false)
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("php.rs"))?;
    Ok(())
}
