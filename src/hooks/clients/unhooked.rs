//! Extensions that are known to wait and have no client here, for `php --ri` to list.

use crate::{
    hooks::{
        imports::Obstacle,
        setup::{Family, Installed},
    },
    zend::{intercept::Table, request},
};

/// The extensions' names in lower case, with spaces between.
const EXTENSIONS: &[(&str, Obstacle)] = &[
    ("grpc rdkafka simple_kafka_client couchbase cassandra zookeeper zmq", "it waits for threads of its own"),
    ("sysvsem sysvmsg", "the kernel has no way to poll what it waits for"),
    (
        "pdo_cubrid pdo_dblib pdo_firebird pdo_ibm pdo_informix pdo_oci pdo_odbc pdo_snowflake pdo_sqlsrv",
        "this PDO driver has no hooks",
    ),
    (
        "oci8 sqlsrv odbc ibm_db2 interbase firebird seasclick ssh2 snmp imap memcache relay gearman stomp mosquitto \
        smbclient solr radius krb5 oauth http yar",
        "it has no hooks",
    ),
];

pub fn install(_: &mut Table, installed: &mut Installed) {
    for &(names, obstacle) in EXTENSIONS {
        let loaded = names.split_whitespace().filter(|name| request::extension_address(name).is_some());
        installed.families.extend(loaded.map(|name| Family { name, parks: false, obstacle }));
    }
}
