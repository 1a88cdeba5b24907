//! One folder for each client. Only its `ffi.rs` may be unsafe.
#![deny(unsafe_code)]

mod amqp;
mod curl;
mod ftp;
pub mod guzzle;
mod ldap;
mod memcached;
mod mongodb;
pub mod mysqli;
mod mysqlnd;
mod paths;
mod pdo;
mod pgsql;
mod phpredis;
pub mod pool;
mod predis;
mod redis;
mod soap;
mod sqlite;
mod standard;
mod unhooked;

use super::setup::{Installer, installer};

/// In the order of `php --ri`.
pub const ALL: &[Installer] = &[
    installer::<standard::Standard>,
    installer::<paths::Paths>,
    installer::<curl::Curl>,
    installer::<soap::Soap>,
    installer::<ftp::Ftp>,
    installer::<phpredis::Phpredis>,
    installer::<predis::Predis>,
    installer::<memcached::Memcached>,
    installer::<mysqli::Mysqli>,
    installer::<pgsql::Pgsql>,
    installer::<pdo::Pdo>,
    installer::<sqlite::Sqlite3>,
    installer::<ldap::Ldap>,
    installer::<mongodb::Mongodb>,
    installer::<amqp::Amqp>,
    pool::install,
    unhooked::install,
];
