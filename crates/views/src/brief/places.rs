//! Says where each quoted line is. A long path is given once, and by a number after that.

use super::cut;
use crate::evidence::numbered;
use crate::markdown::escape::fence;

const MAX_INLINE_BYTES: usize = 32;
/// A path that is cut cannot be opened, and a pod's log in a bundle has a long one.
const MAX_PATH_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub struct LineLocation<'a> {
    /// Empty if an older state file did not keep it.
    pub file: &'a str,
    pub line: Option<u64>,
}

/// The long paths, in the order of their first use.
#[derive(Default)]
pub struct LineLocations<'a>(Vec<&'a str>);

impl<'a> LineLocations<'a> {
    /// ` in etcd.log:12`, or ` in F1:12`.
    pub fn name(&mut self, LineLocation { file, line }: LineLocation<'a>) -> String {
        let name = match file.len() {
            0 => return String::new(),
            1..=MAX_INLINE_BYTES => cut(file, MAX_PATH_BYTES),
            _ => format!("F{}", self.number(file)),
        };
        format!(" in {}", numbered(&name, line))
    }

    fn number(&mut self, file: &'a str) -> usize {
        if let Some(index) = self.0.iter().position(|&known| known == file) {
            return index + 1;
        }
        self.0.push(file);
        self.0.len()
    }

    pub fn legend(&self) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let row =
            |(file, number): (&&str, usize)| format!("F{number} {}", cut(file, MAX_PATH_BYTES));
        let rows: Vec<_> = self.0.iter().zip(1..).map(row).collect();
        format!("\n## Files\n{}\n", fence("text", &rows.join("\n")))
    }
}
