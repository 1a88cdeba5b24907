//! `php/rules/index.txt`: what must be known of the rules before any PHP runs. `scripts/index-rules` writes it.

use rustc_hash::FxHashSet;

pub struct Framework {
    pub name: String,
    pub versions: String,
    /// The keys of the classes and functions that it has rules for.
    pub subjects: FxHashSet<String>,
}

/// Keys are in lower case: `class`, `class::method` and `function()`.
#[derive(Default)]
pub struct Index {
    pub frameworks: Vec<Framework>,
    keys: FxHashSet<Vec<u8>>,
}

impl Index {
    /// A line is a comment, a heading such as `[Name] versions`, or a key.
    pub fn parse(text: &str) -> Self {
        let mut index = Self::default();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((name, versions)) = line.strip_prefix('[').and_then(|heading| heading.split_once("] ")) {
                let (name, versions) = (name.into(), versions.into());
                index.frameworks.push(Framework { name, versions, subjects: FxHashSet::default() });
            } else if let Some(framework) = index.frameworks.last_mut() {
                index.keys.insert(line.into());
                framework.subjects.extend((!line.contains("::")).then(|| line.into()));
            }
        }
        index
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.keys.contains(key)
    }
}
