//! A race in words, with the code that would end it.

use std::fmt;

use super::{
    companions::Pair,
    flow::{Files, Flow},
    history::Event,
    rules::Conflict,
};
use crate::{
    reactor::fork,
    runtime::report::quoted,
    zend::{
        Array, Value,
        access::{Home, Variable},
    },
};

#[derive(Clone)]
pub struct Race {
    pub name: String,
    /// The one that waited, and the one that came between.
    tasks: [String; 2],
    /// The three accesses, in order.
    sites: [String; 3],
    verbs: [&'static str; 3],
    /// None if the first two accesses are one call's, and the second is to an isolated variable.
    wait: Option<String>,
    fix: String,
    forks: u32,
}

/// The variable's name in reports, and the call that isolates it.
pub fn name_and_fix(variable: Variable) -> (String, String) {
    let (home, name) = variable.describe();
    let literal = format!("'{}'", name.replace('\\', "\\\\").replace('\'', "\\'"));
    let isolate = |method: &str, owner: &str| format!("\\Scheduler\\Isolation::{method}({owner}{literal});");
    match home {
        Home::Globals => (format!("${name}"), isolate("globals", "")),
        Home::Class(class) if class.ends_with("@anonymous") => {
            (format!("{class}::${name}"), isolate("properties", "$object::class, "))
        }
        Home::Class(class) => (format!("{class}::${name}"), isolate("properties", &format!("\\{class}::class, "))),
        Home::Object(class) => (format!("{class}::${name}"), isolate("properties", "$object, ")),
        Home::Function(function) => (format!("{function}()::${name}"), isolate("statics", &format!("'{function}', "))),
        // Its variables have no name to register them by.
        Home::Closure => (format!("{{closure}}()::${name}"), "\\Scheduler\\Isolation::atomic($closure);".into()),
    }
}

impl Race {
    pub fn new((name, fix): (String, String), conflict: &Conflict, now: &Event, flow: &Flow, files: &Files) -> Self {
        let events = [&conflict.first, &conflict.other, now];
        let wait = flow.wait_at(conflict.other.tick).map_or("a wait".into(), |wait| {
            let callee = wait.callee.map_or("a wait".into(), |callee| callee.to_string());
            format!("{callee} at {}", files.describe(wait.line))
        });
        Self {
            name,
            tasks: [now.task.name.clone(), conflict.other.task.name.clone()],
            sites: events.map(|event| files.describe(event.line)),
            verbs: events.map(|event| if event.deed.is_read() { "read" } else { "wrote" }),
            wait: Some(wait),
            fix,
            forks: fork::generation(),
        }
    }

    pub fn half_isolated((name, fix): (String, String), pair: &Pair, read: &Event, files: &Files) -> Self {
        Self {
            name,
            tasks: [pair.shared.task.name.clone(), read.task.name.clone()],
            sites: [&pair.shared, &pair.isolated, read].map(|event| files.describe(event.line)),
            verbs: ["wrote", "wrote", "read"],
            wait: None,
            fix,
            forks: fork::generation(),
        }
    }

    pub fn is_of_this_process(&self) -> bool {
        self.forks == fork::generation()
    }

    pub fn to_value(&self) -> Value {
        let list = |texts: &[String]| Value::from(texts.iter().map(String::as_str).collect::<Array>());
        let mut entry = Array::default();
        entry.set(&"name".into(), &self.name.as_str().into());
        entry.set(&"tasks".into(), &list(&self.tasks));
        entry.set(&"sites".into(), &list(&self.sites));
        entry.set(&"wait".into(), &self.wait.as_deref().map_or(Value::NULL, Value::from));
        entry.set(&"fix".into(), &self.fix.as_str().into());
        entry.into()
    }

    /// In the pattern, `*` stands for any text.
    pub fn is_named(&self, pattern: &str) -> bool {
        matches(pattern.trim().trim_start_matches('\\'), &self.name)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, sites, verbs, wait, fix, .. } = self;
        let [task, other] = self.tasks.each_ref().map(|name| quoted(name));
        writeln!(out, "race on {}", quoted(name).trim_matches('"'))?;
        writeln!(out, "  task {task} {} it at {}", verbs[0], sites[0])?;
        if let Some(wait) = wait {
            writeln!(out, "  and waited in {wait}")?;
            writeln!(out, "  task {other} {} it at {}", verbs[1], sites[1])?;
            writeln!(out, "  task {task} {} it at {}", verbs[2], sites[2])?;
        } else {
            writeln!(out, "  together with an isolated property at {}", sites[1])?;
            writeln!(out, "  task {other} read it at {}, and has its own value of the other", sites[2])?;
        }
        write!(out, "  to isolate it: {fix}")
    }
}
