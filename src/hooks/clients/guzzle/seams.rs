//! The statements that are put at the start of a few of Guzzle's methods as PHP compiles them.
//!
//! Each stays on the line of the brace before it, and does nothing in a request that has not used the scheduler.

/// A class that gets all of its seams, or none if it is not as expected.
struct Class {
    file: &'static str,
    /// Text that every known version has, with spaces between the pieces. `~` stands for a space.
    marks: &'static str,
    /// The text before an opening brace, and what follows that brace. `@` stands for the adapter's namespace.
    seams: &'static [(&'static str, &'static str)],
}

const PROMISE: Class = Class {
    file: "/Promise.php",
    marks: "namespace~GuzzleHttp\\Promise; Utils::queue() $state $result $waitFn $waitList $handlers invokeWaitFn()",
    seams: &[
        ("class Promise implements", "private $schedulerTicket;"),
        ("function __construct(", "$this->schedulerTicket = @Promises::issueTicket($waitFn);"),
        ("function settle(", "@Promises::settle($this, ...\\func_get_args()); return;"),
        ("function waitIfPending(", "@Wait::await($this); return;"),
    ],
};

const TASK_QUEUE: Class = Class {
    file: "/TaskQueue.php",
    marks: "namespace~GuzzleHttp\\Promise; $this->queue[]",
    seams: &[
        ("function isEmpty(", "return @Queue::isEmpty($this);"),
        ("function add(", "@Queue::add($this, \\func_get_arg(0)); return;"),
        ("function run(", "@Queue::run($this); return;"),
    ],
};

const UTILS: Class = Class {
    file: "/Utils.php",
    marks: "namespace~GuzzleHttp\\Promise;",
    seams: &[("function inspect(", "return @Promises::inspect(\\func_get_arg(0));")],
};

const MULTI_HANDLER: Class = Class {
    file: "/CurlMultiHandler.php",
    marks: "namespace~GuzzleHttp\\Handler; $selectTimeout $active $handles $delays 'deferred' timeToNext() tick()",
    seams: &[
        ("class CurlMultiHandler", "private $schedulerTransfers;"),
        ("function addRequest(", "@Transfers::notice($this, \\func_get_arg(0));"),
        ("function processMessages(", "@Transfers::finish($this); return;"),
    ],
};

const CLASSES: [Class; 4] = [PROMISE, TASK_QUEUE, UTILS, MULTI_HANDLER];
const CONDITION: &str = "\\Scheduler\\Internal\\Origin::adaptsGuzzle() && @Seams::applies()";

pub fn may_apply_to(path: &[u8]) -> bool {
    CLASSES.iter().any(|class| path.ends_with(class.file.as_bytes()))
}

pub fn add(path: &[u8], source: &[u8]) -> Option<Vec<u8>> {
    let class = CLASSES.iter().find(|class| path.ends_with(class.file.as_bytes()))?;
    let mut source = str::from_utf8(source).ok()?.to_owned();
    class.marks.split(' ').all(|mark| source.contains(&mark.replace('~', " "))).then_some(())?;
    for (heading, code) in class.seams {
        let start = source.find(heading).filter(|&start| source.rfind(heading) == Some(start))?;
        let body = start + source[start..].find('{')? + 1;
        let code =
            if heading.starts_with("class") { format!(" {code}") } else { format!(" if ({CONDITION}) {{ {code} }}") };
        source.insert_str(body, &code.replace('@', "\\Scheduler\\Internal\\Guzzle\\"));
    }
    Some(source.into_bytes())
}
