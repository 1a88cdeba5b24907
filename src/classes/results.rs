use crate::{
    handler,
    runtime::map::Results,
    zend::{
        class::{Method, Registered, Type, register_class},
        iterator,
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::private_constructor(),
        Method::new("getIterator", handler!(iterator::get_iterator)).returns(Type::object("Iterator")),
    ];
    register_class::<Results>("Scheduler\\Results", methods)?;
    iterator::install::<Results>();
    Ok(())
}
