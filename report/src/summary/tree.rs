//! A grouping as an indented table, with one level for each aspect.

use std::collections::BTreeMap;
use std::io::{self, Write};

use evtrace_analysis::{Aspect, Grouping, Row, Stack};

use super::Text;
use crate::terminal;
use crate::units::{count, duration, percent};

const ROOTS_SHOWN: usize = 15;
const CHILDREN_SHOWN: usize = 5;
const FRAMES_SHOWN: usize = 6;

fn columns(blocked: &str, share: &str, waits: &str, max: &str) -> String {
    format!("{blocked:>8} {share:>5} {waits:>10} {max:>8}  ")
}

fn blocked_ns(rows: &[&Row]) -> u64 {
    rows.iter().map(|row| row.blocked_ns).sum()
}

impl Text<'_> {
    pub(super) fn write_tree(&self, out: &mut dyn Write, grouping: &Grouping) -> io::Result<()> {
        let aspects = grouping.aspects();
        let names: Vec<&str> = aspects.iter().map(|aspect| aspect.as_str()).collect();
        let time = if self.analysis.summary.idle {
            "idle"
        } else {
            "blocked"
        };
        writeln!(
            out,
            "\n{}",
            self.style
                .bold(columns(time, "share", "waits", "max") + &names.join(" > "))
        )?;
        let rows: Vec<&Row> = grouping.sums().iter().collect();
        self.write_level(out, &rows, aspects, 0)
    }

    /// The `rows` by their key under `aspect`, the largest group first.
    fn groups<'a>(&self, rows: &[&'a Row], aspect: Aspect) -> Vec<Vec<&'a Row>> {
        let key = |row: &Row| row.key_under(aspect, self.tables());
        let is_stack = matches!(aspect, Aspect::HolderStack | Aspect::WaiterStack);
        let mut groups: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
        for &row in rows {
            // A stack's key is long, and its path says the same.
            let stack = stack_of(row, aspect).filter(|_| is_stack);
            let path = stack.map(|stack| self.tables().path(stack));
            groups
                .entry(path.ok_or_else(|| key(row)))
                .or_default()
                .push(row);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        Grouping::rank(&mut groups, |rows| blocked_ns(rows), |rows| key(rows[0]));
        groups
    }

    /// `rows` share all keys before `level`.
    fn write_level(
        &self,
        out: &mut dyn Write,
        rows: &[&Row],
        aspects: &[Aspect],
        level: usize,
    ) -> io::Result<()> {
        let Some(&aspect) = aspects.get(level) else {
            return Ok(());
        };
        let total = self.analysis.summary.blocked_ns;
        let indent = "  ".repeat(level);
        let groups = self.groups(rows, aspect);
        let most = self.limit(if level == 0 {
            ROOTS_SHOWN
        } else {
            CHILDREN_SHOWN
        });
        for group in groups.iter().take(most) {
            let Some(largest) = group.iter().max_by_key(|row| row.blocked_ns) else {
                continue;
            };
            let blocked = blocked_ns(group);
            // One wait can be in several rows, so these two do not add up over a group.
            let (waits, max) = match group[..] {
                [row] => (count(row.waits), duration(row.max_ns)),
                _ => Default::default(),
            };
            let stack = stack_of(largest, aspect);
            let label = match stack {
                Some(stack) => self.style.code(self.frame(self.tables().top(stack))),
                None => terminal::name(&largest.key_under(aspect, self.tables())),
            };
            let numbers = columns(&duration(blocked), &percent(blocked, total), &waits, &max);
            writeln!(
                out,
                "{numbers}{indent}{label}{}",
                self.style.warning(remarks(group, aspect))
            )?;
            if matches!(aspect, Aspect::HolderStack | Aspect::WaiterStack) {
                let callers = stack.and_then(|stack| self.tables().caller(stack));
                self.write_frames(
                    out,
                    callers,
                    &format!("{}{indent}  ", columns("", "", "", "")),
                    FRAMES_SHOWN,
                )?;
            }
            self.write_level(out, group, aspects, level + 1)?;
        }
        if let Some(rest @ [_, ..]) = groups.get(most..) {
            let blocked = rest.iter().map(|group| blocked_ns(group)).sum();
            let numbers = columns(&duration(blocked), &percent(blocked, total), "", "");
            writeln!(
                out,
                "{}",
                self.style.dim(format!(
                    "{numbers}{indent}… {} more; --all shows them",
                    count(rest.len() as u64)
                ))
            )?;
        }
        Ok(())
    }
}

fn stack_of(row: &Row, aspect: Aspect) -> Option<Stack> {
    match aspect {
        Aspect::HolderMethod | Aspect::HolderStack => row.blame.stack().ok(),
        Aspect::WaiterMethod | Aspect::WaiterStack => row.waiter.stack,
        _ => None,
    }
}

fn remarks(group: &[&Row], aspect: Aspect) -> String {
    let blocked = blocked_ns(group);
    let sum = |field: fn(&Row) -> u64| group.iter().copied().map(field).sum::<u64>();
    let mut remarks = Vec::new();
    if matches!(aspect, Aspect::HolderMethod | Aspect::HolderStack)
        && sum(|row| row.inferred_ns) > blocked / 2
    {
        remarks.push("inferred".to_owned());
    }
    let shares = [
        (sum(|row| row.gc_ns), "in GC"),
        (sum(|row| row.safepoint_ns), "in safepoints"),
        (sum(|row| row.pinned_ns), "pinned"),
    ];
    for (ns, what) in shares.into_iter().filter(|&(ns, _)| ns > blocked / 20) {
        remarks.push(format!("{} {what}", percent(ns, blocked)));
    }
    if remarks.is_empty() {
        String::new()
    } else {
        format!(" ({})", remarks.join(", "))
    }
}
